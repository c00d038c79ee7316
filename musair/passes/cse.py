"""--cse"""

from collections.abc import Hashable
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, Region
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from musair.passes._motion import READS, effects
from musair.passes.dce import erase_dead_ops
from musair.upstream.dominance import walk_dominator_tree

__all__ = ["Cse"]

_Known = dict[Hashable, Operation]


def _key(op: Operation) -> Hashable:
    properties, attributes = frozenset(op.properties.items()), frozenset(op.attributes.items())
    return type(op), op._operands, op.result_types, properties, attributes


def _merge_in_region(region: Region, known: _Known) -> None:
    sizes = []
    for block, entering in walk_dominator_tree(region):
        if entering:
            sizes.append(len(known))
            _merge_in_block(block, known)
        else:
            for _ in range(len(known) - sizes.pop()):
                known.popitem()


def _merge_in_block(block: Block, known: _Known) -> None:
    reads: _Known = {}
    for op in block.ops:
        for region in op.regions:
            # Other regions may be isolated, or be cut out and run elsewhere.
            _merge_in_region(region, known if op.name.startswith("scf.") else {})
        kinds = effects(op)
        if kinds is None or not kinds <= READS:
            reads.clear()
        elif op.results and not op.regions:
            first = (reads if kinds else known).setdefault(_key(op), op)
            if first is not op:
                Rewriter.replace_op(op, (), first.results)


def merge_common_ops(root: Operation) -> None:
    for region in root.regions:
        _merge_in_region(region, {})
    erase_dead_ops(root)


@dataclass(frozen=True)
class Cse(ModulePass):
    """Replaces an op by an equal one that dominates it, and erases unused ops.

    Loads merge only inside a block, with no write, convergent op or unknown effect between them.
    Convergent ops and volatile loads never merge.

    Example:
        %a = arith.addi %x, %y : i32
        %b = arith.addi %x, %y : i32    // replaced by %a
    """

    name = "cse"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        merge_common_ops(op)
