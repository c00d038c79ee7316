"""Where --check-each says that a wrong result comes from."""

import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass

import numpy as np
import pytest
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from musair.diagnostics import Fault, Mismatch
from musair.driver.check_each import check_each
from musair.driver.check_each.blame import recording
from musair.driver.source import load_module
from musair.upstream import arith

from support.paths import EXAMPLES

X = np.arange(1, 65, dtype=np.float32)
IDS = """
  %b = simt.block_id x : index
  %t = simt.thread_id x : index
  %c32 = arith.constant 32 : index
  %start = arith.muli %b, %c32 : index
  %i = arith.addi %start, %t : index
  %c40 = arith.constant 40 : index
  %c63 = arith.constant 63 : index
  %is_late = arith.cmpi uge, %i, %c40 : index
  %mirrored = arith.subi %c63, %i : index
  %one = arith.constant 1.0 : f32
  %c8 = arith.constant 8 : index
"""
# The first row of %tmp is padding.
THREE = f"""!row = memref<64xf32, 1>
!rows = memref<2x64xf32, 1>
simt.kernel @square(%x: !row, %junk: !row, %tmp: !rows) {{ {IDS}
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %v = memref.load %x[%i] : !row
  %square = arith.mulf %v, %v : f32
  memref.store %one, %junk[%i] : !row
  memref.store %one, %tmp[%c0, %i] : !rows
  memref.store %square, %tmp[%c1, %i] : !rows
  simt.return
}}
simt.kernel @shift(%tmp: !rows, %shifted: !row, %by: f32) {{ {IDS}
  %c1 = arith.constant 1 : index
  %w = memref.load %tmp[%c1, %i] : !rows
  %sum = arith.addf %w, %by : f32
  memref.store %sum, %shifted[%i] : !row
  simt.return
}}
simt.kernel @negate(%shifted: !row, %out: !row) {{ {IDS}
  %u = memref.load %shifted[%i] : !row
  %negative = arith.negf %u : f32
  memref.store %negative, %out[%i] : !row
  simt.return
}}
func.func @main(%input: memref<64xf32>) -> memref<64xf32> {{
  %a = musa.malloc() : !row
  %j = musa.malloc() : !row
  %p = musa.malloc() : !rows
  %q = musa.malloc() : !row
  %r = musa.malloc() : !row
  %zero = arith.constant 0 : i8
  %amount = arith.constant 3.0 : f32
  musa.memcpy host_to_device %a, %input : !row, memref<64xf32>
  musa.memset %q, %zero : !row
  musa.launch @square grid [2] block [32] args(%a, %j, %p : !row, !row, !rows)
  musa.launch @shift grid [2] block [32] args(%p, %q, %amount : !rows, !row, f32)
  musa.launch @negate grid [2] block [32] args(%q, %r : !row, !row)
  %y = memref.alloc() : memref<64xf32>
  musa.memcpy device_to_host %y, %r : memref<64xf32>, !row
  return %y : memref<64xf32>
}}"""


def wrong_from_40(name):
    """Makes the value one in the threads from 40 on."""
    changed = f"%bad = arith.select %is_late, %one, %{name} : f32 memref.store %bad,"
    return f"memref.store %{name},", changed


PADDING = "memref.store %one, %tmp", "memref.store %v, %tmp"
SCRATCH = "memref.store %one, %junk", "memref.store %v, %junk"
ROUNDING = (
    "%square = arith.mulf %v, %v : f32",
    "%k = arith.constant 1.000001 : f32 %h = arith.mulf %v, %k : f32 "
    "%square = arith.mulf %h, %v : f32",
)
MIRROR = [
    ("%square, %tmp[%c1, %i]", "%square, %tmp[%c1, %mirrored]"),
    ("load %tmp[%c1, %i]", "load %tmp[%c1, %mirrored]"),
]


@dataclass(frozen=True)
class Become(ModulePass):
    name = "become"
    text: str

    def apply(self, ctx, op):
        other = load_module(self.text)
        op.body.erase_block(op.body.block, safe_erase=False)
        other.body.move_blocks(op.body)


@pytest.fixture(autouse=True)
def reproducers_in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


