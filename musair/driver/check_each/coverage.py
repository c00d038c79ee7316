"""Which ops the trials have come to."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from xdsl.dialects.builtin import IntegerAttr, ModuleOp, i1
from xdsl.ir import Block, Operation

from musair.diagnostics import MusairError
from musair.upstream import arith, cf

# In the regions of other dialects an assertion is refused, or changes how they are lowered.
_TAKE_ASSERTIONS = ("builtin", "func", "scf", "simt")


@dataclass
class Coverage:
    """The ops that have code at the last level, and those of them whose code has run."""

    with_code: set[Operation]
    reached: set[Operation]
    _blocks: dict[Block, bool | None] = field(default_factory=dict)

    def has_run(self, op: Operation) -> bool | None:
        """None if nothing tells. An op that leaves no code of its own goes by its neighbours."""
        if op in self.reached or op in self.with_code:
            return op in self.reached
        if (block := op.parent) is None:
            return None
        if block not in self._blocks:
            known = [each in self.reached for each in block.walk() if each in self.with_code]
            self._blocks[block] = any(known) if known else None
        return self._blocks[block]

    def probe(
        self, module: ModuleOp, ops: Iterable[Operation], run: Callable[[ModuleOp], "Coverage"]
    ) -> None:
        """Finds out about those of `ops` that stand in a block with no code.

        `run` repeats the trials on a copy, which has an assertion that holds in each such block.
        """
        unknown = {op.parent for op in ops if self.has_run(op) is None and _takes_assertion(op)}
        if not unknown:
            return
        copies: dict[Block, Block] = {}
        marked = module.clone(block_mapper=copies)
        marks = {block: _mark(copies[block]) for block in unknown if block}
        try:
            found = run(marked)
        except MusairError:
            return
        self._blocks |= {block: found.has_run(mark) for block, mark in marks.items()}


def _takes_assertion(op: Operation) -> bool:
    parent = op.parent_op()
    return parent is None or (
        parent.dialect_name() in _TAKE_ASSERTIONS and _takes_assertion(parent)
    )


def _mark(block: Block) -> Operation:
    first = next(iter(block.ops))
    true = arith.ConstantOp(IntegerAttr(1, i1))
    mark = cf.AssertOp(true, "reached")
    true.location = mark.location = first.location
    block.insert_ops_before([true, mark], first)
    return mark
