"""What memref ops require is checked alike on the host, on both engines and in C++."""

import re
from functools import cache

import pytest

import musair
from musair.diagnostics import Fault, FaultKind, InputError
from musair.passes.lower_simt import LowerSimt
from musair.tools import translate
from musair.upstream.printer import print_module

from support import kernels
from support.sampling import sweep_only
from support.sides import ROUTES, Failed, after, emitted, on_engine, program

pytestmark = [pytest.mark.both_engines, pytest.mark.cpp]

BEFORE = """!X = memref<96xi64>
!M = memref<4x4xi64>
!D = memref<?x?xi64>
!S = memref<?x?xi64, strided<[?, ?], offset: ?>>
!E = memref<?x?x2xi64>
!V = vector<3xi64>
!B = vector<3xi1>"""
# In each, element [i, j] is 100 + 4 i + j, and memory goes on after the last.
VIEWS = """%m = memref.reinterpret_cast %x to offset: [0], sizes: [4, 4], strides: [4, 1] : !X to !M
%any = memref.cast %m : !M to !D
%s = memref.cast %m : !M to !S
%five = arith.constant 5 : i64
%fives = arith.constant dense<5> : !V
%two = vector.create_mask %d2 : !B
"""
PART = "%p = memref.subview %m[%d1, %d1] [%d2, %d2] [%d1, %d1] : !M to !S\n"
SUM = "\n%sum = vector.reduction <add>, %v : !V into i64\nput %sum : i64"
# The last line of each is at fault.
FAULTS = {
    "memref.load %m[%d0, %d5] : !M": "index [0, 5] is outside a memref of shape [4, 4]",
    "memref.load %m[%c0, %c4] : !M": "index [0, 4] is outside",
    "memref.load %any[%d1, %dm1] : !D": "index [1, -1] is outside a memref of shape [4, 4]",
    "memref.load %m[%d4, %d0] : !M": "index [4, 0] is outside",
    f"memref.load %x[%d{2**61}] : !X": f"index [{2**61}] is outside",
    "memref.store %five, %s[%d0, %d4] : !S": "index [0, 4] is outside",
    "memref.atomic_rmw addi %five, %m[%d0, %d4] : (i64, !M) -> i64": "index [0, 4] is outside",
    PART + "memref.load %p[%dm1, %d0] : !S": "index [-1, 0] is outside a memref of shape [2, 2]",
    "vector.load %m[%d0, %d2] : !M, !V": "a vector<3xi64> at index [0, 2] leaves",
    "vector.load %any[%d1, %dm1] : !D, !V": "at index [1, -1] leaves a memref of shape [4, 4]",
    "vector.load %m[%d3, %d0] : !M, vector<2x2xi64>": "at index [3, 0] leaves",
    "vector.store %fives, %any[%d0, %d2] : !D, !V": "at index [0, 2] leaves",
    "vector.maskedload %m[%d0, %d3], %two, %fives : !M, !B, !V into !V": "at index [0, 3] leaves",
    "vector.maskedstore %m[%d4, %d0], %two, %fives : !M, !B, !V": "at index [4, 0] leaves",
    "memref.subview %m[%d0, %d2] [%d1, %d3] [1, 1] : !M to !S": (
        "a subview with offset 2, size 3 and stride 1 leaves dimension 1, of size 4"
    ),
    "memref.subview %any[%d1, 0] [%d3, %d1] [%dm1, 1] : !D to !S": "leaves dimension 0, of size 4",
    "memref.subview %m[%d3, 0] [%dm1, %d1] [1, 1] : !M to !S": "size -1 and stride 1 leaves",
    PART + "memref.copy %p, %any : !S to !D": "a memref of shape [2, 2] is copied to [4, 4]",
    "%v = vector.load %m[%d0, %d0] : !M, vector<2x3xi64>\n"
    "vector.extract %v[0, %d3] : i64 from vector<2x3xi64>": "is outside a vector's extent of 3",
    "vector.insert %five, %fives[%dm1] : i64 into !V": "is outside a vector's extent of 3",
    "arith.remui %d3, %d0 : index": "integer division by zero",
    "%v = arith.extui %two : !B to !V\narith.divsi %fives, %v : !V": "integer division by zero",
    "%i = affine.apply affine_map<()[s] -> (7 mod (s - 2))>()[%d2] memref.load %x[%i] : !X": (
        "by zero"
    ),
    "memref.dim %m, %d2 : !M": "a memref of rank 2 has no dimension 2",
    "memref.expand_shape %any [[0], [1, 2]] output_shape [%d4, %d3, 2] : !D into !E": (
        "an extent of 4 is expanded to [3, 2]"
    ),
    PART + "memref.collapse_shape %p [[0, 1]] : !S into memref<?xi64, strided<[?], offset: ?>>": (
        "dimensions [0, 1] are collapsed, but are not contiguous"
    ),
    PART + "memref.cast %p : !S to !D": "a memref with offset 5 is cast to a type with offset 0",
    "%p = memref.subview %m[0, 0] [%d2, %d2] [1, 1] : !M to !S\nmemref.cast %p : !S to !D": (
        "a memref with stride 4 is cast to a type with stride 2"
    ),
    "%p = memref.subview %m[0, 0] [%d1, %d2] [1, 2] : !M to !S\n"
    "memref.cast %p : !S to memref<1x2xi64>": "with stride 2 is cast to a type with stride 1",
    "memref.reinterpret_cast %x to offset: [0], sizes: [%dm1, %d2], strides: [2, 1] : !X to !S": (
        "a memref cannot have the shape [-1, 2]"
    ),
}
SOUND = {
    "%v = vector.load %any[%d3, %d1] : !D, !V" + SUM: [113 + 114 + 115],
    "%v = vector.maskedload %m[%d0, %d2], %two, %fives : !M, !B, !V into !V" + SUM: [102 + 103 + 5],
    """%none = vector.create_mask %d0 : !B
    %v = vector.maskedload %m[%d9, %dm7], %none, %fives : !M, !B, !V into !V"""
    + SUM: [15],
    """%own = memref.alloca() : !M
    vector.store %fives, %own[%d1, %d1] : !M, !V
    %row = vector.load %m[%d2, %d0] : !M, !V
    vector.maskedstore %own[%d1, %d2], %two, %row : !M, !B, !V
    %v = vector.load %own[%d1, %d1] : !M, !V"""
    + SUM: [5 + 108 + 109],
    """%block = vector.load %m[%d1, %d1] : !M, vector<2x3xi64>
    %v = vector.extract %block[1] : !V from vector<2x3xi64>"""
    + SUM: [109 + 110 + 111],
    """%cells = memref.alloca() : memref<2xvector<3xi64>>
    vector.store %fives, %cells[%d1] : memref<2xvector<3xi64>>, !V
    %v = vector.load %cells[%d1] : memref<2xvector<3xi64>>, !V"""
    + SUM: [15],
    """%empty = memref.subview %m[%d4, %d0] [%d0, %d4] [1, 1] : !M to !S
    %n = memref.dim %empty, %c0 : !S
    put %n : index""": [0],
    """%row = memref.subview %m[0, 0] [%d1, %d2] [%d3, 1] : !M to !S
    %dense = memref.cast %row : !S to !D
    %aligned = memref.assume_alignment %dense, 8 : !D
    %e = memref.load %aligned[%c0, %c1] : !D
    put %e : i64""": [101],
    """%one = memref.subview %m[1, 1] [1, 1] [1, 1] : !M to memref<1xi64, strided<[4], offset: 5>>
    %b, %o, %n, %stride = memref.extract_strided_metadata %one
        : memref<1xi64, strided<[4], offset: 5>> -> memref<i64>, index, index, index
    put %stride : index
    %first = memref.extract_aligned_pointer_as_index %x : !X -> index
    %second = memref.extract_aligned_pointer_as_index %b : memref<i64> -> index
    %gap = arith.subi %second, %first : index
    put %gap : index""": [4, 0],
    """%bytes = memref.alloca() {alignment = 8} : memref<40xi8>
    %words = memref.view %bytes[%d8][%d2, %d2] : memref<40xi8> to !D
    %big = arith.constant 0x0300 : i64
    memref.store %big, %words[%c1, %c0] : !D
    %byte = memref.load %bytes[%c25] : memref<40xi8>
    put %byte : i8""": [3],
    # Each cell is read before the next is made, so one serves for all.
    """%r = memref.alloca_scope -> i64 {
      %start = memref.alloca() : memref<i64>
      memref.store %five, %start[] : memref<i64>
      %last = scf.for %i = %c0 to %d3 step %c1 iter_args(%p = %start) -> memref<i64> {
        %old = memref.load %p[] : memref<i64>
        %cell = memref.alloca() : memref<i64>
        %new = arith.addi %old, %old : i64
        memref.store %new, %cell[] : memref<i64>
        scf.yield %cell : memref<i64>
      }
      %e = memref.load %last[] : memref<i64>
      memref.alloca_scope.return %e : i64
    }
    put %r : i64""": [40],
    """%k = arith.constant -3 : i64
    %old = memref.atomic_rmw maxu %k, %x[%d90] : (i64, !X) -> i64
    %then = memref.atomic_rmw muli %five, %x[%d90] : (i64, !X) -> i64
    %now = memref.atomic_rmw assign %five, %x[%d90] : (i64, !X) -> i64
    put %old : i64
    put %then : i64
    put %now : i64""": [190, -3, -15],
}
EXPECTED = [number for numbers in SOUND.values() for number in numbers]
BODIES = [VIEWS + body for body in (*SOUND, *FAULTS)]
TEXT = program(BODIES, before=BEFORE)
NUMBERED = [(range(n, n + 1), *each) for n, each in enumerate(FAULTS.items(), len(SOUND))]


