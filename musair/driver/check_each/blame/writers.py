"""Says which ops gave an element its value."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from musair.diagnostics import Fault, Note
from musair.driver.check_each.blame.rerun import Cell, Subject, Write
from musair.runtime.stream_reports import describe

# Each costs a run.
_MOST_COPIES = 6


class Element(NamedTuple):
    """A cell of one version at the time `until`.

    What kernels wrote up to `since` is known to be right. With `is_in_launch`, so is all else.
    """

    subject: Subject
    cell: Cell
    since: float = -1
    until: float = np.inf
    is_in_launch: bool = False
    is_undefined: bool = False

    def is_suspect(self, write: Write) -> bool:
        return write.time > self.since or not (write.actor or self.is_in_launch)

    def history(self) -> list[list[Write]]:
        """The writes that made its value; and if that is a copy, those of its source, and so on."""
        steps: list[list[Write]] = []
        cell, until = self.cell, self.until
        while len(steps) <= _MOST_COPIES:
            rerun = self.subject.rerun(cell=cell, until=until)
            # An output that nothing has written is a fault, but only once the program has ended.
            with suppress(Fault):
                rerun.run(self.subject.trial.arguments)
            steps.append(rerun.writes)
            last = rerun.writes[-1] if rerun.writes else None
            if not (last and last.source and self.is_suspect(last)):
                break
            cell, until = last.source[0], last.time - 1
        return steps


def element_name(index: Sequence[int], whole: str) -> str:
    return f"element {list(index)} of {whole}" if index else whole


def _phrase(write: Write) -> str:
    op = f"this {write.what}" if write.position else f"a pass's new {write.what}"
    if write.actor is None:
        return f"{op} on the host"
    times = f"{write.count} times, last " if write.count > 1 else ""
    return f"{op}, {times}in {describe(write.actor)} (launch {write.launch})"


def _at(write: Write, message: str) -> list[Note]:
    return [Note(message, write.position), *write.calls]


def _written(name: str, writes: Sequence[Write]) -> Iterator[Note]:
    *earlier, last = writes
    if last.source:
        yield Note(f"{name} was copied here from {last.source[1]}", last.position)
    else:
        yield from _at(last, f"{name} was written by {_phrase(last)}")
    for each in reversed(earlier):
        yield from _at(each, f"before that, it was written by {_phrase(each)}")


def _suspects(element: Element, steps: list[list[Write]]) -> list[list[Write]]:
    return [step for step in steps if step and element.is_suspect(step[-1])]


def _origin(steps: list[list[Write]]) -> Write | None:
    """What computed the value, or else the last copy that brought it."""
    lasts = [step[-1] for step in steps]
    return next((each for each in lasts if not each.source), lasts[0] if lasts else None)


def _line(write: Write) -> tuple[str, int] | None:
    return (write.position.file, write.position.line) if write.position else None


def writer_notes(name: str, now: Element, before: Element | None) -> list[Note]:
    """`before` is the same element before the pass."""
    history = now.history()
    steps, notes = _suspects(now, history), list[Note]()
    for step in steps:
        notes += _written(name, step)
        name = "that element"
    origin = _origin(steps)
    was = _origin([step for step in before.history() if step]) if before else None
    is_unwritten = not steps or (now.is_undefined and not history[-1])
    if is_unwritten or (was and was.actor and not (history[-1] and history[-1][-1].actor)):
        said = f"nothing writes {name}" if is_unwritten else f"no store of a kernel reaches {name}"
        earlier = f" any more; before the pass, it was written by {_phrase(was)}" if was else ""
        notes += _at(was, said + earlier) if was else [Note(said)]
    elif before and was and origin and before.is_suspect(was) and _line(was) != _line(origin):
        notes += _at(was, f"before the pass, it was written by {_phrase(was)}")
    if not steps and history[0]:
        kept = history[0][-1]
        notes += _at(kept, f"it still holds what was written by {_phrase(kept)}")
    return notes
