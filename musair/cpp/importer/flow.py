"""Control flow: order, dominance, loops, and tidying of blocks."""

from __future__ import annotations

from collections import defaultdict

from musair.cpp.importer.ssa import Block, Edge, Function, Value

Incoming = dict[Block, list[tuple[Block, Edge]]]


def order_blocks(function: Function) -> None:
    """Puts the blocks in reverse postorder, and drops those that cannot be reached."""
    entry = function.blocks[0]
    seen, done, stack = {entry}, [], [(entry, list(entry.edges))]
    while stack:
        block, edges = stack[-1]
        if not edges:
            done.append(block)
            stack.pop()
        elif (target := edges.pop().target) not in seen:
            seen.add(target)
            stack.append((target, list(target.edges)))
    function.blocks = done[::-1]


def incoming_edges(function: Function) -> Incoming:
    incoming: Incoming = defaultdict(list)
    for block in function.blocks:
        for edge in block.edges:
            incoming[edge.target].append((block, edge))
    return incoming


class Dominance:
    """For a function whose blocks are in order."""

    def __init__(self, function: Function) -> None:
        self._blocks = function.blocks
        self._bit = {block: 1 << index for index, block in enumerate(self._blocks)}
        self._incoming = incoming_edges(function)
        self._dominators = dict.fromkeys(self._blocks, -1) | {self._blocks[0]: 1}
        changed = True
        while changed:
            changed = False
            for block in self._blocks[1:]:
                common = -1
                for source, _ in self._incoming[block]:
                    common &= self._dominators[source]
                changed |= self._dominators[block] != common | self._bit[block]
                self._dominators[block] = common | self._bit[block]

    def dominates(self, first: Block, second: Block) -> bool:
        return bool(self._dominators[second] & self._bit[first])

    def parent(self, block: Block) -> Block:
        return self._blocks[(self._dominators[block] ^ self._bit[block]).bit_length() - 1]

    def loops(self) -> dict[Block, set[Block]]:
        """The blocks of each natural loop by its header, outer loops first."""
        loops = {}
        for header in self._blocks:
            pending = [s for s, _ in self._incoming[header] if self.dominates(header, s)]
            if pending:
                loops[header] = inside = {header}
                while pending:
                    if (block := pending.pop()) not in inside:
                        inside.add(block)
                        pending += (source for source, _ in self._incoming[block])
        return loops


def keep_params(block: Block, incoming: Incoming, keep: list[bool]) -> None:
    def kept(values: list[Value]) -> list[Value]:
        return [value for value, wanted in zip(values, keep, strict=True) if wanted]

    block.params = kept(block.params)
    for _, edge in incoming[block]:
        edge.args = kept(edge.args)


def drop_redundant_params(function: Function) -> bool:
    """Replaces each block parameter that can only have one value."""
    incoming, changed, again = incoming_edges(function), False, True
    while again:
        again = False
        for block in function.blocks[1:]:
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
    incoming, merged = incoming_edges(function), set()
    for block in function.blocks:
        while block not in merged and block.exit.op == "br":
            following = block.edges[0].target
            if len(incoming[following]) != 1 or following.params:
                break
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