def edited(text, *edits):
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    return text


def notes_of(text, *edits, inputs=(X,), raises=Mismatch, **keywords):
    """Each as `its line of source -> its message`. Edits keep the lines where they are."""
    after = edited(text, *edits)
    with pytest.raises(raises) as caught:
        check_each(text, Become(after), inputs=list(inputs), **keywords)
    lines = text.split("\n")
    said = "\n".join(
        f"{lines[note.position.line - 1].strip() if note.position else ''} -> {note.message}"
        for note in caught.value.notes[:-2]
    )
    print(said)
    return said


def has(said, source, message):
    return re.search(f"(?m)^.*{re.escape(source)}.* -> .*{re.escape(message)}", said)


@pytest.mark.parametrize(
    "harmless", [[], [PADDING, SCRATCH], [ROUNDING], MIRROR], ids=["", "unread", "close", "layout"]
)
@pytest.mark.parametrize(
    ("value", "launch", "buffer", "was"),
    [
        ("sum", "1 (kernel 'shift')", "shifted", 1684),
        ("negative", "2 (kernel 'negate')", "out", -1684),
    ],
)
def test_harmless_differences_come_first(harmless, value, launch, buffer, was):
    said = notes_of(THREE, *harmless, wrong_from_40(value))
    assert has(said, "musa.launch", f"first difference is after launch {launch}, in '{buffer}'")
    assert "24 of 64 elements" in said and f"[40]: got 1.0, was {was}.0" in said
    who = "this store, in thread (8, 0, 0) of block (1, 0, 0)"
    assert has(said, f"memref.store %{value}", f"[40] of '{buffer}' was written by {who}")
    assert not has(said, "store %square", "") and "later code" not in said
    assert "before the pass" not in said


def test_padding_and_scratch_of_the_wrong_launch_are_passed_over():
    said = notes_of(THREE, PADDING, SCRATCH, ROUNDING, wrong_from_40("square"))
    assert has(said, "@square", "after launch 0 (kernel 'square'), in 'tmp' (the host's 'p')")
    assert has(said, "memref.store %square", "element [1, 40] of 'tmp' was written by this store")
    assert "junk" not in said and "store %one" not in said


def test_of_two_wrong_launches_the_first_is_named():
    said = notes_of(THREE, wrong_from_40("square"), ("arith.negf %u", "arith.addf %u, %u"))
    assert "first difference is after launch 0" in said and "later code differs too" in said
    assert has(said, "store %negative", "was written by this store")


def test_rounding_that_later_code_magnifies():
    text = edited(THREE, ("arith.negf %u", "math.ceil %u"))
    said = notes_of(text, ROUNDING)
    assert "after launch 0" in said and "that is within the tolerance" in said


def test_a_store_that_is_gone():
    said = notes_of(THREE, ("@shift grid [2]", "@shift grid [1]"))
    assert "after launch 1" in said and "its grid is (1, 1, 1), and was (2, 1, 1)" in said
    assert has(said, "store %sum", "nothing writes element [32] of 'shifted' any more")
    assert has(said, "musa.memset", "it still holds what was written by this fill on the host")


def test_an_output_that_is_left_undefined():
    said = notes_of(THREE, ("@negate grid [2]", "@negate grid [1]"), raises=Fault)
    assert has(said, "device_to_host", "[32] of result 0 was copied here from element 32")
    assert has(said, "store %negative", "nothing writes that element any more")


def test_a_number_that_the_host_passes():
    said = notes_of(THREE, ("constant 3.0", "constant 4.0"))
    assert has(said, "@shift", "its argument 'by' is 4.0, and was 3.0")


def test_a_fill_on_the_host():
    text = edited(THREE, ("@shift grid [2]", "@shift grid [1]"))
    said = notes_of(text, ("constant 0 : i8", "constant 64 : i8"))
    assert "first difference is before launch 1" in said and "reaches the result is [32]" in said
    assert has(said, "musa.memset", "[32] of 'shifted' was written by this fill on the host")


def test_a_copy_after_the_last_launch():
    said = notes_of(THREE, PADDING, ("device_to_host %y, %r", "device_to_host %y, %q"))
    assert "the cause is on the host" in said and "first difference" not in said
    assert has(said, "device_to_host", "[0] of result 0 was copied here from element 0 of 'q'")
    assert "this store" not in said


