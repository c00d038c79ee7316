"""Which values are equal in all threads, and which ops all threads reach together."""

from collections.abc import Iterable, Iterator

from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.traits import MemoryEffectKind

from musair.analysis.dataflow import STRUCTURED, forwarded, is_unknown_branch, steering_operands
from musair.analysis.effects import effects
from musair.dialects.traits import Launchable, Varies, VariesBy
from musair.dialects.upstream_traits import trait_of
from musair.support import graphs
from musair.upstream import scf
from musair.upstream.dominance import successors

__all__ = ["Uniformity", "Varies", "variation_of"]

# A block stands for whether a thread gets there.
_Node = SSAValue | Block


def variation_of(op: Operation) -> Varies:
    """Among whom the results of `op` may differ even if its operands do not."""
    trait = None if op.regions else trait_of(op, VariesBy)
    return trait.of(op) if trait else Varies.BY_THREAD


def _joins(region: Region) -> dict[Block | None, Block | None]:
    """The first block after each that all its paths to an exit pass. None is the exit."""
    sources = graphs.predecessors(region.blocks, successors)
    exits = [block for block in region.blocks if not successors(block)]
    return graphs.Dominators[Block | None](None, lambda b: sources[b] if b else exits).parents


class Uniformity:
    """The analysis of one kernel or function. It does not follow later changes to the IR.

    The program is taken to be free of races, so threads that load from one address together get
    one value. A function's parameters vary by thread, and so does all that an op gives unless it
    has the trait `VariesBy` and no region.
    """

    def __init__(self, function: Operation) -> None:
        self._varies: dict[_Node, Varies] = {}
        self._dependents: dict[_Node, list[_Node]] = {}
        for region in function.regions:
            if region.first_block and not function.get_trait(Launchable):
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

    def _raise(self, nodes: Iterable[_Node], varies: Varies) -> None:
        for node in nodes:
            if self._varies.get(node, Varies.NEVER) < varies:
                self._varies[node] = varies

    def _visit(self, region: Region) -> None:
        for block in region.blocks:
            for op in block.ops:
                for source, receiver in forwarded(op):
                    self._link([source], [receiver])
                self._visit_op(op, block)
        if len(region.blocks) > 1:
            joins = _joins(region)
            for block in region.blocks:
                if (branch := block.last_op) is None or not branch.successors:
                    continue
                steered = self._steered(block, joins.get(block))
                if is_unknown_branch(branch):
                    self._raise(steered, Varies.BY_THREAD)
                elif steering := steering_operands(branch):
                    self._link(list(steering), list(steered))

    @staticmethod
    def _steered(branch: Block, join: Block | None) -> Iterator[_Node]:
        """The blocks up to where the paths from a branch join, and the arguments there too."""
        between = graphs.reachable(successors(branch), lambda b: () if b is join else successors(b))
        yield from (argument for block in between for argument in block.args)
        yield from (block for block in between if block is not join)
        if join is None and (holder := branch.parent_op()):
            yield from holder.results

    def _visit_op(self, op: Operation, block: Block) -> None:
        inner = [each for region in op.regions for each in region.blocks]
        arguments = [argument for each in inner for argument in each.args]
        self._link([block], list(inner))
        if isinstance(op, STRUCTURED):
            decider = op.before_region.block.last_op if isinstance(op, scf.WhileOp) else op
            assert decider is not None
            self._link(list(steering_operands(decider)), [*inner, *arguments, *op.results])
        else:
            self._raise([*inner, *arguments, *op.results], variation_of(op))
            if (trait := trait_of(op, VariesBy)) and not trait.combines_operands:
                self._link(list(op.operands), list(op.results))
            # Threads that leave a loop at different times may have read different values.
            if op.results and MemoryEffectKind.READ in (effects(op) or ()):
                self._link([block], list(op.results))
        for region in op.regions:
            self._visit(region)
