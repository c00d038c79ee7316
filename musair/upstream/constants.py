"""Constants as NumPy arrays. NumPy is imported on first use, to keep start-up short."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING, Any

from xdsl.dialects.builtin import (
    BytesAttr,
    DenseIntOrFPElementsAttr,
    DenseResourceAttr,
    FloatAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    MemRefType,
    Signedness,
    TensorType,
    VectorType,
    f32,
    i1,
    tf32,
)
from xdsl.ir import Attribute, Operation

from musair.diagnostics import InputError
from musair.upstream.locations import position_of
from musair.upstream.patches import core  # noqa: F401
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


def _data_of(attr: DenseResourceAttr, user: Operation | None = None) -> bytes:
    name = attr.resource_handle.data
    if not isinstance(name, Resource) or name.data is None:
        raise InputError(
            f"the file holds no data for dense_resource<{name}>; "
            "print the module without eliding its constants",
            position_of(user) if user else None,
        )
    return name.data


def require_data(op: Operation) -> None:
    """Raises `InputError` at `op` if it holds a constant whose data was elided."""
    for attr in op.properties.values():
        if type(attr) is DenseResourceAttr:
            _data_of(attr, op)


def constant_array(attr: Attribute) -> NDArray[Any]:
    """The value of a dense, `dense_resource` or scalar attribute, bit for bit.

    Treat it as read-only. That of a splat is a broadcast view of one element. Integers of a width
    that NumPy lacks are extended to the next that it has.
    """
    import numpy as np

    if isinstance(attr, IntegerAttr | FloatAttr):
        type: Any = attr.type
        if isinstance(type, IndexType):
            return np.array(attr.value.data).astype(np.int64)
        return _elements(type.pack((attr.value.data,)), type).reshape(())
    if isinstance(attr, DenseIntOrFPElementsAttr):
        data = attr.data.data
    elif isinstance(attr, DenseResourceAttr):
        data = _data_of(attr)
    else:
        raise InputError(f"{attr} is not a numeric constant")
    assert isinstance(attr.type, TensorType | VectorType | MemRefType)
    flat, shape = _elements(data, attr.type.element_type), attr.type.get_shape()
    return np.broadcast_to(flat.reshape(()), shape) if flat.size == 1 else flat.reshape(shape)


def _elements(data: bytes, element: Attribute) -> NDArray[Any]:
    import numpy as np

    if element == i1:
        return np.frombuffer(data, np.uint8).astype(bool)
    if element == tf32:  # The top 19 bits of an f32, in three bytes.
        words = np.pad(np.frombuffer(data, np.uint8).reshape(-1, 3), ((0, 0), (0, 1)))
        return (words.view(np.uint32).ravel() << 13).view(np.float32)
    if isinstance(element, IntegerType) and element.bitwidth < 64:
        size = next(size for size in (1, 2, 4, 8) if size >= element.size)
        kind = "u" if element.signedness.data is Signedness.UNSIGNED else "i"
        if size == element.size:
            return np.frombuffer(data, f"{kind}{size}")
        return np.fromiter(element.iter_unpack(data), f"{kind}{size}")
    return np.frombuffer(data, numpy_dtype(element))


def dense_attr(
    values: ArrayLike, type: TensorType[Any] | VectorType[Any] | MemRefType[Any]
) -> DenseIntOrFPElementsAttr:
    """A dense attribute of `type`. `values` are converted to it, and broadcast to its shape."""
    import numpy as np

    element = type.element_type
    array = np.broadcast_to(values, type.get_shape())
    if not any(array.strides):  # A splat is never written out.
        array = array.flat[:1]
    array = array.astype(numpy_dtype(element))
    if element == tf32:
        # Converting a NaN to a Python float would make it quiet.
        numbers = f32.iter_unpack(array.tobytes())
        return DenseIntOrFPElementsAttr(type, BytesAttr(tf32.pack(list(numbers))))
    if element == i1:  # xDSL stores true as -1.
        array = -array.astype(np.int8)
    return DenseIntOrFPElementsAttr(type, BytesAttr(array.tobytes()))
