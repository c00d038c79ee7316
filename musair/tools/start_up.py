"""Shortens a command's start and exit. It changes the process, so the library never calls it."""

import atexit
import gc
import os

from musair.support.collector import RARELY


def hasten_imports() -> None:
    # Nearly all that is allocated lives until exit, so collecting often is time lost.
    gc.set_threshold(RARELY)
    # So is the collection at exit.
    atexit.register(gc.freeze)
    # The matrices are small, and idle BLAS threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
