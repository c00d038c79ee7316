"""Files that are built once and kept. One that is damaged is built again."""

import hashlib
import os
import tempfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from musair.diagnostics import InputError
from musair.signals import unwinding_on_signals


def cache_root() -> Path:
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


def _checksum(path: Path) -> bytes:
    return b"%08x" % zlib.crc32(path.read_bytes())


def _checksum_file(path: Path) -> Path:
    return path.with_name(f"{path.name}.crc")


def cached(path: Path, make: Callable[[Path], object]) -> Path:
    """Has `make` write the file, unless it is there. Builds that race each leave a whole one."""
    with suppress(FileNotFoundError):
        if _checksum_file(path).read_bytes() == _checksum(path):
            return path
    path.parent.mkdir(parents=True, exist_ok=True)
    with unwinding_on_signals(), tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        made = Path(scratch, path.name)
        make(made)
        _checksum_file(made).write_bytes(_checksum(made))
        made.replace(path)
        _checksum_file(made).replace(_checksum_file(path))
    return path


def forget(path: Path) -> None:
    _checksum_file(path).unlink(missing_ok=True)
    path.unlink(missing_ok=True)
