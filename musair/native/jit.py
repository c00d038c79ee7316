"""From LLVM's text to functions that can be called, with a cache of machine code on disk."""

from __future__ import annotations

import ctypes
import os
import re
import signal
import subprocess
import sys
import time
from functools import cache
from itertools import count
from typing import Any

import llvmlite
from llvmlite import binding

from musair.diagnostics import InternalError
from musair.native import compiler
from musair.native.llvm import Module
from musair.support.cache import digest, read_entry, write_entry

# LLVM takes about a second for this many characters, and another process a tenth of that to start.
_LONG_TEXT = 1 << 19
# It is so many times faster if it does not optimize.
_QUICKER = 4
# In seconds. `poll` takes no more.
_LONGEST_WAIT = 2_000_000
_library_numbers = count()


def converts_f16() -> bool:
    """Without such instructions, LLVM would call functions that this process may lack."""
    triple, _, features = compiler.processor()
    return "+f16c" in features or triple.startswith(("aarch64", "arm64"))


def has_wide_vectors() -> bool:
    """Whether the CPU has 32 registers of 512 bits, and fast masked stores."""
    return "+avx512f" in compiler.processor()[2]


@cache
def _linker() -> Any:
    """It finds the C library's functions in this process, which has them as Python needs them."""
    return binding.create_lljit_compiler(compiler.target_machine(), use_jit_link=True)


def _compile(text: str, deadline: float | None, is_quick: bool) -> bytes:
    """LLVM cannot be interrupted, so what would keep it for long is left to another process."""
    if len(text) < _LONG_TEXT * (_QUICKER if is_quick else 1):
        return compiler.compile_text(text, is_quick)
    flags = ["--quick"] if is_quick else []
    done = subprocess.run(
        [sys.executable, "-P", compiler.__file__, *flags],
        input=text.encode(),
        capture_output=True,
        timeout=None if deadline is None else min(deadline - time.monotonic(), _LONGEST_WAIT),
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        start_new_session=True,
    )
    if done.returncode or not done.stdout:
        said = done.stderr.decode(errors="replace")
        if done.returncode == -signal.SIGKILL or re.search("MemoryError|bad_alloc|of memory", said):
            raise MemoryError
        raise InternalError(f"LLVM ended with status {done.returncode}\n{said}".rstrip())
    return done.stdout


def _machine_code(text: str, deadline: float | None, is_quick: bool) -> bytes:
    key = digest(llvmlite.__version__, compiler.processor(), is_quick, text)
    if (machine_code := read_entry("native", key)) is None:
        machine_code = _compile(text, deadline, is_quick)
        write_entry("native", key, machine_code)
    return machine_code


class Compiled:
    """A module's one export, which takes two addresses and runs without Python's lock."""

    def __init__(
        self, module: Module, deadline: float | None = None, *, is_quick: bool = True
    ) -> None:
        """Raises `subprocess.TimeoutExpired` if compiling goes on past the deadline."""
        (name,) = module.exports
        builder = binding.JITLibraryBuilder().add_object_img(
            _machine_code(module.text(), deadline, is_quick)
        )
        builder.add_current_process().export_symbol(name)
        # The code is unloaded with this object.
        self._library = builder.link(_linker(), f"kernel{next(_library_numbers)}")
        signature = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p)
        self._function = signature(self._library[name])

    def __call__(self, launch: int, frame: int) -> int:
        return int(self._function(launch, frame))
