"""What all commands share: arguments, messages, exit statuses and output files."""

import argparse
import os
import stat
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

from musair.diagnostics import InputError, InternalError, MusairError, MusairWarning, UsageError

_Destination = str | Path | None

_INTERRUPTED = 130
_BROKEN_PIPE = 141  # What a shell reports for a program that SIGPIPE ended.


class CommandParser(argparse.ArgumentParser):
    """Raises `UsageError`, takes `-flag` for `--flag`, and suggests a flag for a misspelt one."""

    def __init__(self, prog: str, **options: Any) -> None:
        super().__init__(prog, allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see {self.prog} --help")

    def knows(self, flag: str) -> bool:
        return flag in self._option_string_actions

    def with_two_dashes(self, words: Iterable[str]) -> list[str]:
        return ["-" + w if self.knows("-" + w.partition("=")[0]) else w for w in words]

    def refuse(self, word: str, other_flags: Iterable[str] = ()) -> NoReturn:
        from difflib import get_close_matches

        if not word.startswith("-") or word == "-":
            self.error(f"unexpected argument '{word}'")
        flag = word.partition("=")[0]
        flags = {f.lstrip("-"): f for f in (*self._option_string_actions, *other_flags)}
        if close := get_close_matches(flag.lstrip("-"), flags, 1):
            raise UsageError(f"unknown flag '{flag}'; did you mean '{flags[close[0]]}'?")
        self.error(f"unknown flag '{flag}'")

    def parse(self, words: Sequence[str] | None = None) -> argparse.Namespace:
        """Parses `words`, or the command line."""
        words = self.with_two_dashes(sys.argv[1:] if words is None else words)
        arguments, unknown = self.parse_known_args(words)
        if unknown:
            self.refuse(next((word for word in unknown if word.startswith("-")), unknown[0]))
        return arguments


def report(diagnostic: object) -> None:
    print(diagnostic, file=sys.stderr)


def _report_warning(message: Warning | str, category: type[Warning], *where: Any) -> None:
    if isinstance(message, MusairWarning):
        report(message)
    else:
        report(warnings.formatwarning(message, category, *where[:2]).rstrip())


def run_command(main: Callable[[], int | None]) -> int:
    """Runs `main`, prints what goes wrong, and returns the exit status."""
    with warnings.catch_warnings():
        warnings.simplefilter("always", MusairWarning)
        warnings.showwarning = _report_warning  # type: ignore[assignment]
        try:
            status = main() or 0
            sys.stdout.flush()
        except MusairError as error:
            report(error)
            return error.exit_status
        except KeyboardInterrupt as interrupt:
            # An engine says what was running through the exception's text or notes.
            report(
                "\n".join([str(interrupt) or "interrupted", *vars(interrupt).get("__notes__", ())])
            )
            return _INTERRUPTED
        except BrokenPipeError:
            # Python flushes standard output once more as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return _BROKEN_PIPE
        except MemoryError:
            report(InputError("this machine has too little memory for the input"))
            return InputError.exit_status
        except Exception:
            import traceback

            report(InternalError("this is a bug in musair; please report it with your input"))
            report(traceback.format_exc().rstrip())
            return InternalError.exit_status
    return status


@contextmanager
def _writing(path: _Destination) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"cannot write {path or 'the output'}: {error.strerror}") from None


def _is_stream(path: Path) -> bool:
    special = path.exists() and not path.is_file()
    return special or str(path).startswith(("/dev/fd/", "/dev/stderr"))


def write_outputs(outputs: Iterable[tuple[_Destination, str | bytes]]) -> None:
    """Replaces files whole, and only once all are written, so that a failure leaves the old ones.

    None and `-` are standard output.
    """
    staged: list[tuple[Path, Path]] = []
    try:
        for path, data in outputs:
            encoded = data.encode() if isinstance(data, str) else data
            with _writing(path):
                if path is None or str(path) in ("-", "/dev/stdout"):
                    sys.stdout.flush()
                    sys.stdout.buffer.write(encoded)
                    sys.stdout.buffer.flush()
                elif _is_stream(Path(path)):
                    with Path(path).open("ab") as stream:
                        stream.write(encoded)
                else:
                    target = Path(os.path.realpath(path))
                    if any(target == other for _, other in staged):
                        raise UsageError(f"{path} is given for two outputs; name a file for each")
                    temporary = target.with_name(f".musair-{os.getpid()}-{len(staged)}.tmp")
                    with temporary.open("wb") as stream:
                        staged.append((temporary, target))
                        stream.write(encoded)
                    if target.exists():
                        temporary.chmod(stat.S_IMODE(target.stat().st_mode))
        for temporary, target in staged:
            with _writing(target):
                temporary.replace(target)
    finally:
        for temporary, _ in staged:
            temporary.unlink(missing_ok=True)


def write_output(path: _Destination, data: str | bytes) -> None:
    write_outputs([(path, data)])
