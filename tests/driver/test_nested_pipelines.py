"""A nested pass runs on the ops that its anchor names, and on no others."""

from pathlib import Path

import pytest
from xdsl.dialects.builtin import FunctionType, i32
from xdsl.passes import ModulePass

from musair.diagnostics import InputError, MusairWarning
from musair.driver.nesting import Nested
from musair.passes import Builder, add_parameter, launches_of
from musair.testing import transform
from musair.tools.opt import main


def twins(value):
    return f"""
  %a = arith.mulf {value}, {value} : f32
  %b = arith.mulf {value}, {value} : f32
  %c = arith.addf %a, %b : f32"""


TEXT = f"""
func.func private @helper(%x: f32) -> f32 attributes {{musa.device}} {{ {twins("%x")}
  return %c : f32
}}
simt.kernel @k(%x: f32) {{ {twins("%x")}
  %d = func.call @helper(%c) : (f32) -> f32
  %n = simt.printf "%g", %d : f32
  simt.return
}}
module @inner {{
  func.func @f(%x: f32) -> f32 {{ {twins("%x")}
    return %c : f32
  }}
}}"""


@pytest.fixture
def opt(tmp_path, capsys):
    def run(pipeline, status=0):
        Path(tmp_path, "in.mlir").write_text(TEXT)
        assert main([str(tmp_path / "in.mlir"), "-p", pipeline]) == status
        return "".join(capsys.readouterr())

    return run


def products(text):
    """How many each of @helper, @k and @f has."""
    helper, _, rest = text.partition("simt.kernel")
    return [part.count("arith.mulf") for part in (helper, *rest.split("@inner"))]


@pytest.mark.parametrize(
    ("pipeline", "left"),
    [
        ("builtin.module(func.func(cse))", [1, 2, 2]),
        ("func.func(cse)", [1, 2, 2]),
        ("builtin.module(simt.kernel(cse))", [2, 1, 2]),
        ("builtin.module(builtin.module(func.func(cse)))", [2, 2, 1]),
        ("builtin.module(builtin.module(cse), simt.kernel(cse))", [2, 1, 1]),
        ("builtin.module(any(cse))", [1, 1, 1]),
        ("builtin.module(tile.kernel(cse), func.func())", [2, 2, 2]),
        # The callee is seen, and stays although nothing calls it any more.
        ("builtin.module(simt.kernel(inline))", [2, 4, 2]),
        # Only a kernel, which this pass does not see, calls @helper.
        ("builtin.module(func.func(dce, inline))", [2, 2, 2]),
    ],
)
def test_only_the_named_ops_change(opt, pipeline, left):
    assert products(opt(pipeline)) == left


@pytest.mark.parametrize(
    ("pipeline", "words"),
    [
        ("cse()", "'cse' is no op"),
        ("builtin.module(func.fnuc(cse))", "'func.fnuc' is no op"),
        ("func.func(scf.for(cse))", "cannot be nested in 'scf.for'"),
    ],
)
def test_anchors_that_are_refused(opt, pipeline, words):
    assert words in opt(pipeline, status=2)


KERNEL = "simt.kernel @k() { simt.return }"
LAUNCHED = KERNEL + "func.func @main() { musa.launch @k grid [1] block [1]\n return }"


def nested(anchor, change):
    class Change(ModulePass):
        name = "change"

        def apply(self, ctx, op):
            change(op.ops.first)

    return Nested(Change(), (anchor,))


def widen(function):
    function.body.block.insert_arg(i32, 0)
    function.function_type = FunctionType.from_lists([i32], [])


def add_one(kernel):
    add_parameter(kernel, i32, lambda launch: Builder(launch).constant(1, i32))


@pytest.mark.parametrize("change", [add_one, widen, lambda kernel: launches_of(kernel)[0]])
def test_a_pass_that_fails_for_want_of_launches_is_told_so(change):
    hint = "nested in 'simt.kernel', so it cannot see or change the launches of '@k'"
    with pytest.warns(MusairWarning, match=hint), pytest.raises(InputError):
        transform(LAUNCHED, nested("simt.kernel", change))


def test_a_pass_that_finds_no_launches_is_told_why():
    with pytest.warns(MusairWarning, match="run it without nesting"):
        transform(LAUNCHED, nested("simt.kernel", launches_of))


def test_a_pass_that_changes_a_called_function_is_told_so():
    text = """func.func private @f() attributes {musa.device} { return }
      simt.kernel @k() { func.call @f() : () -> ()  simt.return }"""
    with pytest.warns(MusairWarning, match="the calls of '@f'"), pytest.raises(InputError):
        transform(text, nested("func.func", widen))


@pytest.mark.filterwarnings("error")
def test_a_pass_that_misses_nothing_gets_no_warning():
    assert ": i32" in str(transform(KERNEL, nested("simt.kernel", add_one)))
    assert "musa.launch" in str(transform(LAUNCHED, nested("simt.kernel", print)))
    assert "args(" in str(transform(LAUNCHED, nested("any", add_one)))
