"""Other libraries' tensors as NumPy arrays."""

import ctypes
from typing import Any

import numpy as np

from musair.runtime.arrays import Array

_UNSIGNED = 1
# DLPack's codes for the types that NumPy lacks, with their names in ml_dtypes.
_NARROW_FLOATS = {
    4: "bfloat16",
    7: "float8_e3m4",
    8: "float8_e4m3",
    9: "float8_e4m3b11fnuz",
    10: "float8_e4m3fn",
    11: "float8_e4m3fnuz",
    12: "float8_e5m2",
    13: "float8_e5m2fnuz",
    14: "float8_e8m0fnu",
}
# Where `dl_tensor.dtype.code` lies, in DLManagedTensor and in DLManagedTensorVersioned.
_CODE_OFFSETS = {b"dltensor": 20, b"dltensor_versioned": 52}

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def type_code(capsule: object) -> ctypes.c_uint8:
    name = _capsule_name(capsule)
    return ctypes.c_uint8.from_address(_capsule_pointer(capsule, name) + _CODE_OFFSETS[name])


class _AsBits:
    """Exports a tensor of narrow floats as unsigned integers, which NumPy takes."""

    def __init__(self, tensor: Any) -> None:
        self._tensor = tensor
        self.narrow_float: str | None = None

    def __dlpack__(self, **options: Any) -> object:
        capsule = self._tensor.__dlpack__(**options)
        code = type_code(capsule)
        if code.value in _NARROW_FLOATS:
            self.narrow_float, code.value = _NARROW_FLOATS[code.value], _UNSIGNED
        return capsule


def _from_dlpack(tensor: Any) -> Array:
    exporter = _AsBits(tensor)
    array = np.from_dlpack(exporter)  # type: ignore[arg-type]
    if exporter.narrow_float is None:
        return array
    import ml_dtypes

    narrow: Array = array.view(getattr(ml_dtypes, exporter.narrow_float))
    return narrow


def as_array(given: Any) -> Array:
    """A view of `given` where there can be one. A copy is read-only, so that no write is lost."""
    if isinstance(given, np.ndarray):
        if type(given) is not np.ndarray and np.ma.is_masked(given):
            raise ValueError("its mask would be ignored; fill it in first")
        return np.asarray(given)
    # PyTorch negates some views only when they are read, and DLPack cannot say so.
    if getattr(given, "is_neg", bool)():
        copy = _from_dlpack(given.resolve_neg())
    elif hasattr(given, "__dlpack__"):
        return _from_dlpack(given)
    else:
        copy = np.asarray(given).view()
    copy.flags.writeable = False
    return copy
