"""Runs clang: twice for a MUSA source, once for any other, and to link."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from types import TracebackType
from typing import Self

from musair.cpp.repairs import Repairs
from musair.cpp.toolchain import INCLUDE, Toolchain
from musair.diagnostics import InputError
from musair.hardware.targets import Target
from musair.support.cache import cached, digest, forget
from musair.support.terminal import show

# clang compiles MUSA C++ as CUDA for this architecture. No code for it is ever generated.
_STAND_IN = "sm_75"
_MUSA = (
    # With these, the C++ library uses a type that clang refuses in CUDA.
    *("-U__FLOAT128__", "-U__SIZEOF_FLOAT128__"),
    *("-nogpuinc", "-nogpulib", "--cuda-path=/nonexistent", f"--cuda-gpu-arch={_STAND_IN}"),
    # Without a version, `<<<...>>>` calls an older launch function.
    *("-Xclang", "-target-sdk-version=11.0", "-fdeclspec", "-D__MUSACC__", "-D__MUSA__"),
)
_DEVICE = (
    # Any optimisation would erase the faults that the checker looks for.
    *("--cuda-device-only", "-O0", "-ffp-contract=off", "-fmath-errno", "-w"),
    *("-gline-tables-only", "-fno-discard-value-names", "-fdebug-compilation-dir=."),
    *("-Xclang", "-target-feature", "-Xclang", "+ptx70"),
    # The importer inlines, since clang would forget where a function's parameters end.
    *("-Xclang", "-disable-llvm-passes"),
    # These only mark scopes and subscripts for the importer. No sanitizer runs.
    *("-Xclang", "-fsanitize-address-use-after-scope"),
    *("-Xclang", "-fsanitize=array-bounds", "-Xclang", "-fsanitize-trap=array-bounds"),
)
# Code that was written for other compilers relies on all of these.
_LENIENT = (
    *("-Wno-c++11-narrowing", "-Wno-register", "-Wno-reserved-user-defined-literal"),
    *("-Wno-unknown-cuda-version", "-Wno-ignored-attributes", "-Wno-unused-result"),
    *("-Wno-pass-failed", "-Wno-unknown-warning-option", "-fno-strict-return"),
)
# Host code announces its accesses as to ThreadSanitizer, and libmusart takes that library's place.
_WATCHED = (
    *("-Xclang", "-fsanitize=thread", "-mllvm", "-tsan-distinguish-volatile"),
    *("-mllvm", "-tsan-instrument-func-entry-exit=0", "-mllvm", "-tsan-handle-cxx-exceptions=0"),
    # Wider accesses are not announced. An interleaved one would touch the bytes between elements.
    *("-Xclang", "-mprefer-vector-width=128", "-mllvm", "-enable-interleaved-mem-accesses=false"),
    *("-mllvm", "-vectorize-slp=false"),
    # A function that ends by calling memcpy must still be on the stack for a report.
    "-fno-optimize-sibling-calls",
)
# These may bring masked accesses and gathers, which are not announced either.
_WIDER_INSTRUCTIONS = re.compile(r"-m(arch=|cpu=|avx|fma|f16c|xop)")
# The linker sends the program's calls of these through libmusart.
_WRAPPED = (
    *("memcpy", "memmove", "memset", "memcmp", "bcmp", "strlen", "strcmp", "strcpy"),
    *("read", "write", "fread", "fwrite", "puts", "fputs", "printf", "fprintf"),
)
_UNWATCHED = re.compile(
    r"-fsanitize=.*(address|thread|memory|dataflow)|-fno-sanitize=.*(thread|all)"
)
_PRELUDE = "musa_runtime.h"
# Flags that cannot change what the prelude means, so that one precompiled header serves them all.
_NO_EFFECT_ON_PRELUDE = re.compile(r"-[IWi]|-w$|-[DU](?!_|NDEBUG|MUSA_API_)")
_STALE_PRELUDE = re.compile(r"error: .*(?:precompiled \w+|(?:PCH|AST) file) '(.+\.pch)'")
_SUMMARY = re.compile(r"^\d+ (warning|error).* generated.*\n", re.MULTILINE)


@dataclass
class Flags:
    """For clang, by who gets them. Each is one word, or a word and its value."""

    source: list[Sequence[str]] = field(default_factory=list)
    host: list[Sequence[str]] = field(default_factory=list)
    verbose: bool = False

    def library_folders(self) -> list[str]:
        """Those given with -isystem."""
        words = [word for flag in self.source for word in flag]
        return [
            word.removeprefix("-isystem") or following
            for word, following in zip(words, [*words[1:], ""], strict=False)
            if word.startswith("-isystem")
        ]


def as_argument(path: Path) -> str:
    """A name that a tool takes for neither a flag nor a file of flags."""
    return f"./{path}" if str(path).startswith(("-", "@")) else str(path)


class Job:
    """A tool that runs while the caller goes on. Leaving the `with` block ends it."""

    def __init__(self, command: Sequence[str | Path], failure: str, *, verbose: bool) -> None:
        if verbose:
            print(shlex.join(map(str, command)), file=sys.stderr, flush=True)
        self._failure = failure
        self._messages = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=self._messages)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        self._process.terminate()
        self._process.wait()
        self._messages.close()

    def messages(self) -> str:
        """Waits for the tool."""
        self._process.wait()
        self._messages.seek(0)
        return _SUMMARY.sub("", self._messages.read().decode(errors="replace"))

    def finish(self, *, is_repeated: bool = False) -> None:
        """Passes on the tool's messages, if they are new, and raises `InputError` if it failed."""
        if (messages := self.messages()) and (self._process.returncode or not is_repeated):
            show(messages)
        if self._process.returncode:
            raise InputError(self._failure)


