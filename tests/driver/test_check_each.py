"""--check-each names the first pass that breaks a program, and only such a pass."""

import re
import tempfile

import numpy as np
import pytest

from musair.tools import run as musa_run
from musair.tools.opt import main

from support.paths import EXAMPLES, ROOT

PLUGIN = f"--load-pass-plugin={ROOT / 'tests/data/plugins/wrong_passes.py'}"
REVERSE = "out_of_tree/test/drop_idle_barriers"


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    """Gives the status and the messages of musa-opt on an example."""
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.chdir(tmp_path)

    def run(example, *words):
        status = main([str(EXAMPLES / f"{example}.mlir"), PLUGIN, "--check-each", *words])
        return status, capsys.readouterr().err

    return run


@pytest.mark.parametrize(
    ("example", "flag", "status", "finding"),
    [
        (REVERSE, "--delete=every=simt.barrier", 3, r"\[race\]"),
        ("ring_gemm", "--swap-phase", 3, r"\[(async-hazard|barrier-misuse|deadlock)\]"),
        ("tme_copy", "--delete=every=tme.store", 3, r"\[uninitialized\]"),
        ("ring_gemm", "--refill-early", 3, r"\[(async-hazard|barrier-misuse|race)\]"),
        ("vector_add", "--subtract-instead", 4, r"result 0 differs in \d+ of"),
    ],
)
def test_a_wrong_pass_is_named(check, example, flag, status, finding):
    found, messages = check(example, "--cse", flag, "--canonicalize", "--seed=3")
    headline = f"error: after pass '{flag[2:].partition('=')[0]}': .*{finding}"
    assert found == status and re.search(headline, messages), messages
    assert re.search(r"the pass changed:\n@@(.*\n)+[-+] ", messages)


def test_sound_passes_pass(check):
    steps = ["--licm", "--canonicalize", "--lower-to=ref", "--cse", "--canonicalize", "--dce"]
    assert check("ring_gemm", *steps) == (0, "")


def test_an_inserted_pass_is_checked(check):
    status, messages = check(
        "vector_add", "--lower-to=ref", "--insert-after", "lower-simt", "subtract-instead"
    )
    assert status == 4 and "after pass 'subtract-instead'" in messages


def test_given_arrays_and_tolerances(check):
    x = np.arange(64, dtype=np.float32)
    np.save("x.npy", x)
    np.save("nearly.npy", x[::-1] + 0.25)
    words = [REVERSE, "--cse", "--input=x.npy", "--expect=nearly.npy"]
    assert check(*words, "--atol=0.5") == (0, "")
    status, messages = check(*words)
    assert status == 4 and "before any pass: result 0 differs in 64 of 64" in messages


def test_a_fault_in_the_input_is_not_blamed_on_a_pass(check, capsys):
    example = str(EXAMPLES / f"{REVERSE}.mlir")
    main([example, PLUGIN, "--delete=every=simt.barrier", "-o", "racy.mlir"])
    assert main(["racy.mlir", "--cse", "--check-each"]) == 3
    assert "error: before any pass: " in capsys.readouterr().err


def test_data_flags_need_check_each(capsys):
    assert main(["--seed=0"]) == 2
    assert "--seed is for --check-each" in capsys.readouterr().err


def test_musa_run_points_to_the_check(tmp_path, capsys):
    np.save(x := tmp_path / "x.npy", np.ones(8, np.float32))
    words = [str(EXAMPLES / "vector_add.mlir"), *[f"--input={x}"] * 2, f"--expect={x}"]
    for added in ([], ["--insert-after", "lower-simt", "cse"]):
        assert musa_run.main(words + added) == 4
        assert ("musa-opt --lower-to=ref --check-each" in capsys.readouterr().err) == bool(added)
    assert musa_run.main([*words, "--check-each"]) == 2
    assert "--check-each is a flag of musa-opt" in capsys.readouterr().err
