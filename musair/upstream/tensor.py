"""xDSL's tensor dialect, with the shape checks that it leaves out and the ops that it lacks."""

from collections.abc import Sequence
from math import prod

from xdsl.dialects import tensor as _xdsl
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
)
from xdsl.dialects.tensor import *  # noqa: F403
from xdsl.ir import SSAValue
from xdsl.traits import HasParent, NoMemoryEffect, Pure, RecursiveMemoryEffect
from xdsl.utils.exceptions import VerifyException

from musair.upstream.checks import require
from musair.upstream.patches.ops import also_read_leading_attributes, check_also, extended, patch_op
from musair.upstream.tensor_ops import BitcastOp as BitcastOp
from musair.upstream.tensor_ops import GatherOp as GatherOp
from musair.upstream.tensor_ops import GenerateOp as GenerateOp
from musair.upstream.tensor_ops import RankOp as RankOp
from musair.upstream.tensor_ops import ScatterOp as ScatterOp
from musair.upstream.tensor_shapes import (
    expect_element_body,
    expect_same_elements,
    expect_shape,
    expect_sizes,
    shape_of,
    spelt,
    verify_dynamic_sizes,
)
from musair.upstream.types import verify_offset


def kept_dimensions(sizes: Sequence[int], reduced: Sequence[int]) -> list[int]:
    """Which dimensions of `sizes` remain in `reduced`, the same shape less some of its ones."""
    kept: list[int] = []
    for dim, size in enumerate(sizes):
        if len(kept) < len(reduced) and size == reduced[len(kept)]:
            kept.append(dim)
        elif size != 1:
            break
    else:
        if len(kept) == len(reduced):
            return kept
    raise VerifyException(
        f"the slice must have shape {spelt(sizes)}, or that less some ones, found {spelt(reduced)}"
    )


def _verify_slice(
    op: _xdsl.ExtractSliceOp | _xdsl.InsertSliceOp, whole: SSAValue, part: SSAValue
) -> None:
    expect_same_elements(whole, part)
    lists = [each.get_values() for each in (op.static_offsets, op.static_sizes, op.static_strides)]
    if any(len(each) != len(shape_of(whole)) for each in lists):
        raise VerifyException(f"needs {len(shape_of(whole))} offsets, sizes and strides")
    kept_dimensions(lists[1], shape_of(part))
    for dim, (extent, offset, size, stride) in enumerate(zip(shape_of(whole), *lists, strict=True)):
        if size and DYNAMIC_INDEX not in (extent, offset, size, stride):
            for reached in (offset, offset + (size - 1) * stride):
                if not 0 <= reached < extent:
                    raise VerifyException(
                        f"the slice reaches index {reached} of dimension {dim}, "
                        f"which has size {extent}"
                    )
        verify_offset(offset, extent)


def _verify_groups(
    op: _xdsl.CollapseShapeOp | _xdsl.ExpandShapeOp, wide: SSAValue, narrow: SSAValue
) -> None:
    expect_same_elements(wide, narrow)
    shape = shape_of(wide)
    groups = [[dim.value.data for dim in group] for group in op.reassociation]
    listed = [dim for group in groups for dim in group]
    require(all(groups), "a group cannot be empty")
    if listed != list(range(len(shape))) and (groups or set(shape) != {1}):
        raise VerifyException(f"the groups must list the dimensions of {wide.type} in order")
    sizes = ([shape[dim] for dim in group] for group in groups)
    merged = [DYNAMIC_INDEX if DYNAMIC_INDEX in each else prod(each) for each in sizes]
    expect_shape("the collapsed tensor", shape_of(narrow), merged)


def _verify_expand(op: _xdsl.ExpandShapeOp) -> None:
    _verify_groups(op, op.result, op.src)
    sizes = op.static_output_shape.get_values()
    expect_sizes(sizes)
    expect_shape("the result", shape_of(op.result), sizes)
    if (count := sizes.count(DYNAMIC_INDEX)) != len(op.dynamic_output_shape):
        raise VerifyException(f"needs {count} sizes, found {len(op.dynamic_output_shape)}")


def _verify_reshape(op: _xdsl.ReshapeOp) -> None:
    expect_same_elements(op.source, op.result)
    old, new = shape_of(op.source), shape_of(op.result)
    expect_shape("the shape operand", shape_of(op.shape), [len(new)])
    if DYNAMIC_INDEX not in (*old, *new) and prod(old) != prod(new):
        raise VerifyException(f"cannot reshape {prod(old)} elements into {prod(new)}")


