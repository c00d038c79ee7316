"""What a tile kernel prints, against the arrays that it was given."""

import re

import numpy as np
import pytest

import musair
from musair.diagnostics import Fault
from musair.passes.dce import Dce
from musair.rewrite.remarks import listening
from musair.tools import opt

from support.emitted import built, execute
from support.tiles import ALL_TARGETS, DTYPES, gemm_body, launch, lowered, small_numbers, tensor

HEADING = re.compile(r"(.*), block \((\d+), (\d+), (\d+)\): ((?:\d+x)+)(\w+)")


def tiles_in(text):
    """Each label, block and tile, in order. Any line that strays into a tile is an error."""
    lines = iter(text.splitlines())
    for line in lines:
        if match := HEADING.fullmatch(line):
            *outer, width = map(int, match[5].split("x")[:-1])
            rows = []
            for index in np.ndindex(*outer):
                place, _, row = next(lines).rpartition("[")
                assert tuple(map(int, re.findall(r"\d+", place))) == index and row.endswith("]")
                rows.append(row[:-1].split(", "))
            number = int if match[6][0] in "iu" else float
            values = np.array([[*map(number, row)] for row in rows]).reshape(*outer, width)
            yield match[1], tuple(map(int, match.group(2, 3, 4))), values


def print_all(shape, element):
    type, zeros = tensor(shape, element), ", ".join("0" * len(shape))
    return f'%t = tile.load %x[{zeros}] : !x -> {type}\ntile.print "t", %t : {type}'


@pytest.mark.both_engines
def test_the_form_of_the_text(capsys):
    body = f"""{print_all((2, 2, 2), "f32")}
      %b = tile.block_id x
      %n = simt.printf "once for block %ld\\n", %b : index
      %v = memref.load %x[%b, %b, %b] : !x
      tile.print "100% 你", %v : f32
      %i = tile.iota axis 0 : tensor<2xindex>
      tile.print "", %i : tensor<2xindex>"""
    x = np.float32([0.1, -2, 1e20, np.inf, np.nan, -0.0, 6, 7]).reshape(2, 2, 2)
    launch(body, [1], {"x": x})
    assert capsys.readouterr().out.splitlines() == [
        "t, block (0, 0, 0): 2x2x2xf32",
        "0, 0: [0.100000001, -2]",
        "0, 1: [1.00000002e+20, inf]",
        "1, 0: [nan, -0]",
        "1, 1: [6, 7]",
        "once for block 0",
        "100% 你, block (0, 0, 0): 0.100000001",
        "block (0, 0, 0): 2xindex",
        "[0, 1]",
    ]


@pytest.mark.parametrize("element", DTYPES)
@pytest.mark.both_engines
def test_each_element_is_told_from_all_others_of_its_type(element, capsys):
    dtype = np.dtype(DTYPES[element])
    x = np.random.default_rng(0).integers(256, size=(4, 32 * dtype.itemsize), dtype=np.uint8)
    x = x % 2 == 1 if element == "i1" else x.view(dtype)
    launch(print_all(x.shape, element), [1], {"x": x.copy()})
    ((_, _, found),) = tiles_in(capsys.readouterr().out)
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(
            found.astype(dtype).astype(found.dtype), x.astype(found.dtype)
        )


@pytest.mark.parametrize(
    ("shape", "target"),
    [
        ((1,), "mp_31"),
        ((512,), "mp_22"),
        ((64, 1), "mp_21"),
        ((2, 4, 2, 32), "mp_31"),
        # Larger than its shared memory.
        ((64, 64), "mp_10"),
    ],
)
@pytest.mark.both_engines
def test_any_shape_on_any_target(shape, target, capsys):
    x = np.arange(np.prod(shape)).reshape(shape)
    launch(print_all(shape, "i64"), [1], {"x": x.copy()}, target=target)
    ((_, _, found),) = tiles_in(capsys.readouterr().out)
    np.testing.assert_array_equal(found, x, strict=True)


BY_BLOCK = """
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %i = tile.block_id x
  %j = tile.block_id y
  scf.for %k = %c0 to %c2 step %c1 {
    %n = simt.printf "turn %ld of %ld, %ld\\n", %k, %i, %j : index, index, index
    %skips = arith.cmpi eq, %i, %k : index
    scf.if %skips {} else {
      %t = tile.load %x[%j, %i, %k, 0, 0] dims [3, 4] : !x -> tensor<16x32xi32>
      tile.print "t", %t : tensor<16x32xi32>
    }
  }"""
NUMBERED = np.arange(2 * 3 * 2 * 512, dtype=np.int32).reshape(2, 3, 2, 16, 32)


def assert_printed_by_block(text):
    blocks, found = list(np.ndindex(3, 2)), list(tiles_in(text))
    for i, j in blocks:
        own = [values for _, block, values in found if block == (i, j, 0)]
        np.testing.assert_array_equal(own, [NUMBERED[j, i, k] for k in range(2) if k != i])
    turns = [f"turn {k} of {i}, {j}" for k in range(2) for i, j in blocks]
    assert sorted(re.findall("turn.*", text)) == turns


@pytest.mark.parametrize("options", [{}, {"shuffle": 1}, {"engine": "native"}])
def test_blocks_print_one_at_a_time_in_loops_and_branches(options, capsys):
    module, buffers = lowered(BY_BLOCK, [3, 2], {"x": NUMBERED.copy()})
    musair.compile(module, strict=True, **options)(*buffers)
    assert_printed_by_block(capsys.readouterr().out)