class Compiler:
    def __init__(self, flags: Flags) -> None:
        self.toolchain = Toolchain.find()
        self._flags = flags
        self._repairs = Repairs()
        self._precompiles = True
        # Whether host code may reach memory that the device does, and so is to be watched.
        self.shares_memory = True
        # Whether one source is the whole program.
        self.is_only_file = False

    @property
    def library_folders(self) -> list[str]:
        return self._flags.library_folders()

    def repair(self, messages: str, scratch: Path) -> bool:
        """Says whether clang's `messages` led to a change, so that another try may do better."""
        if self._precompiles and (stale := _STALE_PRELUDE.search(messages)):
            if Path(stale[1]).parent == self.toolchain.home:
                forget(Path(stale[1]))
            self._precompiles = False
            return True
        return self._repairs.repair(messages, scratch)

    def _start(self, command: Sequence[str | Path], failure: str) -> Job:
        return Job(command, failure, verbose=self._flags.verbose)

    def _musa(
        self, target: Target, side: Sequence[str], given: Sequence[Sequence[str]]
    ) -> list[str]:
        """The command up to the source's name."""
        fixed = [*self.toolchain.compiler, "-std=gnu++17", *_MUSA, *_LENIENT, *side]
        fixed += [f"-DMUSAIR_WARP_SIZE={target.warp_size}", "-isystem", str(INCLUDE)]
        harmless = [flag for flag in given if _NO_EFFECT_ON_PRELUDE.match("".join(flag))]
        rest = [word for flag in given if flag not in harmless for word in flag]
        prelude = self._precompiled([*fixed, *rest]) or ["-include", str(INCLUDE / _PRELUDE)]
        words = (word for flag in given for word in flag)
        return [*fixed, *prelude, *words, *self._repairs.flags(), "-x", "cuda"]

    def _precompiled(self, command: list[str]) -> list[str]:
        """Saves most of a small program's time, and keeps the user's -D out of the prelude."""

        # From C++20 on, clang would take host and device overloads in it for one function.
        if not self._precompiles or any(re.search(r"\+\+2\w$", word) for word in command):
            return []

        def make(path: Path) -> None:
            # The driver does not precompile CUDA, so a check of the syntax is redirected.
            redirect = [
                "-fsyntax-only",
                "-Xclang",
                "-emit-pch",
                "-Xclang",
                "-o",
                "-Xclang",
                str(path),
            ]
            # Or each compilation would instantiate what the mathematical functions use.
            redirect += "-Xclang", "-fpch-instantiate-templates"
            # As the main file, the prelude would be no system header.
            source = ["-include", str(INCLUDE / _PRELUDE), "-x", "cuda", os.devnull]
            subprocess.run([*command, *redirect, *source], capture_output=True, check=True)

        # A precompiled header is refused once a system header has changed.
        folders = [*Path("/usr").glob("include"), *sorted(Path("/usr/include").glob("c++/*"))]
        stamps = [each.stat().st_mtime_ns for each in folders]
        search = [os.environ.get(name) for name in ("CPATH", "CPLUS_INCLUDE_PATH")]
        try:
            path = cached(self.toolchain.home / f"{digest(command, stamps, search)}.pch", make)
        except (OSError, subprocess.CalledProcessError):
            # The disk may be full. If a flag is at fault, the compilation itself will say so.
            return []
        return ["-Xclang", "-include-pch", "-Xclang", str(path)]

    def device(self, source: Path, target: Target, text: Path, more: Sequence[str]) -> Job:
        """Writes the LLVM text of the device code. `more` has flags for this run alone."""
        side = [*_DEVICE, f"-D__MUSA_ARCH__={target.arch}"]
        command = [*self._musa(target, side, self._flags.source), *more, "-S", "-emit-llvm"]
        failure = f"cannot compile {source} for {target.name}"
        return self._start([*command, as_argument(source), "-o", text], failure)

    @property
    def _is_watched(self) -> bool:
        return self.shares_memory and not any(_UNWATCHED.match(f[0]) for f in self._flags.host)

    def _for_host(self) -> list[str]:
        words = ["-fPIC", "-gline-tables-only"]
        if self._is_watched:
            words += _WATCHED
            given = (*self._flags.source, *self._flags.host)
            if any(_WIDER_INSTRUCTIONS.match(flag[0]) for flag in given):
                words += "-mllvm", "-vectorize-loops=false"
        return words

    def host(
        self, source: Path, target: Target, bundle: Path, object: Path, more: Sequence[str]
    ) -> Job:
        side = ["--cuda-host-only", *self._for_host()]
        side += ["-DMUSAIR_ONLY_FILE"] if self.is_only_file else []
        command = [*self._musa(target, side, [*self._flags.source, *self._flags.host]), *more]
        command += [as_argument(source), "-Xclang", "-fcuda-include-gpubinary", "-Xclang"]
        return self._start([*command, bundle, "-c", "-o", object], f"cannot compile {source}")

    def plain(self, source: Path, language: str, object: Path, more: Sequence[str]) -> Job:
        """For C or C++ with no device code."""
        given = [word for flag in (*self._flags.source, *self._flags.host) for word in flag]
        if language == "c":
            given = [word for word in given if not re.match(r"--?std=.*\+\+", word)]
        else:
            given = ["-std=gnu++17", *_LENIENT, *given]
        fixed = [*self.toolchain.compiler, *self._for_host(), "-isystem", str(INCLUDE)]
        fixed += self._repairs.flags()
        command = [
            *fixed,
            *given,
            *more,
            "-x",
            language,
            as_argument(source),
            "-c",
            "-o",
            str(object),
        ]
        return self._start(command, f"cannot compile {source}")

    def link(self, words: Sequence[str], program: Path, name: Path, *, is_plain: bool) -> None:
        """`is_plain` says that `words` are only objects that this compiler has made."""
        folder = str(self.toolchain.library_folder())
        library = [f"{folder}/libmusart.so", "-Xlinker", "-rpath", "-Xlinker", folder, "-pthread"]
        if self._is_watched:
            library += (f"-Wl,--wrap={name}" for name in _WRAPPED)
        failure = f"cannot link {name}"
        if is_plain and (quick := self.toolchain.quick_link(words, library, program)):
            # If it has anything to say, the usual linker decides.
            with suppress(OSError, InputError), self._start(quick, failure) as job:
                if not job.messages():
                    return job.finish()
        with self._start([*self.toolchain.linker, *words, *library, "-o", program], failure) as job:
            job.finish()
