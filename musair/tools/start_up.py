"""Shortens a command's start. It changes the whole process, so the library never calls it."""

import dataclasses
import gc
import os
from functools import cache
from types import CodeType
from typing import Any


@cache
def _compiled(source: str) -> CodeType:
    return compile(source, "<string>", "exec", dont_inherit=True)


def _execute(source: str, *scopes: Any) -> None:
    exec(_compiled(source), *scopes)


def hasten_imports() -> None:
    # A third of importing xDSL is `dataclasses` compiling methods, mostly the same ones again.
    vars(dataclasses)["exec"] = _execute
    # Nearly all that is allocated lives until exit, so collecting often is time lost.
    gc.set_threshold(1_000_000)
    # The matrices are small, and idle BLAS threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
