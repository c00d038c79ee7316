"""What the two test suites must hold, and that neither can pass by leaving a test out."""

import re
import subprocess
import sys

import pytest

from musair import FaultKind
from musair.passes.table import PASSES

from support.paths import ROOT

LIT = ROOT / "lit_tests"


@pytest.mark.parametrize("kind", list(FaultKind))
def test_each_kind_of_fault_has_a_lit_test(kind):
    assert re.search(rf"// CHECK: .*\[{kind}\]", (LIT / "checker" / f"{kind}.mlir").read_text())


def test_each_pass_has_lit_tests():
    assert [name for name in PASSES if not list((LIT / "passes" / name).glob("*.mlir"))] == []


def test_lit_leaves_out_only_what_needs_mlir_opt():
    """CI names that tool, so there every lit test runs."""
    conditions = {
        found.strip()
        for path in [*LIT.rglob("*.mlir"), *LIT.rglob("*.mu")]
        for found in re.findall(r"(?:REQUIRES|UNSUPPORTED|XFAIL):.*", path.read_text("latin-1"))
    }
    assert conditions == {"REQUIRES: mlir-opt"}


@pytest.mark.parametrize(
    ("text", "passes"),
    [
        ("def test(): pass", True),
        ("def test(): pytest.skip()", False),
        ("@pytest.mark.skipif(True, reason='')\ndef test(): pass", False),
        ("@pytest.mark.xfail\ndef test(): assert False", False),
        ("pytest.importorskip('no_such_module')\ndef test(): pass", False),
    ],
)
def test_ci_fails_on_a_skipped_test(text, passes, tmp_path):
    (tmp_path / "test_it.py").write_text(f"import pytest\n{text}\n")
    command = [sys.executable, "-m", "pytest", "-p", "support.no_skips", tmp_path]
    done = subprocess.run(command, cwd=ROOT / "tests", capture_output=True, text=True)
    assert (done.returncode == 0) == passes, done.stdout
    assert ("MAY_SKIP does not list it" in done.stdout) != passes
