"""Constants as NumPy arrays. NumPy is imported on first use, to keep start-up short."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING, Any

from xdsl.dialects.builtin import (
    BytesAttr,
    DenseIntOrFPElementsAttr,
    DenseResourceAttr,
    FloatAttr,
    IntegerAttr,
    MemRefType,
    TensorType,
    VectorType,
    i1,
    tf32,
)
from xdsl.ir import Attribute

from musair.diagnostics import InputError
from musair.upstream.resources import Resource

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray

__all__ = ["constant_array", "dense_attr", "numpy_dtype"]

_NUMPY_NAMES = {
    "i1": "bool",
    "index": "int64",
    **{f"{sign}i{bits}": f"int{bits}" for sign in ("", "s") for bits in (8, 16, 32, 64)},
    **{f"ui{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "tf32": "float32",
}
_ML_DTYPES_NAMES = {
    "bf16": "bfloat16",
    "f8E5M2": "float8_e5m2",
    "f8E4M3": "float8_e4m3",
    "f8E4M3FN": "float8_e4m3fn",
    "f8E5M2FNUZ": "float8_e5m2fnuz",
    "f8E4M3FNUZ": "float8_e4m3fnuz",
    "f8E4M3B11FNUZ": "float8_e4m3b11fnuz",
    "f8E3M4": "float8_e3m4",
}


@cache
def numpy_dtype(element_type: Attribute) -> np.dtype[Any]:
    """The dtype that holds `element_type`: bool for i1, signed for signless, float32 for tf32."""
    import numpy as np

    name = str(element_type)
    if name in _NUMPY_NAMES:
        return np.dtype(_NUMPY_NAMES[name])
    if name in _ML_DTYPES_NAMES:
        import ml_dtypes

        scalar: type[np.generic] = getattr(ml_dtypes, _ML_DTYPES_NAMES[name])
        return np.dtype(scalar)
    raise InputError(
        f"values of type {name} are not supported; use an integer of 1, 8, 16, 32 or 64 bits, "
        "index, f16, bf16, f32, f64 or an 8-bit float"
    )


def constant_array(attr: Attribute) -> NDArray[Any]:
    """The value of a dense, `dense_resource` or scalar attribute. Treat it as read-only."""
    import numpy as np

    if isinstance(attr, IntegerAttr | FloatAttr):
        return np.array(attr.value.data).astype(numpy_dtype(attr.type))
    data: bytes | memoryview | None
    if isinstance(attr, DenseIntOrFPElementsAttr):
        data = attr.data.data
    elif isinstance(attr, DenseResourceAttr):
        name = attr.resource_handle.data
        if (data := name.data if isinstance(name, Resource) else None) is None:
            raise InputError(
                f"the file holds no data for dense_resource<{name}>; "
                "print the module without eliding its constants"
            )
    else:
        raise InputError(f"{attr} is not a numeric constant")
    assert isinstance(attr.type, TensorType | VectorType | MemRefType)
    element = attr.type.element_type
    if element == i1:
        flat = np.frombuffer(data, np.uint8) != 0
    elif element == tf32:  # Stored in 19 bits.
        flat = np.array(list(tf32.iter_unpack(data)), np.float32)
    else:
        flat = np.frombuffer(data, numpy_dtype(element))
    return np.reshape(flat, attr.type.get_shape())


def dense_attr(
    values: ArrayLike, type: TensorType[Any] | VectorType[Any] | MemRefType[Any]
) -> DenseIntOrFPElementsAttr:
    """A dense attribute of `type`. `values` are converted to it, and broadcast to its shape."""
    import numpy as np

    element = type.element_type
    array = np.broadcast_to(np.asarray(values).astype(numpy_dtype(element)), type.get_shape())
    if element == tf32:
        return DenseIntOrFPElementsAttr(type, BytesAttr(tf32.pack(array.ravel().tolist())))
    if element == i1:  # xDSL stores true as -1.
        array = -array.astype(np.int8)
    return DenseIntOrFPElementsAttr(type, BytesAttr(array.tobytes()))
