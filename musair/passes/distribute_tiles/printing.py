"""Printing: the first thread does it for its block, while it holds a lock that all blocks share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import prod

from xdsl.dialects.builtin import (
    Float64Type,
    IndexType,
    IntegerType,
    MemRefType,
    ModuleOp,
    Signedness,
    i32,
)
from xdsl.ir import Attribute, Block, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from musair.analysis.symbols import SymbolNames, symbols_of
from musair.analysis.tiles.kernels import block_level_ops, is_tile
from musair.dialects import musa, simt, tile
from musair.dialects.base import Mixed
from musair.dialects.hints import PRINT_LOCK
from musair.dialects.musa import Axis, PointerType, Space
from musair.dialects.musa.enums import AtomicKind
from musair.hardware.layouts import Layout
from musair.passes.distribute_tiles.fragments import Fragment, ThreadCode
from musair.passes.distribute_tiles.shared_memory import PitchedBuffer
from musair.rewrite.builder import INDEX
from musair.rewrite.vectors import vector_type
from musair.upstream import arith, scf

# How many elements pass through shared memory at once. Few, so that the kernel's own tiles fit.
_PER_ROUND = 256
# With the coordinates of a row, this stays below the 32 arguments that CUDA's printf takes.
_PER_CALL = 16
_LOCK_TYPE = MemRefType(i32, [1], memory_space=Space.GLOBAL.memref_space)


def _declare_lock(kernel: tile.KernelOp) -> str:
    """Gives the name of the module's lock, which is made if there is none yet."""
    module = kernel.parent_op()
    assert isinstance(module, ModuleOp)
    found = symbols_of(module).get(PRINT_LOCK)
    if isinstance(found, musa.SymbolOp) and found.type == _LOCK_TYPE:
        return PRINT_LOCK
    lock = musa.SymbolOp(SymbolNames(module).fresh(PRINT_LOCK), _LOCK_TYPE)
    lock.location = kernel.location
    Rewriter.insert_op(lock, InsertPoint.before(kernel))
    return lock.sym_name.data


def _conversion(type: Attribute) -> str:
    """A float gets enough digits to tell it from any other of its type."""
    if isinstance(type, IndexType):
        return "%lld"
    if isinstance(type, IntegerType):
        letter = "u" if type.signedness.data is Signedness.UNSIGNED else "d"
        return f"%{'ll' if type.bitwidth > 32 else ''}{letter}"
    return "%.17g" if isinstance(type, Float64Type) else "%.9g" if musa.size_of(type) > 2 else "%g"


class Printer:
    """A kernel that prints no tile needs no lock, since each of its prints is a single call."""

    def __init__(self, code: ThreadCode, kernel: tile.KernelOp) -> None:
        printed = (op.value for op in block_level_ops(kernel) if isinstance(op, tile.PrintOp))
        self._code = code
        self._lock = _declare_lock(kernel) if any(map(is_tile, printed)) else None

    @contextmanager
    def _first_thread(self) -> Iterator[None]:
        with self._code.when(self._code.compare("eq", self._code.thread, 0)):
            yield

    def _exchange(self, lock: str, number: int) -> SSAValue:
        """It has no fence, so printing orders no accesses of two blocks, and hides no race."""
        code = self._code
        pointer = code.result(musa.SymbolAddressOp(lock, PointerType(Space.GLOBAL)))
        return code.result(simt.AtomicOp(AtomicKind.EXCH, pointer, code.value(number, i32)))

    @contextmanager
    def _alone(self) -> Iterator[None]:
        if (lock := self._lock) is None:
            yield
            return
        code = self._code
        with self._first_thread():
            with code.inside(Block()) as attempt:
                code.insert(scf.ConditionOp(code.compare("ne", self._exchange(lock, 1), 0)))
            code.insert(scf.WhileOp([], [], Region(attempt), Region(Block([scf.YieldOp()]))))
        yield
        with self._first_thread():
            self._exchange(lock, 0)

    def printf(self, op: simt.PrintfOp) -> None:
        with self._alone(), self._first_thread():
            self._code.insert(op)

    def _heading(self, label: str, rest: str, arguments: Sequence[SSAValue] = ()) -> simt.PrintfOp:
        block = [self._code.once(simt.BlockIdOp, axis, INDEX) for axis in Axis]
        start = f"{label.replace('%', '%%')}, " if label else ""
        return simt.PrintfOp(f"{start}block (%lld, %lld, %lld): {rest}\n", [*block, *arguments])

    def scalar(self, label: str, value: SSAValue) -> None:
        self.printf(self._heading(label, _conversion(value.type), [value]))

    def tile(self, label: str, fragment: Fragment, layout: Layout) -> None:
        """The tile passes through a small shared buffer, a stretch of elements in each round."""
        code, element, count = self._code, fragment.element, prod(layout.shape)
        stretch = min(count, _PER_ROUND)
        bits = [bit for bit in layout.element_strides + layout.thread_strides if bit]
        weights = {bit: bit for bit in bits if bit < stretch}
        round_weights = {bit: bit // stretch for bit in bits if bit >= stretch}
        buffer = PitchedBuffer.declare(code, element, weights, 1, "printed")
        writer, start = buffer.access(code, layout, weights), buffer.pointer(code, (), {})
        first_holder = code.is_first_holder(layout)

        def one_round(number: Mixed, _: object) -> list[SSAValue]:
            conditions = [] if first_holder is None else [Fragment(first_holder)]
            if round_weights:
                rounds, now = code.weighted(layout, round_weights), Fragment(code.value(number))
                conditions.append(code.combine(arith.CmpiOp, rounds, now, "eq"))
            writer.write(code, fragment, code.folded_with(arith.AndIOp, conditions))
            with self._first_thread():
                self._rows(start, element, layout.shape, code.mul(number, stretch), stretch)
            return []

        with self._alone():
            with self._first_thread():
                code.insert(self._heading(label, "x".join(map(str, [*layout.shape, element]))))
            code.loop((0, count // stretch, 1), (), one_round)

    def _rows(
        self, start: SSAValue, element: Attribute, shape: Sequence[int], first: Mixed, count: int
    ) -> None:
        """Prints the `count` elements at `start`, whose first has the flat index `first`."""
        code, (*outer, width) = self._code, shape
        each = min(width, _PER_CALL)
        # Right-aligned, so that rows start in one column.
        places = ", ".join(f"%{len(str(extent - 1))}lld" for extent in outer)
        opening = f"{places}: [" if outer else "["
        numbers = ", ".join([_conversion(element)] * each)

        def one_call(offset: Mixed, _: object) -> list[SSAValue]:
            pointer = code.advance(start, offset, musa.size_of(element))
            loaded = code.result(simt.LoadOp(pointer, vector_type(element, each)))
            values = [code.extract(loaded, place) for place in range(each)]
            *row, column = map(code.value, code.delinearize(code.add(first, offset), shape[1:]))
            if each == width:
                code.insert(simt.PrintfOp(f"{opening}{numbers}]\n", [*row, *values]))
                return []
            with code.when(code.compare("eq", column, 0)):
                code.insert(simt.PrintfOp(opening, row))
            for predicate, ending in (("ne", ", "), ("eq", "]\n")):
                with code.when(code.compare(predicate, column, width - each)):
                    code.insert(simt.PrintfOp(numbers + ending, values))
            return []

        code.loop((0, count, each), (), one_call)
