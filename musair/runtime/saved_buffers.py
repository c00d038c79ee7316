"""The folder of `--save-buffers`: `000003-kernel/after/name.npy`, and an index of all its files.

A line of the index is written before its files. So however a run ends, the next one knows which
files are an earlier run's, and removes those and no others.
"""

from __future__ import annotations

import json
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from musair.diagnostics import InputError, MusairWarning, UsageError
from musair.runtime.arrays import Array, portable
from musair.runtime.launch_buffers import LaunchBuffer
from musair.runtime.launch_events import LaunchEvent, Moment

_INDEX = "launches.jsonl"
_SAVED = re.compile(rf"\d{{6,}}-[^/]*/(?:{'|'.join(Moment)})/(?:undefined/)?[^/]+\.npy")
# Even in characters of four bytes, a name then fits in the 255 that file systems allow.
_LONGEST_NAME = 56


def _safe(name: str) -> str:
    return re.sub(r"[^\w.-]+", "_", name)[:_LONGEST_NAME].lstrip(".-").rstrip(".") or "_"


def _file_names(buffers: Sequence[LaunchBuffer]) -> Iterator[str]:
    """They differ also on a file system that ignores case."""
    taken = set()
    for buffer in buffers:
        name, attempt = _safe(buffer.name), 1
        while name.casefold() in taken:
            attempt += 1
            name = f"{_safe(buffer.name)}.{attempt}"
        taken.add(name.casefold())
        yield f"{name}.npy"


def require_outside(folder: Path, role: str, files: Iterable[Path | None]) -> None:
    """Refuses an input or an output that saving into the folder would remove, now or next time."""
    for path in filter(None, files):
        with suppress(ValueError, OSError, RuntimeError):
            name = path.resolve().relative_to(folder.resolve()).as_posix()
            if name == _INDEX or _SAVED.fullmatch(name):
                raise UsageError(
                    f"--save-buffers would replace the {role} {path}; name another folder"
                )


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {error.filename or folder}: {error.strerror}") from None


def _stranger(path: Path) -> InputError:
    return InputError(f"{path} is not from --save-buffers; move it, or name another folder")


def _listed(index: Path) -> set[str]:
    """The files of the earlier run."""
    if not index.exists():
        return set()
    files = set()
    try:
        with index.open("rb") as stream:
            for number, line in enumerate(stream):
                # A killed run may leave its last line unfinished, and none of that line's files.
                if line.endswith(b"\n") or not (number or line.startswith(b'{"launch": ')):
                    for buffer in json.loads(line)["buffers"]:
                        files |= {buffer["file"], buffer.get("undefined", buffer["file"])}
    except (ValueError, LookupError, TypeError, AttributeError):
        raise _stranger(index) from None
    return files


def _saved_files(folder: Path) -> Iterator[Path]:
    """Those that look like a run's."""
    for launch in folder.iterdir():
        if _SAVED.fullmatch(f"{launch.name}/after/_.npy"):
            if launch.is_symlink():
                raise _stranger(launch)
            for path in launch.rglob("*.npy"):
                if _SAVED.fullmatch(path.relative_to(folder).as_posix()):
                    yield path


def _clear(folder: Path) -> None:
    """Changes nothing if a file that is not the earlier run's could pass for the next one's."""
    listed, found = _listed(folder / _INDEX), list(_saved_files(folder))
    for path in found:
        if path.relative_to(folder).as_posix() not in listed:
            raise _stranger(path)
    for path in found:
        path.unlink()
    holders = {each for path in found for each in path.relative_to(folder).parents[:-1]}
    for holder in sorted(holders, reverse=True):
        # One that holds something else stays.
        with suppress(OSError):
            (folder / holder).rmdir()
    (folder / _INDEX).unlink(missing_ok=True)


class BufferSaver:
    """Listens to the launches of one run, whose files take the place of the earlier run's."""

    def __init__(self, folder: Path) -> None:
        with _writing(folder):
            if folder.exists() and not folder.is_dir():
                raise InputError(f"cannot save buffers in {folder}, which is not a folder")
            folder.mkdir(parents=True, exist_ok=True)
            _clear(folder)
            (folder / _INDEX).touch()
            self._folder = folder.absolute()

    def __call__(self, event: LaunchEvent) -> None:
        try:
            with _writing(self._folder):
                self._save(event)
        except InputError as error:
            if event.moment is not Moment.FAULT:
                raise
            # The fault is the verdict.
            warnings.warn(MusairWarning(error.message), stacklevel=1)

    def _save(self, event: LaunchEvent) -> None:
        place = f"{event.number:06}-{_safe(event.kernel)}/{event.moment}"
        entries, masks = [], {}
        for buffer, name in zip(event.buffers, _file_names(event.buffers), strict=True):
            entry = {
                "name": buffer.name,
                "allocation": buffer.allocation.name,
                "type": buffer.type_text,
                "file": f"{place}/{name}",
            }
            if (mask := buffer.undefined()) is not None:
                entry["undefined"] = f"{place}/undefined/{name}"
                masks[entry["undefined"]] = mask
            entries.append(entry)
        line = {
            "launch": event.number,
            "moment": event.moment,
            "kernel": event.kernel,
            "line": event.position.line if event.position else None,
            "buffers": entries,
        }
        with (self._folder / _INDEX).open("a") as index:
            index.write(json.dumps(line) + "\n")
        for buffer, entry in zip(event.buffers, entries, strict=True):
            self._write(entry["file"], portable(buffer.read()))
        for file, mask in masks.items():
            self._write(file, mask)

    def _write(self, file: str, array: Array) -> None:
        path = self._folder / file
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as stream:
            try:
                np.save(stream, array)
            except BaseException:
                path.unlink()
                raise
