"""`--lower-tme` gives IR that reads like its input."""

import pytest

from musair.driver.context import make_context
from musair.driver.source import load_module
from musair.passes.lower_tme import LowerTme

from support.paths import ROOT


@pytest.mark.parametrize("name", ["tme_copy", "im2col_conv", "ring_gemm"])
def test_it_adds_at_most_a_fifth_to_the_lines(name):
    module = load_module(ROOT / "examples" / f"{name}.mlir")
    before = str(module).splitlines()
    LowerTme().apply(make_context(), module)
    assert not any(op.dialect_name() == "tme" for op in module.walk())
    assert len(str(module).splitlines()) <= 1.2 * len(before)
