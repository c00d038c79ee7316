"""Which trials --check-each leaves out, what it says of them, and what it tries instead."""

import re
import tempfile
import warnings

import numpy as np
import pytest
from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Dialect
from xdsl.irdl import IRDLOperation, irdl_op_definition, region_def, traits_def
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter
from xdsl.traits import NoTerminator

from musair.diagnostics import Fault, Mismatch, MusairWarning
from musair.dialects.lowering import Lowering
from musair.testing import check_each
from musair.tools import opt
from musair.upstream import arith

from support.paths import DATA


@irdl_op_definition
class MacroOp(IRDLOperation):
    """Its lowering makes the code of its region."""

    name = "own.macro"
    body = region_def("single_block")
    traits = traits_def(NoTerminator())
    assembly_format = "$body attr-dict"


class Expand(ModulePass):
    name = "expand"

    def apply(self, ctx, op):
        for macro in [each for each in op.walk() if isinstance(each, MacroOp)]:
            mapper = {}
            for inner in macro.body.walk():
                inner.location = macro.location
            ops = [each.clone(mapper) for each in macro.body.ops]
            Rewriter.replace_op(macro, ops, [])


OWN = Dialect("own", [MacroOp], [], [Lowering(Expand())])


class Raise(ModulePass):
    """Adds one to each constant that is named `%limit`."""

    name = "raise"

    def apply(self, ctx, op):
        for each in op.walk():
            if isinstance(each, arith.ConstantOp) and each.result.name_hint == "limit":
                each.value = IntegerAttr(each.value.value.data + 1, each.result.type)


def program(body, *, takes_index=False):
    """One block, with a thread for each element."""
    return f"""!row = memref<?xf32, 1>
simt.kernel @k(%x: !row, %i: index) {{
  %t = simt.thread_id x : index
  %size = simt.block_dim x : index
  %v = memref.load %x[%t] : !row
  %zero = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  {body}
  simt.return
}}
func.func @main(%x: memref<?xf32>{", %i: index" * takes_index}) {{
  %c0 = arith.constant 0 : index
  %n = memref.dim %x, %c0 : memref<?xf32>
  %d = musa.malloc(%n) : !row
  musa.memcpy host_to_device %d, %x : !row, memref<?xf32>
  musa.launch @k grid [1] block [%n] args(%d, {"%i" if takes_index else "%c0"} : !row, index)
  musa.memcpy device_to_host %x, %d : memref<?xf32>, !row
  return
}}"""


def macro(body):
    return f"own.macro {{\n{body}\n}}"


def when(condition, body):
    return f"%if = arith.cmpi {condition} : index\nscf.if %if {{\n{body}\n}}"


def cells(shape, index):
    type = f"memref<{shape}xf32, 3>"
    return f"%s = simt.shared : {type}\nmemref.store %v, %s[{index}] : {type}"


UNWRITTEN = """%s = simt.shared : memref<1024xf32, 3>
%w = memref.load %s[%t] : memref<1024xf32, 3>
%sum = arith.addf %w, %v : f32
memref.store %sum, %x[%t] : !row"""
LATE = "ugt, %size, %c32"
PAST_THE_END = when(LATE, "%w = memref.load %x[%size] : !row")