def _verify_pad(op: _xdsl.PadOp) -> None:
    expect_same_elements(op.source, op.result)
    parts = (op.static_low.get_values(), shape_of(op.source), op.static_high.get_values())
    if len({*map(len, parts)}) != 1:
        raise VerifyException(f"needs {len(parts[1])} low and high amounts")
    _expect_count("operands in 'low'", op.low, parts[0].count(DYNAMIC_INDEX))
    _expect_count("operands in 'high'", op.high, parts[2].count(DYNAMIC_INDEX))
    padded = [
        DYNAMIC_INDEX if DYNAMIC_INDEX in each else sum(each) for each in zip(*parts, strict=True)
    ]
    expect_sizes(padded)
    expect_shape("the result", shape_of(op.result), padded)
    expect_element_body(op.region, op.result)


def _expect_count(what: str, found: Sequence[SSAValue], count: int) -> None:
    if len(found) != count:
        raise VerifyException(f"needs {count} {what}, found {len(found)}")


def _verify_elements(op: _xdsl.FromElementsOp) -> None:
    verify_dynamic_sizes((), op.result)
    _expect_count("elements", op.elements, prod(shape_of(op.result)))


def _verify_concat(op: _xdsl.ConcatOp) -> None:
    require((dim := op.dim.value.data) >= 0, f"the dimension cannot be negative, found {dim}")


check_also(
    _xdsl.CastOp,
    "xDSL lets the element type change.",
    lambda op: expect_same_elements(op.source, op.dest),
)
check_also(
    _xdsl.CollapseShapeOp,
    "xDSL checks neither the groups nor the shapes.",
    lambda op: _verify_groups(op, op.src, op.result),
)
check_also(_xdsl.ConcatOp, "xDSL accepts a negative dimension.", _verify_concat)
patch_op(
    _xdsl.EmptyOp,
    "It must have MLIR's syntax, and one operand for each dynamic size.",
    syntax="`(` $dynamic_sizes `)` attr-dict `:` type($tensor)",
    verify=lambda op: verify_dynamic_sizes(op.dynamic_sizes, op.tensor),
)
patch_op(
    _xdsl.ExpandShapeOp,
    "It must take the groups and dynamic sizes that MLIR does, and no others.",
    verify=_verify_expand,
)
check_also(
    _xdsl.ExtractOp,
    "xDSL does not count the indices.",
    lambda op: _expect_count("indices", op.indices, len(shape_of(op.tensor))),
)
check_also(
    _xdsl.ExtractSliceOp,
    "xDSL checks neither the shape of the slice nor its bounds.",
    lambda op: _verify_slice(op, op.source, op.result),
)
check_also(_xdsl.FromElementsOp, "xDSL does not count the elements.", _verify_elements)
check_also(
    _xdsl.InsertOp,
    "xDSL does not count the indices.",
    lambda op: _expect_count("indices", op.indices, len(shape_of(op.dest))),
)
check_also(
    _xdsl.InsertSliceOp,
    "xDSL checks neither the shape of the slice nor its bounds.",
    lambda op: _verify_slice(op, op.dest, op.source),
)
patch_op(
    _xdsl.PadOp,
    "Its body may have effects, and xDSL does not check the shape of the result.",
    verify=_verify_pad,
    drop_traits=(Pure,),
    add_traits=(RecursiveMemoryEffect(),),
)
patch_op(
    _xdsl.ReshapeOp,
    "It must have MLIR's syntax, and take dynamic sizes.",
    syntax="$source `(` $shape `)` attr-dict `:` functional-type(operands, results)",
    verify=_verify_reshape,
)
also_read_leading_attributes(_xdsl.ReshapeOp)
patch_op(
    _xdsl.YieldOp,
    "It must have MLIR's syntax, no effects, and `tensor.pad` or `tensor.generate` around it.",
    syntax="$arguments attr-dict `:` type($arguments)",
    add_traits=(NoMemoryEffect(), HasParent(_xdsl.PadOp, GenerateOp)),
)
also_read_leading_attributes(_xdsl.YieldOp)

DIALECT = extended(_xdsl.Tensor, BitcastOp, GatherOp, GenerateOp, RankOp, ScatterOp)
