"""Source positions of ops."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import NamedTuple, cast

from xdsl.dialects.builtin import (
    ArrayAttr,
    CallSiteLoc,
    FileLineColLoc,
    FusedLoc,
    IntAttr,
    LocationAttr,
    NameLoc,
    StringAttr,
    UnknownLoc,
)
from xdsl.ir import Attribute, Operation, OpResult, SSAValue
from xdsl.utils.exceptions import VerifyException

from musair.diagnostics import InputError, Position

__all__ = ["error_at", "position_of"]

# The metadata of a fused location that lies in a library's header.
_LIBRARY = StringAttr("library")
# Ops share most of their frames, and a location is slow to make.
_REMEMBERED = 1 << 14


class RangeStart(int):
    """The column at which a range starts, with its last line and column. xDSL has no ranges."""

    end: tuple[int, int]
    __hash__ = int.__hash__

    def __eq__(self, other: object) -> bool:
        return super().__eq__(other) is True and self.end == getattr(other, "end", None)


class Frame(NamedTuple):
    """A place in a chain of inlined calls. `function` is the one that it lies in, if known."""

    file: str
    line: int
    column: int
    function: str | None = None
    is_library: bool = False

    @property
    def position(self) -> Position:
        return Position(self.file, self.line, self.column, self.function)


def frames_in(location: Attribute) -> list[Frame]:
    """The innermost first. Of a fused location's parts, the first with a position counts."""
    if isinstance(location, FileLineColLoc):
        column = max(int(location.column.data), 1)  # It is 0 where only the line is known.
        return [Frame(location.filename.data, location.line.data, column)]
    if isinstance(location, CallSiteLoc):
        return frames_in(location.callee) + frames_in(location.caller)
    if isinstance(location, NameLoc):
        name = location.desc.data
        return [f._replace(function=f.function or name) for f in frames_in(location.location)]
    if isinstance(location, FusedLoc):
        parts = cast(ArrayAttr[Attribute], location.locations)
        frames = next(filter(None, map(frames_in, parts)), list[Frame]())
        is_library = location.metadata == _LIBRARY
        return [frame._replace(is_library=True) for frame in frames] if is_library else frames
    return []


@lru_cache(maxsize=_REMEMBERED)
def location_of(frames: tuple[Frame, ...]) -> LocationAttr:
    """Call sites, from which `frames_in` gets the frames back."""
    if len(frames) > 1:
        return CallSiteLoc(location_of(frames[:1]), location_of(frames[1:]))
    ((file, line, column, function, is_library),) = frames
    location: LocationAttr = FileLineColLoc(StringAttr(file), IntAttr(line), IntAttr(column))
    if function:
        location = NameLoc(StringAttr(function), location)
    return FusedLoc(ArrayAttr([location]), _LIBRARY) if is_library else location


def reported_frame(frames: Sequence[Frame]) -> Frame:
    """The innermost that is the user's own, if any is."""
    return next((frame for frame in frames if not frame.is_library), frames[0])


def position_in(location: Attribute) -> Position | None:
    return reported_frame(frames).position if (frames := frames_in(location)) else None


def frames_of(op: Operation) -> list[Frame]:
    """Where `op` came from, or else the nearest op around it.

    If its location does not name the outermost function, that is the one around the op.
    """
    frames: list[Frame] = []
    current: Operation | None = op
    while current is not None and not (frames and frames[-1].function):
        frames = frames or frames_in(current.location)
        if frames and "function_type" in current.properties and not frames[-1].function:
            name = getattr(current.properties.get("sym_name"), "data", None)
            frames[-1] = frames[-1]._replace(function=name)
        current = current.parent_op()
    return frames


def position_of(op: Operation) -> Position | None:
    """The one place of `frames_of` that a report stands at."""
    return reported_frame(frames).position if (frames := frames_of(op)) else None


def error_at(op: Operation, message: str) -> InputError:
    """An error, for the caller to raise, that refuses the input at `op`."""
    return InputError(message, position_of(op))


@contextmanager
def blaming(op: Operation, *, named: bool = False) -> Iterator[None]:
    """Refuses the input at `op` if a requirement fails. With `named`, the message names the op.

    Valid IR may ask for more than a lowering or an engine has, which they report as verifiers do.
    """
    try:
        yield
    except VerifyException as error:
        raise error_at(op, f"'{op.name}': {error}" if named else str(error)) from None


def inherit_locations(op: Operation, location: LocationAttr) -> None:
    """Gives `location` to `op` if it has none; ops inside it that have none take their parent's."""
    if isinstance(op.location, UnknownLoc):
        op.location = location
    for region in op.regions:
        for block in region.blocks:
            for child in block.ops:
                if child.regions or type(child.location) is UnknownLoc:
                    inherit_locations(child, op.location)


class _NewOps(NamedTuple):
    """What a pass has shown so far of where its new ops come from."""

    heirs: set[Operation]
    """Those that took over the uses of another."""
    beside: dict[Operation, LocationAttr]
    """Those that stood next to an op when it was erased, with that op's location."""


_new_ops: ContextVar[_NewOps | None] = ContextVar("new ops", default=None)


def note_takeover(old: SSAValue, new: SSAValue) -> None:
    """`new` gets uses of `old`, and so its op gets the location of the other, if it has none."""
    if type(new) is OpResult and type(new.op.location) is UnknownLoc and type(old) is OpResult:
        new.op.location = old.op.location
        if (noted := _new_ops.get()) is not None:
            noted.heirs.add(new.op)


def note_erasure(op: Operation) -> None:
    """The new ops right before `op`, or else right after it, are taken to stand for it."""
    if (noted := _new_ops.get()) is None or type(op.location) is UnknownLoc:
        return
    for side in ("prev_op", "next_op"):
        first = other = getattr(op, side)
        while other is not None and other not in noted.beside:
            is_heir = other in noted.heirs and other.location is op.location
            if not (is_heir or type(other.location) is UnknownLoc):
                break
            noted.beside[other] = op.location
            other = getattr(other, side)
        if other is not first:
            return


def _locate_children(parent: Operation, noted: _NewOps) -> None:
    """Goes backwards, so that an op's users have their locations before it needs one."""
    for region in parent.regions:
        for block in reversed(region.blocks):
            for op in reversed(block.ops):
                if type(op.location) is UnknownLoc:
                    fed = (use.operation.location for result in op.results for use in result.uses)
                    telling = (
                        location
                        for location in fed
                        if location is not parent.location and type(location) is not UnknownLoc
                    )
                    op.location = next(telling, noted.beside.get(op, parent.location))
                if op.regions:
                    _locate_children(op, noted)


@contextmanager
def locating_new_ops(root: Operation) -> Iterator[None]:
    """At the end, an op with no location gets that of an op which it feeds.

    Failing that, it gets that of an erased op which it stood next to, or else its parent's. This
    waits for the end, since until then any op may still take over the uses of another.
    """
    token = _new_ops.set(noted := _NewOps(set(), {}))
    try:
        yield
    finally:
        _new_ops.reset(token)
    _locate_children(root, noted)


def blame(op: Operation, error: BaseException) -> None:
    """Records on `error` the op that was being verified or rewritten."""
    vars(error)["_blamed"] = op.name, position_of(op)


def blamed(error: BaseException) -> tuple[str, Position | None] | None:
    """The name and position of the op that `blame` recorded."""
    return vars(error).get("_blamed")
