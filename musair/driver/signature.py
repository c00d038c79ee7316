"""The entry function, and the arrays that it takes and gives."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, cycle
from math import prod
from typing import Any

import numpy as np
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    IntegerType,
    MemRefType,
    ModuleOp,
    NoneAttr,
    Signedness,
    TensorType,
)
from xdsl.ir import Attribute, Operation

from musair.analysis.written_arguments import unreturned_arguments, written_arguments
from musair.diagnostics import InputError, Position, UsageError
from musair.dialects.musa import PointerType, Space, space_of
from musair.dialects.traits import runs_on_host
from musair.driver.buffers import Buffer
from musair.driver.foreign_arrays import as_array
from musair.interpreter.semantics.memrefs import fits_shape
from musair.interpreter.semantics.rounding import round_as
from musair.runtime.arrays import Array, is_narrow_float
from musair.runtime.formats import format_of
from musair.upstream.constants import numpy_dtype
from musair.upstream.func import FuncOp
from musair.upstream.locations import error_at, position_of
from musair.verify.last_level import MAX_RANK

SEEDED_EXTENT = 20
# Small, so that seeded integers also serve as indices and counts.
_SEEDED_INTEGERS = 8
_MOST_SEEDED_ELEMENTS = 2**30
_SEEDED_PIECE = 2**13
_LINE_BYTES = 64


def _host_functions(module: ModuleOp) -> dict[str, FuncOp]:
    return {
        op.sym_name.data: op
        for op in module.ops
        if isinstance(op, FuncOp) and op.body.blocks and runs_on_host(op)
    }


def public_functions(module: ModuleOp) -> list[FuncOp]:
    """The host functions that are public, and `main` whether it is or not."""
    return [
        op
        for name, op in _host_functions(module).items()
        if name == "main" or op.sym_visibility is None or op.sym_visibility.data == "public"
    ]


def find_entry(module: ModuleOp, name: str | None) -> FuncOp:
    """The function `name`, else `main`, else the only public host function."""
    functions, public = _host_functions(module), public_functions(module)
    if name is not None and name not in functions:
        name = name.removeprefix("@")
    if name is None and "main" not in functions and len(public) == 1:
        name = public[0].sym_name.data
    if (found := functions.get("main" if name is None else name)) is not None:
        return found
    if not functions:
        raise error_at(module, "there is no host function to run")
    problem = "there is no '@main'" if name is None else f"there is no host function '@{name}'"
    raise error_at(module, f"{problem}; choose the entry from {', '.join(functions)}")


def unsigned_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(f"u{dtype.itemsize}")


def _is_signed(element: Attribute) -> bool:
    return isinstance(element, IntegerType) and element.signedness.data is Signedness.SIGNED


def describe_array(array: Array | Buffer) -> str:
    return f"{array.dtype.name} of shape {array.shape}"


def _fill_at_random(out: Array, generator: np.random.Generator) -> None:
    if out.dtype.kind in "biu":
        out[...] = generator.integers(2 if out.dtype == bool else _SEEDED_INTEGERS, size=out.shape)
        return
    # The values of `generator.uniform(-1, 1)`, in pieces that stay in the processor's cache.
    for start in range(0, out.size, _SEEDED_PIECE):
        piece = out.reshape(-1)[start : start + _SEEDED_PIECE]
        values = generator.random(len(piece))
        values *= 2
        values -= 1
        piece[:] = values


@dataclass(frozen=True)
class Port:
    """One argument or result. A scalar is an array of rank 0.

    `is_signless` says that it holds integers, and that nothing tells whether they have a sign.
    `is_buffer` says that it is device memory, which is passed as a `Buffer`.
    """

    label: str
    type: Attribute
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    position: Position | None
    is_signless: bool
    is_buffer: bool = False

    @staticmethod
    def of(entry: Operation, label: str, type: Attribute, *, takes_buffer: bool = False) -> Port:
        if takes_buffer and isinstance(type, PointerType):
            return Port(label, type, np.dtype(np.uint8), (), position_of(entry), False, True)
        element, shape = type, tuple[int, ...]()
        if isinstance(type, TensorType | MemRefType):
            element, shape = type.element_type, type.get_shape()
        if len(shape) > MAX_RANK:
            raise error_at(
                entry,
                f"{label} of the entry has rank {len(shape)}; the limit is {MAX_RANK}",
            )
        is_buffer = takes_buffer and isinstance(type, MemRefType) and space_of(type) is Space.GLOBAL
        is_plain = not isinstance(type, MemRefType) or (
            (is_buffer or space_of(type) is Space.HOST) and isinstance(type.layout, NoneAttr)
        )
        try:
            if is_plain:
                dtype = numpy_dtype(element)
                is_signless = dtype.kind == "i" and not _is_signed(element)
                return Port(label, type, dtype, shape, position_of(entry), is_signless, is_buffer)
        except InputError:
            pass
        raise error_at(
            entry,
            f"{label} of the entry must be a number, or a tensor or row-major host memref of "
            f"numbers, got {type}; a number is a float or an integer of 1, 8, 16, 32 or 64 bits",
        )

    def _converted(self, array: Array, *, is_literal: bool) -> Array | None:
        kind, wanted = array.dtype.kind, self.dtype
        if wanted.kind not in "biu":
            format = format_of(getattr(self.type, "element_type", self.type))
            if is_literal and kind in "iu":
                array = array.astype(np.float64 if format.is_tf32 else wanted)
            is_wider = array.dtype == np.float32 and (format.is_tf32 or is_narrow_float(wanted))
            if is_wider or (is_literal and array.dtype in (wanted, np.float32, np.float64)):
                return np.asarray(round_as(array, format))
        if array.dtype == wanted:
            # NumPy takes any byte but 0 for true, and an i1 only the lowest bit.
            return np.asarray(array.view(np.uint8) != 0) if kind == "b" else array
        if self.is_signless and kind == "u" and array.itemsize == wanted.itemsize:
            return array
        if is_literal and kind in "iu" and wanted.kind in "iu":
            for dtype in (wanted, unsigned_dtype(wanted)) if self.is_signless else (wanted,):
                if np.iinfo(dtype).min <= array.item() <= np.iinfo(dtype).max:
                    return array.astype(dtype)
        return None

    def view(self, given: object) -> Array:
        try:
            if isinstance(given, Buffer):
                raise TypeError("it is a buffer on the device; download it")
            return as_array(given)
        except (BufferError, RuntimeError, TypeError, ValueError) as error:
            message = f"{self.label} cannot be read as an array: {error}"
            raise InputError(message, self.position) from None

    def accept(self, given: object) -> Array:
        """`given` with the right bits, in the machine's byte order. Unsigned stays unsigned."""
        array = self.view(given)
        if not array.dtype.isnative:
            array = array.astype(array.dtype.newbyteorder("="))
        converted = self._converted(array, is_literal=type(given) in (int, float))
        if converted is None or not fits_shape(array.shape, self.shape):
            found = repr(given) if type(given) in (int, float) else describe_array(array)
            also = " or float32" if is_narrow_float(self.dtype) else ""
            shape = tuple("?" if n == DYNAMIC_INDEX else n for n in self.shape)
            wanted = f"{self.dtype.name}{also} of shape {shape}".replace("'", "")
            message = f"{self.label} is {self.type} and needs {wanted}, got {found}"
            raise InputError(message, self.position)
        return converted

    def accept_buffer(self, given: object) -> Buffer:
        if not isinstance(given, Buffer):
            message = f"{self.label} is {self.type} and needs a buffer, got {type(given).__name__}"
            raise InputError(f"{message}; upload or borrow it", self.position)
        dtypes = (self.dtype, unsigned_dtype(self.dtype) if self.is_signless else self.dtype)
        fits = given.dtype in dtypes and fits_shape(given.shape, self.shape)
        if isinstance(self.type, MemRefType) and not fits:
            message = f"{self.label} is {self.type}, got a buffer of {describe_array(given)}"
            raise InputError(message, self.position)
        return given

    def seeded_bytes(self, shape: Sequence[int]) -> int:
        if (size := prod(extent or 1 for extent in shape)) > _MOST_SEEDED_ELEMENTS:
            raise InputError(
                f"{self.label} is {self.type}, with room for {size} elements; --seed makes at most "
                f"{_MOST_SEEDED_ELEMENTS}, so give --input",
                self.position,
            )
        return prod(shape) * self.dtype.itemsize


