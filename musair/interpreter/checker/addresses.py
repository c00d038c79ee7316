"""What can be told of a kernel's pointers before it runs."""

from collections.abc import Hashable, Iterator
from functools import cached_property

from xdsl.ir import Operation

from musair.dialects import musa, ref
from musair.dialects.musa import PointerType, Space
from musair.dialects.musa.data_layout import member_at
from musair.dialects.traits import AccessesMemory, ViewLike
from musair.flat.control_flow import Instruction
from musair.flat.functions import FlatFunction
from musair.flat.polling import value_sources
from musair.upstream import arith

# Where a pointer comes from: (kernel parameter, byte offset), a symbol's name, or None if unknown.
Root = tuple[int, int] | str | None
# Or else the op that declares a buffer of the block or thread. All dynamic ones are one.
AnyRoot = Root | Operation | type[ref.DynamicSharedOp]

NEVER_GLOBAL = (Space.SHARED, Space.LOCAL, Space.UBUF)


def pointer_of(access: Instruction) -> int:
    """Of a load, a store or an atomic."""
    op, trait = access.op, access.op.get_trait(AccessesMemory)
    assert trait is not None
    return access.operands[op.operands.index(getattr(op, trait.reference))]


class Addresses:
    def __init__(self, flat: FlatFunction) -> None:
        self._flat = flat
        self.sources = value_sources(flat)

    def global_roots(self, pointer: int) -> Iterator[Root]:
        for root in self._roots(pointer, NEVER_GLOBAL):
            if not isinstance(root, Operation | type):
                yield root

    def roots(self, access: Instruction) -> set[AnyRoot]:
        return set(self._roots(pointer_of(access), ()))

    def _roots(self, pointer: int, skipped: tuple[Space, ...]) -> Iterator[AnyRoot]:
        flat = self._flat
        parameters = flat.basic_blocks[0].parameters
        seen, pending = set(), [pointer]
        while pending:
            register = pending.pop()
            type, instruction = flat.types[register], flat.definitions.get(register)
            if register in seen or (isinstance(type, PointerType) and type.data in skipped):
                continue
            seen.add(register)
            if register in parameters:
                is_address = isinstance(type, PointerType | musa.TensorDescType)
                yield (parameters.index(register), 0) if is_address else None
            elif instruction is None:
                pending += self.sources[register]
            elif instruction.op.has_trait(ViewLike):
                pending.append(instruction.operands[0])
            elif instruction.op_class is arith.SelectOp:
                pending += instruction.operands[1:]
            elif isinstance(instruction.op, musa.SymbolAddressOp):
                yield instruction.op.symbol.root_reference.data
            elif isinstance(instruction.op, ref.AllocOp):
                yield instruction.op
            elif isinstance(instruction.op, ref.DynamicSharedOp):
                yield ref.DynamicSharedOp
            elif (
                isinstance(instruction.op, musa.ExtractOp) and instruction.operands[0] in parameters
            ):
                _, offset = member_at(
                    instruction.op.aggregate.type, instruction.op.position.get_values()
                )
                yield parameters.index(instruction.operands[0]), offset
            else:
                yield None

    @cached_property
    def _firsts(self) -> dict[int, int]:
        firsts: dict[int, int] = {}
        known: dict[Hashable, int] = {}
        for instruction in (*self._flat.constants, *self._flat.instructions()):
            op = instruction.op
            if not isinstance(op, ref.AllocOp | ref.AtomicOp | ref.AtomicCasOp):
                operands = (firsts.get(register, register) for register in instruction.operands)
                key = type(op), frozenset(op.properties.items()), *op.result_types, *operands
                for place, register in enumerate(instruction.results):
                    firsts[register] = known.setdefault((key, place), register)
        return firsts

    def value(self, register: int) -> int:
        """One number for all registers that are computed alike, loads of one address included."""
        return self._firsts.get(register, register)

    def address(self, access: Instruction) -> int:
        return self.value(pointer_of(access))
