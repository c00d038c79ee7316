"""Passes by name, captured remarks, a program's IR, and notebooks."""

import os
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from xdsl.dialects.builtin import UnitAttr
from xdsl.passes import ModulePass

import musair
from musair.diagnostics import UsageError
from musair.passes import remark
from musair.testing import capture_remarks, check_each, transform

from support.paths import ROOT

MATMUL = """func.func @main(%a: tensor<64x256xf16>, %b: tensor<256x64xf16>) -> tensor<64x64xf32> {
  %z = arith.constant dense<0.0> : tensor<64x64xf32>
  %c = linalg.matmul ins(%a, %b : tensor<64x256xf16>, tensor<256x64xf16>)
                     outs(%z : tensor<64x64xf32>) -> tensor<64x64xf32>
  return %c : tensor<64x64xf32>
}"""
TWICE = """func.func @main(%a: i32) -> i32 {
  %x = arith.muli %a, %a : i32
  %y = arith.muli %a, %a : i32
  %z = arith.addi %x, %y : i32
  return %z : i32
}"""

LOAD = "%a = memref.load %m[] : memref<i32>"


@dataclass(frozen=True)
class Mark(ModulePass):
    name = "mark"
    label: str

    def apply(self, ctx, op):
        op.attributes[f"test.{self.label}"] = UnitAttr()
        remark(op, self.label)


def count(module, name):
    return sum(op.name == name for op in module.walk())


def dialects_of(module):
    return {op.dialect_name() for op in module.walk()}


@pytest.mark.parametrize("given", ["cse", "dce, cse", "builtin.module(func.func(cse))"])
def test_each_function_takes_passes_by_name(given):
    modules = [
        transform(TWICE, given),
        check_each(TWICE, given),
        transform(TWICE, lower_to="tile", before={"convert-linalg-to-tile": given}),
        musair.compile(TWICE, after={"lower-simt": [Mark("a"), given]}).ir(),
    ]
    assert [count(module, "arith.muli") for module in modules] == [1] * 4
    assert count(musair.compile(TWICE).ir(), "arith.muli") == 2


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("--cse", "did you mean 'cse'"),
        ("lower-tile{stage=2}", "has no option 'stage'"),
        (Mark, "an instance of a ModulePass"),
    ],
)
def test_a_bad_pass_is_refused(given, message):
    with pytest.raises(UsageError, match=message):
        transform(TWICE, given)
    with pytest.raises(UsageError, match=message):
        musair.compile(TWICE, after={"lower-simt": [given]})


def test_remarks_are_the_same_from_the_cache(cache):
    def remarks(run):
        with capture_remarks() as found:
            run(MATMUL, after={"lower-tile": Mark("mine")})
        return [(each.message, each.position) for each in found]

    # An entry that was made while nobody listened has no remarks.
    musair.compile(MATMUL, after={"lower-tile": Mark("mine")})
    expected = remarks(lambda *given, **rest: transform(*given, lower_to="ref", **rest))
    assert [message for message, _ in expected].count("mine") == 1
    assert any(position and position.line == 3 for _, position in expected)
    assert remarks(musair.compile) == remarks(musair.compile) == expected


def test_captures_nest_and_end():
    with capture_remarks() as outer:
        transform(TWICE, Mark("a"))
        with capture_remarks() as inner:
            check_each(TWICE, Mark("b"))
    transform(TWICE, Mark("c"))
    assert [[each.message for each in found] for found in (outer, inner)] == [["a", "b"], ["b"]]


def test_each_level_has_the_passes_up_to_it_and_runs():
    after = {"outline-kernels": Mark("a"), "pack-shared": Mark("b"), "lower-simt": Mark("c")}
    program = musair.compile(MATMUL, target="mp_22", after=after)
    a, b = np.random.default_rng(0).integers(-3, 4, (2, 64, 256)).astype(np.float16)
    for level, marks in (("tile", "a"), ("simt", "ab"), ("ref", "abc")):
        module = program.ir(level)
        assert dialects_of(module) & {"linalg", "tile", "simt", "ref"} == {level}
        assert "".join(name[-1] for name in module.attributes if "test." in name) == marks
        assert module.attributes["musa.target"].data == "mp_22"
        assert_array_equal(musair.compile(module)(a, b.T), a.astype("f") @ b.T.astype("f"))
    for wrong in ("linalg", None):
        with pytest.raises(UsageError, match="choose from tile, simt, ref"):
            program.ir(wrong)
    with pytest.raises(UsageError, match="choose from tile, simt, ref"):
        transform(TWICE, lower_to=1)


