"""musa-update-checks: writes the CHECK lines of lit tests from current output."""

import os
import re
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from musair.diagnostics import InputError, Note, Position
from musair.driver.check_lines import with_checks
from musair.driver.outputs import write_output
from musair.driver.source import read_source
from musair.tools._command import CommandParser, run_command

_RUN = re.compile(r"\s*// *RUN:(.*)")
_FILECHECK = re.compile(r"(.*)\|\s*(?:FileCheck|filecheck)\b([^|]*)")
_PREFIX = re.compile(r"check-prefix(?:es)?[= ](?:[\w-]+,)*([\w-]+)")
# lit has `not` built in.
_PRELUDE = 'set -o pipefail; not() { ! "$@"; }; '


def _run_lines(text: str) -> Iterator[tuple[int, str]]:
    command = ""
    for number, line in enumerate(text.splitlines(), 1):
        if match := _RUN.match(line):
            command += match[1].rstrip().removesuffix("\\")
            if not line.rstrip().endswith("\\"):
                yield number, command
                command = ""


def _output_of(command: str, test: Path, folder: str, position: Position) -> str:
    paths = {"s": test, "S": test.parent, "t": Path(folder, "tmp")}
    command = re.sub("%([sSt%])", lambda m: shlex.quote(str(paths.get(m[1], "%"))), command)
    search = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    done = subprocess.run(
        ["bash", "-c", _PRELUDE + command],
        cwd=folder,
        env=os.environ | {"PATH": search},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if done.returncode:
        message = f"this command failed with status {done.returncode}"
        raise InputError(message, position, [Note(done.stderr.rstrip())])
    return done.stdout


def _update(test: Path) -> None:
    text, name = read_source(test)
    outputs: dict[str, str] = {}
    with tempfile.TemporaryDirectory() as folder:
        for number, line in _run_lines(text):
            checked = _FILECHECK.fullmatch(line)
            command = checked[1] if checked else line
            output = _output_of(command, test.resolve(), folder, Position(name, number, 1))
            if checked:
                prefix = _PREFIX.search(checked[2])
                outputs.setdefault(prefix[1] if prefix else "CHECK", output)
    if not outputs:
        raise InputError(f"{name} has no line like '// RUN: musa-opt %s | FileCheck %s'")
    for prefix_name, output in outputs.items():
        text = with_checks(text, prefix_name, output)
    write_output(test, text)


def _run(words: Sequence[str] | None) -> None:
    parser = CommandParser(
        "musa-update-checks",
        description="Runs the RUN lines of each test, and rewrites its CHECK lines to match.",
    )
    parser.add_argument("tests", nargs="+", type=Path, metavar="TEST.mlir")
    for test in parser.parse(words).tests:
        _update(test)


def main(words: Sequence[str] | None = None) -> int:
    return run_command(lambda: _run(words))


if __name__ == "__main__":
    sys.exit(main())
