"""Arrays in `.npy` files, and printed."""

import io
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from musair.diagnostics import InputError
from musair.driver.signature import Port
from musair.runtime.arrays import Array, portable

_MOST_PRINTED = 10_000


def load_array(path: Path) -> Array:
    try:
        with path.open("rb") as stream:
            # NumPy would seek in a real file, which a pipe cannot do.
            source: Any = SimpleNamespace(read=stream.read)
            array: Array = np.lib.format.read_array(source, allow_pickle=False)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except MemoryError:
        raise
    except Exception as error:  # A damaged header can raise nearly anything.
        raise InputError(f"{path} is not a .npy file of numbers: {error}") from None
    return array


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
