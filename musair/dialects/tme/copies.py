"""Asynchronous copies between global and shared memory.

Lists hold i32 values or integers, and start with the contiguous dimension. A descriptor is passed
by value or as a pointer to its 64 bytes.
"""

from collections.abc import Sequence

from xdsl.dialects.builtin import I64, DenseArrayBase, IntegerAttr, i32
from xdsl.ir import SSAValue
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    traits_def,
    var_operand_def,
)

from musair.dialects.base import SEGMENTS, Mixed, Value, mixed_format, require_among
from musair.dialects.common.copy_rules import (
    BOX_FORMAT,
    SWIZZLE_FORMAT,
    OncePerWarp,
    Swizzled,
    verify_box,
    verify_bulk,
    verify_im2col,
)
from musair.dialects.musa.types import (
    GLOBAL_PTR,
    SHARED_PTR,
    Im2colParamsType,
    PointerType,
    Space,
    TensorDescType,
)
from musair.dialects.traits import Touches, TouchKind
from musair.hardware.descriptors import PREFETCH_BYTES
from musair.upstream.checks import require

_Descriptor = TensorDescType | PointerType
_LOAD_OPTIONS = f"{SWIZZLE_FORMAT} (`prefetch` $prefetch^)? attr-dict"


def _verify_descriptor(descriptor: SSAValue) -> None:
    type = descriptor.type
    require(
        not (isinstance(type, PointerType) and type.data is Space.HOST),
        "a kernel cannot read a descriptor in host memory; pass it by value or copy it",
    )


class _Load(Swizzled):
    prefetch = opt_prop_def(IntegerAttr[I64])

    def verify_copy(self) -> None:
        super().verify_copy()
        if self.prefetch is not None:
            require_among("'prefetch'", self.prefetch.value.data, PREFETCH_BYTES)


@irdl_op_definition
class LoadOp(_Load):
    """Starts copying a box of a tensor into shared memory, where it lies dense and then swizzled.

    Elements outside the tensor get the descriptor's fill value. The copy first announces `bytes`
    to the barrier, if given, and retires the size of the whole box when it ends. The destination
    may be read after a wait for that phase.

    Example:
        tme.load %tile, %desc box [64, 128] at [%k, %row] barrier %full bytes %size
            swizzle [16, 256, 256] : !musa.tensor_desc
    """

    name = "tme.load"
    destination = operand_def(SHARED_PTR)
    descriptor = operand_def(_Descriptor)
    box = var_operand_def(i32)
    static_box = prop_def(DenseArrayBase[I64])
    at = var_operand_def(i32)
    static_at = prop_def(DenseArrayBase[I64])
    barrier = operand_def(i32)
    bytes = opt_operand_def(i32)
    traits = traits_def(Touches(TouchKind.COPY_IN))
    assembly_format = (
        f"$destination `,` $descriptor {BOX_FORMAT} `barrier` $barrier (`bytes` $bytes^)? "
        f"{_LOAD_OPTIONS} `:` type($descriptor)"
    )

    def __init__(
        self,
        destination: Value,
        descriptor: Value,
        box: Sequence[Mixed],
        at: Sequence[Mixed],
        barrier: Value,
        *,
        bytes: Value | None = None,
        swizzle: Sequence[Mixed] = (),
        prefetch: int | None = None,
    ) -> None:
        self._init(
            destination=destination,
            descriptor=descriptor,
            box=box,
            at=at,
            barrier=barrier,
            bytes=bytes,
            swizzle=swizzle,
            prefetch=prefetch,
        )

    def verify_(self) -> None:
        _verify_descriptor(self.descriptor)
        verify_box(self)
        self.verify_copy()


@irdl_op_definition
class LoadIm2colOp(_Load):
    """Starts copying what one filter tap sees for a run of output pixels.

    The tensor is (C, W[, H[, D]], N). `box` is [channels, pixels]; `at` is the first channel and
    the first output pixel, [c, q[, p[, z]], n]; `tap` is [s[, r[, t]]]; `output` is [Q[, P[, Z]]].
    Row j holds the channels of the j-th pixel after the first. The rest is as for `tme.load`.

    Example:
        tme.load_im2col %tile, %desc box [16, 64] at [0, %q, %p, %n] tap [%s, %r] output [8, 8]
            params %conv barrier %full bytes %size : !musa.tensor_desc
    """

    name = "tme.load_im2col"
    destination = operand_def(SHARED_PTR)
    descriptor = operand_def(_Descriptor)
    box = var_operand_def(i32)
    static_box = prop_def(DenseArrayBase[I64])
    at = var_operand_def(i32)
    static_at = prop_def(DenseArrayBase[I64])
    tap = var_operand_def(i32)
    static_tap = prop_def(DenseArrayBase[I64])
    output = var_operand_def(i32)
    static_output = prop_def(DenseArrayBase[I64])
    params = operand_def(Im2colParamsType)
    barrier = operand_def(i32)
    bytes = opt_operand_def(i32)
    traits = traits_def(Touches(TouchKind.COPY_IN))
    assembly_format = (
        f"$destination `,` $descriptor {BOX_FORMAT} `tap` {mixed_format('tap')} "
        f"`output` {mixed_format('output')} `params` $params `barrier` $barrier "
        f"(`bytes` $bytes^)? {_LOAD_OPTIONS} `:` type($descriptor)"
    )

    def __init__(
        self,
        destination: Value,
        descriptor: Value,
        box: Sequence[Mixed],
        at: Sequence[Mixed],
        barrier: Value,
        *,
        tap: Sequence[Mixed],
        output: Sequence[Mixed],
        params: Value,
        bytes: Value | None = None,
        swizzle: Sequence[Mixed] = (),
    ) -> None:
        self._init(
            destination=destination,
            descriptor=descriptor,
            box=box,
            at=at,
            tap=tap,
            output=output,
            params=params,
            barrier=barrier,
            bytes=bytes,
            swizzle=swizzle,
        )

    def verify_(self) -> None:
        _verify_descriptor(self.descriptor)
        verify_im2col(self)
        self.verify_copy()


