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
from musair.passes.outline_kernels.plan import Planner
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


def chain(*bodies, size="4"):
    """One kernel for each body, each on a line of its own and with an argument of its own."""
    count = len(bodies)
    lines = [
        f"%y{n} = linalg.map ins(%x{n} : !v) outs(%x{n} : !v) (%e: i32, %old: i32)"
        f" {{ {body}  linalg.yield %r : i32 }}"
        for n, body in enumerate(bodies)
    ]
    types = ", ".join(["!v"] * count)
    return "\n".join(
        [
            f"!v = tensor<{size}xi32> func.func @main("
            + "".join(f"%x{n}: !v, " for n in range(count))
            + f"%s: i32, %t: i32) -> ({types}) {{"
            + " %two = arith.constant 2 : i32  %six = arith.constant 6 : i32",
            *lines,
            f"return {', '.join(f'%y{n}' for n in range(count))} : {types} }}",
        ]
    )


def count_kernels(module):
    return sum(isinstance(op, tile.KernelOp) for op in module.ops)


@pytest.fixture
def plans(monkeypatch):
    made, plan = [], Planner.plan
    monkeypatch.setattr(Planner, "plan", lambda planner: made.append(planner) or plan(planner))
    return made


@pytest.mark.parametrize("size", ["4", "?"])
def test_regions_differ_in_their_constants_but_not_in_their_arguments(plans, size):
    factors = ["%two", "%six", "%s", "%t", "%two", "%e", "%old"]
    module = load_module(chain(*(f"%r = arith.muli %e, {f} : i32" for f in factors), size=size))
    lower(module, "tile")
    # Each argument has a dynamic size of its own, so twins show only in their code.
    assert (len(plans), count_kernels(module)) == (5 if size == "4" else 7, 4)
    xs = [np.arange(4, dtype=np.int32) + n for n in range(len(factors))]
    expected = [x * f for x, f in zip(xs, [2, 6, 3, 5, 2, xs[5], xs[6]], strict=True)]
    assert_array_equal(musair.compile(module)(*xs, 3, 5), expected)


@pytest.mark.parametrize("size", [1, 3000])
def test_kernels_that_assert_are_shared_and_fail_at_their_own_lines(plans, size):
    body = (
        '%a = arith.cmpi ne, %e, %two : i32  cf.assert %a, "two" '
        '%b = arith.cmpi ne, %e, %six : i32  cf.assert %b, "six"  %r = arith.addi %e, %s : i32'
    )
    module = load_module(chain(body, body, body, size=size))
    lower(module, "tile")
    assert (len(plans), count_kernels(module)) == (1, 1)
    run, good = musair.compile(module), np.ones(size, np.int32)
    assert_array_equal(run(good, good, good, 4, 0), [good + 4] * 3)
    for place in range(3):
        for number, message in ((2, "two"), (6, "six")):
            xs = [good.copy() for _ in range(3)]
            xs[place][size // 2] = number
            with pytest.raises(Fault, match=message) as caught:
                run(*xs, 4, 0)
            assert caught.value.position.line == place + 2


def test_an_assertion_keeps_its_line_if_its_twin_has_one_location_for_all_ops():
    def body(first, second):
        return (
            f'%a = arith.cmpi ne, %e, %two : i32 loc("m.py":{first}:1) '
            f'cf.assert %a, "two" loc("m.py":{second}:1)  %r = arith.addi %e, %s : i32'
        )

    run = musair.compile(chain(body(10, 10), body(20, 21), body(30, 30)))
    for place, line in enumerate((10, 21, 30)):
        with pytest.raises(Fault) as caught:
            run(*(np.full(4, 2 * (n == place), np.int32) for n in range(3)), 0, 0)
        assert caught.value.position.line == line


@pytest.mark.parametrize("type", ["f16", "f32"])
def test_a_square_is_a_product_with_the_value_of_the_power(type):
    module = load_module(
        f"""!v = tensor<4096x{type}> func.func @main(%x: !v) -> !v {{
          %two = arith.constant dense<2> : tensor<4096xi64>
          %y = math.fpowi %x, %two : !v, tensor<4096xi64>
          return %y : !v }}"""
    )
    lower(module, "tile")
    assert "math.fpowi" not in {op.name for op in module.walk()}
    dtype = np.dtype(type.replace("f", "float"))
    x = np.random.default_rng(0).integers(0, 256, 4096 * dtype.itemsize, np.uint8).view(dtype)
    with np.errstate(all="ignore"):
        assert_array_equal(musair.compile(module)(x), (x.astype(np.float64) ** 2).astype(dtype))
