"""Follows an element of a result back to what wrote it."""

from collections.abc import Iterator
from contextlib import suppress
from math import prod

import numpy as np

from musair.diagnostics import Fault, Note
from musair.driver.check_each.blame.rerun import Cell, Returned, Subject
from musair.driver.check_each.blame.writers import Element, element_name, writer_notes
from musair.driver.check_each.version import compared_ports
from musair.runtime.memory import DEFINED


def _index(returned: Returned, element: int) -> list[int]:
    return [int(each) for each in np.unravel_index(element, returned.memref.sizes)]


def _element(subject: Subject, returned: Returned | None, element: int) -> Element | None:
    if returned is None or element >= prod(returned.memref.sizes):
        return None
    cell = Cell(returned.memref.address(_index(returned, element)), returned.memref.element_bytes)
    return Element(subject, cell, until=returned.time)


def _earlier(before: Subject | None, number: int, element: int) -> Element | None:
    if before is None:
        return None
    rerun = before.rerun()
    rerun.run(before.trial.arguments)
    return _element(before, rerun.returned[number], element)


def _name(subject: Subject, number: int, returned: Returned, element: int) -> str:
    label = compared_ports(subject.trial.signature)[number].label
    return element_name(_index(returned, element), label)


def wrong_result(
    before: Subject | None, now: Subject, since: tuple[int, int] = (-1, -1)
) -> Iterator[Note]:
    """For the first wrong element. `since` has each run's time up to which all was right."""
    rerun = now.rerun()
    for number, mask in now.trial.wrong_elements(rerun.run(now.trial.arguments)).items():
        returned, first = rerun.returned[number], int(np.argmax(mask))
        if returned and (found := _element(now, returned, first)):
            name, was = _name(now, number, returned, first), _earlier(before, number, first)
            was = was._replace(since=since[0]) if was else None
            yield from writer_notes(name, found._replace(since=since[1]), was)
            return


def unwritten_result(fault: Fault, before: Subject | None, now: Subject) -> Iterator[Note]:
    """If the fault is that a result has undefined elements, for the first of them."""
    if fault.actors or (first := fault.element) is None:
        return
    rerun = now.rerun()
    with suppress(Fault):
        rerun.run(now.trial.arguments)
    for number, returned in enumerate(rerun.returned):
        found = _element(now, returned, first)
        allocation = rerun.memory.find(found.cell.address) if found else None
        if returned and found and allocation and allocation.name == fault.buffer:
            start, defined = found.cell.address - allocation.base, allocation.defined
            if defined is not None and (defined[start:][: found.cell.size] != DEFINED).any():
                name, was = _name(now, number, returned, first), _earlier(before, number, first)
                yield from writer_notes(name, found._replace(is_undefined=True), was)
                return
