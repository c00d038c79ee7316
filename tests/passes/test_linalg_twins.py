"""Launches that share a kernel give their own results, and faults keep their own lines."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from xdsl.rewriter import Rewriter

import musair
from musair.diagnostics import Fault, Timeout
from musair.dialects import tile
from musair.driver.passes import lower
from musair.driver.source import load_module
from musair.upstream import arith

pytestmark = pytest.mark.both_engines

LAYERS = """
func.func @main(%x: !x, %w: !w, %v: !w, %bias: !x) -> !x {
  %h = linalg.matmul ins(%x, %w : !x, !w) outs(%bias : !x) -> !x
  %y = linalg.matmul ins(%h, %v : !x, !w) outs(%bias : !x) -> !x
  return %y : !x
}"""


@pytest.mark.parametrize("rows", ["37", "?"])
def test_two_layers_run_on_one_kernel(rows):
    module = load_module(f"!x = tensor<{rows}x20xf32> !w = tensor<20x20xf32> {LAYERS}")
    lower(module, "tile")
    assert sum(isinstance(op, tile.KernelOp) for op in module.ops) == 1
    rng = np.random.default_rng(0)
    x, w, v, bias = (rng.integers(-3, 4, (n, 20)).astype(np.float32) for n in (37, 20, 20, 37))
    assert_array_equal(musair.compile(module)(x, w, v, bias), (x @ w + bias) @ v + bias)


@pytest.mark.parametrize(
    "body",
    [
        "%r = arith.divsi %e, %e : i32",
        '%ok = arith.cmpi ne, %e, %zero : i32  cf.assert %ok, "zero"  %r = arith.addi %e, %e : i32',
        "%j = arith.index_cast %e : i32 to index  %i = arith.subi %j, %c1 : index"
        "  %r = tensor.extract %table[%i] : !v",
        "%r = scf.for %i = %c1 to %n step %c1 iter_args(%s = %e) -> i32 {"
        "  %q = arith.divsi %s, %e : i32  scf.yield %q : i32 }",
    ],
    ids=["division", "assertion", "index", "loop"],
)
def test_a_fault_is_reported_at_the_op_that_made_it(body):
    def mapped(name):
        head = f"%{name}2 = linalg.map ins(%{name} : !v) outs(%{name} : !v) (%e: i32, %old: i32)"
        return f"{head} {{ {body}  linalg.yield %r : i32 }}"

    run = musair.compile(
        f"""!v = tensor<4xi32> func.func @main(%a: !v, %b: !v, %table: !v, %n: index) -> (!v, !v) {{
          %zero = arith.constant 0 : i32  %c1 = arith.constant 1 : index
          {mapped("a")}
          {mapped("b")}
          return %a2, %b2 : !v, !v }}"""
    )
    good, bad = np.ones(4, np.int32), np.zeros(4, np.int32)
    for line, arguments in ((3, (bad, good)), (4, (good, bad))):
        with pytest.raises(Fault) as caught:
            run(*arguments, good, 3)
        assert caught.value.position.line == line


STAGES = """!v = tensor<4xi32>
func.func @main(%a: !v, %b: !v) -> (!v, !v) {
  %x = linalg.mul ins(%a, %a : !v, !v) outs(%a : !v) -> !v
  %y = linalg.mul ins(%b, %b : !v, !v) outs(%b : !v) -> !v
  return %x, %y : !v, !v
}"""


def launch_lines(error):
    return [note.position.line for note in error.notes if "was launched here" in note.message]


def test_a_fault_that_a_pass_put_into_a_shared_kernel_names_the_launch():
    module = load_module(STAGES)
    lower(module, "tile")
    (kernel,) = (op for op in module.ops if isinstance(op, tile.KernelOp))
    (product,) = (op for op in kernel.walk() if isinstance(op, arith.MuliOp))
    quotient = arith.DivSIOp(*product.operands)
    quotient.location = product.location
    Rewriter.replace_op(product, quotient)
    run, good, bad = musair.compile(module), np.ones(4, np.int32), np.zeros(4, np.int32)
    for line, arguments in ((3, (bad, good)), (4, (good, bad))):
        with pytest.raises(Fault) as caught:
            run(*arguments)
        assert caught.value.position.line == 3
        assert launch_lines(caught.value) == [line]


SPIN = """simt.kernel @spin(%n: index) {
  %c0 = arith.constant 0 : index  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 { simt.barrier }
  simt.return
}
func.func @main(%first: index, %second: index) {
  musa.launch @spin grid [1] block [1] args(%first : index)
  SECOND
  return
}"""
SECOND = "musa.launch @spin grid [1] block [1] args(%second : index)"


@pytest.mark.parametrize(
    ("second", "arguments", "lines"),
    [(SECOND, (2**60, 1), [7]), (SECOND, (1, 2**60), [8]), ("", (2**60, 1), [])],
    ids=["first", "second", "only"],
)
def test_a_timeout_names_the_launch_if_there_are_several(second, arguments, lines):
    run = musair.compile(SPIN.replace("SECOND", second), timeout=1)
    with pytest.raises(Timeout) as caught:
        run(*arguments)
    assert launch_lines(caught.value) == lines
