"""The passes of examples/passes give NumPy's results, or leave the program alone and say why."""

from string import Template

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import musair
from musair.testing import transform

from support.column_sums import PARTS, ROWS, expected, source, with_remarks
from support.paths import EXAMPLES

pytestmark = pytest.mark.both_engines

with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(EXAMPLES / "passes")
    from double_buffer import DoubleBuffer
    from split_k import SplitK


def assert_left_alone(text, module_pass, reason):
    module, (said,) = with_remarks(text, module_pass)
    assert said.startswith("left alone") and reason in said
    assert module.is_structurally_equivalent(transform(text))


@pytest.mark.parametrize("parts", [{}, {"top": f"simt.barrier\n{PARTS['top']}"}])
def test_double_buffering_keeps_the_sums(parts):
    module, said = with_remarks(source(**parts), DoubleBuffer())
    assert said == ["double-buffered"]
    run = musair.compile(module)
    for lb, ub in [(0, 0), (8, 0), (0, 4), (0, 8), (4, 16), (8, 23), (0, 40)]:
        assert_array_equal(run(ROWS, lb, ub), expected(lb, ub))


READ = "%x = memref.load %buf[%c0, %t] : $tile"


@pytest.mark.parametrize(
    ("parts", "reason"),
    [
        ({"top": f"{READ}\n{PARTS['top']}"}, "another form"),
        ({"load": f"{PARTS['load']}\n{READ}"}, "another form"),
        ({"wait": PARTS["wait"].replace("phase %phase", "phase %i0")}, "must wait for it"),
        ({"end": "memref.store %i0, %out[%t] : memref<64xi32, 1>"}, "only read"),
        ({"after": READ}, "buffer of its own"),
        ({"shared": "%buf = simt.shared offset 0 : $tile"}, "buffer of its own"),
        ({"load": PARTS["load"].replace("[64, 4]", "[64, %row]")}, "constant box"),
        ({"load": PARTS["load"].replace("%row", "%so_far")}, "earlier iterations"),
    ],
)
def test_double_buffering_leaves_alone(parts, reason):
    assert_left_alone(source(**parts), DoubleBuffer(), reason)


def test_double_buffering_leaves_a_tile_that_is_read_in_later_iterations_too():
    once = "%starts = arith.cmpi eq, %k, %lb : index\n %first2 = arith.andi %first, %starts : i1"
    before, _, after = source(top=f"{once}\n{PARTS['top']}").rpartition("scf.if %first")
    assert_left_alone(f"{before}scf.if %first2{after}", DoubleBuffer(), "every iteration")


# The grid leaves out the last rows of the result, and its tiles overhang the last columns.
PRODUCT = """
!a = memref<40x112xf32, 1>
!b = memref<112x24xf32, 1>
!c = memref<40x24xf32, 1>
!tile = tensor<16x16xf32>
tile.kernel @product(%a: !a, %b: !b, %c: !c) {
  %c16 = arith.constant 16 : index
  %end = arith.constant $end : index
  %x = tile.block_id x
  %y = tile.block_id $axis
  %row = arith.muli %x, %c16 : index
  %column = arith.muli %y, %c16 : index
  %first = tile.load %c[%row, %column] : !c -> !tile
  %sum = scf.for %k = %c16 to %end step %c16 iter_args(%so_far = %first) -> !tile {
    %left = tile.load %a[%row, %k] : !a -> !tile
    %right = tile.load %b[%k, %column] : !b -> !tile
    %next = tile.dot $left, %right, %so_far : !tile, !tile -> !tile
    %doubled = arith.addf %next, %next : !tile
    scf.yield $yielded : !tile
  }
  $store
  tile.return
}
func.func @main(%x: memref<40x112xf32>, %y: memref<112x24xf32>, %z: memref<40x24xf32>)
    -> memref<40x24xf32> {
  %a = musa.malloc() : !a
  %b = musa.malloc() : !b
  %c = musa.malloc() : !c
  musa.memcpy host_to_device %a, %x : !a, memref<40x112xf32>
  musa.memcpy host_to_device %b, %y : !b, memref<112x24xf32>
  musa.memcpy host_to_device %c, %z : !c, memref<40x24xf32>
  musa.launch @product grid [2, 2] args(%a, %b, %c : !a, !b, !c)
  musa.launch @product grid [1] args(%a, %b, %c : !a, !b, !c)
  musa.memcpy device_to_host %z, %c : memref<40x24xf32>, !c
  musa.free %a : !a
  musa.free %b : !b
  musa.free %c : !c
  return %z : memref<40x24xf32>
}"""
STORE = "tile.store %sum, %c[%row, %column] : !tile, !c"


def product(**parts):
    usual = {"end": 112, "axis": "y", "left": "%left", "yielded": "%next", "store": STORE}
    return Template(PRODUCT).substitute(usual | parts)


@pytest.mark.parametrize("ways", [2, 4])
def test_splitting_keeps_the_product(ways):
    """Four does not divide the six iterations, and the sum does not start from zero."""
    random = np.random.default_rng(0)
    shapes = (40, 112), (112, 24), (40, 24)
    a, b, c = (random.integers(-9, 9, shape).astype(np.float32) for shape in shapes)
    wanted, whole = c.copy(), a[:, 16:] @ b[16:]
    wanted[:32] += whole[:32]
    wanted[:16, :16] += whole[:16, :16]
    iota = "%unused = tile.iota axis 0 : tensor<16xindex>"
    module, said = with_remarks(product(store=f"{iota}\n{STORE}"), SplitK(ways))
    assert said == [f"split {ways} ways"]
    assert_array_equal(musair.compile(module, leak_check=True)(a, b, c), wanted)


@pytest.mark.parametrize(
    ("parts", "reason"),
    [
        ({"end": 48}, "at least 4 iterations"),
        ({"yielded": "%doubled"}, "only sum"),
        ({"left": "%so_far"}, "only sum"),
        ({"store": ""}, "store the sum"),
        ({"store": f"{STORE}\n{STORE.replace('%sum', '%first')}"}, "store the sum"),
        ({"store": f"%e = math.exp %sum : !tile\n{STORE.replace('%sum', '%e')}"}, "as it is"),
        ({"store": STORE.replace("]", "] dims [1, 0]")}, "plain f32"),
        ({"axis": "z"}, "free z axis"),
    ],
)
def test_splitting_leaves_alone(parts, reason):
    assert_left_alone(product(**parts), SplitK(4), reason)


def test_splitting_leaves_alone_what_it_cannot_launch_or_count():
    assert_left_alone(product().partition("func.func")[0], SplitK(4), "needs launches")
    words = product().replace(
        "%sum = scf.for %k = %c16 to %end step %c16 iter_args(%so_far = %first) -> !tile {",
        """%w16 = arith.constant 16 : i32
        %w112 = arith.constant 112 : i32
        %sum = scf.for %w = %w16 to %w112 step %w16 iter_args(%so_far = %first) -> !tile : i32 {
        %k = arith.index_cast %w : i32 to index""",
    )
    assert_left_alone(words, SplitK(4), "that is an index")


def test_splitting_leaves_alone_tiles_with_layouts():
    _, said = with_remarks(transform(product(), "assign-layouts"), SplitK(4))
    assert said == ["left alone: its tiles have layouts already"]