@cache
def compiled(engine):
    return on_engine(TEXT, engine)


@pytest.mark.parametrize(("side", "engine"), ROUTES)
def test_on_an_engine(side, engine):
    assert compiled(engine)(range(len(SOUND)), side) == EXPECTED
    for numbers, body, message in NUMBERED:
        with pytest.raises(Fault, match=re.escape(message)) as caught:
            compiled(engine)(numbers, side)
        assert TEXT.splitlines()[caught.value.position.line - 1] == body.splitlines()[-1]


@pytest.mark.parametrize(("side", "faults"), [("host", len(FAULTS)), sweep_only("device", 1)])
def test_in_a_release_build_of_cpp(side, faults, tmp_path):
    call = emitted(program(BODIES[: len(SOUND) + faults], [side], BEFORE), tmp_path, "-DNDEBUG")
    assert call(range(len(SOUND)), side) == EXPECTED
    for numbers, _, message in NUMBERED[:faults]:
        words = ".*".join(re.findall(r"[a-z]+", message))
        with pytest.raises(Failed, match=f"returncode=3.*{words}"):
            call(numbers, side)


def test_the_size_of_an_allocation_does_not_wrap_in_cpp(tmp_path):
    body = f"%big = memref.alloc(%d{2**32}, %d{2**32}) : !D\nmemref.dealloc %big : !D"
    with pytest.raises(Failed, match="returncode=3"):
        emitted(program([body], ["host"], BEFORE), tmp_path)(range(1), "host")


