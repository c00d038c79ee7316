"""From LLVM's text to functions that can be called, with a cache of machine code on disk."""

from __future__ import annotations

import ctypes
import hashlib
import os
import tempfile
from contextlib import suppress
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

import llvmlite
from llvmlite import binding

from musair.native.llvm import Module

_CHECKSUM_BYTES = hashlib.sha256().digest_size
_OPTIMIZATION_LEVEL = 2
_library_numbers = count()


@cache
def _processor() -> tuple[str, str, str]:
    """The triple, the name and the features of this machine's CPU."""
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    features = binding.get_host_cpu_features().flatten()
    return binding.get_process_triple(), binding.get_host_cpu_name(), features


def converts_f16() -> bool:
    """Without such instructions, LLVM would call functions that this process may lack."""
    triple, _, features = _processor()
    return "+f16c" in features or triple.startswith(("aarch64", "arm64"))


def _machine() -> Any:
    triple, name, features = _processor()
    return binding.Target.from_triple(triple).create_target_machine(
        name, features, opt=_OPTIMIZATION_LEVEL, reloc="pic", codemodel="small"
    )


@cache
def _linker() -> Any:
    """It finds the C library's functions in this process, which has them as Python needs them."""
    return binding.create_lljit_compiler(_machine(), use_jit_link=True)


def _compile(text: str) -> bytes:
    machine, module = _machine(), binding.parse_assembly(text, binding.create_context())
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    tuning = binding.create_pipeline_tuning_options(_OPTIMIZATION_LEVEL)
    # The code is in vector form already.
    tuning.loop_vectorization = tuning.slp_vectorization = tuning.loop_interleaving = False
    builder = binding.create_pass_builder(machine, tuning)
    builder.getModulePassManager().run(module, builder)
    return bytes(machine.emit_object(module))


def _cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "musair" / "native"


def _checksum(key: str, machine_code: bytes) -> bytes:
    return hashlib.sha256(key.encode() + machine_code).digest()


def _save(entry: Path, contents: bytes) -> None:
    """Renames a finished file into place, so that no other run sees a part of one."""
    entry.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=entry.parent) as scratch:
        (draft := Path(scratch) / entry.name).write_bytes(contents)
        draft.replace(entry)


def _machine_code(text: str) -> bytes:
    identity = llvmlite.__version__, _processor(), _OPTIMIZATION_LEVEL, text
    key = hashlib.sha256(repr(identity).encode()).hexdigest()
    # `Path.home` raises RuntimeError for a user with no home. Runs work without the cache.
    with suppress(OSError, RuntimeError):
        contents = (_cache_folder() / key).read_bytes()
        if contents[:_CHECKSUM_BYTES] == _checksum(key, contents[_CHECKSUM_BYTES:]):
            return contents[_CHECKSUM_BYTES:]
    machine_code = _compile(text)
    with suppress(OSError, RuntimeError):
        _save(_cache_folder() / key, _checksum(key, machine_code) + machine_code)
    return machine_code


class Compiled:
    """A module's one export, which takes two addresses and runs without Python's lock."""

    def __init__(self, module: Module) -> None:
        (name,) = module.exports
        builder = binding.JITLibraryBuilder().add_object_img(_machine_code(module.text()))
        builder.add_current_process().export_symbol(name)
        # The code is unloaded with this object.
        self._library = builder.link(_linker(), f"kernel{next(_library_numbers)}")
        signature = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p)
        self._function = signature(self._library[name])

    def __call__(self, launch: int, frame: int) -> int:
        return int(self._function(launch, frame))
