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
