"""What all commands share: arguments, messages and exit statuses."""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, NoReturn, TextIO

from musair.diagnostics import (
    Faults,
    InputError,
    InternalError,
    MusairError,
    MusairWarning,
    UsageError,
)
from musair.support.recursion import deep_recursion
from musair.support.terminal import show

_INTERRUPTED = 130
_BROKEN_PIPE = 141  # What a shell reports for a program that SIGPIPE ended.
_TRUTHS = {"": True, "1": True, "true": True, "0": False, "false": False}


class CommandParser(argparse.ArgumentParser):
    """Raises `UsageError`, and suggests a flag for a misspelt one.

    As LLVM's tools do, it takes `-flag` for `--flag`, and `=true`, `=0` and so on after a switch.
    """

    def __init__(self, prog: str, **options: Any) -> None:
        super().__init__(prog, allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see {self.prog} --help")

    def knows(self, flag: str) -> bool:
        return flag in self._option_string_actions

    def with_two_dashes(self, words: Iterable[str]) -> list[str]:
        return ["-" + w if self.knows("-" + w.partition("=")[0]) else w for w in words]

    def parse_what_is_known(self, words: Sequence[str]) -> tuple[argparse.Namespace, list[str]]:
        for word in words:
            flag, _, value = word.partition("=")
            switch = self._option_string_actions.get(flag)
            if isinstance(switch, argparse._StoreConstAction) and not self.knows(word):
                if (truth := _TRUTHS.get(value.lower())) is None:
                    self.error(f"{flag} is true, false, 1 or 0, got '{value}'")
                # argparse looks for the whole word before it splits one.
                self._option_string_actions[word] = argparse._StoreConstAction(
                    [word], switch.dest, switch.const if truth else not switch.const
                )
        return self.parse_known_args(words)

    def refuse(self, word: str, other_flags: Iterable[str] = ()) -> NoReturn:
        from difflib import get_close_matches

        if not word.startswith("-") or word == "-":
            self.error(f"unexpected argument '{word}'")
        flag = word.partition("=")[0]
        if flag.lstrip("-") == "check-each":
            raise UsageError(f"{flag} is a flag of musa-opt: musa-opt FILE --lower-to=ref {flag}")
        flags = {f.lstrip("-"): f for f in (*self._option_string_actions, *other_flags)}
        if close := get_close_matches(flag.lstrip("-"), flags, 1):
            raise UsageError(f"unknown flag '{flag}'; did you mean '{flags[close[0]]}'?")
        self.error(f"unknown flag '{flag}'")

    def parse(self, words: Sequence[str] | None = None) -> argparse.Namespace:
        """Parses `words`, or the command line."""
        words = self.with_two_dashes(sys.argv[1:] if words is None else words)
        arguments, unknown = self.parse_what_is_known(words)
        if unknown:
            self.refuse(next((word for word in unknown if word.startswith("-")), unknown[0]))
        return arguments


def report(diagnostic: object) -> None:
    show(f"{diagnostic}\n")


def _report_warning(message: Warning | str, category: type[Warning], *where: Any) -> None:
    if isinstance(message, MusairWarning):
        report(message)
    else:
        report(warnings.formatwarning(message, category, *where[:2]).rstrip())


def _buffered(stream: TextIO | None, descriptor: int) -> TextIO:
    """Python's unbuffered streams drop what one system call does not take, and say nothing."""
    if stream is None:
        # It is closed. Writes must fail, and no file that is opened later may take its place.
        os.dup2(os.open(os.devnull, os.O_RDONLY), descriptor)
        return open(descriptor, "w", buffering=1, closefd=False)
    is_our_own = any(stream is each for each in (sys.__stdout__, sys.__stderr__))
    if not is_our_own or not isinstance(stream.buffer, io.RawIOBase):
        return stream
    return open(descriptor, "w", 1, stream.encoding, stream.errors, closefd=False)


def _give_up(stream: TextIO) -> None:
    """Python flushes it once more as it exits, and would fail again."""
    try:
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@deep_recursion()
def run_command(main: Callable[[], int | None]) -> int:
    """Runs `main`, prints what goes wrong, and returns the exit status."""
    sys.stdout, sys.stderr = _buffered(sys.stdout, 1), _buffered(sys.stderr, 2)
    with warnings.catch_warnings():
        warnings.simplefilter("always", MusairWarning)
        warnings.showwarning = _report_warning  # type: ignore[assignment]
        try:
            status = main() or 0
            sys.stdout.flush()
        except MusairError as error:
            # The status is the verdict, also where nobody reads the message, as in `2>&1 | head`.
            with suppress(OSError):
                report(error.conclusion() if isinstance(error, Faults) else error)
            return error.exit_status
        except KeyboardInterrupt as interrupt:
            # An engine says what was running through the exception's text or notes.
            report(
                "\n".join([str(interrupt) or "interrupted", *vars(interrupt).get("__notes__", ())])
            )
            return _INTERRUPTED
        except BrokenPipeError:
            return _BROKEN_PIPE
        except OSError as error:
            # A full disk or a missing folder is no bug of ours.
            place = f"{error.filename}: " if error.filename else ""
            report(InputError(f"{place}{error.strerror or error}"))
            return InputError.exit_status
        except MemoryError:
            report(InputError("this machine has too little memory for the input"))
            return InputError.exit_status
        except Exception as error:
            import traceback

            # The crash may be that of an import, which would only fail again.
            if "musair.upstream.verifier" in sys.modules:
                from musair.upstream.dialect_crashes import dialect_crash

                if crash := dialect_crash(error):
                    report(crash)
                    return crash.exit_status
            report(InternalError("this is a bug in musair; please report it with your input"))
            report(traceback.format_exc().rstrip())
            return InternalError.exit_status
        finally:
            _give_up(sys.stdout)
            _give_up(sys.stderr)
    return status
