"""The three descriptor encoders."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from xdsl.dialects.builtin import I64, DenseArrayBase, IndexType, IntegerAttr, UnitAttr, i32, i64
from xdsl.ir import Attribute
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import NoMemoryEffect
from xdsl.utils.exceptions import VerifyException

from musair.dialects.base import SEGMENTS, Mixed, Op, Value, mixed_format
from musair.dialects.musa.memory import Reference
from musair.dialects.musa.types import (
    ConvParamsType,
    Im2colParamsType,
    Space,
    TensorDescType,
    space_of,
)
from musair.dialects.traits import HostOnly, Needs, Varies, VariesBy
from musair.hardware import descriptors
from musair.hardware.targets import Feature
from musair.upstream.checks import require


@contextmanager
def _verifying() -> Iterator[None]:
    try:
        yield
    except descriptors.EncodingError as error:
        raise VerifyException(str(error)) from None


def _lists_format(*names: str) -> str:
    return " ".join(f"`{name}` {mixed_format(name)}" for name in names)


class _Encoder(Op):
    irdl_options = SEGMENTS

    def _literals(self, name: str) -> list[int | None]:
        """Folding may make a constant of a value whose encoder is never reached, so only
        the integers written in the list are verified."""
        return [entry if isinstance(entry, int) else None for entry in self.mixed(name)]


@irdl_op_definition
class EncodeTensorOp(_Encoder):
    """Describes a tensor in global memory to TME.

    `dims` starts with the contiguous dimension, and `strides` gives the others' in bytes. Loads
    from outside the tensor give the low bits of `fill`, an i64, or zero.

    Example:
        %desc = musa.encode_tensor f16, %a dims [64, %rows] strides [128] : memref<?x64xf16, 1>
    """

    name = "musa.encode_tensor"
    element = prop_def()
    base = operand_def(Reference)
    dims = var_operand_def(IndexType)
    static_dims = prop_def(DenseArrayBase[I64])
    strides = var_operand_def(IndexType)
    static_strides = prop_def(DenseArrayBase[I64])
    fill = opt_operand_def(i64)
    interleave = opt_prop_def(IntegerAttr[I64])
    result = result_def(TensorDescType)
    traits = traits_def(HostOnly(), NoMemoryEffect(), Needs(Feature.TME), VariesBy(Varies.NEVER))
    assembly_format = (
        f"$element `,` $base `dims` {mixed_format('dims')} (`strides` {mixed_format('strides')}^)? "
        "(`fill` $fill^)? (`interleave` $interleave^)? attr-dict `:` type($base)"
    )

    def __init__(
        self,
        element: Attribute,
        base: Value,
        dims: Sequence[Mixed],
        strides: Sequence[Mixed],
        *,
        fill: Value | None = None,
        interleave: int | None = None,
    ) -> None:
        self._init(
            TensorDescType(),
            element=element,
            base=base,
            dims=dims,
            strides=strides,
            fill=fill,
            interleave=interleave,
        )

    @property
    def interleave_bytes(self) -> int:
        return self.interleave.value.data if self.interleave is not None else 0

    def verify_(self) -> None:
        require(
            str(self.element) in descriptors.ELEMENT_BYTES,
            f"TME has no element type {self.element}; "
            f"it has {', '.join(descriptors.ELEMENT_BYTES)}",
        )
        require(
            space_of(self.base.type) in (Space.GLOBAL, Space.GENERIC),
            f"the tensor must be in global memory (space 1), got {self.base.type}",
        )
        with _verifying():
            descriptors.check_tensor(
                self._literals("dims"), self._literals("strides"), self.interleave_bytes
            )


@irdl_op_definition
class EncodeIm2colOp(_Encoder):
    """Encodes the geometry of an im2col load, in the order w, h, d. Padding is the low side's.

    Example:
        %params = musa.encode_im2col padding [1, 1] stride [2, 2] dilation [1, 1]
    """

    name = "musa.encode_im2col"
    padding = var_operand_def(IndexType)
    static_padding = prop_def(DenseArrayBase[I64])
    stride = var_operand_def(IndexType)
    static_stride = prop_def(DenseArrayBase[I64])
    dilation = var_operand_def(IndexType)
    static_dilation = prop_def(DenseArrayBase[I64])
    result = result_def(Im2colParamsType)
    traits = traits_def(HostOnly(), NoMemoryEffect(), Needs(Feature.TME), VariesBy(Varies.NEVER))
    assembly_format = f"{_lists_format('padding', 'stride', 'dilation')} attr-dict"

    def __init__(
        self, padding: Sequence[Mixed], stride: Sequence[Mixed], dilation: Sequence[Mixed]
    ) -> None:
        self._init(Im2colParamsType(), padding=padding, stride=stride, dilation=dilation)

    def verify_(self) -> None:
        with _verifying():
            descriptors.check_im2col(*map(self._literals, ("padding", "stride", "dilation")))


@irdl_op_definition
class EncodeConvOp(_Encoder):
    """Encodes the geometry of a direct convolution of two shared tiles. Experimental.

    The input is (C, W[, H[, D]], N) and the weights are (C, S[, R[, T]], K). Strides count
    elements and leave out that of C. `padding` is (low, high) for each of w, h, d, and reads as
    the low bits of `fill`, an i32, or zero. A swizzled tile has `swizzle [16, 256, 256]`.

    Example:
        %params = musa.encode_conv input_dims [16, 8, 8, 1] input_strides [16, 128, 1024]
            weight_dims [16, 3, 3, 32] weight_strides [16, 48, 144]
            padding [1, 1, 1, 1] stride [1, 1]
    """

    name = "musa.encode_conv"
    input_dims = var_operand_def(IndexType)
    static_input_dims = prop_def(DenseArrayBase[I64])
    input_strides = var_operand_def(IndexType)
    static_input_strides = prop_def(DenseArrayBase[I64])
    weight_dims = var_operand_def(IndexType)
    static_weight_dims = prop_def(DenseArrayBase[I64])
    weight_strides = var_operand_def(IndexType)
    static_weight_strides = prop_def(DenseArrayBase[I64])
    padding = var_operand_def(IndexType)
    static_padding = prop_def(DenseArrayBase[I64])
    stride = var_operand_def(IndexType)
    static_stride = prop_def(DenseArrayBase[I64])
    fill = opt_operand_def(i32)
    input_swizzle = opt_prop_def(UnitAttr)
    weight_swizzle = opt_prop_def(UnitAttr)
    result = result_def(ConvParamsType)
    traits = traits_def(HostOnly(), NoMemoryEffect(), Needs(Feature.CONV), VariesBy(Varies.NEVER))
    assembly_format = (
        f"{_lists_format(*descriptors.CONV_LISTS)} (`fill` $fill^)? "
        "(`input_swizzle` $input_swizzle^)? (`weight_swizzle` $weight_swizzle^)? attr-dict"
    )

    def __init__(
        self,
        lists: Mapping[str, Sequence[Mixed]],
        *,
        fill: Value | None = None,
        input_swizzle: bool = False,
        weight_swizzle: bool = False,
    ) -> None:
        """`lists` has the six lists under the names that the syntax gives them."""
        self._init(
            ConvParamsType(),
            **lists,
            fill=fill,
            input_swizzle=input_swizzle,
            weight_swizzle=weight_swizzle,
        )

    def verify_(self) -> None:
        with _verifying():
            descriptors.check_conv({name: self._literals(name) for name in descriptors.CONV_LISTS})
