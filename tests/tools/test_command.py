"""What every command does when its work goes wrong."""

import warnings

import pytest

from musair.diagnostics import MusairWarning, Position
from musair.tools.command import run_command


def interrupted():
    interrupt = KeyboardInterrupt()
    interrupt.add_note("k.mlir:3:1: note: this was running")
    raise interrupt


def out_of_memory():
    raise MemoryError


def warned_twice():
    for _ in range(2):
        warnings.warn(MusairWarning("doubtful", Position("k.mlir", 3, 1)), stacklevel=1)


@pytest.mark.parametrize(
    ("work", "status", "message"),
    [
        (interrupted, 130, "interrupted\nk.mlir:3:1: note: this was running\n"),
        (out_of_memory, 1, "error: this machine has too little memory"),
        (lambda: 1 / 0, 70, "this is a bug in musair; please report it with your input\nTraceback"),
        (warned_twice, 0, "k.mlir:3:1: warning: doubtful\n" * 2),
    ],
)
def test_status_and_message(capsys, work, status, message):
    assert run_command(work) == status
    assert message in capsys.readouterr().err
