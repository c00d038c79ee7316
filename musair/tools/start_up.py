"""Shortens a command's start and exit. It changes the process, so the library never calls it."""

import atexit
import gc
import os
from importlib import import_module

from musair.upstream.patches import deferral


def hasten_imports() -> None:
    # Nearly all that is allocated lives until exit, so collecting often is time lost.
    gc.set_threshold(1_000_000)
    # So is the collection at exit.
    atexit.register(gc.freeze)
    deferral.turn_on()
    # The matrices are small, and idle BLAS threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def hasten_xdsl() -> None:
    """Call this before anything imports one of xDSL's dialects."""
    import_module("musair.upstream.patches.definitions")
