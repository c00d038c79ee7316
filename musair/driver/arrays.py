"""Arrays in `.npy` files, and printed."""

import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from musair.diagnostics import InputError
from musair.driver.signature import Port, is_narrow_float
from musair.runtime.arrays import Array

_MOST_PRINTED = 10_000


def load_array(path: Path) -> Array:
    try:
        with path.open("rb") as stream:
            source = stream if stream.seekable() else io.BytesIO(stream.read())
            if source.read(6) != b"\x93NUMPY":
                raise InputError(f"{path} is not a .npy file; write one with numpy.save")
            source.seek(0)
            array: Array = np.lib.format.read_array(source, allow_pickle=False)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except (InputError, MemoryError):
        raise
    except Exception as error:  # A damaged header can raise nearly anything.
        is_pickled = "allow_pickle" in str(error)
        problem = (
            "holds pickled objects, which are refused" if is_pickled else f"is damaged: {error}"
        )
        raise InputError(f"{path} {problem}") from None
    return array


def portable(array: Array) -> Array:
    return array.astype(np.float32) if is_narrow_float(array.dtype) else array


def npy_bytes(array: Array) -> bytes:
    stream = io.BytesIO()
    np.save(stream, portable(array))
    return stream.getvalue()


def format_result(port: Port, array: Array) -> Iterator[str]:
    """A heading, then a line for each row. A float has the fewest digits that identify it."""
    element = getattr(port.type, "element_type", port.type)
    yield f"{port.label}: {'x'.join([*map(str, array.shape), str(element)])}"
    values = portable(array).ravel()[:_MOST_PRINTED]
    texts = [str(value).lower() for value in values]
    if array.ndim == 0:
        yield texts[0]
    elif array.size:
        for start in range(0, len(texts), array.shape[-1]):
            yield f"[{', '.join(texts[start : start + array.shape[-1]])}]"
    if array.size > _MOST_PRINTED:
        yield f"... and {array.size - _MOST_PRINTED} more elements; --output writes them all"