@irdl_op_definition
class LoadBulkOp(_Load):
    """Starts copying a plain run of bytes into shared memory, and announces them to the barrier.

    Example:
        tme.load_bulk %buffer, %source bytes %size barrier %full
    """

    name = "tme.load_bulk"
    destination = operand_def(SHARED_PTR)
    source = operand_def(GLOBAL_PTR)
    bytes = operand_def(i32)
    barrier = operand_def(i32)
    traits = traits_def(Touches(TouchKind.COPY_IN))
    assembly_format = f"$destination `,` $source `bytes` $bytes `barrier` $barrier {_LOAD_OPTIONS}"

    def __init__(
        self,
        destination: Value,
        source: Value,
        bytes: Value,
        barrier: Value,
        *,
        swizzle: Sequence[Mixed] = (),
        prefetch: int | None = None,
    ) -> None:
        self._init(
            destination=destination,
            source=source,
            bytes=bytes,
            barrier=barrier,
            swizzle=swizzle,
            prefetch=prefetch,
        )

    def verify_(self) -> None:
        verify_bulk(self, self.bytes)


@irdl_op_definition
class StoreOp(Swizzled):
    """Starts copying a dense tile from shared memory into a box of a tensor, clipped at its edges.

    The source may be reused after `tme.store_commit` and `tme.store_wait`, or after `tme.flush_l2`.

    Example:
        tme.store %tile, %desc box [64, 64] at [%column, %row] : !musa.tensor_desc
    """

    name = "tme.store"
    source = operand_def(SHARED_PTR)
    descriptor = operand_def(_Descriptor)
    box = var_operand_def(i32)
    static_box = prop_def(DenseArrayBase[I64])
    at = var_operand_def(i32)
    static_at = prop_def(DenseArrayBase[I64])
    traits = traits_def(Touches(TouchKind.COPY_OUT))
    assembly_format = (
        f"$source `,` $descriptor {BOX_FORMAT} {SWIZZLE_FORMAT} attr-dict `:` type($descriptor)"
    )

    def __init__(
        self,
        source: Value,
        descriptor: Value,
        box: Sequence[Mixed],
        at: Sequence[Mixed],
        *,
        swizzle: Sequence[Mixed] = (),
    ) -> None:
        self._init(source=source, descriptor=descriptor, box=box, at=at, swizzle=swizzle)

    def verify_(self) -> None:
        _verify_descriptor(self.descriptor)
        verify_box(self)
        self.verify_copy()


@irdl_op_definition
class StoreBulkOp(Swizzled):
    """Starts copying a plain run of bytes from shared memory. It ends as a `tme.store` does.

    Example:
        tme.store_bulk %buffer, %destination bytes %size
    """

    name = "tme.store_bulk"
    source = operand_def(SHARED_PTR)
    destination = operand_def(GLOBAL_PTR)
    bytes = operand_def(i32)
    traits = traits_def(Touches(TouchKind.COPY_OUT))
    assembly_format = f"$source `,` $destination `bytes` $bytes {SWIZZLE_FORMAT} attr-dict"

    def __init__(
        self, source: Value, destination: Value, bytes: Value, *, swizzle: Sequence[Mixed] = ()
    ) -> None:
        self._init(source=source, destination=destination, bytes=bytes, swizzle=swizzle)

    def verify_(self) -> None:
        verify_bulk(self, self.bytes)


@irdl_op_definition
class PrefetchOp(OncePerWarp):
    """Hints that a box of a tensor will be loaded soon. It changes no value and never faults.

    Example:
        tme.prefetch %desc box [64, 128] at [%k, %row] : !musa.tensor_desc
    """

    name = "tme.prefetch"
    descriptor = operand_def(_Descriptor)
    box = var_operand_def(i32)
    static_box = prop_def(DenseArrayBase[I64])
    at = var_operand_def(i32)
    static_at = prop_def(DenseArrayBase[I64])
    irdl_options = SEGMENTS
    assembly_format = f"$descriptor {BOX_FORMAT} attr-dict `:` type($descriptor)"

    def __init__(self, descriptor: Value, box: Sequence[Mixed], at: Sequence[Mixed]) -> None:
        self._init(descriptor=descriptor, box=box, at=at)

    def verify_(self) -> None:
        _verify_descriptor(self.descriptor)
        verify_box(self)


class _Completion(OncePerWarp):
    assembly_format = "attr-dict"

    def __init__(self) -> None:
        self._init()


@irdl_op_definition
class StoreCommitOp(_Completion):
    """Marks the warp's stores so far as those that `tme.store_wait` waits for.

    Example:
        tme.store_commit
    """

    name = "tme.store_commit"


@irdl_op_definition
class StoreWaitOp(_Completion):
    """Waits until the warp's committed stores have read their sources.

    Example:
        tme.store_wait
    """

    name = "tme.store_wait"


@irdl_op_definition
class FlushL2Op(_Completion):
    """Waits until all the warp's stores have ended and their data can be seen in global memory.

    Example:
        tme.flush_l2
    """

    name = "tme.flush_l2"
