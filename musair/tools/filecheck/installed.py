"""Chooses the FileCheck that tests run."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

# The command in a RUN line, as LLVM and as PyPI spell it.
COMMAND_WORD = r"(?<![\w/.=%-])(?:FileCheck|(?:python[\d.]* -m )?filecheck)(?![\w/.-])"
# -P keeps the files of a test's folder from being imported.
OWN_COMMAND = (sys.executable, "-P", "-m", "musair.tools.filecheck")

# Debian, Fedora, Gentoo, FreeBSD, Homebrew and MacPorts keep it off the path.
_INSTALLED = (
    "usr/lib/llvm-*/bin/FileCheck",
    "usr/lib64/llvm*/bin/FileCheck",
    "usr/libexec/llvm/FileCheck",
    "usr/lib/llvm/*/bin/FileCheck",
    "usr/local/llvm*/bin/FileCheck",
    "usr/local/opt/llvm*/bin/FileCheck",
    "opt/homebrew/opt/llvm*/bin/FileCheck",
    "home/linuxbrew/.linuxbrew/opt/llvm*/bin/FileCheck",
    "opt/local/libexec/llvm-*/bin/FileCheck",
)


def _version_text(tool: str | Path) -> str:
    try:
        command = [str(tool), "--version"]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    except OSError:
        return ""
    return done.stdout.decode("utf-8", "replace")


def _newest_first(tools: list[Path]) -> list[Path]:
    def release(tool: Path) -> float:
        # Homebrew's newest has no number.
        numbers = re.findall(r"(?:FileCheck|llvm)[-@/]?(\d+)", str(tool))
        return int(numbers[-1]) if numbers else float("inf")

    return sorted(tools, key=release, reverse=True)


def _candidates(path: str, root: Path) -> Iterator[Path]:
    folders = [Path(folder).absolute() for folder in path.split(os.pathsep) if folder]
    yield from (folder / "FileCheck" for folder in folders)
    yield from _newest_first([t for f in folders for t in f.glob("FileCheck-[0-9]*")])
    # conda's llvm-tools
    yield from (folder.parent / "libexec" / "llvm" / "FileCheck" for folder in folders)
    yield from _newest_first([tool for pattern in _INSTALLED for tool in root.glob(pattern)])


def find_filecheck(path: str, named: str | None = None, root: Path = Path("/")) -> tuple[str, ...]:
    """The `named` tool, else LLVM's. Ours stands in for PyPI's, and where there is none."""
    if named:
        tool = shutil.which(named, path=path) or named
        is_from_pypi = named == "filecheck" or _version_text(tool).startswith("filecheck")
        return OWN_COMMAND if is_from_pypi else (str(Path(tool).absolute()),)
    for candidate in _candidates(path, root):
        version = _version_text(candidate) if candidate.is_file() else ""
        if "LLVM" in version and not version.startswith("filecheck"):
            return (str(candidate),)
    return OWN_COMMAND
