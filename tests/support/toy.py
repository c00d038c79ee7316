"""A user's dialect for each level, which is also a plugin file."""

from collections.abc import Callable
from dataclasses import dataclass

from xdsl.dialects.builtin import FunctionType, f32
from xdsl.ir import Block, Dialect, ParametrizedAttribute, TypeAttribute
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    result_def,
    traits_def,
)
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter
from xdsl.traits import Pure

from musair.dialects import tile
from musair.dialects.lowering import Lowering
from musair.passes import Builder, remark
from musair.upstream import arith, func


class Unary(IRDLOperation):
    x = operand_def()
    y = result_def()
    traits = traits_def(Pure())
    assembly_format = "$x attr-dict `:` type($x) `->` type($y)"

    def __init__(self, x):
        super().__init__(operands=[x], result_types=[x.type])


@irdl_op_definition
class DoubleOp(Unary):
    name = "toy.double"


@irdl_op_definition
class ScanOp(Unary):
    name = "toy.scan"


@irdl_op_definition
class QuadrupleOp(Unary):
    name = "outer.quadruple"


@irdl_attr_definition
class RealType(ParametrizedAttribute, TypeAttribute):
    name = "toy.real"


def replace_each(module, op_type, build):
    for op in [each for each in module.walk() if isinstance(each, op_type)]:
        remark(op, "lowered")
        Rewriter.replace_op(op, [], [build(Builder(op), op.x)])


def scan(code, x):
    """Each element is the sum of a row of a triangle."""
    square = x.type.get_shape() * 2
    rows, columns = (code.result(tile.IotaOp(square, axis)) for axis in (0, 1))
    wide = code.result(tile.BroadcastOp(x, square))
    triangle = code.select(code.compare("ule", columns, rows), wide, 0.0)
    with code.inside(Block(arg_types=[f32, f32])) as body:
        code.insert(tile.YieldOp(code.binary(arith.AddfOp, *body.args)))
    return code.result(tile.ReduceOp([triangle], 1, body))


@dataclass(frozen=True)
class LowerToy(ModulePass):
    """Lowers the toy dialect."""

    name = "lower-toy"
    factor: float = 2.0

    def apply(self, ctx, op):
        for function in [each for each in op.ops if isinstance(each, func.FuncOp)]:
            values = [*function.args, *(r for each in function.walk() for r in each.results)]
            for value in [each for each in values if each.type == RealType()]:
                Rewriter.replace_value_with_new_type(value, f32)
            returned = function.get_return_op().operand_types
            function.function_type = FunctionType.from_lists(
                [a.type for a in function.args], returned
            )
        replace_each(op, DoubleOp, lambda code, x: code.binary(arith.MulfOp, x, self.factor))
        replace_each(op, ScanOp, scan)


@dataclass(frozen=True)
class Replace(ModulePass):
    name = "replace"
    op_type: type
    build: Callable

    def apply(self, ctx, op):
        replace_each(op, self.op_type, self.build)


def twice_doubled(code, x):
    return code.result(DoubleOp(code.result(DoubleOp(x))))


def toy(*lowerings):
    return Dialect("toy", [DoubleOp, ScanOp], [RealType], list(lowerings))


def outer(**place):
    lowering = Lowering(Replace(QuadrupleOp, twice_doubled), **place)
    return Dialect("outer", [QuadrupleOp], [], [lowering])


TOY, OUTER = toy(Lowering(LowerToy())), outer()