def test_another_buffer_is_passed():
    said = notes_of(THREE, ("args(%q, %r", "args(%j, %r"))
    assert has(said, "@negate", "it is given 'j' there, and was given 'q'")
    assert "this store" not in said


def test_fused_launches():
    fused = [
        ("musa.launch @negate", "//"),
        ("%p, %q, %amount", "%p, %r, %amount"),
        ("%sum = arith.addf %w, %by", "%sum = arith.subf %by, %w"),
    ]
    said = notes_of(THREE, *fused)
    assert "no longer correspond: the kernels were 'square', 'shift', 'negate', and are " in said
    assert "first difference" not in said
    assert has(said, "store %sum", "by this store, in thread (0, 0, 0) of block (0, 0, 0)")


def test_launches_ahead_of_those_that_are_fused_still_correspond():
    fused = [
        ("musa.launch @negate", "//"),
        ("%p, %q, %amount", "%p, %r, %amount"),
        ("%sum = arith.addf %w, %by", "%n = arith.negf %w : f32 %sum = arith.subf %n, %by"),
    ]
    said = notes_of(THREE, *fused, wrong_from_40("square"))
    assert "no longer correspond" in said and "first difference is after launch 0" in said


def test_a_result_that_was_read_before_later_launches():
    early = "%y = memref.alloc() : memref<64xf32> musa.memcpy device_to_host %y, %q : "
    text = edited(
        THREE,
        ("%y = memref.alloc() : memref<64xf32>", ""),
        ("musa.memcpy device_to_host %y, %r", "//"),
        ("  musa.launch @negate", f"{early}memref<64xf32>, !row musa.launch @negate"),
        ("args(%q, %r", "args(%a, %q"),
    )
    assert "first difference is after launch 1" in notes_of(text, wrong_from_40("sum"))


STEPS = f"""!row = memref<64xf32, 1>
simt.kernel @step(%x: !row, %n: index) {{ {IDS}
  %v = memref.load %x[%i] : !row
  %next = arith.addf %v, %one : f32
  %is_last = arith.cmpi uge, %n, %c32 : index
  memref.store %next, %x[%i] : !row
  simt.return
}}
func.func @main(%input: memref<64xf32>) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c50 = arith.constant 50 : index
  %a = musa.malloc() : !row
  musa.memcpy host_to_device %a, %input : !row, memref<64xf32>
  scf.for %n = %c0 to %c50 step %c1 {{
    musa.launch @step grid [2] block [32] args(%a, %n : !row, index)
  }}
  musa.memcpy device_to_host %input, %a : memref<64xf32>, !row
  return
}}"""
LATE_STEPS = (
    "memref.store %next,",
    "%bad = arith.select %is_last, %v, %next : f32 memref.store %bad,",
)


def test_one_of_many_launches_of_a_kernel():
    said = notes_of(STEPS, LATE_STEPS)
    assert "first difference is after launch 32 (kernel 'step')" in said
    assert "[0]: got 33.0, was 34.0" in said


def test_too_many_launches_to_keep(monkeypatch):
    monkeypatch.setattr(recording, "_MOST_LAUNCHES", 10)
    said = notes_of(STEPS, LATE_STEPS)
    assert "too many" in said and has(said, "store %next", "(launch 49)")


def test_an_atomic():
    atomic = """%cell = musa.pointer_of %shifted : !row -> !musa.ptr<global>
      %old = simt.atomic add %cell, %sum : !musa.ptr<global>, f32"""
    text = edited(THREE, ("memref.store %sum, %shifted[%i] : !row", atomic))
    said = notes_of(text, ("arith.addf %w", "arith.subf %w"))
    assert has(
        said, "simt.atomic", "[0] of 'shifted' was written by this atomic, 64 times, last in"
    )
    assert has(said, "musa.memset", "before that, it was written by this fill")


