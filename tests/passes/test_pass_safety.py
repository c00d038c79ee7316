"""The generic passes add no fault, wrap no bound, and cost no more than their output."""

import numpy as np
import pytest
from xdsl.ir import Operation

import musair
from musair.diagnostics import InputError
from musair.driver.passes import run_passes
from musair.driver.source import load_module
from musair.passes.table import pass_type

pytestmark = pytest.mark.both_engines


def after(name, text):
    module = load_module(text)
    run_passes(module, [pass_type(name)()])
    return module


@pytest.mark.parametrize(
    "faulting",
    [
        "%v = tensor.extract %t[%n] : tensor<4xindex>",
        """%s = tensor.extract_slice %t[%n] [2] [1] : tensor<4xindex> to tensor<2xindex>
        %v = tensor.extract %s[%i] : tensor<2xindex>""",
        """%s = tensor.insert %n into %t[%n] : tensor<4xindex>
        %v = tensor.extract %s[%i] : tensor<4xindex>""",
        """%s = tensor.cast %d : tensor<?xindex> to tensor<9xindex>
        %v = tensor.extract %s[%i] : tensor<9xindex>""",
        "%v = vector.extract %lanes[%n] : index from vector<4xindex>",
        "%v = affine.apply affine_map<(d)[s] -> (d floordiv s)>(%n)[%trips]",
        "%v = arith.divui %n, %trips : index",
    ],
)
def test_licm_leaves_what_can_fault_in_a_loop_that_never_runs(faulting):
    text = f"""
    func.func @main(%t: tensor<4xindex>, %d: tensor<?xindex>, %n: index, %trips: index) -> index {{
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      %lanes = vector.step : vector<4xindex>
      %r = scf.for %i = %zero to %trips step %one iter_args(%sum = %n) -> index {{
        {faulting}
        %next = arith.addi %sum, %v : index
        scf.yield %next : index
      }}
      return %r : index
    }}"""
    assert musair.compile(after("licm", text))(np.arange(4), np.arange(4), 42, 0) == 42


def counting_loop(unsigned, factor, bounds):
    """Gives a hash of the counters. `bounds` has a number for each constant, or None."""
    names = ["%from", "%to", "%step"]
    constants = (
        f"{name} = arith.constant {bound} : i8"
        if bound is not None
        else f"{name} = arith.trunci {name}_given : i64 to i8"
        for name, bound in zip(names, bounds, strict=True)
    )
    return f"""func.func @main(%from_given: i64, %to_given: i64, %step_given: i64) -> i64 {{
      {" ".join(constants)}
      %three = arith.constant 3 : i64
      %r = scf.for {unsigned} %i = %from to %to step %step iter_args(%h = %three) -> i64 : i8 {{
        %wide = arith.extui %i : i8 to i64
        %scaled = arith.muli %h, %three : i64
        %next = arith.addi %scaled, %wide : i64
        scf.yield %next : i64
      }} {{musa.unroll = {factor}}}
      return %r : i64
    }}"""


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("factor", [2, 3, 4])
@pytest.mark.parametrize("unsigned", ["", "unsigned"])
def test_unrolling_wraps_no_bound_or_step(unsigned, factor):
    low, high = (0, 255) if unsigned else (-128, 127)
    cases = [(low, high, step) for step in (17, 51, 85)]
    cases += [(low + 3, high - 60, 50), (high - 24, high, 6), (high, low, 9)]
    for bounds in cases:
        expected = 3
        for counter in range(*bounds):
            expected = 3 * expected + counter % 256
        for known in (bounds, (None, None, bounds[2]), (None,) * 3):
            module = after("unroll-loops", counting_loop(unsigned, factor, known))
            assert musair.compile(module)(*bounds) == expected, (bounds, known)


def call_tree(depth, calls, type, attributes=""):
    """@f0 doubles its argument, and each other function calls the one before, then doubles."""
    lines = []
    for level in range(depth + 1):
        count = calls if level else 0
        body = (
            f"%v{n + 1} = func.call @f{level - 1}(%v{n}) : ({type}) -> {type}" for n in range(count)
        )
        lines.append(f"""func.func private @f{level}(%v0: {type}) -> {type} {attributes} {{
          {" ".join(body)}
          %r = arith.addi %v{count}, %v0 : {type}
          return %r : {type} }}""")
    return "\n".join(lines)


def called_from_main(depth, calls, type):
    return f"""{call_tree(depth, calls, type)}
    func.func @main(%x: {type}) -> {type} {{
      %r = func.call @f{depth}(%x) : ({type}) -> {type}
      return %r : {type} }}"""


@pytest.mark.parametrize(("name", "type"), [("inline", "i64"), ("fuse-linalg", "tensor<i64>")])
def test_a_chain_of_calls_is_inlined_without_a_copy_per_link(name, type, monkeypatch):
    copies, clone = [], Operation.clone_without_regions

    def counted(op, *arguments, **options):
        copies.append(op)
        return clone(op, *arguments, **options)

    monkeypatch.setattr(Operation, "clone_without_regions", counted)
    module = after(name, called_from_main(60, 1, type))
    assert len(copies) < 300
    assert "call" not in str(module)
    assert musair.compile(module)(np.array(1)) == 62


DEVICE_TREE = call_tree(40, 2, "i64", "attributes {musa.device}")
CALL = "%x = arith.constant 1 : i64  %r = func.call @f40(%x) : (i64) -> i64"
LAUNCH = "func.func @main() { musa.launch @k grid [1] block [1]  return }"


@pytest.mark.parametrize(
    "text",
    [
        called_from_main(40, 2, "i64"),
        called_from_main(40, 2, "tensor<4xi64>"),
        f"{DEVICE_TREE} simt.kernel @k() {{ {CALL} simt.return }} {LAUNCH}",
        f"{DEVICE_TREE} vf.func @f() {{ {CALL} vf.return }} func.func @main() {{ return }}",
    ],
    ids=["host", "tensors", "kernel", "vf"],
)
def test_a_tree_of_calls_is_refused_before_it_is_built(text):
    with pytest.raises(InputError, match=r"with its calls inlined, this has over \d+ ops"):
        musair.compile(text)()


@pytest.mark.parametrize("name", ["inline", "cse", "dce", "licm", "unroll-loops", "lower-vf"])
def test_unreachable_code_may_use_its_own_results(name):
    text = """
    func.func private @same(%x: index) -> index { return %x : index }
    func.func @main(%x: index) -> index {
      return %x : index
    ^never:
      %a = func.call @same(%b) : (index) -> index
      %b = func.call @same(%a) : (index) -> index
      %c = arith.addi %c, %a : index
      scf.for %i = %a to %c step %c {
        %d = arith.addi %c, %c : index
      } {musa.unroll = 2}
      cf.br ^never
    }"""
    assert musair.compile(after(name, text))(7) == 7
