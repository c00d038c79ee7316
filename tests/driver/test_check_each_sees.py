"""What --check-each looks at with default settings, and what it lets through."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

from musair.driver.check_each import trial_search, trials
from musair.tools import opt, run

from support.paths import DATA, EXAMPLES
from support.sampling import sweep_only

PLUGIN = DATA / "plugins/edit_text.py"


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    """Gives the status and the messages when `old` becomes `new` in `text`."""
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.chdir(tmp_path)

    def edit(text, old, new, *words):
        Path("in.mlir").write_text(text)
        flags = [f"--load-pass-plugin={PLUGIN}", f"--edit=old='{old}' new='{new}'"]
        return opt.main(["in.mlir", *flags, "--check-each", *words]), capsys.readouterr().err

    return edit


def function(types, body, name="main"):
    """Takes %a, %b... and gives %y, which has the type of %a."""
    arguments = ", ".join(f"%{name}: {type}" for name, type in zip("abc", types, strict=False))
    body = body.replace("$", types[0])
    return f"func.func @{name}({arguments}) -> {types[0]} {{\n{body}\nreturn %y : {types[0]}\n}}\n"


def printing(body, threads=2):
    return f"""simt.kernel @k(%x: f32) {{
  %t = simt.thread_id x : i32
  %one = arith.constant 1 : i32
  %other = arith.xori %t, %one : i32
  {body}
  simt.return
}}
func.func @main() {{
  %x = arith.constant 3.0 : f32
  musa.launch @k grid [1] block [{threads}] args(%x : f32)
  return
}}"""


def by_length(condition, limit):
    """Gives %b's sum with itself, or its square for the lengths that meet the condition."""
    return f"""func.func @main(%a: memref<?x?xf32>, %b: f32) -> f32 {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %limit = arith.constant {limit} : index
  %n = memref.dim %a, %c0 : memref<?x?xf32>
  %m = memref.dim %a, %c1 : memref<?x?xf32>
  %low = arith.andi %n, %c1 : index
  %hit = arith.cmpi {condition} : index
  %y = scf.if %hit -> f32 {{
    %square = arith.mulf %b, %b : f32
    scf.yield %square : f32
  }} else {{
    scf.yield %b : f32
  }}
  return %y : f32
}}"""


def compared(type, comparison, constant):
    result = re.sub("[fi]32", "i1", type)
    return f"""func.func @main(%a: {type}) -> {result} {{
  %k = arith.constant {constant} : {type}
  %y = arith.{comparison}, %a, %k : {type}
  return %y : {result}
}}"""


def with_constant(body, value):
    return function(["f32"], f"%k = arith.constant {value} : f32\n{body}")


def look_up(length):
    return f"""func.func @main(%a: memref<{length}xf32>, %b: memref<32xi32>, %c: memref<32xf32>) {{
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %count = arith.constant 32 : index
  scf.for %at = %zero to %count step %one {{
    %i = memref.load %b[%at] : memref<32xi32>
    %j = arith.index_cast %i : i32 to index
    %v = memref.load %a[%j] : memref<{length}xf32>
    memref.store %v, %c[%at] : memref<32xf32>
  }}
  return
}}"""


