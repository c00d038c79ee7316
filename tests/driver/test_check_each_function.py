"""`musair.testing.check_each`, and what it and the command make of a user's dialect."""

import os
import re
import subprocess
import sys
import tempfile
import warnings
from dataclasses import dataclass
from importlib.util import module_from_spec, spec_from_file_location

import numpy as np
import pytest
from xdsl.dialects.builtin import f32
from xdsl.ir import Dialect
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

import musair
from musair.diagnostics import Fault, InputError, Mismatch, MusairWarning, UsageError
from musair.dialects.lowering import Lowering
from musair.passes.cse import Cse
from musair.testing import check_each
from musair.upstream import arith

from support.paths import DATA

PLUGIN = DATA / "plugins/mirror.py"
_spec = spec_from_file_location("check_each_mirror", PLUGIN)
mirror = sys.modules[_spec.name] = module_from_spec(_spec)
_spec.loader.exec_module(mirror)
MINE, LowerMine, RaiseMine = mirror.MINE, mirror.LowerMine, mirror.RaiseMine


def declared(bug=""):
    return Dialect("mine", list(MINE.operations), [], [Lowering(LowerMine(bug))])


SOUND = declared()
X = np.arange(128, dtype=np.float32).reshape(2, 64)
MIRRORED = """!rows = memref<?x64xf32, 1>
simt.kernel @k(%rows: !rows) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %same = arith.constant 1 : index
  %n = memref.dim %rows, %c0 : !rows
  %t = simt.thread_id x : index
  scf.for %r = %c0 to %n step %same {
    %v = memref.load %rows[%r, %t] : !rows
    %w = mine.mirror %v
    memref.store %w, %rows[%r, %t] : !rows
  }
  simt.return
}
func.func @main(%x: memref<?x64xf32>) -> memref<?x64xf32> {
  %c0 = arith.constant 0 : index
  %n = memref.dim %x, %c0 : memref<?x64xf32>
  %a = musa.malloc(%n) : !rows
  musa.memcpy host_to_device %a, %x : !rows, memref<?x64xf32>
  musa.launch @k grid [1] block [64] args(%a : !rows)
  musa.memcpy device_to_host %x, %a : memref<?x64xf32>, !rows
  return %x : memref<?x64xf32>
}"""
SUM = """func.func @main(%a: f32, %b: f32) -> f32 {
  %y = arith.addf %a, %b : f32
  return %y : f32
}"""
DOUBLE = SUM.replace("%a, %b :", "%a, %a :")


@dataclass(frozen=True)
class Subtract(ModulePass):
    name = "subtract"
    label: object = "with a space"

    def apply(self, ctx, op):
        for add in [each for each in op.walk() if isinstance(each, arith.AddfOp)]:
            Rewriter.replace_op(add, arith.SubfOp(add.lhs, add.rhs))


@pytest.fixture(autouse=True)
def reproducers_in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    warnings.simplefilter("error")


def failure(kind, *arguments, **keywords):
    with pytest.raises(kind) as caught:
        check_each(*arguments, **keywords)
    return caught.value


def reproduce(error):
    command = error.notes[-1].message.removeprefix("to reproduce: ")
    environment = os.environ | {"TMPDIR": tempfile.tempdir}
    done = subprocess.run(command, shell=True, capture_output=True, text=True, env=environment)
    return done.returncode, done.stderr


def test_it_gives_the_final_module():
    text = MIRRORED.replace("mine.mirror %v", "arith.addf %v, %v : f32")
    module = check_each(text, Cse(), lower_to="ref", extent=[1, (3,)], seed=2, target="mp_22")
    assert "ref.kernel" in str(module) and "mp_22" in str(module)
    assert (musair.compile(module)(X.copy()) == 2 * X).all()
    error = failure(Mismatch, text, lower_to="ref", after={"lower-simt": Subtract()}, inputs=X)
    assert error.failed_pass == "subtract"