def test_the_passes_are_those_that_were_given_at_the_call(cache):
    after = {"outline-kernels": (Mark(label) for label in "ab")}
    program = musair.compile(TWICE, after=after)
    after.clear()
    for level in ("tile", "ref"):
        assert {"test.a", "test.b"} <= program.ir(level).attributes.keys()


@dataclass(frozen=True)
class Become(ModulePass):
    name = "become"
    text: str

    def apply(self, ctx, op):
        op.body.block.erase_op(op.ops.first)
        op.body.block.add_ops([each.clone() for each in transform(self.text).ops])


@pytest.mark.parametrize(
    ("new", "message"),
    [
        (TWICE.replace("@main", "@other"), "have removed the entry '@main'"),
        ("func.func private @main(i32) -> i32", "have removed the entry '@main'"),
        (TWICE.replace("(%a: i32", "(%a: i32, %b: i32"), r"to \(i32, i32\) -> i32"),
        ("func.func @main(%a: i32) { return }", r"to \(i32\) -> \(\)"),
        ("func.func @main(%a: f32) -> f32 { return %a : f32 }", r"to \(f32\) -> f32"),
        (TWICE.replace("(%a: i32) -> i32 {", "(%m: memref<i32>) -> i32 {" + LOAD), "to .memref"),
    ],
)
def test_a_pass_that_changes_the_entry_is_refused(new, message):
    with pytest.raises(musair.InputError, match=message):
        musair.compile(TWICE, before={"lower-simt": Become(new)})


def test_later_edits_change_neither_the_ir_nor_the_program(tmp_path):
    (file := tmp_path / "twice.mlir").write_text(TWICE)
    module = transform(TWICE)
    programs = [musair.compile(file), musair.compile(module)]
    file.unlink()
    for edited in (module, *(each.ir() for each in programs)):
        edited.ops.first.detach()
    for program in programs:
        assert [count(program.ir(level), "arith.muli") for level in ("tile", "ref")] == [2, 2]
        assert program(3) == 18


NOTEBOOK = """
import sys
from IPython.core.interactiveshell import InteractiveShell
for cell in sys.argv[1:]:
    InteractiveShell.instance(colors="nocolor").run_cell(cell, store_history=True)
"""


def test_ipython_shows_ir_and_reports(tmp_path):
    cells = [
        "import musair, musair.testing",
        f"musair.testing.transform({TWICE!r})",
        f"musair.testing.transform('memref.global @g : memref<300xi32> = dense<{[*range(300)]}>')",
        f"program = musair.compile({TWICE.replace('muli', 'divui')!r})",
        "zero = 0\nprogram(zero)",
        "musair.compile('nonsense')",
    ]
    command = [sys.executable, "-c", NOTEBOOK, *cells]
    environment = os.environ | {"IPYTHONDIR": str(tmp_path)}
    done = subprocess.run(command, capture_output=True, text=True, env=environment, check=True)
    shown = done.stdout + done.stderr
    assert "    %z = arith.addi %x, %y : i32\n" in shown
    assert "memref<300xi32>" in shown
    assert "299" not in shown
    assert "line 2: program(zero)\n" in shown
    assert "[division-by-zero]\n  %x = arith.divui %a, %a : i32\n" in shown
    assert "line 1: musair.compile('nonsense')\n<string>:1:1: error: " in shown
    assert "Traceback" not in shown
    assert str(ROOT) not in shown


@pytest.mark.parametrize("function", ["transform", "check_each"])
@pytest.mark.parametrize(
    ("passes", "keywords", "goal"),
    [
        ([], {"before": {"lower-tile": "cse"}}, "simt"),
        ([], {"after": {"lower-mine": "cse"}}, "ref"),
        (["dce"], {"after": {"fuse-linalg": "cse"}}, "tile"),
        ([], {"before": {"lower-simt": "cse"}, "lower_to": "simt"}, "ref"),
    ],
)
def test_an_anchor_that_is_never_reached_names_the_level(function, passes, keywords, goal):
    with pytest.raises(musair.MusairError, match=f'lower_to="{goal}"$') as caught:
        getattr(musair.testing, function)("func.func @main() { return }", *passes, **keywords)
    assert "it has ;" not in caught.value.message
