"""Which values are equal in all threads, and which ops all threads reach together."""

from collections.abc import Iterator
from enum import IntEnum
from functools import reduce
from operator import and_

from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.traits import MemoryEffectKind

from musair.analysis.dataflow import forwarded, steering_operands
from musair.analysis.effects import effects
from musair.upstream.dominance import successors

__all__ = ["Uniformity", "Varies"]


class Varies(IntEnum):
    """Among whom something may differ. The analysis errs towards the later members."""

    NEVER = 0
    BY_BLOCK = 1
    BY_THREAD = 2


_KERNELS = ("simt.kernel", "ref.kernel", "tile.kernel", "vf.kernel")
_FIXED = {
    **{
        f"{dialect}.{op}": varies
        for dialect in ("simt", "ref")
        for op, varies in (
            ("thread_id", Varies.BY_THREAD),
            ("undef", Varies.BY_THREAD),
            ("block_id", Varies.BY_BLOCK),
            ("dynamic_shared", Varies.BY_BLOCK),
        )
    },
    "ref.linear_thread_id": Varies.BY_THREAD,
    "tile.block_id": Varies.BY_BLOCK,
    "simt.shared": Varies.BY_BLOCK,
    "simt.barrier_vote": Varies.BY_BLOCK,
    "ref.barrier": Varies.BY_BLOCK,
}
_STRUCTURED = ("scf.for", "scf.while", "scf.if", "scf.index_switch", "scf.execute_region")

# A block stands for whether a thread gets there.
_Node = SSAValue | Block


def _postdominators(region: Region) -> tuple[dict[Block, int], dict[Block, int]]:
    """Each block's bit, and the bits of the blocks that every path from it to an exit passes."""
    bits = {block: 1 << place for place, block in enumerate(region.blocks)}
    after = dict.fromkeys(bits, -1)
    changed = True
    while changed:
        changed = False
        for block in reversed(bits):
            common = reduce(and_, [after[each] for each in successors(block)] or [0])
            changed |= after[block] != common | bits[block]
            after[block] = common | bits[block]
    return bits, after


class Uniformity:
    """The analysis of one kernel or function. It does not follow later changes to the IR.

    The program is taken to be free of races, so threads that load from one address together get
    one value. A function's parameters, and what calls give, vary by thread.
    """

    def __init__(self, function: Operation) -> None:
        self._varies: dict[_Node, Varies] = {}
        self._dependents: dict[_Node, list[_Node]] = {}
        for region in function.regions:
            if region.first_block and function.name not in _KERNELS:
                self._varies |= dict.fromkeys(region.first_block.args, Varies.BY_THREAD)
            self._visit(region)
        pending = list(self._varies)
        while pending:
            varies = self._varies[node := pending.pop()]
            for dependent in self._dependents.get(node, ()):
                if self._varies.get(dependent, Varies.NEVER) < varies:
                    self._varies[dependent] = varies
                    pending.append(dependent)

    def of(self, value: SSAValue) -> Varies:
        """Among whom `value` may differ."""
        return self._varies.get(value, Varies.NEVER)

    def control_of(self, op: Operation) -> Varies:
        """Among whom it may differ whether, and how often, `op` runs once the function does."""
        return self._varies.get(op.parent, Varies.NEVER) if op.parent else Varies.NEVER

    def _link(self, sources: list[_Node], dependents: list[_Node]) -> None:
        for source in sources:
            self._dependents.setdefault(source, []).extend(dependents)

    def _visit(self, region: Region) -> None:
        for block in region.blocks:
            for op in block.ops:
                for source, receiver in forwarded(op):
                    self._link([source], [receiver])
                self._visit_op(op, block)
        if len(region.blocks) > 1:
            bits, after = _postdominators(region)
            for block in region.blocks:
                if block.last_op and (steering := steering_operands(block.last_op)):
                    joins = after[block] & ~bits[block] if after[block] > 0 else 0
                    self._link(list(steering), list(self._steered(block, bits, joins)))

    @staticmethod
    def _steered(branch: Block, bits: dict[Block, int], joins: int) -> Iterator[_Node]:
        """The blocks up to where the paths from a branch join, and the arguments there too."""
        seen, pending = set(), list(successors(branch))
        while pending:
            if (block := pending.pop()) not in seen:
                seen.add(block)
                yield from block.args
                if not bits[block] & joins:
                    yield block
                    pending += successors(block)
        if not joins and (holder := branch.parent_op()):
            yield from holder.results

    def _visit_op(self, op: Operation, block: Block) -> None:
        inner = [each for region in op.regions for each in region.blocks]
        arguments = [argument for each in inner for argument in each.args]
        self._link([block], list(inner))
        if op.name in _STRUCTURED:
            decider = op.regions[0].block.last_op if op.name == "scf.while" else op
            assert decider is not None
            self._link(list(steering_operands(decider)), [*inner, *arguments, *op.results])
        elif op.name in _FIXED:
            self._varies |= dict.fromkeys(op.results, _FIXED[op.name])
        elif op.regions or (kinds := effects(op)) is None or kinds - {MemoryEffectKind.READ}:
            self._varies |= dict.fromkeys([*inner, *arguments, *op.results], self._opaque(op))
        else:
            # Threads that leave a loop at different times may have read different values.
            self._link([*op.operands, *([block] if kinds else [])], list(op.results))
            if kinds:
                self._varies |= dict.fromkeys(op.results, Varies.BY_BLOCK)
        for region in op.regions:
            self._visit(region)

    @staticmethod
    def _opaque(op: Operation) -> Varies:
        is_shared = op.name == "ref.alloc" and str(op.result_types[0]) != "!musa.ptr<local>"
        return Varies.BY_BLOCK if is_shared else Varies.BY_THREAD
