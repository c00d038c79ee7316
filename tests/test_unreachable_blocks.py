"""Blocks that nothing reaches, in which a value may be defined from itself, do no harm."""

from pathlib import Path

import numpy as np
import pytest

import musair
from musair.driver.passes import run_passes
from musair.driver.source import load_module
from musair.passes import pass_names, pass_type
from musair.upstream.printer import print_module

SAMPLE = Path(__file__).parent / "data/unreachable.mlir"


@pytest.mark.parametrize("name", pass_names())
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
