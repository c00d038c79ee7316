"""Which values are computed anew wherever they are used, and where pointers come from."""

from collections import defaultdict
from collections.abc import Iterator

from xdsl.dialects.builtin import IntegerAttr

from musair.dialects import ref
from musair.dialects.musa import PointerType, Space, size_of
from musair.flat.control_flow import Step
from musair.flat.functions import FlatFunction
from musair.native.ops.integers import CASTS, DIVISIONS, FUNCTIONS
from musair.native.representation import constant_numbers, is_scalar

THREAD_IDS = ("ref.thread_id", "ref.linear_thread_id")
GIVEN = (
    *("arith.constant", "musa.symbol_address", "ref.alloc", "ref.dynamic_shared", "ref.undef"),
    *("ref.block_id", "ref.block_dim", "ref.grid_dim", "vector.step"),
)
_CHEAP = {*FUNCTIONS, *CASTS, "arith.cmpi", "musa.extract", "musa.ptr_is"} - {"math.ipowi"}
_SPLATS = ("vector.broadcast", "vector.shape_cast")
# How many ops it may take to compute a value anew, once for a block or once for each thread.
_BLOCK_BUDGET, _THREAD_BUDGET = 64, 12


class Values:
    """Values that depend only on ids and arguments need no memory while their thread waits."""

    def __init__(self, flat: FlatFunction) -> None:
        self.flat = flat
        self.arguments = flat.basic_blocks[0].parameters
        # The cost of each such slot.
        self.recomputed: dict[int, int] = dict.fromkeys(self.arguments, 0)
        # Those among them that are the same in all threads of a block.
        self.invariant: set[int] = set(self.arguments)
        for step in (*flat.constants, *flat.steps()):
            self._consider(step)
        self.sources: dict[int, list[int]] = defaultdict(list)
        for basic_block in flat.basic_blocks:
            for edge in basic_block.edges:
                for parameter, argument in zip(edge.target.parameters, edge.arguments, strict=True):
                    self.sources[parameter].append(argument)
        self._origins: dict[int, int] = {}

    def _consider(self, step: Step) -> None:
        name, operands = step.op.name, step.operands
        if name in GIVEN or name in THREAD_IDS:
            is_invariant, cost, fits = name in GIVEN, 0, True
        elif name in _CHEAP or name in _SPLATS:
            if any(slot not in self.recomputed for slot in operands):
                return
            if name in DIVISIONS and not self.number(operands[1]):
                return
            is_invariant = self.invariant.issuperset(operands)
            counted = (s for s in operands if is_invariant or s not in self.invariant)
            cost = 1 + sum(self.recomputed[slot] for slot in counted)
            is_small = is_scalar(self.flat.types[step.results[0]])
            fits = cost <= (_BLOCK_BUDGET if is_invariant else _THREAD_BUDGET) and (
                is_small or (is_invariant and name in (*_SPLATS, "musa.extract"))
            )
        else:
            return
        if fits:
            self.recomputed.update(dict.fromkeys(step.results, cost))
            self.invariant.update(step.results * is_invariant)

    def number(self, slot: int) -> int | None:
        """The value of an integer constant."""
        step = self.flat.definitions.get(slot)
        if step is None or step.op.name != "arith.constant":
            return None
        is_integer = isinstance(step.op.properties["value"], IntegerAttr)
        return int(constant_numbers(step)[0]) if is_integer else None

    def origin(self, pointer: int) -> int:
        """As `FlatFunction.origin_of`, but also through branches if all paths agree."""
        start = self.flat.origin_of(pointer)
        if start not in self._origins:
            seen, pending = {start}, [start]
            while pending:
                found = {self.flat.origin_of(s) for s in self.sources.get(pending.pop(), ())} - seen
                seen |= found
                pending += found
            roots = [slot for slot in seen if slot not in self.sources]
            is_known = len(roots) == 1 and roots[0] in self.recomputed
            self._origins[start] = roots[0] if is_known else start
        return self._origins[start]

    def allocation(self, pointer: int) -> Step | None:
        """The `ref.alloc` that a pointer is known to come from."""
        step = self.flat.definitions.get(self.origin(pointer))
        return step if step and isinstance(step.op, ref.AllocOp) else None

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
        for step in self.flat.steps():
            op, size = step.op, 0
            if op.name in ("musa.ptr_add", "musa.ptr_cast"):
                continue
            if isinstance(op, ref.LoadOp | ref.StoreOp):
                type = op.result.type if isinstance(op, ref.LoadOp) else op.value.type
                size = size_of(type) * (is_scalar(type) and op.alignment >= size_of(type))
            for place, slot in enumerate(step.operands[: len(op.operands)], 1):
                if isinstance(self.flat.types[slot], PointerType):
                    yield slot, size * (place == len(op.operands))
        for parameter, arguments in self.sources.items():
            if isinstance(self.flat.types[parameter], PointerType):
                yield from ((a, 0) for a in arguments if self.origin(a) != self.origin(parameter))

    def plain_arrays(self) -> dict[Step, int]:
        """The allocations that are only ever used as arrays of scalars, with the size of those."""
        sizes: dict[Step, set[int]] = defaultdict(set)
        for pointer, size in self._pointer_uses():
            if allocation := self.allocation(pointer):
                sizes[allocation].add(size)
        return {step: max(found) for step, found in sizes.items() if len(found) == 1 and max(found)}
