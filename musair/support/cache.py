"""The user's cache of what has been compiled. What is damaged or missing is made again.

An *entry* is bytes under a key, and work goes on without it. A *built file* is one that another
program needs by its path, such as a precompiled header.
"""

import hashlib
import os
import stat
import sys
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from platformdirs import user_cache_path

from musair.signals import unwinding_on_signals
from musair.support import IMPORTED_AT

SWITCH_VARIABLE = "MUSAIR_CACHE"
MOST_BYTES = 2 << 30
# The folder is listed only after this share of the limit has been added to it.
_SLACK = 8
# Sizes count in these units, which also bounds the number of files.
_UNIT_BYTES = 1 << 16
# A draft or a built file that is younger may be in use.
_BUSY_SECONDS = 600
_ENTRY_SUFFIX = ".entry"
# What they do can end up in an entry.
_LIBRARIES = ("xdsl", "numpy", "ml_dtypes")

_is_wanted = ContextVar("the cache is wanted", default=True)


def cache_root() -> Path:
    """The user's own folder. Raises `PermissionError` if it cannot be written."""
    root = user_cache_path("musair")
    with suppress(OSError):
        # For a user with no home, it is relative.
        if root.is_absolute():
            root.mkdir(0o700, parents=True, exist_ok=True)
            if (status := root.stat()).st_uid == os.getuid() and os.access(root, os.W_OK):
                if status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
                    root.chmod(0o700)
                return root
    raise PermissionError(f"cannot write to {root}; set XDG_CACHE_HOME to a folder for built files")


def digest(*parts: object) -> str:
    """A key for text, bytes, and values whose `repr` says all about them."""
    whole = hashlib.sha256()
    for part in parts:
        kind = type(part).__name__
        if not isinstance(part, bytes | memoryview):
            part = (part if isinstance(part, str) else repr(part)).encode(errors="surrogatepass")
        whole.update(f"{kind} {len(part)}:".encode())
        whole.update(part)
    return whole.hexdigest()[:32]


def _own_files(folder: str) -> Iterator[str]:
    for each in os.scandir(folder):
        if not each.is_dir():
            yield each.path
        elif each.name != "__pycache__":
            yield from _own_files(each.path)


def stamp(file: str | Path) -> tuple[int, int, int]:
    """Differs after any edit. Its last part, the time of the change, cannot be set back."""
    try:
        status = os.stat(file)  # noqa: PTH116 (a `Path` costs more than the call)
    except OSError:
        return 0, 0, 0
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


@cache
def code_version() -> str:
    """Stands for musair's code and that of its libraries. It is part of every entry's key."""
    files = sorted(_own_files(str(Path(__file__).parents[1])))
    files += (spec.origin for name in _LIBRARIES if (spec := find_spec(name)) and spec.origin)
    stamps = list(map(stamp, files))
    # After an edit, this process may hold older code than the files do. No other shares its key.
    is_edited = any(changed > IMPORTED_AT for *_, changed in stamps)
    return digest(sys.version, files, stamps, os.urandom(16) if is_edited else None)


def is_on() -> bool:
    """Whether entries are read and written."""
    return _is_wanted.get() and os.environ.get(SWITCH_VARIABLE, "").lower() not in ("off", "0")


@contextmanager
def caching(is_wanted: bool) -> Iterator[None]:
    """Turns entries off inside the block, unless they are wanted."""
    token = _is_wanted.set(is_wanted and _is_wanted.get())
    try:
        yield
    finally:
        _is_wanted.reset(token)


def _entry_path(kind: str, key: str) -> Path:
    return cache_root() / kind / (digest(code_version(), key) + _ENTRY_SUFFIX)


def _seal(path: Path, data: bytes) -> bytes:
    """It covers the name, so that an entry is no good under another key."""
    return digest(path.parent.name, path.name, data).encode()


