"""The comparisons of `arith`."""

from xdsl.dialects.builtin import i1

from musair.cpp.emit.numbers import literal
from musair.cpp.emit.writer import Writer, rule
from musair.upstream import arith

_RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_OPPOSITES = {"lt": "ge", "le": "gt", "gt": "le", "ge": "lt"}
_FLOAT_PREDICATES = {
    "false": "false",
    "true": "true",
    "oeq": "{0} == {1}",
    "une": "{0} != {1}",
    "one": "{0} < {1} || {0} > {1}",
    "ueq": "!({0} < {1} || {0} > {1})",
    "ord": "{0} == {0} && {1} == {1}",
    "uno": "{0} != {0} || {1} != {1}",
    **{f"o{name}": f"{{0}} {_RELATIONS[name]} {{1}}" for name in _OPPOSITES},
    **{f"u{name}": f"!({{0}} {_RELATIONS[other]} {{1}})" for name, other in _OPPOSITES.items()},
}


@rule(arith.CmpiOp)
def _compare_integers(w: Writer, op: arith.CmpiOp) -> None:
    predicate = arith.predicate(op)
    left, right = (
        {"s": each.signed, "u": each.unsigned}.get(predicate[0], each.text)
        for each in w.operands(op)
    )
    relation = _RELATIONS[predicate[-2:]]
    # Compilers warn of a comparison of something with itself.
    is_reflexive = literal(relation in ("==", "<=", ">="), i1)
    w.nest(op.result, is_reflexive if left == right else f"{left} {relation} {right}")


@rule(arith.CmpfOp)
def _compare_floats(w: Writer, op: arith.CmpfOp) -> None:
    operands = [each.real for each in w.operands(op)]
    w.nest(op.result, _FLOAT_PREDICATES[arith.predicate(op)].format(*operands))
