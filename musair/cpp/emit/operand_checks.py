"""Assertions that divisors are not zero, and that positions lie inside their vectors."""

from collections.abc import Callable, Iterator

from xdsl.dialects.builtin import DYNAMIC_INDEX, AffineMapAttr, ModuleOp, VectorType
from xdsl.dialects.utils import get_dynamic_index_list
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineMap

from musair.analysis.affine import variable_divisors
from musair.analysis.ranges import Ranges
from musair.rewrite.builder import Builder, at_each
from musair.rewrite.vectors import reduce_mask, splat
from musair.upstream import affine, arith, cf, vector
from musair.upstream.constants import constant_array

_BY_ZERO = "integer division by zero"

_Checks = Iterator[tuple[SSAValue, str]]


def _is_not_zero(code: Builder, divisor: SSAValue) -> SSAValue:
    if not isinstance(type := divisor.type, VectorType):
        return code.compare("ne", divisor, 0)
    zeros = splat(code, type.get_shape(), code.value(0, type.element_type))
    return reduce_mask(code, code.compare("ne", divisor, zeros), vector.CombiningKindFlag.AND)


def _division(code: Builder, op: Operation, ranges: Ranges) -> _Checks:
    divisor = op.operands[1]
    if isinstance(divisor.owner, arith.ConstantOp) and constant_array(divisor.owner.value).all():
        return
    if isinstance(divisor.type, VectorType) or ranges.of(divisor).low <= 0:
        yield _is_not_zero(code, divisor), _BY_ZERO


def _affine_division(code: Builder, op: Operation, ranges: Ranges) -> _Checks:
    function = op.properties["map"]
    assert isinstance(function, AffineMapAttr)
    for divisor in variable_divisors(function.data).results:
        alone = AffineMap(function.data.num_dims, function.data.num_symbols, (divisor,))
        value = code.pure(affine.ApplyOp(op.operands, AffineMapAttr(alone)))
        yield _is_not_zero(code, value), _BY_ZERO


def _position(code: Builder, op: Operation, ranges: Ranges) -> _Checks:
    assert isinstance(op, vector.ExtractOp | vector.InsertOp)
    whole = op.vector if isinstance(op, vector.ExtractOp) else op.dest
    assert isinstance(whole.type, VectorType)
    static = op.static_position.get_values()
    position = get_dynamic_index_list(static, op.dynamic_position, DYNAMIC_INDEX)
    for place, extent in zip(position, whole.type.get_shape(), strict=False):
        low, high = ranges.of(place)
        if not isinstance(place, int) and (low < 0 or high >= extent):
            message = f"position {place.name_hint or '?'} is outside a vector's extent of {extent}"
            yield code.compare("ult", place, extent), message


_CHECKS: dict[type[Operation], Callable[[Builder, Operation, Ranges], _Checks]] = {
    **dict.fromkeys(arith.DIVISIONS, _division),
    **dict.fromkeys((affine.ApplyOp, affine.MinOp, affine.MaxOp), _affine_division),
    **dict.fromkeys((vector.ExtractOp, vector.InsertOp), _position),
}


def check_operands(module: ModuleOp, ranges: Ranges) -> None:
    # Within a block a condition is computed once, so it is also asserted once.
    asserted: set[SSAValue] = set()
    for code, op in at_each([op for op in module.walk() if type(op) in _CHECKS]):
        for holds, message in _CHECKS[type(op)](code, op, ranges):
            if holds not in asserted:
                asserted.add(holds)
                code.insert(cf.AssertOp(holds, message))
