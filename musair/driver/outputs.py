"""Writes output files whole or not at all, and never over an input."""

import errno
import os
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from musair.diagnostics import InputError, UsageError

_File = str | os.PathLike[str] | None

_STANDARD_OUTPUT = ("-", "/dev/stdout")
_DESCRIPTORS = ("/dev/fd/", "/dev/stderr", "/proc/self/fd/")


def _identity(file: _File, descriptor: int) -> tuple[int, int] | None:
    """What tells a regular file from all others. `-` is `descriptor`."""
    with suppress(OSError):
        if file is not None:
            status = os.fstat(descriptor) if str(file) == "-" else Path(file).stat()
            if stat.S_ISREG(status.st_mode):
                return status.st_dev, status.st_ino
    return None


def require_apart(outputs: Iterable[_File], inputs: Iterable[_File]) -> None:
    """Refuses an output that is one of the inputs, under any name."""
    read = {_identity(file, 0) for file in inputs} - {None}
    for output in outputs:
        if _identity(output, 1) in read:
            raise UsageError(f"the output would overwrite the input {output}; name another file")


@contextmanager
def _writing(path: _File) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"cannot write {path or 'the output'}: {error.strerror}") from None


def _is_stream(path: Path) -> bool:
    return (path.exists() and not path.is_file()) or str(path).startswith(_DESCRIPTORS)


def is_replaceable(path: Path) -> bool:
    """Whether a second write takes the place of the first, and does not follow it."""
    with _writing(path):
        return str(path) not in _STANDARD_OUTPUT and not _is_stream(path)


def _print(data: str | bytes) -> None:
    with _writing(None):
        sys.stdout.flush()
        sys.stdout.buffer.write(data.encode() if isinstance(data, str) else data)
        sys.stdout.buffer.flush()


def _append(stream: Path, data: bytes) -> None:
    with stream.open("ab") as opened:
        opened.write(data)


@contextmanager
def _staging() -> Iterator[dict[Path, Path]]:
    """Moves each temporary file onto its target if all goes well, and else removes it."""
    from musair.signals import unwinding_on_signals

    staged: dict[Path, Path] = {}
    with unwinding_on_signals():
        try:
            yield staged
            for target, temporary in staged.items():
                with _writing(target):
                    temporary.replace(target)
        finally:
            for temporary in staged.values():
                with suppress(OSError):
                    temporary.unlink()


def _stage(staged: dict[Path, Path], target: Path, data: bytes, mode: int) -> None:
    staged[target] = target.with_name(f".musair-{os.urandom(8).hex()}.tmp")
    descriptor = os.open(staged[target], os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    with os.fdopen(descriptor, "wb") as stream:
        stream.write(data)


def _take_permissions(new: Path, old: Path) -> None:
    """Lets nobody read `new` who cannot read `old`."""
    status = old.stat()
    for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
        with suppress(OSError):
            os.chown(new, owner, group)
    if new.stat().st_gid == status.st_gid:
        # A default ACL of the folder must not outlive the private mode that masks it.
        with suppress(OSError, AttributeError):
            os.removexattr(new, "system.posix_acl_access")
        shutil.copystat(old, new)
        os.utime(new)
    else:
        new.chmod(stat.S_IMODE(status.st_mode) & ~stat.S_IRWXG)


def write_outputs(outputs: Iterable[tuple[_File, str | bytes]]) -> None:
    """Replaces files whole, and only once all are written, so that a failure leaves the old ones.

    None and `-` are standard output.
    """
    with _staging() as staged:
        for path, data in outputs:
            encoded = data.encode() if isinstance(data, str) else data
            with _writing(path):
                if path is None or str(path) in _STANDARD_OUTPUT:
                    _print(encoded)
                elif _is_stream(Path(path)):
                    _append(Path(path), encoded)
                elif (target := Path(os.path.realpath(path))) in staged:
                    raise UsageError(f"{path} is given for two outputs; name a file for each")
                elif not target.exists():
                    _stage(staged, target, encoded, 0o666)
                elif os.access(target, os.W_OK):
                    _stage(staged, target, encoded, 0o600)
                    _take_permissions(staged[target], target)
                else:
                    raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))


def write_output(path: _File, data: str | bytes) -> None:
    if path is None:
        _print(data)
    else:
        write_outputs([(path, data)])


def install(built: Path, destination: Path) -> None:
    """Puts a new file in the place of `destination`, as compilers and linkers do."""
    with _staging() as staged, _writing(destination):
        if _is_stream(destination):
            _append(destination, built.read_bytes())
        else:
            _stage(staged, destination, built.read_bytes(), stat.S_IMODE(built.stat().st_mode))
