"""Which values are computed anew wherever they are used, and where pointers come from."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Operation

from musair.analysis.integer_ops import CASTS
from musair.dialects import musa, ref
from musair.dialects.musa import PointerType, Space, size_of
from musair.dialects.traits import Rematerializable, Varies, VariesBy
from musair.flat.control_flow import Instruction
from musair.flat.functions import FlatFunction, moves_pointer
from musair.native.ops.integers import DIVISIONS, FUNCTIONS
from musair.native.ops.table import PRECONDITIONS, WRITERS
from musair.native.representation import (
    constant_numbers,
    element_of,
    is_integer,
    is_scalar,
    register_type,
    shape_of,
)
from musair.runtime.arrays import Array
from musair.upstream import arith, math, vector

THREAD_IDS = (ref.ThreadIdOp, ref.LinearThreadIdOp)
# Each thread has its own memory or junk, but at one address and as the same bits.
_ALIKE_IN_ALL_THREADS = (ref.AllocOp, ref.UndefOp)
_CHEAP = {*FUNCTIONS, *CASTS, arith.CmpiOp, musa.ExtractOp, musa.PtrIsOp} - {math.IPowIOp}
_SPLATS = (vector.BroadcastOp, vector.ShapeCastOp)
# These give the same as NumPy does with integers of 32 or 64 bits.
_FOLDED = {arith.AddiOp: np.add, arith.SubiOp: np.subtract, arith.MuliOp: np.multiply}
# How many ops it may take to compute a value anew, once for a block or once for each thread.
_BLOCK_BUDGET, _THREAD_BUDGET = 64, 12
_ANY_MULTIPLE = 1 << 64


def _is_given(op: Operation) -> bool:
    """Whether it has no operands, and gives the same to all threads of a block at any time."""
    if not op.has_trait(Rematerializable):
        return isinstance(op, arith.ConstantOp | vector.StepOp)
    varies = op.get_trait(VariesBy)
    is_shared = varies is not None and varies.of(op) < Varies.BY_THREAD
    return is_shared or isinstance(op, _ALIKE_IN_ALL_THREADS)


class Values:
    """Values that depend only on ids and arguments need no memory while their thread waits."""

    def __init__(self, flat: FlatFunction) -> None:
        self.flat = flat
        self.arguments = flat.basic_blocks[0].parameters
        # The cost of each such register.
        self.recomputed: dict[int, int] = dict.fromkeys(self.arguments, 0)
        # Those among them that are the same in all threads of a block.
        self.invariant: set[int] = set(self.arguments)
        # The vectors of integers that are known, such as the offsets of most gathers.
        self.vectors: dict[int, Array] = {}
        self._numbers: dict[int, int] = {}
        for instruction in (*flat.constants, *flat.instructions()):
            self._consider(instruction)
        self.sources: dict[int, list[int]] = defaultdict(list)
        for basic_block in flat.basic_blocks:
            for edge in basic_block.edges:
                for parameter, argument in zip(edge.target.parameters, edge.arguments, strict=True):
                    self.sources[parameter].append(argument)
        self._origins: dict[int, int] = {}

    def _fold(self, instruction: Instruction) -> Array | None:
        op_class, type = instruction.op_class, self.flat.types[instruction.results[0]]
        shape, element = shape_of(type), element_of(type)
        if (
            not shape
            or not is_integer(element)
            or (bits := register_type(element).bits) not in (32, 64)
        ):
            return None
        if op_class is arith.ConstantOp:
            return np.resize(constant_numbers(instruction), shape).astype(f"i{bits // 8}")
        known = [self.vectors.get(s, self._numbers.get(s)) for s in instruction.operands]
        arrays = [np.asarray(each).astype(f"i{bits // 8}") for each in known if each is not None]
        if len(arrays) < len(known):
            return None
        if op_class is vector.BroadcastOp:
            return np.broadcast_to(arrays[0], shape)
        if op_class is vector.ShapeCastOp:
            return arrays[0].reshape(shape)
        return _FOLDED[op_class](*arrays) if op_class in _FOLDED else None

    def _consider(self, instruction: Instruction) -> None:
        op_class, operands = instruction.op_class, instruction.operands
        if not instruction.results:
            return
        if op_class is arith.ConstantOp and isinstance(
            instruction.op.properties["value"], IntegerAttr
        ):
            self._numbers[instruction.results[0]] = int(constant_numbers(instruction)[0])
        if (numbers := self._fold(instruction)) is not None:
            self.vectors[instruction.results[0]] = numbers
            is_invariant, cost, fits = True, 0, True
        elif op_class in THREAD_IDS or _is_given(instruction.op):
            is_invariant, cost, fits = op_class not in THREAD_IDS, 0, True
        elif op_class in _CHEAP or op_class in _SPLATS:
            if any(register not in self.recomputed for register in operands):
                return
            if op_class in DIVISIONS and not self.number(operands[1]):
                return
            is_invariant = self.invariant.issuperset(operands)
            counted = (s for s in operands if is_invariant or s not in self.invariant)
            cost = 1 + sum(self.recomputed[register] for register in counted)
            is_small = is_scalar(self.flat.types[instruction.results[0]])
            fits = cost <= (_BLOCK_BUDGET if is_invariant else _THREAD_BUDGET) and (
                is_small or (is_invariant and op_class in (*_SPLATS, musa.ExtractOp))
            )
        else:
            return
        if fits:
            self.recomputed.update(dict.fromkeys(instruction.results, cost))
            if is_invariant:
                self.invariant.update(instruction.results)

    def number(self, register: int) -> int | None:
        """The value of an integer constant."""
        return self._numbers.get(register)

    def is_harmless(self, instruction: Instruction) -> bool:
        """Whether it only computes, and cannot fault."""
        if instruction.op_class in DIVISIONS:
            return bool(self.number(instruction.operands[1]))
        return instruction.op_class in WRITERS and instruction.op_class not in PRECONDITIONS

    def origin(self, pointer: int) -> int:
        """As `FlatFunction.origin_of`, but also through branches if all paths agree."""
        start = self.flat.origin_of(pointer)
        if start not in self._origins:
            seen, pending = {start}, [start]
            while pending:
                found = {self.flat.origin_of(s) for s in self.sources.get(pending.pop(), ())} - seen
                seen |= found
                pending += found
            roots = [register for register in seen if register not in self.sources]
            is_known = len(roots) == 1 and roots[0] in self.recomputed
            self._origins[start] = roots[0] if is_known else start
        return self._origins[start]

    def _multiple(self, register: int, depth: int = 4) -> int:
        """A power of two that divides an integer."""
        if (number := self.number(register)) is not None:
            return number & -number or _ANY_MULTIPLE
        instruction = self.flat.definitions.get(register)
        if (
            instruction is None
            or not depth
            or instruction.op_class not in (arith.MuliOp, arith.AddiOp)
        ):
            return 1
        left, right = (self._multiple(each, depth - 1) for each in instruction.operands)
        return left * right if instruction.op_class is arith.MuliOp else min(left, right)

    def is_aligned_as(self, pointer: int, origin: int, alignment: int) -> bool:
        """Whether the two are a multiple of `alignment` apart."""
        for _ in range(_THREAD_BUDGET):
            if pointer == origin:
                return True
            move = self.flat.definitions.get(pointer)
            if move is None or move.op_class not in (musa.PtrAddOp, musa.PtrCastOp):
                break
            offsets = move.operands[1:]
            if any(
                self._multiple(each) % alignment or register_type(self.flat.types[each]).bits < 32
                for each in offsets
            ):
                break
            pointer = move.operands[0]
        return False

    def allocation(self, pointer: int) -> Instruction | None:
        """The `ref.alloc` that a pointer is known to come from."""
        instruction = self.flat.definitions.get(self.origin(pointer))
        return instruction if instruction and isinstance(instruction.op, ref.AllocOp) else None

    def may_be_local(self, pointer: int) -> bool:
        """Then one address may name other bytes in each thread."""
        if allocation := self.allocation(pointer):
            pointer = allocation.results[0]
        elif self.origin(pointer) in self.arguments:
            return False
        type = self.flat.types[pointer]
        return isinstance(type, PointerType) and type.data in (Space.LOCAL, Space.GENERIC)

    def _pointer_uses(self) -> Iterator[tuple[int, int]]:
        """Each use of a pointer, with the size of the aligned scalar that it reaches, or else 0."""
        for instruction in self.flat.instructions():
            op, size = instruction.op, 0
            if moves_pointer(op):
                continue
            if isinstance(op, ref.LoadOp | ref.StoreOp):
                type = op.result.type if isinstance(op, ref.LoadOp) else op.value.type
                if is_scalar(type) and op.alignment >= size_of(type):
                    size = size_of(type)
            for place, register in enumerate(instruction.operands, 1):
                if isinstance(self.flat.types[register], PointerType):
                    yield register, size if place == len(op.operands) else 0
        for parameter, arguments in self.sources.items():
            if isinstance(self.flat.types[parameter], PointerType):
                yield from ((a, 0) for a in arguments if self.origin(a) != self.origin(parameter))

    def plain_arrays(self) -> dict[Instruction, int]:
        """The allocations that are only ever used as arrays of scalars, with the size of those."""
        sizes: dict[Instruction, set[int]] = defaultdict(set)
        for pointer, size in self._pointer_uses():
            if allocation := self.allocation(pointer):
                sizes[allocation].add(size)
        return {
            instruction: max(found)
            for instruction, found in sizes.items()
            if len(found) == 1 and max(found)
        }
