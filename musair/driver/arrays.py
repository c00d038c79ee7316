"""Arrays in `.npy` files, printed, and compared."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from musair.diagnostics import InputError, Mismatch
from musair.driver.signature import Port, describe_array, is_narrow_float
from musair.runtime.arrays import Array

# The default of both --rtol and --atol. Any other float is an 8-bit one.
_TOLERANCES = {"float64": 1e-9, "float32": 1e-4, "float16": 1e-2, "bfloat16": 5e-2}
_FP8_TOLERANCE = 0.25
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


def _portable(array: Array) -> Array:
    return array.astype(np.float32) if is_narrow_float(array.dtype) else array


def npy_bytes(array: Array) -> bytes:
    stream = io.BytesIO()
    np.save(stream, _portable(array))
    return stream.getvalue()


def format_result(port: Port, array: Array) -> Iterator[str]:
    """A heading, then a line for each row. A float has the fewest digits that identify it."""
    element = getattr(port.type, "element_type", port.type)
    yield f"{port.label}: {'x'.join([*map(str, array.shape), str(element)])}"
    values = _portable(array).ravel()[:_MOST_PRINTED]
    texts = [str(value).lower() for value in values]
    if array.ndim == 0:
        yield texts[0]
    elif array.size:
        for start in range(0, len(texts), array.shape[-1]):
            yield f"[{', '.join(texts[start : start + array.shape[-1]])}]"
    if array.size > _MOST_PRINTED:
        yield f"... and {array.size - _MOST_PRINTED} more elements; --output writes them all"


def with_sign_of(port: Port, found: Array, expected: Array) -> Array:
    """Reads signless integers as signed or unsigned, whichever `expected` is."""
    if port.is_signless and expected.dtype.kind in "iu" and expected.itemsize == found.itemsize:
        return found.view(f"{expected.dtype.kind}{found.itemsize}")
    return found


def compare(
    port: Port, found: Array, expected: Array, rtol: float | None, atol: float | None
) -> None:
    """Raises `Mismatch` unless |found - expected| <= atol + rtol * |expected| everywhere.

    NaNs equal each other. Integers must be equal unless a tolerance is given.
    """
    is_float = found.dtype.kind not in "biu"
    is_numeric = expected.dtype.kind in "biuf" or is_narrow_float(expected.dtype)
    if found.shape != expected.shape or not is_numeric:
        message = f"{port.label} is {describe_array(found)}, expected {describe_array(expected)}"
        raise Mismatch(message, port.position)
    found = with_sign_of(port, found, expected)
    default = _TOLERANCES.get(found.dtype.name, _FP8_TOLERANCE) if is_float else 0
    rtol, atol = (default if each is None else each for each in (rtol, atol))
    found, expected = _portable(found), _portable(expected)
    with np.errstate(all="ignore"):
        wide = found.astype(np.float64), expected.astype(np.float64)
        is_exact = not (is_float or rtol or atol)
        is_close = found == expected if is_exact else np.isclose(*wide, rtol, atol, equal_nan=True)
        if is_close.all():
            return
        errors = np.nan_to_num(np.abs(wide[0] - wide[1]), nan=np.inf)
    worst = np.unravel_index(np.argmax(np.where(is_close, -1, errors)), found.shape)
    raise Mismatch(
        f"{port.label} differs in {np.count_nonzero(~is_close)} of {found.size} elements "
        f"(rtol {rtol:g}, atol {atol:g}); most at {[int(index) for index in worst]}: "
        f"got {found[worst]!s}, expected {expected[worst]!s}",
        port.position,
    )


def compare_all(
    ports: Sequence[Port],
    found: Sequence[Array],
    expected: Sequence[Array],
    rtol: float | None = None,
    atol: float | None = None,
) -> None:
    """`expected` may stop short of the written arguments, which follow the results."""
    for each in zip(ports, found, expected, strict=False):
        compare(*each, rtol, atol)