def test_given_values_and_tolerances():
    check_each(SUM, Subtract(), inputs=[1.0, 0.25], expect=1.0, atol=0.3)
    assert "before any pass" in str(failure(Mismatch, SUM, inputs=[1.0, 0.25], expect=[1.0]))
    assert "got 0.75, expected 1.25" in str(failure(Mismatch, SUM, Subtract(), inputs=[1.0, 0.25]))


def test_the_report_comes_without_our_frames():
    with pytest.raises(Mismatch) as caught:
        check_each(SUM, Subtract())
    assert len(caught.traceback.filter(caught)) == 1


def test_a_run_option():
    text = MIRRORED.replace("mine.mirror %v", "arith.negf %v : f32")
    assert failure(Fault, text, inputs=X, leak_check=True).kind == "leak"


@pytest.mark.parametrize(
    ("keywords", "said"),
    [
        ({"inputs": [1.0, 2.0], "seed": 0}, "either inputs or seed"),
        ({"input": [1.0]}, "no keyword 'input'"),
        ({"engine": "native"}, "no keyword 'engine'"),
        ({"extent": [3, -1]}, "extent needs a whole number"),
        ({"extent": "3x4"}, "extent needs a whole number"),
        ({"rtol": -1}, "rtol needs a number"),
        ({"lower_to": "llvm"}, "unknown level"),
        ({"dialects": MINE}, "as a list"),
    ],
)
def test_bad_keywords(keywords, said):
    assert said in str(failure(UsageError, SUM, **keywords))


def test_the_reproducer_loads_a_pass_of_the_test_file():
    status, said = reproduce(failure(Mismatch, SUM, Subtract(), inputs=[1.0, 0.25]))
    assert status == 4 and "after pass 'subtract'" in said and "got 0.75" in said


def test_a_reproducer_is_left_out_with_a_reason(tmp_path):
    class Local(Subtract):
        name = "local"

    for wrong, reason in [
        (Local(), "pass 'local' is not defined at the top level"),
        (Subtract(f32), "no flag can spell the options of pass 'subtract'"),
    ]:
        assert reason in failure(Mismatch, SUM, wrong).notes[-1].message
    assert len([*tmp_path.glob("*/after.mlir")]) == 2 and not [*tmp_path.glob("*/run.sh")]


def test_checking_starts_from_the_first_ir_that_can_run():
    with pytest.warns(MusairWarning, match="starts from what pass 'lower-mine' leaves.* as right"):
        check_each(MIRRORED, Cse(), LowerMine(), dialects=[MINE], extent=2)
    text = MIRRORED.replace("mine.mirror", "mine.twice")
    with pytest.warns(MusairWarning, match="the input cannot run"):
        error = failure(Mismatch, text, LowerMine(), Subtract(), dialects=[MINE], inputs=X)
    assert error.failed_pass == "subtract"


def test_the_first_ir_is_held_against_what_is_expected():
    given = {"dialects": [MINE], "inputs": X, "expect": X[:, ::-1]}
    with pytest.warns(MusairWarning, match="the input cannot run"):
        check_each(MIRRORED, LowerMine(), **given)
    error = failure(Mismatch, MIRRORED, Cse(), LowerMine("value"), **given)
    assert error.failed_pass == "lower-mine" and "by this store, in thread (0, 0, 0)" in str(error)
    assert "may also be in the input or in pass 'cse'" in str(error)
    status, said = reproduce(error)
    assert status == 4 and "after pass 'lower-mine'" in said


def test_a_race_that_only_some_trials_have_is_the_lowerings():
    one_round = MIRRORED.replace("step %same", "step %far").replace(
        "%same = arith.constant 1", "%far = arith.constant 100"
    )
    error = failure(Fault, one_round, LowerMine("first"), dialects=[MINE])
    assert (error.kind, error.failed_pass) == ("race", "lower-mine") and "128x64" in str(error)


def test_an_overflow_that_only_some_trials_have_is_the_lowerings():
    late = "%far = arith.constant 100 : index scf.for %r = %far to %n step %far"
    text = MIRRORED.replace("scf.for %r = %c0 to %n step %same", late)
    error = failure(Fault, text, LowerMine("bounds"), dialects=[MINE])
    assert (error.kind, error.failed_pass) == ("out-of-bounds", "lower-mine")


