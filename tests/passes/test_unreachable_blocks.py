"""Blocks that nothing reaches, in which a value may be defined from itself, do no harm."""

import numpy as np
import pytest

import musair
from musair.driver.passes import run_passes
from musair.driver.source import load_module
from musair.passes.table import PASSES, pass_type
from musair.upstream.printer import print_module

from support.paths import DATA

pytestmark = pytest.mark.both_engines

SAMPLE = DATA / "unreachable.mlir"


@pytest.mark.parametrize("name", PASSES)
def test_each_pass_keeps_the_result(name):
    module = load_module(SAMPLE)
    run_passes(module, [pass_type(name)()])
    assert musair.compile(module)(0).tolist() == [7] * 4


def test_printing_keeps_them():
    assert "%m = memref.cast %m :" in print_module(load_module(SAMPLE))


def test_a_program_that_needs_no_pass():
    program = musair.compile("""func.func @main(%m: memref<2xi32>) -> memref<2xi32> {
      return %m : memref<2xi32>
    ^dead:
      %view = memref.cast %view : memref<2xi32> to memref<2xi32>
      return %view : memref<2xi32>
    }""")
    assert program(np.int32([3, 4])).tolist() == [3, 4]