GUARDED = "%p = arith.cmpi {} : index\nscf.if %p {{\nmemref.store %tid, %m[%c0, %t] : $m\n}}"


def checks_in(body, **launch):
    text = kernels.source(body, {"m": kernels.zeros(4, 8), "row": kernels.zeros(8)}, **launch)
    return print_module(after(text, [LowerSimt()])).count("ref.check")


@pytest.mark.parametrize(
    ("body", "block", "count"),
    [
        ("memref.store %tid, %m[%c0, %t] : $m", 8, 0),
        ("memref.store %tid, %m[%c0, %t] : $m\nmemref.store %tid, %m[%c1, %t] : $m", 9, 1),
        ("memref.store %tid, %m[%t, %c0] : $m\nmemref.store %tid, %row[%t] : $row", 99, 0),
        ("scf.for %j = %t to %c8 step %c3 {\nmemref.store %tid, %m[%c0, %j] : $m\n}", 99, 0),
        ("scf.for %j = %c0 to %c8 step %c4 {\nvector.load %m[%t, %j] : $m, vector<4xi32>\n}", 4, 0),
        (GUARDED.format("slt, %t, %c8"), 99, 0),
        (GUARDED.format("slt, %t, %c9"), 99, 1),
        (GUARDED.format("sle, %t, %c8"), 99, 1),
        ("%j = arith.remui %t, %c8 : index\nmemref.store %tid, %m[%c0, %j] : $m", 99, 0),
    ],
)
def test_what_is_known_is_not_checked(body, block, count):
    assert checks_in(body, block=block) == count


@pytest.mark.parametrize(
    ("index", "message"),
    [(8, "at element 8 .* of 'row_device'"), (2**62, f"index .{2**62}. is outside")],
)
def test_an_index_from_memory_leaves_the_allocation(index, message):
    body = """%wide = memref.load %at[] : $at
        %i = arith.index_cast %wide : i64 to index
        memref.store %tid, %row[%i] : $row"""
    arrays = {"at": kernels.zeros(dtype="i8") + index, "row": kernels.zeros(8)}
    with pytest.raises(Fault, match=message) as caught:
        kernels.run(body, arrays, block=1)
    assert caught.value.kind is FaultKind.OUT_OF_BOUNDS


