"""The state of an async barrier, which one engine can hand to the other."""

import numpy as np

# `expected` is 0 before initialisation. `number` counts phases, and its low bit is the phase bit.
BARRIER_STATE = np.dtype(
    [(name, np.int64) for name in ("expected", "arrivals", "bytes", "number", "copied", "earlier")]
)