def test_a_vector_store():
    store = """%four = arith.constant 4 : index
      %at = arith.muli %i, %four : index
      %wide = vector.broadcast %negative : f32 to vector<4xf32>
      vector.store %wide, %out[%at] : !row, vector<4xf32>"""
    text = edited(
        THREE,
        ("memref.store %negative, %out[%i] : !row", store),
        ("@negate grid [2] block [32]", "@negate grid [2] block [8]"),
        (
            "%at = arith.muli %i,",
            "%h = arith.muli %b, %c8 : index %g = arith.addi %h, %t : index %at = arith.muli %g,",
        ),
    )
    bad = "%wide = vector.broadcast %negative : f32 to vector<4xf32>"
    change = bad.replace("%wide", "%all")
    change += " %wide = vector.insert %one, %all[2] : f32 into vector<4xf32>"
    said = notes_of(text, (bad, change))
    assert has(said, "vector.store", "[2] of 'out' was written by this store, in thread (0, 0, 0)")


def test_a_tme_store():
    x = np.arange(7000, dtype=np.float32).reshape(70, 100)
    text = (EXAMPLES / "tme_copy.mlir").read_text()
    said = notes_of(
        text,
        ("%from box [32, 32] at [%column, %row]", "%from box [32, 32] at [%column, %y]"),
        inputs=[x],
    )
    who = "this TME store, in block (0, 1, 0) of kernel 'copy'"
    assert has(said, "tme.store %tile", f"element [32, 0] of 'to' was written by {who}")


def test_a_matrix_store():
    text = (EXAMPLES / "wmma_gemm.mlir").read_text()
    said = notes_of(text, ("ldm %ldm order row : !acc", "ldm %ldm order col : !acc"), inputs=[])
    assert has(said, "tce.wmma.store", "element [0, 1] of 'c' was written by this store, in thread")


HOST = """func.func @main(%x: memref<64xf32>) -> memref<64xf32> {
  %c5 = arith.constant 5 : index
  %k = arith.constant 2.0 : f32
  %y = memref.alloc() : memref<64xf32>
  %z = memref.alloc() : memref<64xf32>
  memref.copy %x, %y : memref<64xf32> to memref<64xf32>
  memref.store %k, %y[%c5] : memref<64xf32>
  memref.copy %y, %z : memref<64xf32> to memref<64xf32>
  return %z : memref<64xf32>
}"""


def test_host_code_alone():
    said = notes_of(HOST, ("2.0", "3.0"))
    assert has(said, "copy %y, %z", "[5] of result 0 was copied here from element 5 of 'y'")
    assert has(said, "memref.store", "that element was written by this store on the host")
    said = notes_of(HOST, ("memref.store", "//"))
    assert has(said, "copy %x, %y", "that element was copied here")
    assert has(said, "memref.store", "before the pass, it was written by this store on the host")


def test_a_number_that_is_returned():
    text = edited(
        THREE,
        ("-> memref<64xf32> {", "-> f32 { %at = arith.constant 41 : index"),
        ("return %y : memref<64xf32>", "%n = memref.load %y[%at] : memref<64xf32> return %n : f32"),
    )
    said = notes_of(text, ("musa.launch @negate", "//"), ("%p, %q, %amount", "%p, %r, %amount"))
    assert has(said, "device_to_host", "result 0 was copied here from element 41 of 'r'")
    assert has(said, "store %sum", "by this store, in thread (9, 0, 0) of block (1, 0, 0)")


def test_a_kernel_that_has_lost_its_output():
    text = edited(THREE, ("musa.memset %q", "musa.memset %r"))
    lost = [
        (", %out: !row", ""),
        ("memref.store %negative", "//"),
        ("args(%q, %r : !row, !row)", "args(%q : !row)"),
    ]
    said = notes_of(text, *lost)
    assert "launch 2 (kernel 'negate') has 'shifted' (64xf32), and had 'shifted'" in said
    assert has(said, "store %negative", "no store of a kernel reaches that element any more")
    assert "cause is on the host" not in said


