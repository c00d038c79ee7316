"""The scalar bodies that named ops leave out of their custom syntax."""

from collections.abc import Callable, Sequence

from xdsl.dialects.builtin import (
    AnyFloat,
    FloatAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    f32,
    f64,
    i1,
    i32,
)
from xdsl.dialects.linalg.ops import IndexOp, YieldOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.utils.exceptions import VerifyException

from musair.upstream import arith, math

_Op = type[Operation]

# Per function: the op for floats, and the op for integers.
_FUNCTIONS: dict[str, tuple[_Op | None, _Op | None]] = {
    "exp": (math.ExpOp, None),
    "log": (math.LogOp, None),
    "abs": (math.AbsFOp, None),
    "ceil": (math.CeilOp, None),
    "floor": (math.FloorOp, None),
    "negf": (arith.NegfOp, None),
    "round": (math.RoundOp, None),
    "sqrt": (math.SqrtOp, None),
    "rsqrt": (math.RsqrtOp, None),
    "tanh": (math.TanhOp, None),
    "erf": (math.ErfOp, None),
    "add": (arith.AddfOp, arith.AddiOp),
    "sub": (arith.SubfOp, arith.SubiOp),
    "mul": (arith.MulfOp, arith.MuliOp),
    "div": (arith.DivfOp, arith.DivSIOp),
    "div_unsigned": (None, arith.DivUIOp),
    "max_signed": (arith.MaximumfOp, arith.MaxSIOp),
    "min_signed": (arith.MinimumfOp, arith.MinSIOp),
    "max_unsigned": (None, arith.MaxUIOp),
    "min_unsigned": (None, arith.MinUIOp),
    "powf": (math.PowFOp, None),
}
_ON_BOOLEANS: dict[str, _Op] = {"add": arith.OrIOp, "mul": arith.AndIOp}
_UNARY = "exp log abs ceil floor negf reciprocal round sqrt rsqrt square tanh erf".split()  # noqa: SIM905


def arity(function: str) -> int:
    """How many inputs an elementwise function takes."""
    return 1 if function in _UNARY else 3 if function == "select" else 2


class BodyBuilder:
    """Appends scalar ops to the body of a named op."""

    def __init__(self, argument_types: Sequence[Attribute], unsigned: bool) -> None:
        self.block = Block(arg_types=argument_types)
        self.inputs: Sequence[SSAValue] = self.block.args[:-1]
        self.out = self.block.args[-1]
        self.unsigned = unsigned

    def add(self, op: Operation) -> SSAValue:
        self.block.add_op(op)
        return op.results[0]

    def _op(self, kind: _Op, result: Attribute, *operands: SSAValue) -> SSAValue:
        return self.add(kind.create(operands=operands, result_types=[result]))

    def apply(self, function: str, *operands: SSAValue) -> SSAValue:
        element = operands[-1].type
        if function == "select":
            return self._op(arith.SelectOp, element, *operands)
        if function == "square":
            return self.apply("mul", *operands, *operands)
        if function == "reciprocal" and isinstance(element, AnyFloat):
            return self.apply("div", self.add(arith.ConstantOp(FloatAttr(1, element))), *operands)
        for_floats, for_integers = _FUNCTIONS.get(function, (None, None))
        kind = for_floats if isinstance(element, AnyFloat) else for_integers
        if element == i1:
            kind = _ON_BOOLEANS.get(function, kind)
        if kind is None or any(operand.type != element for operand in operands):
            found = " and ".join(str(operand.type) for operand in operands)
            raise VerifyException(f"'{function}' is not defined on {found}")
        return self._op(kind, element, *operands)

    def cast(self, value: SSAValue, to: Attribute | None = None) -> SSAValue:
        """Converts `value` to `to`, by default the type of the output."""
        source, to = value.type, to or self.out.type
        kind: _Op
        match source, to:
            case _ if source == to:
                return value
            case (IndexType(), IntegerType()) | (IntegerType(), IndexType()):
                kind = arith.IndexCastOp
            case IntegerType(), IntegerType() if source.bitwidth > to.bitwidth:
                kind = arith.TruncIOp
            case IntegerType(), IntegerType():
                kind = arith.ExtUIOp if self.unsigned else arith.ExtSIOp
            case IntegerType(), _ if isinstance(to, AnyFloat):
                kind = arith.UIToFPOp if self.unsigned else arith.SIToFPOp
            case _, IntegerType() if isinstance(source, AnyFloat):
                kind = arith.FPToUIOp if self.unsigned else arith.FPToSIOp
            case _ if isinstance(source, AnyFloat) and isinstance(to, AnyFloat):
                if source.bitwidth == to.bitwidth:
                    return self.cast(self.cast(value, f32), to)
                kind = arith.ExtFOp if source.bitwidth < to.bitwidth else arith.TruncFOp
            case _:
                raise VerifyException(f"cannot convert an input of {source} to {to}")
        return self._op(kind, to, value)

    def finish(self, result: SSAValue) -> Region:
        self.block.add_op(YieldOp(result))
        return Region(self.block)


Body = Callable[[BodyBuilder], SSAValue]


def elementwise(function: str) -> Body:
    return lambda body: body.apply(function, *body.inputs)


def pooling(function: str) -> Body:
    return lambda body: body.apply(function, body.out, body.cast(body.inputs[0]))


def convert(body: BodyBuilder) -> SSAValue:
    return body.cast(body.inputs[0])


def multiply_add(body: BodyBuilder) -> SSAValue:
    """With four inputs, the last two are the zero points of a quantised op."""
    factors = []
    for position in range(2):
        factor, *zero_point = map(body.cast, body.inputs[position::2])
        factors.append(body.apply("sub", factor, *zero_point) if zero_point else factor)
    return body.apply("add", body.out, body.apply("mul", *factors))


def random_fill(body: BodyBuilder) -> SSAValue:
    """Two rounds of the C library's congruential generator, scaled to [low, high]."""

    def constant(value: IntegerAttr[IntegerType] | FloatAttr) -> SSAValue:
        return body.add(arith.ConstantOp(value))

    low, high, state = body.inputs
    offset = constant(FloatAttr(2**31 - 1, f64))
    column, row = (body.cast(body.add(IndexOp(dim)), i32) for dim in (1, 0))
    for position in (row, column):
        state = body.apply(
            "mul", body.apply("add", position, state), constant(IntegerAttr(1103515245, i32))
        )
        state = body.apply("add", state, constant(IntegerAttr(12345, i32)))
    draw = body.apply("add", body.cast(state, f64), offset)
    span = body.apply("sub", high, low)
    scale = body.apply("mul", span, constant(FloatAttr(2.3283064e-10, f64)))
    return body.cast(body.apply("add", body.apply("mul", draw, scale), low))
