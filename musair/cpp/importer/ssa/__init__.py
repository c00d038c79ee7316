"""Functions in SSA form, light enough to be rewritten many times before any op is built.

A value's `op` is the name of the op that it will become, such as "arith.addi", or one of these:

    const      `number` is the bits, as an unsigned integer; a vector or aggregate is all zeros
    undef      nothing defined it
    address    of the variable or function named by `text`
    param      of a block
    slot       a local variable, as `storage` says, which is undefined from here on
    end        of a slot's life; `begin` marks its start, until the slot is moved there
    subscript  the pointer to an element, then its index and its array, as a `Bound` says
    add        a pointer moved by a number of bytes
    load, store, fill      as `access` says
    copy       as `ends` says
    field      the part of an aggregate at the byte offset `number`
    pack       an aggregate made of its leaves, or a vector made of its elements
    call       the callee, then the arguments, as `call` says

Integer arithmetic that must not overflow has `NO_WRAP`.

The first three belong to no block. `number`, `text` and the others read the one field `info`.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple, TypeVar

from musair.analysis.integer_ops import read_bits
from musair.cpp.importer.ssa.types import I64, PTR, VOID, Scalar, Type
from musair.diagnostics import InputError, Position
from musair.upstream.locations import Frame, reported_frame

NO_WRAP = "nsw"
# A template that unrolls a loop by recursion makes chains of hundreds of calls.
_FRAMES_AT_EACH_END = 12
# The ops whose pointer leads into the same variable as their first operand.
DERIVED = ("add", "subscript")


@dataclass(frozen=True)
class Place(Position):
    """The position that a report stands at, among the `frames` of inlined calls."""

    frames: tuple[Frame, ...] = ()

    @staticmethod
    def of(frames: tuple[Frame, ...]) -> Place:
        reported = reported_frame(frames) if frames[0].is_library else frames[0]
        if len(frames) > 2 * _FRAMES_AT_EACH_END:
            inner, outer = frames[:_FRAMES_AT_EACH_END], frames[-_FRAMES_AT_EACH_END:]
            is_kept = reported is inner[0] or reported_frame(inner + outer) is reported
            frames = (*inner, *([] if is_kept else [reported]), *outer)
        return Place(reported.file, reported.line, reported.column, reported.function, frames)

    @property
    def is_library(self) -> bool:
        return reported_frame(self.frames).is_library


def inlined_at(inner: Position | None, call: Position | None) -> Position | None:
    if isinstance(inner, Place) and isinstance(call, Place):
        return Place.of(inner.frames + call.frames)
    return inner or call


class AccessOptions(NamedTuple):
    alignment: int
    volatile: bool = False
    # For an atomic one: its scope and its memory order, as words.
    ordering: str = ""


class CopyEnds(NamedTuple):
    destination: AccessOptions
    source: AccessOptions
    # As for `memmove`.
    allows_overlap: bool = False


class Bound(NamedTuple):
    """An array's elements and their size. No `extent` stands for a subscript known to be bad."""

    extent: int
    stride: int
    variable: str = ""
    # Whether each element is an array too.
    has_rows: bool = False


class Call(NamedTuple):
    """`structs` has the places, among the call's operands, of the structs that it passes by value.

    With `in_place`, these operands are addresses, and the callee works on the caller's objects.
    """

    alignments: tuple[int, ...] = ()
    structs: tuple[int, ...] = ()
    in_place: bool = False


class Cases(NamedTuple):
    """The constant for each edge of a switch but the first."""

    values: tuple[Value, ...]


class Storage(NamedTuple):
    type: Type
    alignment: int


# What a value has besides its operands.
Info = int | str | bytes | AccessOptions | CopyEnds | Bound | Call | Storage | Cases | None
_Info = TypeVar("_Info")


