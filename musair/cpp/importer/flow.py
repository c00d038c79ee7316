"""Ordering and tidying of blocks."""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property

from musair.cpp.importer.ssa import Block, Edge, Function, Value
from musair.support import graphs

Incoming = dict[Block, list[tuple[Block, Edge]]]


class Dominance:
    """Most questions are about one block, or the first, so the tree is made only on demand."""

    def __init__(self, function: Function) -> None:
        self._entry = function.blocks[0]

    @cached_property
    def tree(self) -> graphs.Dominators[Block]:
        return graphs.Dominators(self._entry, Block.successors)

    def dominates(self, first: Block, second: Block) -> bool:
        return first is second or first is self._entry or self.tree.dominates(first, second)


def order_blocks(function: Function) -> None:
    """Puts the blocks in reverse postorder, and drops those that cannot be reached."""
    if len(function.blocks) > 1:
        function.blocks = graphs.reverse_postorder(function.blocks[0], Block.successors)


def incoming_edges(function: Function) -> Incoming:
    incoming: Incoming = defaultdict(list)
    for block in function.blocks:
        for edge in block.edges:
            incoming[edge.target].append((block, edge))
    return incoming


def keep_params(block: Block, incoming: Incoming, keep: list[bool]) -> None:
    def kept(values: list[Value]) -> list[Value]:
        return [value for value, wanted in zip(values, keep, strict=True) if wanted]

    block.params = kept(block.params)
    for _, edge in incoming[block]:
        edge.args = kept(edge.args)


def drop_redundant_params(function: Function) -> bool:
    """Replaces each block parameter that can only have one value."""
    if not (joins := [block for block in function.blocks[1:] if block.params]):
        return False
    incoming, changed, again = incoming_edges(function), False, True
    while again:
        again = False
        for block in joins:
            for index, param in enumerate(block.params):
                values = {edge.args[index].current() for _, edge in incoming[block]} - {param}
                if len(values) == 1:
                    param.replacement = values.pop()
            if not all(keep := [param.replacement is None for param in block.params]):
                keep_params(block, incoming, keep)
                changed = again = True
    return changed


def merge_blocks(function: Function) -> None:
    """Joins each block to the one that alone follows it, and that nothing else leads to."""
    if len(function.blocks) == 1:
        return
    incoming, merged = incoming_edges(function), set()
    for block in function.blocks:
        while block not in merged and block.exit.op == "br":
            following = block.edges[0].target
            if len(incoming[following]) != 1 or following.params:
                break
            # What ends the variables of a scope is better known by what follows it.
            block.name = following.name if block.name.startswith("cleanup") else block.name
            block.body += following.body
            block.exit, block.edges = following.exit, following.edges
            merged.add(following)
    function.blocks = [block for block in function.blocks if block not in merged]


def skip_empty_blocks(function: Function) -> None:
    for block in function.blocks:
        for edge in block.edges:
            passed = set()
            while (target := edge.target) not in passed and target.exit.op == "br":
                if target.body or target.params:
                    break
                passed.add(target)
                edge.target, edge.args = target.edges[0].target, list(target.edges[0].args)
    order_blocks(function)


def split_after(function: Function, block: Block, index: int) -> Block:
    """Moves what follows `block.body[index]` to a new block, and drops that value."""
    rest = Block(block.name, [], block.body[index + 1 :], block.exit, block.edges)
    block.exit, block.edges = Value("br", position=block.body[index].position), []
    del block.body[index:]
    function.blocks.append(rest)
    return rest
