"""Finds the compiler, and keeps what is built once for it: libmusart and precompiled headers."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

from musair.diagnostics import InputError
from musair.support.cache import cache_root, cached, digest, forget

INCLUDE = Path(__file__).with_name("include")
OLDEST_CLANG = 14

_SOURCES = Path(__file__).parents[1] / "musart" / "library"
_CLANG_NAMES = ("clang++", "clang", *(f"clang-{n}" for n in range(30, OLDEST_CLANG - 1, -1)))
_SEARCH_LIST = re.compile(r"#include <\.\.\.> search starts here:\n(.*)End of search list", re.S)
_GOLD_COMMAND = re.compile(r'^ "[^"]*ld\.gold" .*', re.MULTILINE)


def _output(command: Sequence[str | Path]) -> str:
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
    )
    return done.stdout + done.stderr


def _stamp(file: str) -> tuple[str, int, int]:
    status = os.stat(file)  # noqa: PTH116 (a `Path` costs more than the call)
    return file, status.st_size, status.st_mtime_ns


def _describe_clang(clang: str) -> dict[str, list[str]]:
    found = re.search(r"clang version (\d+)", _output([clang, "--version"]))
    if not found or int(found[1]) < OLDEST_CLANG:
        return {}
    return {"compiler": [clang, "--driver-mode=g++"], "linker": [clang, "--driver-mode=g++"]}


def _describe_zig(zig: str) -> dict[str, list[str]]:
    """zig's clang knows no headers by itself, so it gets those of the compiler that links."""
    system = shutil.which("g++")
    linker = [system] if system else [zig, "c++"]
    with tempfile.NamedTemporaryFile(suffix=".cpp") as empty:
        report = _output([*linker, "-E", "-v", empty.name])
    listed = _SEARCH_LIST.search(report)
    if listed is None:
        raise InputError(f"{linker[0]} does not say where its headers are:\n{report}")
    builtin = str(Path(zig).parent / "lib" / "include")
    folders = [
        builtin if Path(folder, "stdarg.h").exists() and "c++" not in folder else folder
        for folder in (os.path.normpath(line.strip()) for line in listed[1].splitlines())
    ]
    defines = dict.fromkeys(re.findall(r"-D ?(_LIBCPP\S+|__GLIBC_MINOR__\S+)", report))
    compiler = [zig, "clang", f"--target={os.uname().machine}-linux-gnu", "-nostdinc"]
    compiler += (f"-D{define}" for define in defines)
    # Unlike -isystem, this comes after the folders of the user and of musair.
    compiler += (word for folder in folders for word in ("-idirafter", folder))
    return {"compiler": compiler, "linker": linker}


@dataclass(frozen=True)
class Toolchain:
    """`home` has `include` and `lib`, as an SDK's folder does."""

    compiler: list[str]
    linker: list[str]
    home: Path

    @staticmethod
    def find() -> Toolchain:
        """MUSAIR_CLANG, else a clang on the path, else that of the `ziglang` package."""
        chosen = os.environ.get("MUSAIR_CLANG")
        for name in [chosen] if chosen else [*_CLANG_NAMES, "ziglang"]:
            if name == "ziglang":
                package = find_spec(name)
                path = package and package.origin and str(Path(package.origin).with_name("zig"))
            else:
                path = shutil.which(name)
            if path and (toolchain := Toolchain._at(str(Path(path).absolute()))):
                return toolchain
        if chosen:
            raise InputError(
                f"MUSAIR_CLANG is '{chosen}', which is no clang {OLDEST_CLANG} or later"
            )
        raise InputError(
            f"MUSA C++ needs clang {OLDEST_CLANG} or later, and there is none on the path; "
            "install one, or run: pip install 'musair[cc]'"
        )

    @staticmethod
    def _at(program: str) -> Toolchain | None:
        folders = (each for top in (_SOURCES, INCLUDE) for each in os.walk(top.resolve()))
        ours = sorted(f"{folder}/{name}" for folder, _, names in folders for name in names)
        stamps = list(map(_stamp, (os.path.realpath(program), os.path.realpath(__file__), *ours)))
        key = digest(stamps, sys.executable, shutil.which("g++"))
        try:
            home = cache_root() / key
        except PermissionError as error:
            raise InputError(str(error)) from None
        describe = _describe_zig if Path(program).name == "zig" else _describe_clang
        record = cached(home / "tools.json", lambda p: p.write_text(json.dumps(describe(program))))
        if tools := json.loads(record.read_text()):
            return Toolchain(**tools, home=home)
        # It may have failed for want of memory or of a library, and work the next time.
        forget(record)
        return None

    @cached_property
    def version(self) -> str:
        return _output([*self.compiler, "--version"]).partition("\n")[0]

    def quick_link(self, objects: Sequence[str], flags: Sequence[str], program: Path) -> list[str]:
        """The command that clang would give gold, or none. It takes a quarter of the usual time."""
        asked = [*self.linker, "-###", "-fuse-ld=gold", os.devnull, *flags, "-o", "a.out"]
        record = self.home / f"{digest(asked, os.environ.get('LIBRARY_PATH'))}.link"
        try:
            answer = cached(record, lambda path: path.write_text(_output(asked))).read_text()
        except OSError:
            return []
        if not (command := _GOLD_COMMAND.search(answer)):
            return []
        given = {os.devnull: objects, "a.out": [str(program)]}
        return [each for word in shlex.split(command[0]) for each in given.get(word, [word])]

    def library_folder(self) -> Path:
        """Builds libmusart, if this is its first use."""
        # The loader splits a program's search path at the first, and expands the second.
        if special := re.search("[:$]", str(self.home)):
            raise InputError(
                f"programs cannot load libmusart from {self.home}, which has '{special[0]}' in its "
                "path; set XDG_CACHE_HOME to another folder"
            )
        with suppress(FileExistsError):
            (self.home / "include").symlink_to(INCLUDE)
        return cached(self.home / "lib" / "libmusart.so", self._build_library).parent

    def _build_library(self, library: Path) -> None:
        whole, compiled = library.with_name("musart.cpp"), library.with_name("musart.o")
        interpreter = "".join(f"\\{byte:03o}" for byte in os.fsencode(sys.executable))
        includes = (f'#include "{source.name}"\n' for source in sorted(_SOURCES.glob("*.cpp")))
        whole.write_text(f'#define MUSAIR_PYTHON "{interpreter}"\n{"".join(includes)}')
        flags = [
            "-std=c++17",
            "-fPIC",
            # Host code calls it at each load and store.
            "-O1",
            "-fno-exceptions",
            "-w",
            f"-I{INCLUDE}",
            f"-iquote{_SOURCES}",
        ]
        # It starts a thread and handles signals, so it must stay when its user is unloaded.
        linking = ["-shared", "-Wl,-soname,libmusart.so", "-Wl,-z,nodelete", "-pthread", "-ldl"]
        for command in (
            [*self.compiler, *flags, "-c", str(whole), "-o", str(compiled)],
            [*self.linker, str(compiled), *linking, "-o", str(library)],
        ):
            done = subprocess.run(command, capture_output=True, text=True, errors="replace")
            if "file not found" in done.stderr or "cannot find" in done.stderr:
                raise InputError(f"cannot build libmusart; install the C++ library:\n{done.stderr}")
            if done.returncode:
                # Our sources compile, so the cause is this machine: a full disk, most often.
                raise InputError(f"cannot build libmusart: {shlex.join(command)}\n{done.stderr}")
