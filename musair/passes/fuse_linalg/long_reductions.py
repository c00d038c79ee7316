"""Splits a long reduction to few results in two, so that it does not run in a single block."""

from math import isqrt, prod

from xdsl.dialects.builtin import AffineMapAttr, ArrayAttr, IntegerAttr, TensorType, i64
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.ir.affine import AffineMap
from xdsl.rewriter import Rewriter

from musair.rewrite.builder import Builder
from musair.tensor_graph.group import inner_loops
from musair.tensor_graph.reductions import identity_of
from musair.tensor_graph.shapes import Shapes
from musair.tensor_graph.tensor_ops import is_multiply_add, loops_of, maps_of, projection
from musair.upstream import arith, tensor
from musair.upstream.linalg import FillOp, GenericOp, IndexOp, YieldOp
from musair.upstream.linalg import LinalgStructuredOperation as Structured
from musair.upstream.linalg.structured import iterators_for, shape

# Above this, one block would take longer than a second launch.
_LONG = 1 << 17
# This many results keep a device busy as it is.
_ENOUGH_RESULTS = 64
_MOST_PARTS = 256


def _combiner(op: Structured) -> Operation | None:
    """The last op of the body, if it alone reads the running value and may be reordered."""
    block = op.body.block
    if len(op.outputs) != 1 or not block.args[-1].has_one_use() or block.last_op is None:
        return None
    last = block.last_op.operands[0]
    user = block.args[-1].get_user_of_unique_use()
    own = last.owner is user and last.has_one_use()
    return user if own and user and identity_of(type(user), last.type) is not None else None


def _generic(
    inputs: list[SSAValue], out: SSAValue, body: Region, maps: list[AffineMap]
) -> Operation:
    loops = iterators_for(maps[-1])
    return GenericOp(inputs, [out], body, [*map(AffineMapAttr, maps)], loops, [out.type])


def _split(op: Structured, combiner: Operation, loop: int, parts: int) -> None:
    """Cuts `loop` into `parts`, which a new last loop counts."""
    code, loops, out = Builder(op), maps_of(op)[0].num_dims, op.outputs[0]
    *walks, written = (loops_of(*pair) or [] for pair in zip(maps_of(op), op.operands, strict=True))
    inputs = list(op.inputs)
    for number, (operand, walked) in enumerate(zip(op.inputs, walks, strict=True)):
        if loop in walked:
            assert isinstance(operand.type, TensorType)
            dim, sizes = walked.index(loop), list(shape(operand.type))
            groups = [[d] for d in range(len(sizes) + 1)]
            groups[dim : dim + 2] = [[dim, dim + 1]]
            listed = ArrayAttr(ArrayAttr(IntegerAttr(d, i64) for d in group) for group in groups)
            sizes[dim : dim + 1] = parts, sizes[dim] // parts
            expanded = TensorType(operand.type.element_type, sizes)
            inputs[number] = code.result(tensor.ExpandShapeOp(operand, [], listed, sizes, expanded))
            walked.insert(dim, loops)
    element, rank = combiner.results[0].type, len(written)
    neutral = identity_of(type(combiner), element)
    assert neutral is not None
    identity = code.result(arith.ConstantOp(arith.scalar_of(neutral, element)))
    empty = code.result(tensor.EmptyOp([], TensorType(element, [*shape(out.type), parts])))
    maps = [projection(loops + 1, walked) for walked in (*walks, [*written, loops])]
    start = code.result(FillOp([identity], [empty]))
    partial = code.result(_generic(inputs, start, op.body.clone(), maps))
    block = Block(arg_types=[element] * 2)
    last = combiner.clone(dict(zip(combiner.operands, block.args, strict=True)))
    block.add_ops([last, YieldOp(*last.results)])
    maps = [AffineMap.identity(rank + 1), projection(rank + 1, [*range(rank)])]
    Rewriter.replace_op(op, [], [code.result(_generic([partial], out, Region(block), maps))])


def split_if_long(shapes: Shapes, op: Operation) -> None:
    if not isinstance(op, Structured) or is_multiply_add(op) or not (combiner := _combiner(op)):
        return
    static = all(size >= 0 for operand in op.operands for size in shape(operand.type))
    plain = None not in map(loops_of, maps_of(op), op.operands)
    if not static or not plain or any(isinstance(each, IndexOp) for each in op.walk()):
        return
    extents = {loop: extent.estimate for loop, extent in inner_loops(shapes, op).items()}
    steps = prod(extents.values())
    if steps < _LONG or prod(shape(op.outputs[0].type)) >= _ENOUGH_RESULTS:
        return
    counts = range(2, min(_MOST_PARTS, isqrt(steps) // 4) + 1)
    choices = [(n, -loop) for loop, extent in extents.items() for n in counts if extent % n == 0]
    if choices:
        parts, loop = max(choices)
        _split(op, combiner, -loop, parts)
