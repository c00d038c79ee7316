"""Turns the descriptor of a copy into the operands of one that spells out its tensor."""

from functools import cache
from typing import Any

import numpy as np

from musair.diagnostics import FaultKind
from musair.dialects.musa import Im2colParamsType, TensorDescType, size_of
from musair.dialects.musa.data_layout import member_at
from musair.dialects.musa.types import EncodedType
from musair.hardware.descriptors import MAGIC
from musair.interpreter.batch import Batch
from musair.interpreter.semantics.elementwise import elementwise
from musair.interpreter.values import Value, first_lane, rearrange, to_items

_TENSOR, _IM2COL = TensorDescType(), Im2colParamsType()
_extent = elementwise(lambda last: last.astype(np.int64) + 1)
_stride = elementwise(lambda low, high: (high.astype(np.int64) << 32) | low)


@cache
def _bytes_of(type: EncodedType, name: str, *index: int) -> slice:
    member, offset = member_at(type, [type.ENCODING.index(name), *index])
    return slice(offset, offset + size_of(member))


class _Encoded:
    """Fields are read one by one, so that undefined bits in an unused one do no harm."""

    def __init__(self, batch: Batch, type: EncodedType, value: Value) -> None:
        self._batch, self._type, self._value = batch, type, value

    def field(self, name: str, *index: int) -> Value:
        place = _bytes_of(self._type, name, *index)
        return rearrange(lambda data: to_items(data[place]), self._value)

    def require(self, name: str, wanted: int, message: str) -> None:
        """In every lane, though a warp's copy takes the operands of only its first."""
        found = self._batch.defined(self.field(name), "as an operand")
        if (is_wrong := found != wanted).any():
            lane = first_lane(is_wrong)
            raise self._batch.fault(FaultKind.INVALID_ACCESS, message.format(found[lane]), lane)


def decode_tensor(batch: Batch, descriptor: Value, rank: int) -> dict[str, Any]:
    tensor = _Encoded(batch, _TENSOR, descriptor)
    tensor.require("magic", MAGIC, "these 64 bytes are not an encoded tensor descriptor")
    tensor.require("rank", rank, f"the copy has rank {rank}, but its descriptor has rank {{}}")
    tensor.require("interleave", 0, "a copy needs a descriptor with no interleave")
    base = tensor.field("base")
    return {
        "base": base,
        "base_origin": base,
        "element_bytes": tensor.field("element_bytes"),
        "dims": [_extent(batch, tensor.field("extents_minus_one", axis)) for axis in range(rank)],
        "strides": [
            _stride(batch, tensor.field("strides_low", axis), tensor.field("strides_high", axis))
            for axis in range(rank - 1)
        ],
        "fill": tensor.field("fill"),
    }


def decode_im2col(batch: Batch, params: Value, rank: int) -> dict[str, Any]:
    window = _Encoded(batch, _IM2COL, params)
    message = f"the copy has {rank} spatial dimensions, but its parameters have {{}}"
    window.require("rank", rank, message)
    fields = {"padding": "padding", "step": "stride", "dilation": "dilation"}
    return {
        name: [window.field(field, axis) for axis in range(rank)] for name, field in fields.items()
    }