LOW_BYTE = "%n = arith.trunci %i : i32 to i8 %j = arith.index_castui %n : i8"
SQUARE = "%y = arith.mulf %a, %a : $"
STORE = """func.func @main(%a: memref<f32>, %b: memref<f32>) {
  %v = memref.load %a[] : memref<f32>
  %w = arith.mulf %v, %v : f32
  memref.store %w, %b[] : memref<f32>
  return
}"""
TWO_LINES = 'simt.printf "first %d\\n", %t : i32', 'simt.printf "second\\n"'
PRINTS_TWO = printing(f"%n = {TWO_LINES[0]}\n%m = {TWO_LINES[1]}")
PRINTS_X = printing('%n = simt.printf "x is %.9g\\n", %x : f32')
GATHER = """func.func @main(%a: tensor<8xi32>, %i: index) -> i32 {
  %v = tensor.extract %a[%i] : tensor<8xi32>
  %two = arith.constant 2 : i32
  %y = arith.divsi %v, %two : i32
  return %y : i32
}"""
WRONG = {
    "written argument": (STORE, "mulf", "subf"),
    "argument no longer written": (STORE, "memref.store %w, %b[] : memref<f32>", ""),
    "argument that was only read": (
        STORE,
        "func.return",
        "memref.store %w, %a[] : memref<f32> return",
    ),
    "printed number": (PRINTS_X, "3.000000e+00", "3.01"),
    "printed word": (PRINTS_TWO, "second", "third"),
    "nothing printed": (PRINTS_X, "block [2]", "block [1]"),
    "one thread's order": (
        PRINTS_TWO,
        f"%n = {TWO_LINES[0]}\n    %m = {TWO_LINES[1]}".replace("\\n", "\\0A"),
        f"%m = {TWO_LINES[1]}\n%n = {TWO_LINES[0]}",
    ),
    "small values": (
        function(
            ["tensor<64xf16>"], "%c = arith.constant dense<1.0e-3> : $\n%y = arith.mulf %a, %c : $"
        ),
        "arith.mulf %a, %c",
        "arith.subf %a, %a",
    ),
    "logarithm": (
        function(["f32"], "%l = math.log %a : $\n%y = arith.mulf %l, %a : $"),
        "mulf",
        "addf",
    ),
    "acosh": (
        function(["tensor<9xf32>"], "%l = math.acosh %a : $\n%y = arith.mulf %l, %a : $"),
        "mulf",
        "addf",
    ),
    "large float": (
        function(
            ["tensor<64xf32>"], "%c = arith.constant dense<6.0> : $\n%y = arith.minimumf %a, %c : $"
        ),
        "6.000000e+00",
        "7.0",
    ),
    "negative integer": (function(["i32", "i32"], "%y = arith.divsi %a, %b : $"), "divsi", "divui"),
    "negative data beside an index": (GATHER, "divsi", "divui"),
    "large integer": (
        function(["tensor<64xi64>"], "%y = arith.addi %a, %a : $"),
        "%y = arith.addi %a, %a",
        "%n = arith.trunci %a : tensor<64xi64> to tensor<64xi32>\n"
        "%w = arith.extsi %n : tensor<64xi32> to tensor<64xi64>\n%y = arith.addi %w, %w",
    ),
    "floats that tie": (compared("tensor<64xf32>", "cmpf ogt", "dense<0.0>"), "ogt", "oge"),
    "bound of a number": (compared("i32", "cmpi slt", "100"), "slt", "sle"),
    "bound of an array": (compared("tensor<64xi32>", "cmpi slt", "dense<100>"), "slt", "sle"),
    "flag": (
        function(
            ["tensor<8xf32>", "i1"], "%n = arith.negf %a : $\n%y = arith.select %b, %a, %n : $"
        ),
        "arith.negf",
        "math.absf",
    ),
    "index into a short array": (look_up(2), "%a[%j]", "%a[%zero]"),
    "index into a long array": (look_up(1000), "%j = arith.index_cast %i : i32", LOW_BYTE),
    "narrower result": (
        "func.func @main(%a: i8) -> f32 {\n%y = arith.sitofp %a : i8 to f32\nreturn %y : f32\n}",
        "f32",
        "bf16",
    ),
    "product in a callee": (
        function(["i64"], "%y = func.call @square(%a) : ($) -> $")
        + function(["i64"], "%y = arith.muli %a, %a : $", "square").replace("@", "private @"),
        "%y = arith.muli %a, %a",
        "%n = arith.trunci %a : i64 to i32 %w = arith.extsi %n : i32 to i64 %y = arith.muli %w, %w",
    ),
    "epsilon": (with_constant("%y = arith.addf %a, %k : $", "1.0e-6"), "1.000000e-06", "0.0"),
    "far bound": (with_constant("%y = arith.minimumf %a, %k : $", "448.0"), "4.48", "4.64"),
    "extent of 1": (by_length("eq, %n, %limit", 1), "mulf", "addf"),
    "odd extent": (by_length("eq, %low, %limit", 1), "mulf", "addf"),
    "extent past a tile": (by_length("ugt, %n, %limit", 256), "mulf", "addf"),
    "extent past a block": (by_length("ugt, %n, %limit", 1024), "mulf", "addf"),
    "wide": (by_length("ult, %n, %m", 0), "mulf", "addf"),
    "tall": (by_length("ugt, %n, %m", 0), "mulf", "addf"),
    "other function": (
        function(["f32"], "%y = arith.negf %a : $") + function(["f32"], SQUARE, "other"),
        "mulf",
        "addf",
    ),
}