@pytest.fixture(autouse=True)
def strict(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    warnings.simplefilter("error")


@pytest.mark.parametrize(
    ("body", "takes_index", "kind"),
    [
        (cells(32, "%t"), False, "out-of-bounds"),
        (cells(32, "%t"), True, "out-of-bounds"),
        (cells(1000, "%t"), False, "out-of-bounds"),
        (cells("1024x8", "%t, %i"), True, "out-of-bounds"),
        (when(LATE, UNWRITTEN), True, "uninitialized"),
        (PAST_THE_END, False, "out-of-bounds"),
        (
            when(LATE, "%q = arith.divui %t, %i : index\n%w = memref.load %x[%q] : !row"),
            False,
            "division-by-zero",
        ),
    ],
)
def test_a_fault_that_no_argument_explains_is_the_lowerings(body, takes_index, kind):
    with pytest.raises(Fault, match="in what pass 'expand' makes of") as caught:
        check_each(program(macro(body), takes_index=takes_index), dialects=[OWN])
    assert caught.value.kind == kind and "with --extent or --input" in str(caught.value)


def test_an_assertion_of_a_standard_pass_is_no_excuse():
    first = "%i = arith.constant 0 : index\n%v = tensor.extract %x[%i] : tensor<?xf32>"
    body = macro(f"{first}\nmemref.store %v, %y[] : memref<f32>")
    text = f"func.func @main(%x: tensor<?xf32>, %y: memref<f32>) {{\n{body}\nreturn\n}}"
    own = Dialect("own", [MacroOp], [], [Lowering(Expand(), before="convert-linalg-to-tile")])
    with pytest.raises(Fault, match="in what pass 'expand' makes of"):
        check_each(text, dialects=[own])
    check_each(text, dialects=[own], extent=1)


def test_the_way_out():
    text = program(macro(cells(32, "%t")))
    check_each(text, dialects=[OWN], extent=[1, 32])
    check_each(text, dialects=[OWN], inputs=np.ones(32, np.float32))


@pytest.mark.parametrize(
    ("body", "takes_index"),
    [
        ("%w = memref.load %x[%i] : !row", True),
        ('%fits = arith.cmpi ule, %size, %c32 : index\ncf.assert %fits, "too wide"', False),
    ],
)
def test_arguments_that_the_op_may_forbid_get_one_warning(body, takes_index):
    with pytest.warns(MusairWarning, match="left out, since it fails in what pass") as caught:
        check_each(program(macro(body), takes_index=takes_index), dialects=[OWN])
    assert len(caught) == 1


def test_a_race_of_the_input_is_not_left_out_in_silence():
    with pytest.warns(MusairWarning, match="left out, since it fails in '@main' before any pass"):
        check_each(program(when(LATE, cells(1, "%zero"))))
    check_each(program(cells(32, "%t")))


@pytest.mark.parametrize(("room", "limit"), [(1024, 600), (700, 650), (32, 25)])
def test_the_largest_size_that_runs_is_tried(room, limit):
    negate = when("eq, %t, %limit", "%w = arith.negf %v : f32\nmemref.store %w, %x[%t] : !row")
    body = f"{cells(room, '%t')}\n%limit = arith.constant {limit} : index\n{negate}"
    with pytest.raises(Mismatch, match=rf"in the trial '@main'\({room} from"):
        check_each(program(body), Raise())


def test_remarks_say_what_is_and_is_not_checked(tmp_path, capsys):
    (file := tmp_path / "a.mlir").write_text(program(""))
    words = [str(file), f"--load-pass-plugin={DATA / 'plugins/mirror.py'}", "--raise-mine", "--cse"]
    assert opt.main([*words, "--check-each"]) == 0 and not capsys.readouterr().err
    assert opt.main([*words, "--check-each", "--remarks"]) == 0
    said = capsys.readouterr().err
    assert re.search(r"'@main'\(1061 .* is left out: .*1061 threads.* \[invalid-launch\]", said)
    sizes = re.findall(r"^  '@main'\((\d+)", said, re.MULTILINE)
    assert set(map(int, sizes)) == {1, 20, 37, 128, 259, 1021, 1024}
    assert f"'@main' gets {len(sizes)} trials" in said
    assert re.findall("pass '(.*)' has changed nothing", said) == ["raise-mine"]


def test_the_diff_begins_with_the_kernel_at_fault():
    harmless = "".join(
        f"simt.kernel @idle{n}() {{\n%limit = arith.constant 1 : index\nsimt.return\n}}\n"
        for n in range(9)
    )
    text = program(f"%limit = arith.constant 0 : index\n{when('ult, %t, %limit', UNWRITTEN)}")
    with pytest.raises(Fault) as caught:
        check_each(harmless + text, Raise(), extent=4)
    diff = caught.value.notes[-2].message.splitlines()
    assert diff[1].endswith("@@ k") and diff[4] == "-    %limit = arith.constant 0 : index"
    assert diff[-1].startswith("... the reproducer")


def test_a_buffer_without_a_name_is_told_by_its_place():
    text = program("memref.store %v, %x[%t] : !row").replace("%d", "%0")
    x = np.ones(4, np.float32)
    with pytest.raises(Mismatch, match=r"of the buffer of 16 bytes allocated at .*:14:3"):
        check_each(text, inputs=x, expect=2 * x)
