"""Files that are built once and kept. One that is damaged is built again."""

import hashlib
import os
import tempfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from musair.signals import unwinding_on_signals


def cache_root() -> Path:
    """The user's own folder. Raises `PermissionError` if it cannot be written."""
    root = user_cache_path("musair")
    with suppress(OSError):
        # For a user with no home, it is relative.
        if root.is_absolute():
            root.mkdir(0o700, parents=True, exist_ok=True)
            if root.stat().st_uid == os.getuid() and os.access(root, os.W_OK):
                return root
    raise PermissionError(f"cannot write to {root}; set XDG_CACHE_HOME to a folder for built files")


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="replace")).hexdigest()[:32]


def _checksum(path: Path) -> bytes:
    return b"%08x" % zlib.crc32(path.read_bytes())


def _checksum_file(path: Path) -> Path:
    return path.with_name(f"{path.name}.crc")


def is_sound(path: Path) -> bool:
    try:
        return path.is_file() and _checksum_file(path).read_bytes() == _checksum(path)
    except OSError:
        return False


def store(path: Path, make: Callable[[Path], object]) -> None:
    """Has `make` write a draft, and renames it. Rivals each leave a whole one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with unwinding_on_signals(), tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        made = Path(scratch, path.name)
        make(made)
        _checksum_file(made).write_bytes(_checksum(made))
        made.replace(path)
        _checksum_file(made).replace(_checksum_file(path))


def cached(path: Path, make: Callable[[Path], object]) -> Path:
    """Has `make` write the file, unless it is there."""
    if not is_sound(path):
        store(path, make)
    return path


def forget(path: Path) -> None:
    _checksum_file(path).unlink(missing_ok=True)
    path.unlink(missing_ok=True)