def test_a_variable_of_narrow_floats():
    text = """musa.symbol @table : memref<4xbf16, 1>
simt.kernel @set(%k: bf16) {
  %t = simt.thread_id x : index
  %table = musa.symbol_address @table : memref<4xbf16, 1>
  %v = arith.addf %k, %k : bf16
  memref.store %v, %table[%t] : memref<4xbf16, 1>
  simt.return
}
func.func @main(%k: bf16) -> memref<4xbf16> {
  musa.launch @set grid [1] block [4] args(%k : bf16)
  %y = memref.alloc() : memref<4xbf16>
  musa.memcpy_from_symbol @table, %y : memref<4xbf16>
  return %y : memref<4xbf16>
}"""
    said = notes_of(text, ("addf", "mulf"), inputs=[3.0])
    assert "after launch 0 (kernel 'set'), in 'table'" in said and "got 9.0, was 6.0" in said


CHAIN = """!a = tensor<?x16xf32>
func.func @main(%x: !a) -> !a {
  %rows = linalg.softmax dimension(1) ins(%x : !a) outs(%x : !a) -> !a
  %columns = linalg.softmax dimension(0) ins(%rows : !a) outs(%x : !a) -> !a
  return %columns : !a
}"""


@pytest.mark.parametrize("kernel", [0, 1])
def test_generated_kernels(kernel):
    @dataclass(frozen=True)
    class Spoil(ModulePass):
        name = "spoil"

        def apply(self, ctx, op):
            ops = [each for each in op.ops if each.name == "tile.kernel"][kernel].walk()
            first = next(each for each in ops if isinstance(each, arith.SubfOp))
            Rewriter.replace_op(first, arith.MulfOp(*first.operands))

    with pytest.raises(Mismatch) as caught:
        check_each(CHAIN, lower_to="tile", after={"outline-kernels": Spoil()}, extent=5)
    _, difference, store = caught.value.notes[:3]
    assert f"after launch {kernel}" in difference.message and "this store" in store.message
    assert difference.position.line == store.position.line == 3 + kernel


def test_the_input_is_not_what_was_expected():
    expected = -(X * X + 3)
    expected[9] = 0
    with pytest.raises(Mismatch, match="before any pass") as caught:
        check_each(THREE, inputs=X, expect=expected)
    assert "thread (9, 0, 0) of block (0, 0, 0) of kernel 'negate'" in str(caught.value)


def test_a_launch_that_follows_pointers_is_not_compared():
    table = "memref<1x!musa.ptr<global>, 1>"
    text = f"""!row = memref<64xf32, 1>
simt.kernel @note(%table: {table}, %x: !row) {{
  %c0 = arith.constant 0 : index
  %p = musa.pointer_of %x : !row -> !musa.ptr<global>
  memref.store %p, %table[%c0] : {table}
  simt.return
}}
simt.kernel @set(%table: {table}) {{
  %c0 = arith.constant 0 : index
  %k = arith.constant 2.0 : f32
  %p = memref.load %table[%c0] : {table}
  %old = simt.atomic add %p, %k : !musa.ptr<global>, f32
  simt.return
}}
func.func @main(%x: memref<64xf32>) {{
  %a = musa.malloc() : !row
  %table = musa.malloc() : {table}
  musa.memcpy host_to_device %a, %x : !row, memref<64xf32>
  musa.launch @note grid [1] block [1] args(%table, %a : {table}, !row)
  musa.launch @set grid [1] block [1] args(%table : {table})
  musa.memcpy device_to_host %x, %a : memref<64xf32>, !row
  return
}}"""
    said = notes_of(text, ("2.0", "3.0"))
    assert (
        has(said, "launch @set", "cannot be compared") and "on the host" not in said.split("\n")[0]
    )
    assert has(said, "simt.atomic", "this atomic, in thread (0, 0, 0)")


