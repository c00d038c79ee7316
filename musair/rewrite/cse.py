"""Merges ops that compute the same."""

from collections.abc import Hashable

from xdsl.ir import Block, Operation, Region
from xdsl.rewriter import Rewriter

from musair.analysis.effects import effects
from musair.rewrite.dead_code import READS, erase_dead_ops
from musair.upstream.dominance import walk_dominator_tree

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
            _merge_in_region(region, known if op.dialect_name() == "scf" else {})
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
