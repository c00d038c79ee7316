"""Replaces chosen calls by the bodies of their functions, at a cost that follows the output."""

from collections import Counter
from collections.abc import Collection, Sequence

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from musair.analysis.symbols import ModuleIndex
from musair.rewrite.builder import replace_results
from musair.upstream import func, scf
from musair.upstream.locations import inherit_locations


def is_private(function: Operation) -> bool:
    return function.properties.get("sym_visibility") == StringAttr("private")


def inlined_sizes(index: ModuleIndex, chosen: Collection[Operation]) -> dict[Operation, int]:
    """About how many ops each function would have, found without copying any."""
    sizes: dict[Operation, int] = {}
    for function in index.callees_first():
        added = (sizes[callee] - 2 for call, callee in index.calls(function) if call in chosen)
        sizes[function] = len(index.ops[function]) + sum(added)
    return sizes


def splice(call: Operation, body: Region) -> None:
    """Moves `body` to the place of `call`. Several blocks become an `scf.execute_region`."""
    entry, place = body.blocks[0], InsertPoint.before(call)
    results: Sequence[SSAValue]
    if len(body.blocks) == 1 and isinstance(end := entry.last_op, func.ReturnOp):
        Rewriter.inline_block(entry, place, call.operands)
        results = tuple(end.operands)
        Rewriter.erase_op(end)
    else:
        for parameter, argument in zip(entry.args, call.operands, strict=True):
            parameter.replace_all_uses_with(argument)
            entry.erase_arg(parameter)
        for block in body.blocks:
            if isinstance(leaving := block.last_op, func.ReturnOp):
                Rewriter.replace_op(leaving, scf.YieldOp(*leaving.operands))
        region = scf.ExecuteRegionOp(call.result_types, body)
        inherit_locations(region, call.location)
        Rewriter.insert_op(region, place)
        results = region.results
    replace_results(call, results)


def inline_calls(index: ModuleIndex, chosen: Collection[Operation]) -> list[Operation]:
    """Also erases the private functions that this leaves unused. Gives the others that grew.

    A private function with one call is moved, not copied, and only once its caller's body is in
    its final place. Otherwise a chain of calls would copy the last body once for each link.
    """
    calls = {function: list(index.calls(function)) for function in index.callees_first()}
    pairs = [pair for own in calls.values() for pair in own]
    uses = Counter(callee for _, callee in pairs)
    kept = {callee for call, callee in pairs if call not in chosen}
    unused = [callee for callee in uses if callee not in kept and is_private(callee)]
    moved = {callee for callee in unused if uses[callee] == 1}
    grown = []
    for function, own in calls.items():
        pending = [pair for pair in own if pair[0] in chosen]
        if not pending or function in moved:
            continue
        grown.append(function)
        for call, callee in pending:
            if callee in moved:
                pending += (pair for pair in calls[callee] if pair[0] in chosen)
            splice(call, callee.detach_region(0) if callee in moved else callee.regions[0].clone())
    for function in unused:
        Rewriter.erase_op(function)
    return [function for function in grown if function.parent]
