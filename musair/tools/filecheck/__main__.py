"""The FileCheck that `configure_lit` runs where LLVM's is not installed."""

import os
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from musair.diagnostics import UsageError
from musair.tools.command import run_command
from musair.tools.filecheck.matching import check
from musair.tools.filecheck.options import parse_options, validate


def _read(name: str) -> bytes:
    return sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()


def _run(words: Sequence[str]) -> None:
    options = parse_options([*shlex.split(os.environ.get("FILECHECK_OPTS", "")), *words])
    # Read first, so that a refusal does not break the pipe of the command before.
    text = _read(options.input_file)
    validate(options)
    if len(options.files) != 1:
        raise UsageError(f"FileCheck takes one check file, got {len(options.files)}")
    check(_read(options.files[0]), options.files[0], text, options)


def main(words: Sequence[str] | None = None) -> int:
    return run_command(lambda: _run(sys.argv[1:] if words is None else words))


if __name__ == "__main__":
    sys.exit(main())
