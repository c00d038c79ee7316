"""A command imports only what its input needs."""

import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    ("example", "unneeded"),
    [
        ("tile_gemm.mlir", {"numpy", "musair.dialects.ref", "musair.dialects.simt"}),
        ("tme_copy.mlir", {"numpy", "musair.dialects.ref", "musair.dialects.tile"}),
    ],
)
def test_reading_a_file_imports_no_other_level(example, unneeded):
    script = (
        "import sys; from musair.tools.opt import main; assert main(sys.argv[1:]) == 0;"
        "print(*sys.modules, file=sys.stderr)"
    )
    command = [sys.executable, "-c", script, EXAMPLES / example]
    imported = set(
        subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    )
    assert "musair.dialects.musa" in imported
    assert not imported & unneeded


def imported_by(script, *arguments):
    command = [sys.executable, "-c", f"import sys; {script}; print(*sys.modules, file=sys.stderr)"]
    done = subprocess.run([*command, *arguments], capture_output=True, text=True, check=True)
    return done.stderr.split()


def test_musa_opt_loads_what_is_for_runs_only_to_check_passes():
    script = "from musair.tools.opt import main; assert main(sys.argv[1:]) == 0"
    imported = imported_by(script, EXAMPLES / "tme_copy.mlir", "--cse")
    assert not {"musair.runtime.options", "musair.support.cache"} & set(imported)


def test_passes_by_flag_need_neither_pipeline_text_nor_the_handling_of_signals():
    script = "from musair.tools.opt import main; assert main(sys.argv[1:]) == 0"
    imported = imported_by(script, EXAMPLES / "tme_copy.mlir", "--canonicalize", "--cse")
    assert not {"musair.driver.nesting", "musair.driver.lowerings", "signal"} & set(imported)


def test_a_built_program_loads_nothing_that_reads_ir_text():
    imported = imported_by("import musair.musart.server")
    assert "musair.musart.device_code" in imported
    assert not {"musair.driver.source", "musair.upstream.parser"} & set(imported)


def test_no_command_imports_xdsl_before_it_has_prepared_for_that():
    imported = imported_by("from musair.tools import cc, opt, run, translate, _musart")
    assert "musair.tools.run" in imported
    assert "xdsl" not in imported


def test_a_built_program_imports_no_interpreter_to_run_natively():
    modules = "musair.musart.server, musair.driver.run_log, musair.native.engine"
    imported = imported_by(f"import {modules}")
    assert "musair.native.program" in imported
    assert "musair.interpreter" not in imported