def read_entry(kind: str, key: str) -> bytes | None:
    """What `write_entry` was given by this version of musair, if it is still there and whole."""
    if not is_on():
        return None
    with suppress(OSError):
        path = _entry_path(kind, key)
        if _is_own_file(path):
            with path.open("rb", buffering=0) as file:
                seal, data = file.read(len(digest())), file.readall()
            if seal == _seal(path, data):
                os.utime(path)
                return data
    return None


def write_entry(kind: str, key: str, data: bytes) -> None:
    """Does nothing if the cache is off or cannot be written, or if `data` would crowd it."""
    if not is_on() or len(data) > MOST_BYTES // 2:
        return
    with suppress(OSError):
        path = _entry_path(kind, key)
        _make_room(len(data))
        with _draft_of(path) as draft:
            draft.touch(0o600)
            with draft.open("wb") as file:
                file.writelines([_seal(path, data), data])
            draft.replace(path)


def _is_own_file(path: Path) -> bool:
    status = path.lstat()
    return stat.S_ISREG(status.st_mode) and status.st_uid == os.getuid()


@contextmanager
def _draft_of(path: Path) -> Iterator[Path]:
    """A draft is renamed when it is whole, so rivals and kills leave no half of a file."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    with (
        unwinding_on_signals(),
        tempfile.TemporaryDirectory(".draft", dir=path.parent) as scratch,
    ):
        yield Path(scratch, path.name)


def _checksum(path: Path) -> bytes:
    return b"%08x" % zlib.crc32(path.read_bytes())


def _checksum_file(path: Path) -> Path:
    return path.with_name(f"{path.name}.crc")


def _is_sound(path: Path) -> bool:
    try:
        return _is_own_file(path) and _checksum_file(path).read_bytes() == _checksum(path)
    except OSError:
        return False


def cached(path: Path, make: Callable[[Path], object]) -> Path:
    """Has `make` write a built file, unless it is there."""
    if _is_sound(path):
        # The checksum's time tells when the file was last used.
        with suppress(OSError):
            os.utime(_checksum_file(path))
        return path
    with _draft_of(path) as draft:
        make(draft)
        with suppress(OSError):
            _make_room(draft.stat().st_size)
        _checksum_file(draft).write_bytes(_checksum(draft))
        draft.replace(path)
        _checksum_file(draft).replace(_checksum_file(path))
    return path


def forget(path: Path) -> None:
    _checksum_file(path).unlink(missing_ok=True)
    path.unlink(missing_ok=True)


def _units(size: int) -> int:
    return size // _UNIT_BYTES + 1


def _make_room(size: int) -> None:
    # Its length counts the units that were added since the last trim. Appending needs no lock.
    with (cache_root() / "added").open("ab", buffering=0) as ledger:
        ledger.write(bytes(_units(size)))
        if ledger.tell() > (slack := _units(MOST_BYTES // _SLACK)):
            ledger.truncate(0)
            _trim(_units(MOST_BYTES) - slack - _units(size), time.time() - _BUSY_SECONDS)


def _trim(most_units: int, busy_since: float) -> None:
    """Removes what was used longest ago. libmusart lies deeper, since built programs need it."""
    from shutil import rmtree

    files = []
    for path in cache_root().glob("*/*"):
        with suppress(OSError):
            status = path.lstat()
            if path.suffix == ".draft" and status.st_mtime < busy_since:
                rmtree(path)
            elif stat.S_ISREG(status.st_mode) and path.suffix != ".crc":
                mark = _checksum_file(path)
                used = mark.stat().st_mtime if mark.exists() else status.st_mtime
                files.append((used, _units(status.st_size), path))
    total = sum(units for _, units, _ in files)
    for used, units, path in sorted(files):
        if total > most_units and (path.suffix == _ENTRY_SUFFIX or used < busy_since):
            forget(path)
            total -= units


def clear() -> None:
    """Removes all but libmusart."""
    _trim(0, time.time())