def test_launches_that_take_turns_are_not_compared():
    text = """!p = !musa.ptr<global>
simt.kernel @wait(%flag: !p, %out: memref<i32, 1>) {
  %zero = arith.constant 0 : i32
  %seen = scf.while : () -> i32 {
    %v = simt.atomic add %flag, %zero : !p, i32
    %is_unset = arith.cmpi eq, %v, %zero : i32
    scf.condition(%is_unset) %v : i32
  } do {
  ^bb0(%unused: i32):
    scf.yield
  }
  memref.store %seen, %out[] : memref<i32, 1>
  simt.return
}
simt.kernel @set(%flag: !p) {
  %k = arith.constant 7 : i32
  %old = simt.atomic exch %flag, %k : !p, i32
  simt.return
}
func.func @main() -> memref<i32> {
  %zero = arith.constant 0 : i8
  %four = arith.constant 4 : index
  %flag = musa.malloc(%four) : !p
  %out = musa.malloc() : memref<i32, 1>
  musa.memset %flag, %zero bytes %four : !p
  %one = musa.stream_create
  %other = musa.stream_create
  musa.launch @wait grid [1] block [1] stream %one args(%flag, %out : !p, memref<i32, 1>)
  musa.launch @set grid [1] block [1] stream %other args(%flag : !p)
  %y = memref.alloc() : memref<i32>
  musa.memcpy device_to_host %y, %out : memref<i32>, memref<i32, 1>
  return %y : memref<i32>
}"""
    said = notes_of(text, ("constant 7", "constant 8"), inputs=[])
    assert "takes turns with another" in said and "first difference" not in said
    assert has(said, "store %seen", "of kernel 'wait' (launch 0)")


@pytest.mark.parametrize("value", ["square", "negative"])
def test_a_buffer_that_has_grown(value):
    said = notes_of(THREE, ("2x64xf32", "2x72xf32"), wrong_from_40(value))
    assert "launch 0 (kernel 'square') has 'x' (64xf32), 'junk' (64xf32), 'tmp' (2x72xf32)" in said
    moment = "after" if value == "negative" else "before"
    assert f"where the launches correspond, the first difference is {moment} launch 2" in said
    assert "first difference is after launch 1" not in said and "launch 0)" not in said


PRINTING = """!m = memref<8x8xf32, 1>
tile.kernel @k(%x: !m) {
  %t = tile.load %x[0, 0] : !m -> tensor<8x8xf32>
  %limit = arith.constant 50.0 : f32
  %limits = tile.broadcast %limit : f32 -> tensor<8x8xf32>
  %clipped = arith.minimumf %t, %limits : tensor<8x8xf32>
  tile.print "loaded", %t : tensor<8x8xf32>
  tile.print "clipped", %clipped : tensor<8x8xf32>
  %s = arith.addf %t, %t : tensor<8x8xf32>
  tile.store %s, %x[0, 0] : tensor<8x8xf32>, !m
  tile.return
}
func.func @main(%h: memref<8x8xf32>) {
  %d = musa.malloc() : !m
  musa.memcpy host_to_device %d, %h : !m, memref<8x8xf32>
  musa.launch @k grid [1] args(%d : !m)
  musa.memcpy device_to_host %h, %d : memref<8x8xf32>, !m
  return
}"""


def test_a_launch_that_prints_tiles_is_compared():
    said = notes_of(PRINTING, ("addf", "subf"), inputs=[X.reshape(8, 8)])
    assert has(said, "musa.launch", "the first difference is after launch 0 (kernel 'k'), in 'x'")
    assert "cannot be compared" not in said


@pytest.mark.parametrize(
    ("limit", "row", "was"),
    [
        ("51.0", "6: [49, 50, 51, 51, 51, 51, 51, 51]", "6: [49, 50, 50, 50, 50, 50, 50, 50]"),
        ("0xFF800000", f"0: [{', '.join(['-inf'] * 8)}]", "0: [1, 2, 3, 4, 5, 6, 7, 8]"),
    ],
)
def test_of_a_long_printed_text_the_line_that_differs_is_quoted(limit, row, was):
    with pytest.raises(Mismatch) as caught:
        check_each(PRINTING, Become(PRINTING.replace("50.0", limit)), inputs=[X.reshape(8, 8)])
    assert caught.value.message.endswith(f"got '{row}\\n', expected '{was}\\n'")
    assert "below the line 'clipped, block (0, 0, 0)" in caught.value.notes[0].message


def test_a_sound_pass_imports_none_of_this():
    example = str(EXAMPLES / "vector_add.mlir")
    script = f"""import sys
from musair.tools.opt import main
assert main([{example!r}, "--lower-to=ref", "--check-each", "--extent=5"]) == 0
assert not [name for name in sys.modules if "blame" in name or "launch_events" in name]"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
