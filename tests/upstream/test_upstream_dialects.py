"""The patched dialects read and print what mlir-opt does."""

import re
import subprocess

import pytest

from musair.driver.source import load_module
from musair.upstream.printer import print_module

from support.mlir import MLIR_OPT, mlir_opt, needs_mlir_opt
from support.paths import ROOT

SAMPLES = sorted((ROOT / "tests/data/upstream").glob("*.mlir"))
each_sample = pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.stem)


@each_sample
@pytest.mark.parametrize("generic", [False, True])
def test_printing_parses_back_with_locations(sample, generic):
    module = load_module(sample)
    again = load_module(print_module(module, generic=generic, debuginfo=True))
    assert again.is_structurally_equivalent(module)
    with_results = [op.location for op in module.walk() if op.results]
    assert [op.location for op in again.walk() if op.results] == with_results


@each_sample
@needs_mlir_opt
@pytest.mark.parametrize("generic", [False, True])
def test_nothing_is_lost_through_mlir_opt_and_back(sample, generic):
    text = sample.read_text("utf-8")
    theirs = mlir_opt(text, "--mlir-print-debuginfo", *["--mlir-print-op-generic"] * generic)
    ours = print_module(load_module(theirs), generic=generic)
    assert mlir_opt(ours) == mlir_opt(text)


@needs_mlir_opt
def test_mlir_opt_also_refuses_what_we_refuse():
    cases = (ROOT / "lit_tests/upstream/invalid.mlir").read_text("utf-8").split("// -----")
    accepted = []
    for case in cases:
        # mlir-opt would act on the comments.
        text = re.sub("//.*", "", case)
        if not subprocess.run([MLIR_OPT], input=text.encode(), capture_output=True).returncode:
            accepted += re.findall("{{(.*)}}", case)
    # MLIR lets these two through, though neither has a meaning.
    assert accepted == ["do not give vector<2xf32>", "a case is repeated"]