@dataclass(frozen=True)
class Signature:
    """`unreturned` numbers the memref arguments that are no results, and `written` those of them
    that the entry may write.
    """

    name: str
    arguments: list[Port]
    results: list[Port]
    unreturned: list[int]
    written: list[int]
    position: Position | None

    @staticmethod
    def of(entry: FuncOp, *, takes_buffers: bool = False) -> Signature:
        def port(role: str, number: int, type: Attribute) -> Port:
            # A pointer that is returned has no shape, so it makes no buffer.
            takes_buffer = takes_buffers and (role == "argument" or isinstance(type, MemRefType))
            return Port.of(entry, f"{role} {number}", type, takes_buffer=takes_buffer)

        type = entry.function_type
        arguments = [port("argument", *each) for each in enumerate(type.inputs)]
        results = [port("result", *each) for each in enumerate(type.outputs)]
        numbers = unreturned_arguments(entry), written_arguments(entry)
        return Signature(entry.sym_name.data, arguments, results, *numbers, position_of(entry))

    @property
    def outputs(self) -> list[Port]:
        return [*self.results, *(self.arguments[number] for number in self.written)]

    def with_signs(self, *, signed: Sequence[int], unsigned: Sequence[int]) -> Signature:
        """Says how to read the signless results that have these numbers."""
        results = list(self.results)
        for number in dict.fromkeys([*signed, *unsigned]):
            if number not in range(len(results)):
                raise UsageError(f"'@{self.name}' has no result {number}; results count from 0")
            port = results[number]
            if number in signed and number in unsigned:
                raise UsageError(f"{port.label} cannot be both signed and unsigned")
            if not port.is_signless:
                raise UsageError(f"{port.label} is {port.type}, which holds no signless integers")
            dtype = unsigned_dtype(port.dtype) if number in unsigned else port.dtype
            results[number] = replace(port, dtype=dtype, is_signless=False)
        return replace(self, results=results)

    def require_known_signs(self, arguments: Sequence[Array], results: Sequence[Array]) -> None:
        """Refuses a signless result that reads as negative, if its type was unsigned on entry."""
        unsigned = {
            port.dtype: port
            for port, array in zip(self.arguments, arguments, strict=True)
            if port.is_signless and array.dtype.kind == "u"
        }
        for number, (port, array) in enumerate(zip(self.results, results, strict=True)):
            if port.is_signless and port.dtype in unsigned and (array < 0).any():
                first = array[array < 0][0]
                raise InputError(
                    f"{port.label} holds {first} if it is signed, and "
                    f"{first.view(unsigned_dtype(port.dtype))} if it is unsigned, as "
                    f"{unsigned[port.dtype].label} is; say which with --signed {number} or "
                    f"--unsigned {number}, or in Python with signed=[{number}] or "
                    f"unsigned=[{number}]",
                    self.position,
                )

    def require_output_count(self, given: int, what: str) -> None:
        """Files stand for the results, or for those and the arguments that are written."""
        if not self.written:
            self.require_count(self.results, given, "result", what)
        elif given not in (len(self.results), len(self.outputs)):
            labels = ", ".join(port.label for port in self.outputs)
            raise InputError(f"'@{self.name}' gives {labels}, got {given} {what}", self.position)

    def require_count(self, ports: Sequence[Port], given: int, noun: str, what: str) -> None:
        """`noun` is "argument" or "result", and `what` names those that were given."""
        if given != len(ports):
            types = ", ".join(str(port.type) for port in ports)
            plural = "" if len(ports) == 1 else "s"
            message = (
                f"'@{self.name}' has {len(ports)} {noun}{plural} ({types}), got {given} {what}"
            )
            raise InputError(message, self.position)

    def accept(self, given: Sequence[object]) -> list[Array]:
        self.require_count(self.arguments, len(given), "argument", "given")
        return [port.accept(each) for port, each in zip(self.arguments, given, strict=True)]

    def shapes(self, extents: Sequence[int]) -> list[list[int]]:
        """Those of the arguments, given one number for all dynamic extents, or one for each."""
        count = sum(port.shape.count(DYNAMIC_INDEX) for port in self.arguments)
        if len(extents) not in (1, count):
            raise UsageError(
                f"'@{self.name}' has {count} dynamic extents, but --extent gives {len(extents)}; "
                "give one number for all, or one for each"
            )
        given = cycle(extents)
        return [[next(given) if n == DYNAMIC_INDEX else n for n in p.shape] for p in self.arguments]

    def random_arguments(self, seed: int, extents: Sequence[int] = (SEEDED_EXTENT,)) -> list[Array]:
        generator = np.random.default_rng(seed)
        wanted = list(zip(self.arguments, self.shapes(extents), strict=True))
        # One block can have huge pages. Many small ones take longer to map than to fill.
        lines = (-(-port.seeded_bytes(shape) // _LINE_BYTES) for port, shape in wanted)
        *starts, size = (_LINE_BYTES * each for each in accumulate(lines, initial=0))
        block, arguments = np.empty(size, np.uint8), list[Array]()
        for (port, shape), start in zip(wanted, starts, strict=True):
            arguments.append(np.ndarray(shape, port.dtype, block, start))
            _fill_at_random(arguments[-1], generator)
        return arguments
