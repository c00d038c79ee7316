"""--pipeline-copies takes a buffer however it is read, and only if it is only read."""

from itertools import cycle

import pytest
from numpy.testing import assert_array_equal

import musair
from musair.passes.pipeline_copies import PipelineCopies
from musair.testing import transform

from support.column_sums import PARTS, ROWS, expected, source, with_remarks
from support.sampling import sampled

pytestmark = pytest.mark.both_engines

COLUMN = "memref<4xi32, strided<[64], offset: ?>, 3>"
HALF = "memref<2x64xi32, strided<[64, 1], offset: 128>, 3>"
SUBVIEW = f"%column = memref.subview %buf[0, %t] [4, 1] [1, 1] : $tile to {COLUMN}"
FROM_COLUMN = f"%v = memref.load %column[%r] : {COLUMN}"
FLAT = "%base = arith.muli %r, %c64 : index\n %at = arith.addi %base, %t : index"
READERS = {
    "load": {},
    "vector load": {
        "read": """%one = vector.load %buf[%r, %t] : $tile, vector<1xi32>
            %v = vector.extract %one[0] : i32 from vector<1xi32>"""
    },
    "subview": {"read": f"{SUBVIEW}\n{FROM_COLUMN}"},
    "views before the loop": {
        "before": f"""{PARTS["top"]}\n{SUBVIEW}
            %any = memref.cast %column : {COLUMN} to {COLUMN.replace("4x", "?x")}
            %unused = memref.cast %buf : $tile to memref<?x?xi32, 3>""",
        "top": "",
        "read": f"%v = memref.load %any[%r] : {COLUMN.replace('4x', '?x')}",
    },
    "collapse": {
        "read": f"""%flat = memref.collapse_shape %buf [[0, 1]] : $tile into memref<256xi32, 3>
            {FLAT}
            %v = memref.load %flat[%at] : memref<256xi32, 3>"""
    },
    "reinterpret": {
        "before": """%flat = memref.reinterpret_cast %buf to offset: [0], sizes: [256], strides: [1]
            : $tile to memref<256xi32, 3>""",
        "read": f"{FLAT}\n %v = memref.load %flat[%at] : memref<256xi32, 3>",
    },
    "pointer to an element": {
        "read": """%own = musa.pointer_of %buf[%r, %t] : $tile -> !musa.ptr<shared>
            %v = simt.load %own : !musa.ptr<shared> -> i32"""
    },
    "pointer before the loop": {
        "before": PARTS["top"],
        "top": "",
        "read": f"""{FLAT}
            %bytes = arith.muli %at, %c4 : index
            %own = musa.ptr_add %p, %bytes : !musa.ptr<shared>, index
            %v = simt.load %own : !musa.ptr<shared> -> i32""",
    },
    "copy": {
        "before": "%own = simt.local : memref<4xi32, 5>",
        "read": f"""{SUBVIEW}
            memref.copy %column, %own : {COLUMN} to memref<4xi32, 5>
            %v = memref.load %own[%r] : memref<4xi32, 5>""",
    },
    "sizes": {
        "before": "%width = memref.dim %buf, %c1 : $tile",
        "read": """%column = arith.remui %t, %width : index
            %v = memref.load %buf[%r, %column] : $tile""",
        "after": "%height = memref.dim %buf, %c0 : $tile",
    },
    "buffer in the loop": {"shared": "", "top": f"{PARTS['shared']}\n{PARTS['top']}"},
    "two halves": {
        "load": f"""%half = memref.subview %buf[2, 0] [2, 64] [1, 1] : $tile to {HALF}
            %q = musa.pointer_of %half : {HALF} -> !musa.ptr<shared>
            %later = arith.addi %row, %i2 : i32
            tme.load %p, %d box [64, 2] at [0, %row] barrier %i1 bytes %i512 : !musa.tensor_desc
            tme.load %q, %d box [64, 2] at [0, %later] barrier %i1 bytes %i512
                : !musa.tensor_desc"""
    },
}
OPTIONS = [(2, False), (3, True), (4, False), (1, True), (3, False), (2, True)]
CASES = sampled(
    [(reader, *options) for reader in READERS for options in OPTIONS],
    [(reader, *options) for reader, options in zip(READERS, cycle(OPTIONS))],
)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_sums_stay(case):
    reader, stages, specialize = case
    pipeline = PipelineCopies(stages=stages, warp_specialize=specialize)
    module, (said,) = with_remarks(source(**READERS[reader]), pipeline)
    assert f"run in {stages} stage" in said and ("producer warp" in said) == specialize
    run = musair.compile(module)
    for lb, ub in [(0, 0), (0, 4), (0, 8), (4, 16), (8, 23), (0, 20), (0, 40)]:
        assert_array_equal(run(ROWS, lb, ub), expected(lb, ub))


LOAD = "%x = memref.load %buf[%c0, %t] : $tile"
REFUSED = {
    "store": ({"end": "memref.store %i0, %buf[%c0, %t] : $tile"}, "only be read"),
    "store to a view": (
        {"before": SUBVIEW, "end": f"memref.store %i0, %column[%c0] : {COLUMN}"},
        "only be read",
    ),
    "copy to it": (
        {
            "before": "%own = simt.local : memref<4xi32, 5>",
            "end": f"{SUBVIEW}\n memref.copy %own, %column : memref<4xi32, 5> to {COLUMN}",
        },
        "only be read",
    ),
    "read before the wait": ({"top": f"{LOAD}\n{PARTS['top']}"}, "only be read"),
    "read after the loop": ({"after": LOAD}, "only be read"),
    "chosen": (
        {"end": f"%c = arith.select %first, %buf, %buf : $tile\n{LOAD.replace('%buf', '%c')}"},
        "only through views",
    ),
    "moving place": (
        {"top": "%p = musa.pointer_of %buf[%k, %c0] : $tile -> !musa.ptr<shared>"},
        "fixed places",
    ),
    "varying box": ({"load": PARTS["load"].replace("[64, 4]", "[64, %row]")}, "size of its copies"),
    "varying bulk": (
        {
            "load": """%from = musa.pointer_of %out : memref<64xi32, 1> -> !musa.ptr<global>
                tme.load_bulk %p, %from bytes %row barrier %i1"""
        },
        "size of its copies",
    ),
    "size outside": ({"after": "%size = memref.dim %buf, %lb : $tile"}, "not a constant"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_what_is_not_safe_stays_as_it_is(case):
    parts, reason = REFUSED[case]
    module, (said,) = with_remarks(source(**parts), PipelineCopies())
    assert "not pipelined" in said and reason in said
    assert module.is_structurally_equivalent(transform(source(**parts)))