class Value:
    __slots__ = ("args", "info", "name", "op", "position", "replacement", "type")

    def __init__(
        self,
        op: str,
        type: Type = VOID,
        args: Iterable[Value] = (),
        info: Info = None,
        position: Position | None = None,
        name: str = "",
    ) -> None:
        self.op, self.type, self.args, self.info = op, type, list(args), info
        self.position, self.name = position, name
        # There are no use lists: users follow this link when they are next visited.
        self.replacement: Value | None = None

    def current(self) -> Value:
        value = self
        while value.replacement is not None:
            value = value.replacement
        return value

    def refresh(self) -> None:
        for arg in self.args:
            if arg.replacement is not None:
                self.args = [each.current() for each in self.args]
                return

    def info_as(self, kind: type[_Info]) -> _Info:
        assert isinstance(self.info, kind), f"'{self.op}' has no {kind.__name__}"
        return self.info

    @property
    def number(self) -> int:
        return self.info_as(int)

    @property
    def text(self) -> str:
        return self.info_as(str)

    @property
    def access(self) -> AccessOptions:
        return self.info_as(AccessOptions)

    @property
    def ends(self) -> CopyEnds:
        return self.info_as(CopyEnds)

    @property
    def call(self) -> Call:
        return self.info_as(Call)

    @property
    def storage(self) -> Storage:
        return self.info_as(Storage)

    @property
    def signed(self) -> int:
        """The value of a constant, as a signed integer."""
        assert isinstance(self.type, Scalar)
        return read_bits(self.number, self.type.bits, is_signed=True)


@cache
def _constant(type: Type, bits: int) -> Value:
    return Value("const", type, info=bits)


def constant(type: Type, number: int) -> Value:
    """Equal constants are one object."""
    return _constant(type, number % (1 << type.bits) if isinstance(type, Scalar) else 0)


@cache
def address(name: str) -> Value:
    return Value("address", PTR, info=name)


def moved(pointer: Value, offset: int, position: Position | None = None) -> Value:
    return Value("add", PTR, [pointer, constant(I64, offset)], position=position)


def base_and_offset(pointer: Value) -> tuple[Value, int]:
    """Takes the constant offsets off a pointer."""
    offset, pointer = 0, pointer.current()
    while pointer.op == "add" and (step := pointer.args[1].current()).op == "const":
        offset += step.signed
        pointer = pointer.args[0].current()
    return pointer, offset


def origin(pointer: Value) -> Value:
    """Takes all offsets off a pointer."""
    while (pointer := pointer.current()).op in DERIVED:
        pointer = pointer.args[0]
    return pointer


def unsupported(what: str, position: Position | None, way_out: str = "") -> InputError:
    message = f"{what} is not supported in device code"
    return InputError(f"{message}; {way_out}" if way_out else message, position)


@dataclass(eq=False)
class Edge:
    target: Block
    args: list[Value] = field(default_factory=list)


@dataclass(eq=False)
class Block:
    """`exit` is "br", "cond_br", "return" or "switch", whose first edge is the default."""

    name: str = ""
    params: list[Value] = field(default_factory=list)
    body: list[Value] = field(default_factory=list)
    exit: Value = field(default_factory=lambda: Value("br"))
    edges: list[Edge] = field(default_factory=list)

    def successors(self) -> list[Block]:
        return [edge.target for edge in self.edges]


@dataclass(eq=False)
class Function:
    """`marks` holds what the source says of a value: "restrict", "reference", "gm" or "ubuf".

    The importer's steps leave marks on slots for each other too.
    """

    symbol: str
    result: Type
    blocks: list[Block]
    position: Position | None
    marks: dict[Value, set[str]] = field(default_factory=dict)
    # Whether arithmetic that must not overflow stays when nothing uses its result any more.
    keeps_overflow_checks: bool = False

    @property
    def params(self) -> list[Value]:
        return self.blocks[0].params

    @property
    def size(self) -> int:
        return sum([len(block.body) for block in self.blocks])

    def values(self) -> list[Value]:
        return [value for block in self.blocks for value in block.body]

    def find(self, op: str) -> list[Value]:
        return [value for block in self.blocks for value in block.body if value.op == op]

    def passed_on(self) -> list[Value]:
        """The operands of its exits and edges."""
        passed = [arg for block in self.blocks for arg in block.exit.args]
        passed += [arg for block in self.blocks for edge in block.edges for arg in edge.args]
        return [arg.current() for arg in passed]

    def symbols_used(self, variables: Container[str]) -> Iterator[tuple[str, Position | None]]:
        """Each use of one of `variables`, and each function that is called."""
        for block in self.blocks:
            uses = [(a, v) for v in (*block.body, block.exit) for a in v.args if a.op == "address"]
            uses += (
                (a, block.exit) for edge in block.edges for a in edge.args if a.op == "address"
            )
            for arg, user in uses:
                if (user.op == "call" and arg is user.args[0]) or arg.text in variables:
                    yield arg.text, user.position
