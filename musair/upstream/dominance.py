"""Dominators, and the checks of SSA form that xDSL's verifier leaves out."""

from collections.abc import Iterator, Sequence

from xdsl.ir import Block, BlockArgument, ErasedSSAValue, Operation, OpResult, Region, SSAValue
from xdsl.traits import IsolatedFromAbove

from musair.diagnostics import InputError, Note
from musair.support import graphs
from musair.upstream.locations import position_of


def successors(block: Block) -> Sequence[Block]:
    last = block.last_op
    return [s for s in last.successors if s.parent is block.parent] if last else ()


def postorder(entry: Block) -> list[Block]:
    """Each comes after its successors, back edges aside."""
    return graphs.reverse_postorder(entry, _last_first)[::-1]


def _last_first(block: Block) -> Sequence[Block]:
    return successors(block)[::-1]


def walk_dominator_tree(region: Region) -> Iterator[tuple[Block, bool]]:
    """Yields `(block, True)` before the blocks that it dominates and `(block, False)` after them.

    Blocks that cannot be reached are left out.
    """
    if (entry := region.first_block) is None:
        return
    if entry.next_block is None:
        yield from ((entry, True), (entry, False))
    else:
        yield from graphs.Dominators(entry, _last_first).walk()


def verify_dominance(op: Operation) -> None:
    """Refuses a use that its definition does not dominate, or that enters an isolated op."""
    for region in op.regions:
        _verify_region(region, set())


def _defined_in(block: Block) -> list[SSAValue]:
    return [*block.args, *(result for op in block.ops for result in op.results)]


def _verify_region(region: Region, visible: set[SSAValue]) -> None:
    reached = set()
    for block, entering in walk_dominator_tree(region):
        if entering:
            reached.add(block)
            _verify_block(block, visible)
        else:
            visible.difference_update(_defined_in(block))
    if unreachable := [block for block in region.blocks if block not in reached]:
        # As in MLIR, dead code may use any value of its region.
        everything = [value for block in region.blocks for value in _defined_in(block)]
        visible.update(everything)
        for block in unreachable:
            _verify_block(block, visible)
        visible.difference_update(everything)


def _verify_block(block: Block, visible: set[SSAValue]) -> None:
    visible.update(block.args)
    for op in block.ops:
        if not visible.issuperset(op._operands):
            raise _misuse(op, next(i for i, v in enumerate(op.operands) if v not in visible))
        if op.regions:
            isolated = op.has_trait(IsolatedFromAbove, value_if_unregistered=False)
            for region in op.regions:
                _verify_region(region, set() if isolated else visible)
        visible.update(op.results)


def _misuse(op: Operation, index: int) -> InputError:
    value = op.operands[index]
    subject = f"operand #{index} of '{op.name}'"
    if isinstance(value, ErasedSSAValue):
        return InputError(f"{subject} was erased", position_of(op))
    if not isinstance(value, OpResult | BlockArgument):
        # The parser's placeholder stays when the name is defined inside the op that uses it.
        return InputError(f"{subject} does not dominate this use", position_of(op))
    definition = value.op if isinstance(value, OpResult) else value.owner.parent_op()
    if definition is None or definition.get_toplevel_object() is not op.get_toplevel_object():
        return InputError(f"{subject} is defined outside the module", position_of(op))
    notes = [Note("it is defined here", position_of(definition))]
    region = value.owner.parent_region()
    outer = op.parent_op()
    while region is not None and outer is not None and region.is_ancestor(outer):
        if outer.has_trait(IsolatedFromAbove, value_if_unregistered=False):
            return InputError(
                f"{subject} is defined outside the '{outer.name}' around it, which is isolated; "
                "pass the value as an argument",
                position_of(op),
                notes,
            )
        outer = outer.parent_op()
    return InputError(f"{subject} does not dominate this use", position_of(op), notes)
