"""Device memory, as a Python caller holds it."""

from math import prod
from typing import Any, NamedTuple

import numpy as np


class Buffer(NamedTuple):
    """Elements in row-major order. Another address or shape makes a view of the same memory."""

    address: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    # Whose memory it is, since devices use the same addresses.
    owner: object

    @property
    def bytes(self) -> int:
        return prod(self.shape) * self.dtype.itemsize
