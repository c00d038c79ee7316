"""musa-update-checks writes checks that pass, and that fail once the output changes."""

import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

from musair.driver.check_lines import with_checks
from musair.driver.source import load_module
from musair.tools.update_checks import main
from musair.upstream.printer import print_module

SAMPLES = Path(__file__).parent / "data" / "upstream"
FILECHECKS = [Path(sysconfig.get_path("scripts"), "filecheck")]
FILECHECKS += filter(None, [shutil.which("FileCheck")])


def passes(filecheck, test, output):
    done = subprocess.run([filecheck, test], input=output, capture_output=True, encoding="utf-8")
    return done.returncode == 0


@pytest.mark.parametrize("filecheck", FILECHECKS)
def test_checks_follow_values_but_not_their_names(tmp_path, filecheck):
    text = "".join((SAMPLES / f"{n}.mlir").read_text("utf-8") for n in ("control_flow", "memref"))
    output = print_module(load_module(text))
    test = tmp_path / "test.mlir"
    test.write_text(with_checks(text, "CHECK", output), "utf-8")
    assert passes(filecheck, test, output.replace("%sum", "%total").replace("^done", "^end"))
    assert not passes(filecheck, test, output.replace("copy %d, %b", "copy %b, %d"))


def test_stale_checks_are_replaced_above_their_functions(tmp_path):
    test = tmp_path / "a test.mlir"
    test.write_text(
        "// RUN: musa-opt %s --canonicalize \\\n// RUN:   | FileCheck %s --check-prefix=FOLDED\n"
        "func.func @f() { return }\n// Kept.\n// FOLDED: stale\n"
        "func.func @g(%x: i32) -> i32 {\n  %y = arith.ori %x, %x : i32\n  return %y : i32\n}\n"
    )
    assert main([str(test)]) == 0
    updated = test.read_text()
    assert "stale" not in updated
    assert "// Kept.\n// FOLDED-LABEL: func.func @g(" in updated
    assert "func.return %[[X]] : i32" in updated


def test_a_failing_command_changes_nothing(tmp_path, capsys):
    test = tmp_path / "test.mlir"
    test.write_text(text := "// RUN: false | FileCheck %s\n// CHECK: kept\n")
    assert main([str(test)]) == 1
    assert "test.mlir:1:1: error: this command failed" in capsys.readouterr().err
    assert test.read_text() == text


@pytest.mark.parametrize("filecheck", FILECHECKS)
def test_checks_of_locations_survive_being_written(tmp_path, filecheck):
    def output():
        return print_module(load_module(test), debuginfo=True)

    test = tmp_path / "test.mlir"
    test.write_text("func.func @f(%x: i32) {\n  return\n}\n")
    test.write_text(with_checks(test.read_text(), "CHECK", output()))
    assert passes(filecheck, test, output())
    assert not passes(filecheck, test, print_module(load_module(test)))