@pytest.mark.parametrize("name", WRONG)
def test_a_change_is_seen(check, name):
    status, said = check(*WRONG[name])
    assert status == 4, said
    assert "after pass 'edit'" in said


def summing(element):
    """Adds up the elements less their mean, which leaves nothing but rounding errors."""
    return f"""func.func @main(%a: memref<200x{element}>) -> ({element}, {element}) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %last = arith.constant 199 : index
  %n = arith.constant 200 : index
  %count = arith.constant 200.0 : {element}
  %zero = arith.constant 0.0 : {element}
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%s = %zero) -> {element} {{
    %back = arith.subi %last, %i : index
    %v = memref.load %a[%i] : memref<200x{element}>
    %t = arith.addf %s, %v : {element}
    scf.yield %t : {element}
  }}
  %mean = arith.divf %sum, %count : {element}
  %rest = scf.for %j = %c0 to %n step %c1 iter_args(%r = %zero) -> {element} {{
    %w = memref.load %a[%j] : memref<200x{element}>
    %d = arith.subf %w, %mean : {element}
    %u = arith.addf %r, %d : {element}
    scf.yield %u : {element}
  }}
  return %sum, %rest : {element}, {element}
}}"""


HARMLESS = {
    **{f"{t} sum backwards": (summing(t), "%a[%i]", "%a[%back]") for t in ("f64", "f32", "f16")},
    "threads swap texts": (PRINTS_TWO, ", %t : i32", ", %other : i32"),
    "last digits": (PRINTS_X, "3.000000e+00", "3.000001"),
    "last of six decimals": (
        PRINTS_X.replace("%.9g", "%f").replace("3.0", "0.00123449"),
        "1.234490e-03",
        "1.234510e-03",
    ),
    "divisor that can be zero": (function(["i8", "i8"], "%y = arith.divsi %a, %b : $"), "%y", "%z"),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_no_false_alarm(check, name):
    assert check(*HARMLESS[name]) == (0, "")


def test_a_term_lost_from_a_sum_is_no_rounding_error(check):
    assert check(summing("f32"), "%j = %c0", "%j = %c1")[0] == 4


NAN = function(["f32"], "%z = arith.subf %a, %a : $\n%y = arith.divf %z, %z : $")


def test_nan_proves_nothing(check, capsys):
    status, said = check(NAN, "subf %a, %a", "subf %a, %a fastmath<nsz>")
    assert status == 1 and "before any pass: result 0 is all NaN" in said
    np.save("nan.npy", np.float32("nan"))
    assert run.main(["in.mlir", "--seed=0", "--expect=nan.npy"]) == 1
    assert check(function(["f32"], SQUARE), "mulf", "addf", "--input=nan.npy")[0] == 1


def test_if_the_input_always_faults_nothing_passes(check):
    text = function(["i32"], "%z = arith.subi %a, %a : $\n%y = arith.divsi %a, %z : $")
    status, said = check(text, "divsi", "divui")
    assert status == 3 and "before any pass" in said


def test_extents_can_be_given(check, capsys):
    wrong = by_length("eq, %m, %limit", 77), "mulf", "addf"
    status, said = check(*wrong)
    assert status == 0
    assert re.search("warning: after pass 'edit': the code around .*no trial reached it", said)
    assert said.count("warning:") == 1
    status, said = check(*wrong, "--extent=4,2x77")
    assert status == 4 and "in the trial '@main'(2x77 " in said
    assert check(*wrong, "--extent=1x2x3")[0] == 2

    Path("in.mlir").write_text(function(["tensor<?x?xf32>"], SQUARE))
    assert run.main(["in.mlir", "--seed=1", "--extent=2x3"]) == 0
    assert "result 0: 2x3xf32" in capsys.readouterr().out


def test_extents_go_to_the_functions_that_they_fit(check):
    text = function(["tensor<?x?xf32>"], "%y = arith.negf %a : $")
    text += function(["tensor<?xf32>"], SQUARE, "other")
    assert check(text, "mulf", "addf", "--extent=3x5")[0] == 4


def test_a_first_trial_that_never_ends_is_left_out(check, monkeypatch):
    monkeypatch.setattr(trial_search, "_SECONDS_FOR_A_GUESS", 0.3)
    monkeypatch.setattr(trial_search, "_TIMES_FOR_A_GUESS", 0)
    text = """func.func @main(%a: i8) -> i8 {
  cf.br ^wait
^wait:
  %is_odd = arith.trunci %a : i8 to i1
  cf.cond_br %is_odd, ^end, ^wait
^end:
  %y = arith.muli %a, %a : i8
  return %y : i8
}"""
    assert np.random.default_rng(0).integers(8) % 2 == 0
    assert check(text, "muli", "addi")[0] == 4
    status, said = check(text.replace("^end, ^wait", "^wait, ^wait"), "muli", "addi")
    assert status == 124 and "give --input on which it ends" in said


def test_the_arrays_of_a_seed_are_those_of_numpy(check):
    Path("in.mlir").write_text(function(["tensor<?xf32>"], "%y = arith.negf %a : $"))
    np.save("y.npy", -np.random.default_rng(5).uniform(-1, 1, 20).astype(np.float32))
    assert run.main(["in.mlir", "--seed=5", "--expect=y.npy", "--rtol=0", "--atol=0"]) == 0


def test_changes_that_never_run(check):
    idle = PRINTS_X.replace("  musa.launch", "//")
    status, said = check(idle, "x is", "y is")
    assert status == 1 and "'@k' has changed, but nothing launches it, so it never ran" in said
    assert check(idle, "3.000000e+00", "4.0") == (0, "")

    unused = function(["f32"], SQUARE, "unused").replace("@", "private @")
    status, said = check(function(["f32"], "%y = arith.negf %a : $") + unused, "mulf", "addf")
    assert status == 0 and "warning: after pass 'edit': '@unused' has changed, but no" in said


UNREACHED = """memref.global "private" constant @table : memref<f32> = dense<2.0>
func.func @main(%a: memref<?xf32>, %b: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %far = arith.constant 65536 : index
  %five = arith.constant 5.0 : f32
  %n = memref.dim %a, %c0 : memref<?xf32>
  %is_long = arith.cmpi ugt, %n, %far : index
  scf.if %is_long {
    %table = memref.get_global @table : memref<f32>
    %two = memref.load %table[] : memref<f32>
    memref.store %two, %a[%c0] : memref<?xf32>
  }
  scf.if %is_long {
    memref.store %five, %a[%far] : memref<?xf32>
  }
  %y = scf.if %is_long -> f32 {
    scf.yield %b : f32
  } else {
    scf.yield %b : f32
  }
  return %y : f32
}"""
IN_PLACE = """
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, FloatAttr, f32
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

class Change(ModulePass):
    name = "change"
    def apply(self, ctx, module):
        table, main = module.ops
        _, _, five, _, _, _, store, choice, _ = main.body.ops
        {}
"""
CHANGES_IN_PLACE = {
    "Rewriter.erase_op(store.true_region.block.first_op)": 13,
    "choice.true_region.block.last_op.operands = [five.result]": 17,
    "five.value = FloatAttr(6.0, f32)": 14,
    "table.initial_value = DenseIntOrFPElementsAttr.from_list(table.initial_value.type, [3.0])": 9,
}


@pytest.mark.parametrize(("change", "line"), CHANGES_IN_PLACE.items())
def test_a_change_that_only_unreached_code_shows_is_named(check, capsys, change, line):
    Path("in.mlir").write_text(UNREACHED)
    Path("change.py").write_text(IN_PLACE.format(change))
    words = ["in.mlir", "--load-pass-plugin=change.py", "--change", "--check-each"]
    assert opt.main(words) == 0
    places = re.findall(r"in.mlir:(\d+):\d+: warning: .*no trial reached", capsys.readouterr().err)
    assert places == [str(line)]
    assert opt.main([*words, "--extent=70000"]) == 4


def test_a_nested_pass_leaves_other_code_unchanged(check, capsys):
    Path("in.mlir").write_text(UNREACHED.replace("  %n =", "%idle = arith.negf %b : f32\n%n ="))
    assert opt.main(["in.mlir", "-p", "func.func(dce)", "--check-each"]) == 0
    assert capsys.readouterr().err == ""


def test_printed_nan_proves_nothing(check):
    status, said = check(PRINTS_X.replace("3.0", "0x7FC00000"), "x is", "y is")
    assert status == 1 and "the printed numbers are all NaN" in said


def test_a_coarse_last_digit_may_turn_in_few_numbers(check):
    body = """%f = arith.sitofp %t : i32 to f32
      %k = arith.constant STEP : f32
      %v = math.fma %f, %k, %x : f32
      %n = simt.printf "%.1f\\n", %v : f32"""
    # With the step only thread 125 turns, from just below 3.05. Without it all do.
    for step, new, status in (("4.0e-4", "3.00001", 0), ("0.0", "3.1", 4)):
        text = printing(body.replace("STEP", step), threads=128)
        assert check(text, "3.000000e+00", new)[0] == status


def test_a_pass_that_makes_a_loop_endless_is_stopped(check, monkeypatch):
    monkeypatch.setattr(trials, "SECONDS_AFTER_A_PASS", 0.2)
    monkeypatch.setattr(trials, "_TIMES_AFTER_A_PASS", 0)
    text = "func.func @main() {\ncf.br ^a\n^a:\nreturn\n}"
    assert check(text, "func.return", "cf.br ^a")[0] == 124


def test_a_load_that_is_left_in_flight(check):
    text = (EXAMPLES / "tme_copy.mlir").read_text()
    text = re.sub(r"tme.store .*", "", text).replace("-> memref<70x100xf32> {", "{")
    text = re.sub(r"return %.*", "return", text)
    status, said = check(text, "tme.barrier_wait %full phase %phase", "")
    assert status == 3 and "may end while this TME load is in flight" in said


def test_the_reproducer_keeps_what_an_argument_first_got(check, capsys):
    Path("in.mlir").write_text("""func.func @main(%a: memref<f32>) {
      %k = arith.constant 1.0 : f32
      memref.store %k, %a[] : memref<f32>
      return
    }""")
    # Each step is within the tolerance of the one before.
    steps = ["--edit=old=1.000000e+00 new=1.00015", "--edit=old=1.00015 new=1.0003"]
    assert opt.main(["in.mlir", f"--load-pass-plugin={PLUGIN}", *steps, "--check-each"]) == 4
    again = re.search("to reproduce: (.*)", capsys.readouterr().err)[1]
    assert subprocess.run(again, shell=True, capture_output=True).returncode == 4


def test_remarks_come_once(check, capsys):
    example = str(EXAMPLES / "tile_gemm.mlir")
    words = [example, "--lower-to=simt", "--remarks"]
    assert opt.main(words) == 0
    plain = capsys.readouterr().err
    assert opt.main([*words, "--check-each"]) == 0
    before, found, after = capsys.readouterr().err.partition(plain)
    assert "remark:" in plain and found and not after
    assert all("trial" in line for line in before.splitlines() if "remark:" in line)


@pytest.mark.parametrize(
    ("step", "status", "words"),
    [
        ("--edit=old=mulf new-from='a \"b\" $c'", 4, b"result 0 differs"),
        sweep_only("--pass-pipeline=func.func(edit{old=divf})", 1, b"there is no 'divf'"),
    ],
)
def test_the_reproducer_works_from_anywhere(tmp_path, step, status, words):
    folder = tmp_path / os.fsdecode(b"it's \xd6\xd0 $x")
    folder.mkdir()
    shutil.copy(PLUGIN, folder)
    (folder / 'a "b" $c').write_text("addf")
    (folder / "in.mlir").write_text(function(["tensor<?xbf16>"], SQUARE))
    command = [Path(sys.executable).with_name("musa-opt"), "in.mlir", step, "--check-each"]
    first = subprocess.run(
        [*command, f"--load-pass-plugin={PLUGIN.name}"],
        cwd=folder,
        env=os.environ | {"TMPDIR": str(folder)},
        capture_output=True,
    )
    again = re.search(b"to reproduce: (.*)", first.stderr)[1]
    second = subprocess.run(
        again, shell=True, cwd="/", capture_output=True, env={"TMPDIR": tmp_path}
    )
    for done in (first, second):
        assert done.returncode == status and words in done.stderr, done.stderr