@pytest.mark.cpp
def test_emitted_code_prints_the_same(tmp_path):
    module, buffers = lowered(BY_BLOCK, [3, 2], {"x": NUMBERED.copy()})
    assert_printed_by_block(execute(built(tmp_path, str(module)), buffers, 1)[1])


def test_check_each_takes_a_kernel_that_prints(tmp_path, capsys):
    module, _ = lowered(BY_BLOCK, [1, 2], {"x": NUMBERED.copy()}, passes=[Dce()])
    (tmp_path / "in.mlir").write_text(str(module))
    words = [tmp_path / "in.mlir", "--lower-tile", "--check-each", "--seed=0", "-o", tmp_path / "o"]
    assert opt.main(list(map(str, words))) == 0
    assert not capsys.readouterr().out


A, B, C = tensor((32, 32), "f16"), tensor((32, 32), "f16"), tensor((32, 32), "f32")
GEMM = gemm_body((32, 32, 32), ("f16", "f16"), "f32")


def matrices():
    rng = np.random.default_rng(0)
    a, b = small_numbers(rng, (64, 96), "f16"), small_numbers(rng, (96, 32), "f16")
    return {"a": a, "b": b, "c": np.zeros((64, 32), np.float32)}


def printing_gemm(*prints):
    return GEMM.replace("scf.yield", "\n".join([*prints, "scf.yield"]))


@pytest.mark.parametrize(
    ("target", "options"),
    [*((target, {}) for target in ALL_TARGETS[1:]), ("mp_31", {"warp_specialize": True})],
)
@pytest.mark.both_engines
def test_operands_and_accumulators(target, options, capsys):
    arrays = matrices()
    body = printing_gemm(f'tile.print "b", %right : {B}', f'tile.print "old", %so_far : {C}')
    launch(f'{body}\ntile.print "sums", %sums : {C}', [1, 2], arrays, target=target, **options)
    a, b = (arrays[name].astype(np.float32) for name in "ab")
    np.testing.assert_array_equal(arrays["c"], a @ b)
    found = list(tiles_in(capsys.readouterr().out))
    for y in range(2):
        rows, steps = a[32 * y :][:32], range(0, 96, 32)
        expected = [each for k in steps for each in (b[k:][:32], rows[:, :k] @ b[:k])]
        own = [values for _, block, values in found if block == (0, y, 0)]
        np.testing.assert_array_equal(own, [*expected, rows @ b])


def remarks_on(body, **options):
    said = []
    with listening(lambda message, _: said.append(message)):
        lowered(body, [1, 2], matrices(), **options)
    return said


@pytest.mark.parametrize("options", [{}, {"warp_specialize": True}])
@pytest.mark.both_engines
def test_what_does_not_change_the_decisions(options, capsys):
    scalar = printing_gemm('%used = simt.printf "k=%ld\\n", %k : index')
    after = f'{GEMM}\ntile.print "sums", %sums : {C}'
    expected = remarks_on(GEMM, **options)
    assert any("run in 3 stages" in each for each in expected)
    assert remarks_on(scalar, **options) == remarks_on(after, **options) == expected
    launch(scalar, [1, 2], matrices(), **options)
    assert sorted(capsys.readouterr().out.split()) == sorted(["k=0", "k=32", "k=64"] * 2)
    launch(after, [1, 2], arrays := matrices(), **options)
    found = {block[1]: values for _, block, values in tiles_in(capsys.readouterr().out)}
    np.testing.assert_array_equal([*found[0], *found[1]], arrays["a"] @ arrays["b"])


@pytest.mark.parametrize("options", [{}, {"warp_specialize": True}])
def test_a_loop_that_prints_tiles_is_still_pipelined(options):
    body = printing_gemm(f'tile.print "a", %left : {A}', f'tile.print "c", %next : {C}')
    assert remarks_on(body, **options) == remarks_on(GEMM, **options)


def test_printing_hides_no_race_between_blocks():
    body = """%b = tile.block_id x
      %t = tile.broadcast %b : index -> tensor<32xindex>
      %own = arith.index_cast %t : tensor<32xindex> to tensor<32xi32>
      tile.print "before", %own : tensor<32xi32>
      tile.store %own, %x[0] : tensor<32xi32>, !x
      tile.print "after", %own : tensor<32xi32>"""
    module, buffers = lowered(body, [2], {"x": np.zeros(32, np.int32)})
    with pytest.raises(Fault, match="race"):
        musair.compile(module)(*buffers)


@pytest.mark.both_engines
def test_a_fault_in_a_print_does_not_keep_the_next_launch_waiting(capsys, tmp_path):
    text = """tile.kernel @k(%fails: i1) {
      scf.if %fails { %n = simt.printf "%d" }
      %t = tile.iota axis 0 : tensor<2xindex>
      tile.print "t", %t : tensor<2xindex>
      tile.return
    }
    func.func @main() {
      %true = arith.constant true
      %false = arith.constant false
      musa.launch @k grid [1] args(%true : i1)
      musa.launch @k grid [1] args(%false : i1)
      return
    }"""
    with pytest.raises(Fault, match="in printf"):
        musair.compile(text, keep_going=True, save_buffers=tmp_path)()
    assert [values.tolist() for *_, values in tiles_in(capsys.readouterr().out)] == [[0, 1]]
    assert not list(tmp_path.rglob("*.npy")), "the lock is none of the user's buffers"
