"""Finds the compiler, and keeps what is built once for it: libmusart and precompiled headers."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

from musair.diagnostics import InputError, InternalError

INCLUDE = Path(__file__).with_name("include")
OLDEST_CLANG = 14

_SOURCES = Path(__file__).with_name("musart")
_CLANG_NAMES = ("clang++", "clang", *(f"clang-{n}" for n in range(30, OLDEST_CLANG - 1, -1)))
_SEARCH_LIST = re.compile(r"#include <\.\.\.> search starts here:\n(.*)End of search list", re.S)


def _output(command: Sequence[str | Path]) -> str:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    return done.stdout + done.stderr


def _cache_root() -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    for root in (home / "musair", Path(tempfile.gettempdir(), f"musair-{os.getuid()}")):
        try:
            root.mkdir(0o700, parents=True, exist_ok=True)
        except OSError:
            continue
        if root.stat().st_uid == os.getuid() and os.access(root, os.W_OK):
            return root.absolute()
    raise InputError(f"cannot write to {home}; set XDG_CACHE_HOME to a folder for built files")


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="replace")).hexdigest()[:16]


def _stamp(path: Path) -> tuple[str, int, int]:
    status = path.stat()
    return str(path.resolve()), status.st_size, status.st_mtime_ns


def cached(path: Path, make: Callable[[Path], object]) -> Path:
    """Has `make` write the file, if it is missing. Builds that race each leave a whole one."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            make(Path(scratch, path.name))
            Path(scratch, path.name).replace(path)
    return path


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
        ours = [_stamp(path) for path in (Path(__file__), *sorted(_SOURCES.iterdir()))]
        ours += (_stamp(path) for path in sorted(INCLUDE.rglob("*.*")))
        key = digest(_stamp(Path(program)), sys.executable, shutil.which("g++"), ours)
        home = _cache_root() / key
        describe = _describe_zig if Path(program).name == "zig" else _describe_clang
        record = cached(home / "tools.json", lambda p: p.write_text(json.dumps(describe(program))))
        tools = json.loads(record.read_text())
        return Toolchain(**tools, home=home) if tools else None

    @cached_property
    def version(self) -> str:
        return _output([*self.compiler, "--version"]).partition("\n")[0]

    def library_folder(self) -> Path:
        """Builds libmusart, if this is its first use."""
        cached(self.home / "include", lambda path: path.symlink_to(INCLUDE))
        return cached(self.home / "lib" / "libmusart.so", self._build_library).parent

    def _build_library(self, library: Path) -> None:
        whole, compiled = library.with_name("musart.cpp"), library.with_name("musart.o")
        interpreter = "".join(f"\\{byte:03o}" for byte in os.fsencode(sys.executable))
        includes = (f'#include "{source.name}"\n' for source in sorted(_SOURCES.glob("*.cpp")))
        whole.write_text(f'#define MUSAIR_PYTHON "{interpreter}"\n{"".join(includes)}')
        flags = [
            "-std=c++17",
            "-fPIC",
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
                raise InternalError(f"cannot build libmusart: {shlex.join(command)}\n{done.stderr}")
