"""Separates the sizes of tensors from their elements, so that every use left is a read."""

from collections.abc import Iterator

from xdsl.dialects import tensor
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation as Structured
from xdsl.ir import Block, Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr

from musair.passes._linalg.arithmetic import HostArithmetic
from musair.passes._linalg.index import Index, Symbol, evaluate, product
from musair.passes._linalg.shapes import Shapes, groups_of, slice_dimensions
from musair.passes._linalg.tensor_ops import (
    is_computed,
    is_elementwise,
    is_fused,
    is_reduction,
    is_tensor,
    maps_of,
)
from musair.passes.fuse_linalg.decompose import Before
from musair.upstream import arith, cf
from musair.upstream.linalg import PackOp, UnpackOp
from musair.upstream.tensor import RankOp

# A comparison in the spelling of arith.cmpi, and what it says in words.
_Rule = tuple[str, Index, Index, str]


def _equal(left: tuple[Index, ...], right: tuple[Index, ...], what: str) -> Iterator[_Rule]:
    return (("eq", one, other, what) for one, other in zip(left, right, strict=True))


def _rules(shapes: Shapes, op: Operation) -> Iterator[_Rule]:
    """What must hold between the sizes of the operands of `op`."""
    agree = "the sizes of the operands must agree"
    match op:
        case Structured():
            extents = shapes.extents(op)
            last, steps = [extent - 1 for extent in extents], product(extents)
            for operand, access in zip(op.operands, maps_of(op), strict=True):
                for expr, size in zip(access.results, shapes.of(operand), strict=True):
                    if isinstance(expr, AffineDimExpr):
                        yield "eq", size, extents[expr.position], agree
                    elif not (reached := evaluate(expr, last)).within(size):
                        # Scaled by the number of steps, since a loop of none reaches nothing.
                        yield (
                            "sle",
                            (reached + 1 - size) * steps,
                            Index(),
                            "an operand is too small",
                        )
        case tensor.CastOp():
            yield from _equal(
                shapes.of(op.source), shapes.of(op.dest), "the cast must keep the sizes"
            )
        case tensor.CollapseShapeOp() | tensor.ExpandShapeOp():
            wide, narrow = sorted(map(shapes.of, (op.src, op.result)), key=len, reverse=True)
            merged = tuple(product(wide[dim] for dim in group) for group in groups_of(op))
            yield from _equal(merged, narrow, "a reshape must keep the number of elements")
        case tensor.ConcatOp():
            for part in op.inputs:
                rules = _equal(shapes.of(part), shapes.of(op.result), agree)
                yield from (rule for dim, rule in enumerate(rules) if dim != op.dim.value.data)
        case tensor.ExtractSliceOp() | tensor.InsertSliceOp():
            inserts = isinstance(op, tensor.InsertSliceOp)
            offsets, sizes, strides = shapes.slice(op)
            if inserts:
                kept = tuple(sizes[dim] for dim in slice_dimensions(op))
                yield from _equal(shapes.of(op.source), kept, agree)
            whole, count = shapes.of(op.operands[inserts]), product(sizes)
            for extent, offset, size, stride in zip(whole, offsets, sizes, strides, strict=True):
                for reached in dict.fromkeys([offset, offset + (size - 1) * stride]):
                    if count.constant:
                        yield "ult", reached, extent, "the slice must lie inside the tensor"
                    else:
                        limit = (extent - 1) * count
                        yield "ule", reached * count, limit, "the slice must lie inside the tensor"
        case tensor.InsertOp() | tensor.ExtractOp():
            sizes = shapes.of(op.dest if isinstance(op, tensor.InsertOp) else op.tensor)
            for index, size in zip(op.indices, sizes, strict=True):
                yield "ult", shapes.scalar(index), size, "the index must lie inside the tensor"
        case _ if is_elementwise(op):
            for operand in filter(is_tensor, op.operands):
                yield from _equal(shapes.of(operand), shapes.of(op.results[0]), agree)


def _holds(predicate: str, left: Index, right: Index) -> bool:
    if predicate == "eq":
        return left == right
    if predicate == "sle":
        return (right - left).bounds[0] >= 0
    return left.within(right + int(predicate == "ule"))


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

    def __init__(self, shapes: Shapes, outer: "_Separator | None" = None) -> None:
        self._shapes = shapes
        self._add: Before
        self._numbers: HostArithmetic = HostArithmetic(
            lambda op: self._add(op), self._symbol, outer._numbers if outer else None
        )
        self._asserted: set[tuple[str, Index, Index]] = set(outer._asserted if outer else ())

    def _symbol(self, symbol: Symbol) -> SSAValue:
        if symbol.dimension is None:
            return symbol.value
        return self._add(tensor.DimOp(symbol.value, self._numbers.value(symbol.dimension)))

    def run(self, block: Block) -> None:
        for op in list(block.ops):
            self._add = Before(op)
            if not is_computed(op):
                for region in () if is_fused(op) else op.regions:
                    for inner in region.blocks:
                        _Separator(self._shapes, self).run(inner)
            self._assert_rules(op)
            for number in _unread(op):
                self._replace_by_empty(op, number)
            for each in list(op.walk()) if is_computed(op) else [op]:
                if isinstance(each, tensor.DimOp | RankOp):
                    each.result.replace_all_uses_with(self._size(each))

    def _assert_rules(self, op: Operation) -> None:
        for predicate, left, right, what in _rules(self._shapes, op):
            if _holds(predicate, left, right) or (predicate, left, right) in self._asserted:
                continue
            self._asserted.add((predicate, left, right))
            holds = self._numbers.compare(predicate, left, right)
            self._add.op(cf.AssertOp(holds, f"{op.name}: {what}"))

    def _replace_by_empty(self, op: Operation, number: int) -> None:
        operand = op.operands[number]
        if not isinstance(operand.owner, tensor.EmptyOp):
            dynamic = [*map(self._numbers.value, self._shapes.dynamic(operand))]
            op.operands[number] = self._add(tensor.EmptyOp(dynamic, operand.type))

    def _size(self, op: tensor.DimOp | RankOp) -> SSAValue:
        if isinstance(op, RankOp) or self._shapes.scalar(op.index).constant is not None:
            return self._numbers.value(self._shapes.scalar(op.result))
        add, sizes = Before(op), self._shapes.of(op.source)
        result = self._numbers.value(sizes[0])
        for dim, size in list(enumerate(sizes))[1:]:
            chosen = add(arith.CmpiOp(op.index, self._numbers.value(dim), "eq"))
            result = add(arith.SelectOp(chosen, self._numbers.value(size), result))
        return result


def separate_sizes(block: Block) -> None:
    """Asserts that dynamic sizes agree, and computes each from those of the arguments."""
    _Separator(Shapes()).run(block)
