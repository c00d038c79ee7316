"""--check-each, with default settings, catches a change to any one op unless it is harmless.

A seeded sample of the changes is tried, or all with MUSAIR_SWEEP=full. `pytest -s` shows the tally.
"""

import os
import random
import tempfile
import tomllib
import warnings
from collections import Counter

import pytest
from xdsl.passes import ModulePass

from musair.diagnostics import Fault, InputError, Mismatch, Timeout
from musair.driver.check_each import EachPassCheck, Settings, trials
from musair.driver.pass_hooks import PassRun, Timing
from musair.driver.passes import lower, verify
from musair.driver.source import load_module

from support.mutants import mutant, sites
from support.paths import ROOT
from support.sampling import sampled

pytestmark = pytest.mark.sweep

SAMPLE = None if os.environ.get("MUSAIR_SWEEP") == "full" else 3
HARMLESS = tomllib.loads((ROOT / "tests/data/harmless_mutants.toml").read_text())

SOFTMAX = """func.func @main(%x: tensor<?x200xf16>) -> tensor<?x200xf16> {
  %y = linalg.softmax dimension(1) ins(%x : tensor<?x200xf16>) outs(%x : tensor<?x200xf16>) -> tensor<?x200xf16>
  return %y : tensor<?x200xf16>
}"""  # noqa: E501
QUOTIENT = """func.func @main(%a: tensor<?xi32>, %b: tensor<?xi32>) -> tensor<?xi32> {
  %p = arith.muli %a, %a : tensor<?xi32>
  %d = arith.subi %a, %p : tensor<?xi32>
  %y = arith.divsi %d, %b : tensor<?xi32>
  return %y : tensor<?xi32>
}"""
MATMUL = """!a = tensor<128x256xf16>
!b = tensor<256x128xf16>
!c = tensor<128x128xf32>
func.func @main(%a: !a, %b: !b, %c: !c) -> !c {
  %d = linalg.matmul ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %d : !c
}"""
EXAMPLES = {path.stem: path for path in sorted(ROOT.glob("examples/*.mlir"))}
GENERATED = {"softmax": SOFTMAX, "quotient": QUOTIENT, "matmul": MATMUL}
QUICK = ("reduction", "tme_copy", "vector_add", "wmma_gemm", *GENERATED)
VERDICTS = {Fault: "fault", Mismatch: "result", Timeout: "timeout", InputError: "refused"}


class Mutate(ModulePass):
    name = "mutate"

    def apply(self, ctx, op):
        raise AssertionError("it only lends its name")


def verdict(check, module):
    try:
        verify(module)
        run = PassRun(Mutate(), module, None)
        with warnings.catch_warnings(action="ignore"), check.around_pass(run):
            pass
    except tuple(VERDICTS) as error:
        return next(word for kind, word in VERDICTS.items() if isinstance(error, kind))
    return "unnoticed"


@pytest.mark.timeout(1200)
@pytest.mark.parametrize("name", sampled([*EXAMPLES, *GENERATED], QUICK))
def test_each_change_is_caught_or_harmless(name, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    # This only spares the wait for loops that never end.
    monkeypatch.setattr(trials, "SECONDS_AFTER_A_PASS", 10)
    module = load_module((EXAMPLES | GENERATED)[name])
    if name in GENERATED:
        lower(module, "simt")
    check, places = EachPassCheck(module, Settings(), Timing()), list(sites(module))
    harmless = HARMLESS.get(name, {}).keys()
    assert harmless <= {label for label, *_ in places}
    chosen = random.Random(name).sample(places, SAMPLE) if SAMPLE else places
    verdicts = {label: verdict(check, mutant(module, *place)) for label, *place in chosen}
    print(name, dict(Counter(verdicts.values())))
    unnoticed = {label for label, word in verdicts.items() if word == "unnoticed"}
    assert unnoticed == harmless & verdicts.keys()
