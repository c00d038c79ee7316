"""Clean-ups that leave every memory access and every branch on a run-time value in place."""

from __future__ import annotations

from collections.abc import Hashable
from functools import cache

from xdsl.traits import NoMemoryEffect

from musair.cpp.importer import flow
from musair.cpp.importer.folding import fold
from musair.cpp.importer.llvm.module import Module
from musair.cpp.importer.ssa import NO_WRAP, Block, Cases, Function, Value
from musair.dialects import musa, simt
from musair.dialects.traits import Convergent
from musair.support.graphs import Dominators
from musair.upstream import arith, math, vector

INDEXED = ("vector.extract", "vector.insert")
_DIVISIONS = {op_class.name for op_class in arith.DIVISIONS}
_CLASSES = {
    op.name: op
    for dialect in (arith, math, vector, musa, simt)
    for op in dialect.DIALECT.operations
}


# Asking an op for its traits defines it, so only those that occur are asked.
@cache
def is_pure(op: str) -> bool:
    """Whether it is a computation of the importer's own, or says that it has no effect."""
    if op not in _CLASSES:
        return op in ("add", "subscript", "field", "pack")
    return _CLASSES[op].has_trait(NoMemoryEffect) and not _CLASSES[op].has_trait(Convergent)


@cache
def _is_dispensable(op: str) -> bool:
    """Whether it goes when nothing uses it, whatever its operands are."""
    return op in ("slot", "end") or (is_pure(op) and op not in _DIVISIONS and op not in INDEXED)


def _is_harmless(value: Value) -> bool:
    """Whether running it, or not, can never change a verdict."""
    if value.op in _DIVISIONS:
        divisor = value.args[1]
        return divisor.op == "const" and divisor.number != 0 and divisor.signed != -1
    if value.op in INDEXED:
        return value.args[-1].op == "const"
    return is_pure(value.op)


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
    dominance = flow.Dominance(function)
    known: dict[Hashable, list[tuple[Block, Value]]] = {}
    for block in function.blocks:
        body = []
        for value in block.body:
            value.refresh()
            simpler = fold(value, module)
            if simpler is None and is_pure(value.op):
                equals = known.setdefault((value.op, value.type, value.info, *value.args), [])
                for place, equal in reversed(equals):
                    if dominance.dominates(place, block):
                        simpler = equal
                        break
                else:
                    equals.append((block, value))
            if simpler is None:
                body.append(value)
            elif value.name and simpler.op not in ("const", "address"):
                simpler.name = simpler.name or value.name
            value.replacement = simpler
        block.body = body
        block.exit.refresh()
        for edge in block.edges:
            if edge.args:
                edge.args = [arg.current() for arg in edge.args]
    # Only now, since the tree of dominators may be made at any block.
    decided = [_fold_exit(block) for block in function.blocks]
    return any(decided)


def _drop_unused(function: Function) -> None:
    joins = [block for block in function.blocks[1:] if block.params]
    incoming = flow.incoming_edges(function) if joins else {}
    sources = {
        param: [edge.args[index] for _, edge in incoming[block]]
        for block in joins
        for index, param in enumerate(block.params)
    }
    needed = [block.exit for block in function.blocks]
    needed += [v for v in function.values() if not (_is_dispensable(v.op) or _is_harmless(v))]
    if function.keeps_overflow_checks:
        needed += [value for value in function.values() if value.info == NO_WRAP]
    used = set(needed)
    for value in needed:
        for arg in value.args or sources.get(value, []):
            if arg not in used:
                used.add(arg)
                needed.append(arg)
    for block in function.blocks:
        block.body = [v for v in block.body if (v.args[0] if v.op == "end" else v) in used]
    for block in joins:
        if not used.issuperset(block.params):
            flow.keep_params(block, incoming, [param in used for param in block.params])


def simplify(function: Function, module: Module) -> None:
    """Takes blocks that are in order, and leaves them so."""
    flow.drop_redundant_params(function)
    while True:
        if decided := _fold_and_merge(function, module):
            flow.order_blocks(function)
        if not flow.drop_redundant_params(function) and not decided:
            break
    _drop_unused(function)
    flow.merge_blocks(function)


def hoist_invariants(function: Function) -> None:
    """Moves computations out of the loops in which they do not change."""
    dominance = Dominators(function.blocks[0], Block.successors)
    places = {block: place for place, block in enumerate(function.blocks)}
    for header, inside in dominance.loops().items():
        blocks = sorted(inside, key=places.__getitem__)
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
