"""Runs a program before and after passes, to find the first pass that breaks it."""

import difflib
import shlex
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from musair.diagnostics import MusairError, Note
from musair.driver.arrays import compare_all, npy_bytes
from musair.driver.pass_options import spell
from musair.driver.program import compile, run_program
from musair.driver.signature import Signature
from musair.runtime.arrays import Array
from musair.upstream.printer import print_module

_MOST_DIFF_LINES = 40
_LONGEST_DIFF_LINE = 200


@dataclass(frozen=True)
class Trial:
    """How to run the program. The settings are named after their flags."""

    signature: Signature
    arguments: Sequence[Array]
    rtol: float | None = None
    atol: float | None = None
    timeout: float | None = None
    allow_tf32: bool = False
    plugins: Sequence[Path] = ()

    def run(self, module: ModuleOp, expected: Sequence[Array] | None) -> list[Array]:
        program = compile(module, entry=self.signature.name, allow_tf32=self.allow_tf32)
        # Standard output is for the IR, so what the program prints is dropped.
        outcome = run_program(
            program,
            self.arguments,
            timeout=self.timeout,
            output=lambda _: None,
            shows_progress=sys.stderr.isatty(),
        )
        found = len(outcome.results)
        self.signature.require_count(self.signature.results, found, "result", "from this run")
        outputs = outcome.outputs(self.signature)
        if expected is not None:
            compare_all(self.signature.outputs, outputs, expected, self.rtol, self.atol)
        return outputs

    def flags(self) -> list[str]:
        words = ["--check-each", f"--entry={self.signature.name}"]
        if self.allow_tf32:
            words.append("--allow-tf32")
        numbers = {"rtol": self.rtol, "atol": self.atol, "timeout": self.timeout}
        words += (f"--{name}={value}" for name, value in numbers.items() if value is not None)
        return words + [f"--load-pass-plugin={path.resolve()}" for path in self.plugins]


class EachPassCheck:
    """Takes `expected`, or else the results of `module`, as what every later version must give."""

    def __init__(self, module: ModuleOp, trial: Trial, expected: Sequence[Array] | None) -> None:
        self._trial = trial
        self._last_good = print_module(module)
        try:
            results = trial.run(module, expected)
        except MusairError as error:
            error.message = f"before any pass: {error.message}"
            raise
        given = list(expected or ())
        self._expected = given + results[len(given) :]

    def after(self, module_pass: ModulePass, module: ModuleOp) -> None:
        text = print_module(module)
        if text == self._last_good:
            return
        try:
            self._trial.run(module, self._expected)
        except MusairError as error:
            error.message = f"after pass '{module_pass.name}': {error.message}"
            error.notes.append(Note(f"the pass changed:\n{_difference(self._last_good, text)}"))
            error.notes.append(self._write_reproducer(module_pass, text))
            raise
        self._last_good = text

    def _write_reproducer(self, module_pass: ModulePass, broken: str) -> Note:
        files = {"before.mlir": self._last_good.encode(), "after.mlir": broken.encode()}
        words = ["musa-opt", "before.mlir", "-p", spell(module_pass), *self._trial.flags()]
        for flag, arrays in (("input", self._trial.arguments), ("expect", self._expected)):
            for number, array in enumerate(arrays):
                files[f"{flag}{number}.npy"] = npy_bytes(array)
                words.append(f"--{flag}={flag}{number}.npy")
        files["run.sh"] = f'cd "$(dirname "$0")" && {shlex.join(words)}\n'.encode()
        try:
            folder = Path(tempfile.mkdtemp(prefix="musair-reproducer-"))
            for name, data in files.items():
                (folder / name).write_bytes(data)
        except OSError as error:
            return Note(f"cannot write a reproducer: {error}")
        return Note(f"to reproduce: sh {shlex.quote(str(folder / 'run.sh'))}")


def _difference(before: str, after: str) -> str:
    diff = difflib.unified_diff(before.splitlines(), after.splitlines(), n=2, lineterm="")
    # The first two lines would name files.
    lines = [line[:_LONGEST_DIFF_LINE] for line in islice(diff, 2, 3 + _MOST_DIFF_LINES)]
    if len(lines) > _MOST_DIFF_LINES:
        lines[-1] = "... the reproducer has all of before.mlir and after.mlir"
    return "\n".join(lines)
