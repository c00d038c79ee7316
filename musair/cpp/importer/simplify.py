"""Clean-ups that leave every memory access and every branch on a run-time value in place."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable

from xdsl.traits import NoMemoryEffect

from musair.cpp.importer import flow
from musair.cpp.importer.folding import fold
from musair.cpp.importer.llvm.module import Module
from musair.cpp.importer.ssa import NO_WRAP, Block, Cases, Function, Value
from musair.dialects import musa, simt
from musair.dialects.traits import Convergent
from musair.support.graphs import Dominators
from musair.upstream import arith, math, vector

_DIVISIONS = {op_class.name for op_class in arith.DIVISIONS}
# The importer's own computations, and the ops that say that they have no effect.
_PURE = {"add", "subscript", "field", "pack"} | {
    op.name
    for dialect in (arith, math, vector, musa, simt)
    for op in dialect.DIALECT.operations
    if op.has_trait(NoMemoryEffect) and not op.has_trait(Convergent)
}


def _is_computation(value: Value) -> bool:
    return value.op in _PURE


def _is_harmless(value: Value) -> bool:
    """Whether running it, or not, can never change a verdict."""
    if value.op in _DIVISIONS:
        divisor = value.args[1]
        return divisor.op == "const" and divisor.number != 0 and divisor.signed != -1
    if value.op in ("vector.extract", "vector.insert"):
        return value.args[-1].op == "const"
    return _is_computation(value)


def _fold_exit(block: Block) -> bool:
    exit = block.exit
    if exit.op not in ("cond_br", "switch") or (flag := exit.args[0]).op != "const":
        return False
    if exit.op == "cond_br":
        taken = 0 if flag.number else 1
    else:
        cases = exit.info_as(Cases).values
        taken = cases.index(flag) + 1 if flag in cases else 0
    block.exit, block.edges = Value("br", position=exit.position), [block.edges[taken]]
    return True


def _fold_and_merge(function: Function, module: Module) -> bool:
    """Folds values, and merges equal ones. Says whether a branch was decided."""
    dominance, decided = Dominators(function.blocks[0], Block.successors), False
    known: dict[Hashable, list[tuple[Block, Value]]] = defaultdict(list)
    for block in function.blocks:
        for value in block.body:
            value.refresh()
            value.replacement = fold(value, module)
            if value.replacement is None and _is_computation(value):
                equals = known[value.op, value.type, value.info, *value.args]
                earlier = (equal for place, equal in equals if dominance.dominates(place, block))
                value.replacement = next(earlier, None)
                if value.replacement is None:
                    equals.append((block, value))
        block.body = [value for value in block.body if value.replacement is None]
        block.exit.refresh()
        for edge in block.edges:
            edge.args = [arg.current() for arg in edge.args]
        decided |= _fold_exit(block)
    return decided


def _drop_unused(function: Function) -> None:
    incoming = flow.incoming_edges(function)
    sources = {
        param: [edge.args[index] for _, edge in incoming[block]]
        for block in function.blocks
        for index, param in enumerate(block.params)
    }
    pending = [block.exit for block in function.blocks]
    pending += (v for v in function.values() if v.op not in ("slot", "end") and not _is_harmless(v))
    used = set(pending)
    while pending:
        value = pending.pop()
        for arg in value.args or sources.get(value, []):
            if arg not in used:
                used.add(arg)
                pending.append(arg)
    for block in function.blocks:
        block.body = [v for v in block.body if (v.args[0] if v.op == "end" else v) in used]
        if block is not function.blocks[0] and not used.issuperset(block.params):
            flow.keep_params(block, incoming, [param in used for param in block.params])


def simplify(function: Function, module: Module) -> None:
    flow.order_blocks(function)
    flow.drop_redundant_params(function)
    while True:
        decided = _fold_and_merge(function, module)
        flow.order_blocks(function)
        if not flow.drop_redundant_params(function) and not decided:
            break
    _drop_unused(function)
    flow.merge_blocks(function)


def hoist_invariants(function: Function) -> None:
    """Moves computations out of the loops in which they do not change."""
    dominance = Dominators(function.blocks[0], Block.successors)
    for header, inside in dominance.loops().items():
        blocks = [block for block in function.blocks if block in inside]
        varying = {value for block in blocks for value in (*block.params, *block.body)}
        before = dominance.parents[header].body
        for block in blocks:
            for value in block.body:
                if value.op == "add" and (inner := value.args[0]).op == "add":
                    # In a[i][j] with only i changing, a + j can be computed once.
                    (base, step), offset = inner.args, value.args[1]
                    if step in varying and base not in varying and offset not in varying:
                        before.append(
                            Value("add", value.type, [base, offset], None, value.position)
                        )
                        value.args = [before[-1], step]
                # An overflow must not be doubted where the loop would not have come to it.
                is_safe = _is_harmless(value) and (value.info != NO_WRAP or block is header)
                if is_safe and varying.isdisjoint(value.args):
                    varying.remove(value)
                    before.append(value)
            block.body = [value for value in block.body if value in varying]
