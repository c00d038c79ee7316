"""Asynchronous copies, by descriptor or by the tensor's fields, and the ends of such work."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import I64, DenseArrayBase, IntegerAttr, i32, i64
from xdsl.dialects.utils.enum_attribute import EnumAttribute
from xdsl.ir import SpacedOpaqueSyntaxAttribute
from xdsl.irdl import (
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    var_operand_def,
)
from xdsl.utils.str_enum import StrEnum

from musair.dialects.base import Mixed, Value, mixed_format, require_among
from musair.dialects.common.copy_rules import (
    BOX_FORMAT,
    SWIZZLE_FORMAT,
    OncePerWarp,
    Swizzled,
    verify_box,
    verify_im2col,
)
from musair.dialects.musa.types import GLOBAL_PTR, SHARED_PTR, Im2colParamsType, TensorDescType
from musair.hardware.mma import MAX_PENDING_GROUPS
from musair.upstream.checks import require

IM2COL_LISTS = ("tap", "output", "padding", "step", "dilation")

_DIRECTION_FORMAT = "(`load` `barrier` $barrier^):(`store`)?"
_TENSOR_FORMAT = (
    f"$shared `,` $base `element` $element_bytes `dims` {mixed_format('dims')} "
    f"(`strides` {mixed_format('strides')}^)? (`fill` $fill^)? {BOX_FORMAT}"
)


class GlobalTensor(NamedTuple):
    """What a descriptor holds. `element_bytes` is an i32; `dims`, `strides` and `fill` are i64."""

    base: Value
    element_bytes: Value
    dims: Sequence[Mixed]
    strides: Sequence[Mixed] = ()
    fill: Value | None = None


class _Copy(Swizzled):
    shared = operand_def(SHARED_PTR)
    base = operand_def(GLOBAL_PTR)
    element_bytes = operand_def(i32)
    dims = var_operand_def(i64)
    static_dims = prop_def(DenseArrayBase[I64])
    strides = var_operand_def(i64)
    static_strides = prop_def(DenseArrayBase[I64])
    fill = opt_operand_def(i64)
    box = var_operand_def(i32)
    static_box = prop_def(DenseArrayBase[I64])
    at = var_operand_def(i32)
    static_at = prop_def(DenseArrayBase[I64])
    barrier = opt_operand_def(i32)

    def verify_copy(self) -> None:
        super().verify_copy()
        require_among("'element'", self.element_bytes, (1, 2, 4, 8))
        rank = len(self.mixed("at"))
        for name, wanted in (("dims", rank), ("strides", rank - 1)):
            found = len(self.mixed(name))
            require(found == wanted, f"'{name}' must have {wanted} entries, got {found}")
        self._verify_literals("dims", range(1, 2**63))
        self._verify_literals("strides", range(2**63))

    def _verify_literals(self, name: str, allowed: range) -> None:
        for entry in self.mixed(name):
            if isinstance(entry, int):
                require_among(f"each of '{name}'", entry, allowed)


@irdl_op_definition
class BoxCopyOp(_Copy):
    """Starts copying a box between a global tensor and a dense, swizzled tile in shared memory.

    `load barrier %id` fills the tile and retires its bytes on that barrier; `store` writes the
    tensor and joins the warp's queue of stores. `element` and `strides` are in bytes.

    Example:
        ref.box_copy load barrier %full %tile, %base element %two dims [64, %rows] strides [128]
            box [64, 32] at [0, %row] swizzle [16, 256, 256]
    """

    name = "ref.box_copy"
    assembly_format = f"{_DIRECTION_FORMAT} {_TENSOR_FORMAT} {SWIZZLE_FORMAT} attr-dict"

    def __init__(
        self,
        shared: Value,
        tensor: GlobalTensor,
        box: Sequence[Mixed],
        at: Sequence[Mixed],
        *,
        barrier: Value | None,
        swizzle: Sequence[Mixed] = (),
    ) -> None:
        """With a barrier it is a load, and with None a store."""
        self._init(
            shared=shared, **tensor._asdict(), box=box, at=at, barrier=barrier, swizzle=swizzle
        )

    def verify_(self) -> None:
        verify_box(self)
        self.verify_copy()


@irdl_op_definition
class Im2colCopyOp(_Copy):
    """As `ref.tensor_im2col`, with each field as an operand. `step` is the convolution's stride.

    Example:
        ref.im2col_copy barrier %full %tile, %base element %two dims [16, 8, 2] strides [32, 256]
            box [16, 8] at [0, %q, %n] tap [%s] output [8] padding [1] step [1] dilation [1]
    """

    name = "ref.im2col_copy"
    tap = var_operand_def(i32)
    static_tap = prop_def(DenseArrayBase[I64])
    output = var_operand_def(i32)
    static_output = prop_def(DenseArrayBase[I64])
    padding = var_operand_def(i32)
    static_padding = prop_def(DenseArrayBase[I64])
    step = var_operand_def(i32)
    static_step = prop_def(DenseArrayBase[I64])
    dilation = var_operand_def(i32)
    static_dilation = prop_def(DenseArrayBase[I64])
    assembly_format = (
        f"(`barrier` $barrier^)? {_TENSOR_FORMAT} "
        + " ".join(f"`{name}` {mixed_format(name)}" for name in IM2COL_LISTS)
        + f" {SWIZZLE_FORMAT} attr-dict"
    )

    def __init__(
        self,
        shared: Value,
        tensor: GlobalTensor,
        box: Sequence[Mixed],
        at: Sequence[Mixed],
        window: Mapping[str, Sequence[Mixed]],
        *,
        barrier: Value,
        swizzle: Sequence[Mixed] = (),
    ) -> None:
        """`window` has the lists `tap`, `output`, `padding`, `step` and `dilation`."""
        self._init(
            shared=shared,
            **tensor._asdict(),
            box=box,
            at=at,
            **window,
            barrier=barrier,
            swizzle=swizzle,
        )

    def verify_(self) -> None:
        require(self.barrier is not None, "an im2col copy needs a barrier")
        rank = verify_im2col(self)
        for name in IM2COL_LISTS:
            found = len(self.mixed(name))
            require(found == rank, f"'{name}' must have {rank} entries, got {found}")
        for name, least in (("padding", 0), ("step", 1), ("dilation", 1)):
            self._verify_literals(name, range(least, 2**31))
        self.verify_copy()


class _DescriptorCopy(Swizzled):
    shared = operand_def(SHARED_PTR)
    descriptor = operand_def(TensorDescType)
    box = var_operand_def(i32)
    static_box = prop_def(DenseArrayBase[I64])
    at = var_operand_def(i32)
    static_at = prop_def(DenseArrayBase[I64])


@irdl_op_definition
class TensorCopyOp(_DescriptorCopy):
    """As `ref.box_copy`, for the tensor that a descriptor names.

    It is a fault if the descriptor was not encoded, has another rank or is interleaved.

    Example:
        ref.tensor_copy load barrier %full %tile, %desc box [64, 32] at [0, %row]
            swizzle [16, 256, 256]
    """

    name = "ref.tensor_copy"
    barrier = opt_operand_def(i32)
    assembly_format = (
        f"{_DIRECTION_FORMAT} $shared `,` $descriptor {BOX_FORMAT} {SWIZZLE_FORMAT} attr-dict"
    )

    def __init__(
        self,
        shared: Value,
        descriptor: Value,
        box: Sequence[Mixed],
        at: Sequence[Mixed],
        *,
        barrier: Value | None,
        swizzle: Sequence[Mixed] = (),
    ) -> None:
        """With a barrier it is a load, and with None a store."""
        self._init(
            shared=shared, descriptor=descriptor, box=box, at=at, barrier=barrier, swizzle=swizzle
        )

    def verify_(self) -> None:
        verify_box(self)
        self.verify_copy()


@irdl_op_definition
class TensorIm2colOp(_DescriptorCopy):
    """Starts the copy of `tme.load_im2col`, and announces no bytes.

    The descriptor is checked as by `ref.tensor_copy`, and `params` must have the rank of `tap`.

    Example:
        ref.tensor_im2col barrier %full %tile, %desc box [16, 8] at [0, %q, %n] tap [%s] output [8]
            params %conv
    """

    name = "ref.tensor_im2col"
    tap = var_operand_def(i32)
    static_tap = prop_def(DenseArrayBase[I64])
    output = var_operand_def(i32)
    static_output = prop_def(DenseArrayBase[I64])
    params = operand_def(Im2colParamsType)
    barrier = operand_def(i32)
    assembly_format = (
        f"`barrier` $barrier $shared `,` $descriptor {BOX_FORMAT} `tap` {mixed_format('tap')} "
        f"`output` {mixed_format('output')} `params` $params {SWIZZLE_FORMAT} attr-dict"
    )

    def __init__(
        self,
        shared: Value,
        descriptor: Value,
        box: Sequence[Mixed],
        at: Sequence[Mixed],
        *,
        tap: Sequence[Mixed],
        output: Sequence[Mixed],
        params: Value,
        barrier: Value,
        swizzle: Sequence[Mixed] = (),
    ) -> None:
        self._init(
            shared=shared,
            descriptor=descriptor,
            box=box,
            at=at,
            tap=tap,
            output=output,
            params=params,
            barrier=barrier,
            swizzle=swizzle,
        )

    def verify_(self) -> None:
        verify_im2col(self)
        self.verify_copy()


COPIES = (BoxCopyOp, Im2colCopyOp, TensorCopyOp, TensorIm2colOp)


class Queue(StrEnum):
    """A kind of work that a warp starts and later waits for."""

    STORES = "stores"
    MULTIPLIES = "multiplies"


@irdl_attr_definition
class QueueAttr(EnumAttribute[Queue], SpacedOpaqueSyntaxAttribute):
    name = "ref.queue"


@irdl_op_definition
class CommitOp(OncePerWarp):
    """Closes a group of the warp's stores or multiplies.

    Example:
        ref.commit stores
    """

    name = "ref.commit"
    queue = prop_def(QueueAttr)
    assembly_format = "$queue attr-dict"

    def __init__(self, queue: Queue) -> None:
        self._init(queue=queue)


@irdl_op_definition
class DrainOp(OncePerWarp):
    """Waits for the end of all the warp's stores or multiplies.

    With `pending n` it waits only for the committed groups but the newest n, and for stores only
    until they have read their sources.

    Example:
        ref.drain multiplies pending 1
    """

    name = "ref.drain"
    queue = prop_def(QueueAttr)
    pending = opt_prop_def(IntegerAttr[I64])
    assembly_format = "$queue (`pending` $pending^)? attr-dict"

    def __init__(self, queue: Queue, pending: int | None = None) -> None:
        self._init(queue=queue, pending=pending)

    def verify_(self) -> None:
        if self.pending is not None:
            require_among("'pending'", self.pending.value.data, range(MAX_PENDING_GROUPS + 1))
