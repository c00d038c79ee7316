"""Follows an element of a result back to what wrote it."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from musair.diagnostics import Fault, Note
from musair.driver.check_each.blame.rerun import Cell, Subject
from musair.driver.check_each.blame.writers import Element, writer_notes
from musair.driver.check_each.version import compared_ports
from musair.interpreter.memref import MemRef
from musair.interpreter.values import Value
from musair.runtime.memory import DEFINED


def _index(memref: MemRef, element: int) -> list[int]:
    return [int(each) for each in np.unravel_index(element, memref.sizes)]


def _cell(value: Value, element: int) -> Cell | None:
    """None for a number, which lies in no memory."""
    if not isinstance(value, MemRef) or element * value.element_bytes >= value.bytes:
        return None
    return Cell(value.address(_index(value, element)), value.element_bytes)


def _notes(
    number: int, element: int, value: MemRef, now: Element, before: Subject | None, since: int
) -> list[Note]:
    was = None
    if before:
        rerun = before.rerun()
        rerun.run(before.trial.arguments)
        cell = _cell(rerun.returned[number], element)
        was = Element(before, cell, since) if cell else None
    label = compared_ports(now.subject.trial.signature)[number].label
    return writer_notes(f"element {_index(value, element)} of {label}", now, was)


def wrong_result(
    before: Subject | None, now: Subject, since: tuple[int, int] = (-1, -1)
) -> Iterator[Note]:
    """For the first wrong element. `since` has each run's time up to which all was right."""
    rerun = now.rerun()
    for number, mask in now.trial.wrong_elements(rerun.run(now.trial.arguments)).items():
        value, element = rerun.returned[number], int(np.argmax(mask))
        if cell := _cell(value, element):
            yield from _notes(
                number, element, value, Element(now, cell, since[1]), before, since[0]
            )
            return


def unwritten_result(fault: Fault, before: Subject | None, now: Subject) -> Iterator[Note]:
    """If the fault is that a result has undefined elements, for the first of them."""
    if fault.actors or fault.element is None:
        return
    rerun = now.rerun()
    with suppress(Fault):
        rerun.run(now.trial.arguments)
    for number, value in enumerate(rerun.returned):
        cell = _cell(value, fault.element)
        allocation = rerun.memory.find(cell.address) if cell else None
        if cell and allocation and allocation.name == fault.buffer:
            start, defined = cell.address - allocation.base, allocation.defined
            if defined is not None and (defined[start : start + cell.size] != DEFINED).any():
                element = Element(now, cell, is_undefined=True)
                yield from _notes(number, fault.element, value, element, before, -1)
                return
