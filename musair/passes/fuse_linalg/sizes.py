"""Separates the sizes of tensors from their elements, so that every use left is a read."""

from collections import ChainMap
from collections.abc import Hashable, Iterator

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, FloatAttr, IntegerAttr
from xdsl.ir import Block, Operation, SSAValue

from musair.passes.fuse_linalg.size_rules import Rule, rules_of, static_signature
from musair.rewrite.builder import Builder
from musair.tensor_graph.arithmetic import HostArithmetic
from musair.tensor_graph.index import Symbol
from musair.tensor_graph.shapes import Shapes
from musair.tensor_graph.tensor_ops import (
    is_computed,
    is_fused,
    is_reduction,
    is_splat,
    is_tensor,
    stored_type,
)
from musair.upstream import arith, cf, tensor
from musair.upstream.func import FuncOp
from musair.upstream.linalg import LinalgStructuredOperation as Structured
from musair.upstream.linalg import PackOp, UnpackOp
from musair.upstream.tensor import RankOp


def _unread(op: Operation) -> Iterator[int]:
    """The tensor operands of which only the sizes matter."""
    if isinstance(op, PackOp | UnpackOp):
        yield 1
    elif isinstance(op, Structured):
        # Where no step writes an element of a reduction, the old one stays.
        count = len(op.inputs) if is_reduction(op) else len(op.operands)
        unused = (argument.index for argument in op.body.block.args[:count] if not argument.uses)
        yield from (number for number in unused if is_tensor(op.operands[number]))


class _Separator:
    """Works through one block."""

    def __init__(self, shapes: Shapes, owner: Operation, outer: "_Separator | None" = None) -> None:
        self._shapes = shapes
        self._code = Builder(owner)
        self._numbers: HostArithmetic = HostArithmetic(
            self._code, self._symbol, outer._numbers if outer else None
        )
        # The ops of static sizes for which nothing needs asserting.
        self._sound: set[Hashable] = outer._sound if outer else set()
        self._asserted: ChainMap[Rule, None] = outer._asserted.new_child() if outer else ChainMap()

    def _symbol(self, symbol: Symbol) -> SSAValue:
        if symbol.dimension is None:
            return symbol.value
        return self._code.result(tensor.DimOp(symbol.value, self._numbers.value(symbol.dimension)))

    def run(self, block: Block) -> None:
        for op in list(block.ops):
            self._code.cursor = op
            if not is_computed(op):
                for region in () if is_fused(op) else op.regions:
                    for inner in region.blocks:
                        _Separator(self._shapes, op, self).run(inner)
            for each in op.region.ops if is_fused(op) else [op]:
                self._assert_rules(each)
            for number in _unread(op):
                self._replace_by_empty(op, number)
            for each in list(op.walk()) if is_computed(op) or is_fused(op) else [op]:
                if isinstance(each, tensor.DimOp | RankOp):
                    each.result.replace_all_uses_with(self._size(each))
                elif isinstance(each, tensor.ExtractOp) and each is op:
                    self._read_splat(each)

    def _assert_rules(self, op: Operation) -> None:
        if (signature := static_signature(op)) in self._sound:
            return
        doubtful = False
        for rule in rules_of(self._shapes, op):
            if rule.always_holds:
                continue
            doubtful = True
            if (key := rule._replace(what="")) in self._asserted:
                continue
            self._asserted[key] = None
            holds = self._numbers.compare(rule.predicate, rule.left, rule.right)
            for number in dict.fromkeys(rule.unless):
                if number.constant is None:
                    is_zero = self._numbers.compare("eq", number, 0)
                    holds = self._code.binary(arith.OrIOp, holds, is_zero)
            self._code.insert(cf.AssertOp(holds, f"{op.name}: {rule.what}"))
        if signature and not doubtful:
            self._sound.add(signature)

    def _replace_by_empty(self, op: Operation, number: int) -> None:
        operand = op.operands[number]
        if not isinstance(operand.owner, tensor.EmptyOp):
            dynamic = [*map(self._numbers.value, self._shapes.dynamic(operand))]
            op.operands[number] = self._code.result(tensor.EmptyOp(dynamic, operand.type))

    def _read_splat(self, op: tensor.ExtractOp) -> None:
        """The host needs no buffer to know an element of a splat."""
        source = op.tensor.owner
        is_signless = op.result.type == stored_type(op.result.type)
        if isinstance(source, arith.ConstantOp) and is_splat(source) and is_signless:
            assert isinstance(source.value, DenseIntOrFPElementsAttr)
            element = next(source.value.iter_attrs())
            assert isinstance(element, IntegerAttr | FloatAttr)
            op.result.replace_all_uses_with(self._code.result(arith.ConstantOp(element)))

    def _size(self, op: tensor.DimOp | RankOp) -> SSAValue:
        code, sizes = Builder(op), self._shapes.of(op.source)
        if isinstance(op, RankOp) or self._shapes.has_known_dimension(op):
            return self._numbers.value(self._shapes.scalar(op.result))
        exists = code.compare("ult", op.index, len(sizes))
        code.insert(cf.AssertOp(exists, f"{op.name}: the tensor has no such dimension"))
        result = self._numbers.value(sizes[0] if sizes else 0)
        for dim, size in list(enumerate(sizes))[1:]:
            chosen = code.compare("eq", op.index, dim)
            result = code.select(chosen, self._numbers.value(size), result)
        return result


def separate_sizes(function: FuncOp) -> None:
    """Asserts that dynamic sizes agree, and computes each from those of the arguments."""
    _Separator(Shapes(), function).run(function.body.block)