@pytest.mark.parametrize("passes", [[], [Cse()]])
def test_if_nothing_can_run_nothing_passes(passes):
    error = failure(InputError, MIRRORED, *passes, dialects=[MINE])
    assert "nothing is checked" in error.message and "'mine.mirror'" in error.message


def test_passes_into_a_dialect_and_out_of_it_are_checked_as_one():
    with pytest.warns(MusairWarning, match="between passes 'raise-mine' and 'lower-mine' cannot"):
        check_each(DOUBLE, RaiseMine(), LowerMine(), dialects=[MINE])
    error = failure(Mismatch, SUM, RaiseMine(), LowerMine(), dialects=[MINE])
    assert error.failed_pass == "lower-mine" and "also be in pass 'raise-mine'" in str(error)
    status, said = reproduce(error)
    assert status == 4 and "also be in pass 'raise-mine'" in said


def test_a_pipeline_that_ends_on_ir_that_cannot_run():
    error = failure(InputError, DOUBLE, RaiseMine(), dialects=[MINE])
    assert error.failed_pass == "raise-mine" and "cannot be checked" in error.message


def test_a_declared_lowering_runs_the_input():
    check_each(MIRRORED, Cse(), lower_to="ref", dialects=[SOUND], inputs=X, expect=X[:, ::-1])
    check_each(DOUBLE, RaiseMine(), dialects=[SOUND])
    assert failure(Mismatch, SUM, RaiseMine(), dialects=[SOUND]).failed_pass == "raise-mine"
    error = failure(Mismatch, MIRRORED, LowerMine("value"), dialects=[SOUND], inputs=X)
    status, said = reproduce(error)
    assert status == 4 and "after pass 'lower-mine'" in said and "the first difference" in said


@pytest.mark.parametrize(("passes", "level"), [([], "ref"), ([LowerMine("value")], None)])
def test_a_lowering_that_is_held_against_itself_does_not_pass_in_silence(passes, level):
    given = {"dialects": [declared("value")], "inputs": X, "expect": None, "extent": None}
    with pytest.warns(MusairWarning, match="'lower-mine', whose results are taken as") as caught:
        check_each(MIRRORED, *passes, lower_to=level, **given)
    assert [each.message.position.line for each in caught] == [10]
    check_each(MIRRORED, Cse(), **given)


def test_a_declared_lowering_that_is_wrong_is_named():
    error = failure(Fault, MIRRORED, Cse(), dialects=[declared("first")])
    place = "in what pass 'lower-mine' makes of 'mine.mirror'"
    assert error.message.startswith(f"before any pass: {place}: ")
    given = {"dialects": [declared("value")], "inputs": X, "expect": X[:, ::-1]}
    assert "by way of pass 'lower-mine'" in str(failure(Mismatch, MIRRORED, Cse(), **given))
    error = failure(Mismatch, DOUBLE, RaiseMine(), dialects=[declared("value")])
    assert error.failed_pass == "raise-mine" and "by way of pass 'lower-mine'" in str(error)
    assert "dialect 'mine' is not defined at the top level" in error.notes[-1].message
    error = failure(InputError, DOUBLE, RaiseMine(), dialects=[declared("lazy")])
    assert "'mine.twice' is left after 'lower-mine'" in error.message


@pytest.mark.parametrize(
    ("flag", "status", "said"),
    [
        ("--lower-mine", 0, "warning: the input cannot run"),
        ("--lower-to=simt", 1, "error: nothing is checked"),
    ],
)
def test_the_command(flag, status, said):
    words = ["musa-opt", f"--load-pass-plugin={PLUGIN}", flag, "--check-each", "--extent=2"]
    done = subprocess.run(words, input=MIRRORED, capture_output=True, text=True)
    assert done.returncode == status and re.search(said, done.stderr)
    assert bool(done.stdout) == (status == 0)