LASTING_CELLS = {
    "carried": """%last = scf.for %i = %c0 to %c3 step %c1 iter_args(%p = %first) -> memref<i64> {
      %cell = memref.alloca() : memref<i64>
      %n = arith.index_cast %i : index to i64
      memref.store %n, %cell[] : memref<i64>
      %old = memref.load %p[] : memref<i64>
      put %old : i64
      scf.yield %cell : memref<i64>
    }""",
    "selected and branched": """cf.br ^loop(%c0, %first : index, memref<i64>)
    ^loop(%i: index, %p: memref<i64>):
      %cell = memref.alloca() : memref<i64>
      %n = arith.index_cast %i : index to i64
      memref.store %n, %cell[] : memref<i64>
      %more = arith.cmpi slt, %i, %c2 : index
      %old = memref.load %p[] : memref<i64>
      put %old : i64
      %kept = arith.select %more, %cell, %p : memref<i64>
      %j = arith.addi %i, %c1 : index
      cf.cond_br %more, ^loop(%j, %kept : index, memref<i64>), ^done
    ^done:""",
}
FIRST = """%first = memref.alloca() : memref<i64>
    %seven = arith.constant 7 : i64
    memref.store %seven, %first[] : memref<i64>
"""
GLOBALS = """!G = memref<2x2xi64, strided<[-1, 3], offset: 2>>
memref.global "private" constant @g : !G = dense<[[1, 2], [3, 4]]>
memref.global "private" @odd : memref<1xi4> = dense<-3>"""
HOST_ONLY = """%g = memref.get_global @g : !G
    %e = memref.load %g[%c0, %c1] : !G
    %raw = memref.reinterpret_cast %g to offset: [0], sizes: [6], strides: [1] : !G to memref<6xi64>
    %f = memref.load %raw[%c1] : memref<6xi64>
    %heap = memref.alloc() : !G
    memref.copy %g, %heap : !G to !G
    %h = memref.load %heap[%c1, %c1] : !G
    memref.dealloc %heap : !G
    %odd = memref.get_global @odd : memref<1xi4>
    %o = memref.load %odd[%c0] : memref<1xi4>
    %u = arith.extui %o : i4 to i64
    put %e : i64
    put %f : i64
    put %h : i64
    put %u : i64"""


def test_the_host_keeps_each_cell_and_follows_each_layout(tmp_path):
    bodies = [*(FIRST + body for body in LASTING_CELLS.values()), HOST_ONLY]
    text = program(bodies, ["host"], GLOBALS)
    for call in (on_engine(text), emitted(text, tmp_path)):
        assert call(range(3), "host") == [7, 0, 1, 7, 0, 1, 2, 3, 4, 13]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        *((FIRST + body, "may still be used when the loop") for body in LASTING_CELLS.values()),
        ("%cell = memref.alloca() : memref<4xi8, strided<[-1], offset: 2>>", "must be at least 3"),
        ("%cell = memref.alloca() : memref<4xi8, 3>", "use simt.shared"),
    ],
    ids=[*LASTING_CELLS, "before its start", "shared"],
)
def test_a_kernel_refuses(body, message, tmp_path, capsys):
    (path := tmp_path / "refused.mlir").write_text(program([body], ["device"]))
    with pytest.raises(InputError, match=message) as caught:
        musair.compile(path)
    assert "%cell = memref.alloca" in str(caught.value)
    assert translate.main(["--emit-musa", str(path)]) == 1
    assert message in capsys.readouterr().err


FAR = f"memref<1xi64, strided<[1], offset: {2**35}>>"


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        (FIRST + "memref.dealloc %first : memref<i64>", FaultKind.INVALID_FREE),
        # The next allocation lies at that distance.
        (
            f"""%far = memref.reinterpret_cast %x to offset: [{2**35}], sizes: [1], strides: [1]
                : !X to {FAR}
            memref.load %far[%c0] : {FAR}""",
            FaultKind.OUT_OF_BOUNDS,
        ),
    ],
    ids=["a variable is freed", "a view keeps its allocation"],
)
def test_a_fault_of_the_host(body, kind):
    with pytest.raises(Fault) as caught:
        on_engine(program([body], ["host"], BEFORE))(range(1), "host")
    assert caught.value.kind is kind


def test_the_host_takes_memrefs_with_no_rank_and_strides_that_wrap():
    body = f"""{VIEWS}
        %own = memref.alloca() : !M
        %from = memref.cast %m : !M to memref<*xi64>
        %to = memref.cast %own : !M to memref<*xi64>
        memref.copy %from, %to : memref<*xi64> to memref<*xi64>
        %rank = memref.rank %to : memref<*xi64>
        %one = memref.subview %own[1, 2] [%d1, %d1] [%d{2**62 + 1}, 1] : !M to !S
        %e = memref.load %one[%c0, %c0] : !S
        %n:6 = memref.extract_strided_metadata %one
            : !S -> memref<i64>, index, index, index, index, index
        put %rank : index
        put %e : i64
        put %n#4 : index"""
    assert on_engine(program([body], ["host"], BEFORE))(range(1), "host") == [2, 106, 4]
