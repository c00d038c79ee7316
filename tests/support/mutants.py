"""Changes one op of a module: an operator, a constant, an index, a bound or a barrier."""

from collections import Counter

from xdsl.dialects.builtin import FloatAttr, IntegerAttr, i64
from xdsl.rewriter import InsertPoint, Rewriter

from musair.analysis.symbols import name_of
from musair.upstream import arith

OTHER_OPERATOR = {
    "arith.addf": arith.SubfOp,
    "arith.subf": arith.AddfOp,
    "arith.mulf": arith.AddfOp,
    "arith.divf": arith.MulfOp,
    "arith.maximumf": arith.MinimumfOp,
    "arith.maxnumf": arith.MinnumfOp,
    "arith.addi": arith.SubiOp,
    "arith.subi": arith.AddiOp,
    "arith.muli": arith.AddiOp,
    "arith.divui": arith.RemUIOp,
    "arith.remui": arith.DivUIOp,
    "arith.divsi": arith.DivUIOp,
    "arith.andi": arith.OrIOp,
    "arith.xori": arith.AndIOp,
}
# eq and ne swap, and every other comparison gains or loses its equal case.
OTHER_PREDICATE = {0: 1, 1: 0, 2: 3, 3: 2, 4: 5, 5: 4, 6: 7, 7: 6, 8: 9, 9: 8}
BARRIERS = ("simt.barrier", "simt.warp_sync", "tme.barrier_wait", "tce.wait")


def swap_operator(op):
    if op.name == "arith.cmpi":
        op.predicate = IntegerAttr(OTHER_PREDICATE[op.predicate.value.data], i64)
    else:
        Rewriter.replace_op(op, OTHER_OPERATOR[op.name](*op.operands))


def raise_constant(op):
    value = op.value.value.data
    if isinstance(op.value, FloatAttr):
        op.value = FloatAttr(value + 1 if abs(value) < 1e4 else 1.0, op.value.type)
    else:
        op.value = IntegerAttr(value + 1, op.value.type, truncate_bits=True)


def combine(op, place, operator, other):
    moved = operator(op.operands[place], other)
    Rewriter.insert_op(moved, InsertPoint.before(op))
    op.operands[place] = moved.result


def shift_index(op):
    """To the neighbouring element, which is mostly still in bounds."""
    one = arith.ConstantOp(IntegerAttr(1, op.operands[-1].type))
    Rewriter.insert_op(one, InsertPoint.before(op))
    combine(op, len(op.operands) - 1, arith.XOrIOp, one.result)


def shorten_loop(op):
    combine(op, 1, arith.SubiOp, op.step)


KINDS = {
    "operator": (lambda op: op.name in (*OTHER_OPERATOR, "arith.cmpi"), swap_operator),
    "constant": (
        lambda op: op.name == "arith.constant" and isinstance(op.value, IntegerAttr | FloatAttr),
        raise_constant,
    ),
    "index": (
        lambda op: op.name.endswith((".load", ".store")) and len(getattr(op, "indices", ())) > 0,
        shift_index,
    ),
    "bound": (lambda op: op.name == "scf.for", shorten_loop),
    "barrier": (lambda op: op.name in BARRIERS, Rewriter.erase_op),
}


def _describe(op):
    hint = next((result.name_hint for result in op.results if result.name_hint), None)
    return f"%{hint}" if hint else op.name


def sites(module):
    """For each change: a name that other edits rarely move, its kind, and its op's number."""
    seen = Counter()
    for member in module.ops:
        for number, op in enumerate(member.walk()):
            for kind, (applies, _) in KINDS.items():
                if applies(op):
                    name = f"{kind} @{name_of(member)} {_describe(op)}"
                    seen[name] += 1
                    yield f"{name} {seen[name]}", kind, name_of(member), number


def mutant(module, kind, function, number):
    changed = module.clone()
    member = next(op for op in changed.ops if name_of(op) == function)
    KINDS[kind][1](list(member.walk())[number])
    return changed
