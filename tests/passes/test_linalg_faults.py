"""Tensor programs fault where their indices or sizes are wrong, and nowhere else."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import musair
from musair.diagnostics import Fault, InputError

from support.odd_linalg_programs import OddProgram
from support.sampling import sweep_only

pytestmark = pytest.mark.both_engines

ALIASES = """
!v = tensor<?xi32>
!m = tensor<?x?xi32>
!pairs = tensor<?x2xi32>
!at = tensor<?x1xi32>
#both = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
"""


def compiled(parameters, result, body):
    return musair.compile(
        f"""{ALIASES} func.func @main({parameters}) -> {result} {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %zero = arith.constant 0 : i32
          {body}
          return %r : {result} }}"""
    )


def count(*shape):
    return np.arange(1, 1 + np.prod(shape), dtype=np.int32).reshape(shape)


def ints(*numbers):
    return np.array(numbers, np.int32)


@pytest.mark.parametrize(
    ("view", "function"),
    [
        ("tensor.cast %x : !m to !m", lambda x: x),
        ("tensor.extract_slice %x[%c1, %c1] [%n, %n] [1, 1] : !m to !m", lambda x: x[1:3, 1:3]),
        (
            """tensor.pad %x low[0, 1] high[0, 0] {
            ^bb0(%p: index, %q: index): tensor.yield %zero : i32 } : !m to !m""",
            lambda x: np.pad(x, ((0, 0), (1, 0))),
        ),
        ("tensor.splat %zero[%n, %n] : !m", lambda x: np.zeros((2, 2), np.int32)),
    ],
    ids=["buffer", "slice", "pad", "splat"],
)
def test_an_index_must_lie_in_its_dimension_of_a_fused_view(view, function):
    run = compiled(
        "%x: !m, %n: index, %columns: !v",
        "!v",
        f"""%view = {view}
        %r = linalg.map ins(%columns : !v) outs(%columns : !v) (%k: i32, %old: i32) {{
          %j = arith.index_cast %k : i32 to index
          %e = tensor.extract %view[%c1, %j] : !m
          linalg.yield %e : i32 }}""",
    )
    row = function(count(4, 4))[1]
    assert_array_equal(run(count(4, 4), 2, ints(0, len(row) - 1)), row[[0, -1]])
    for bad in (-1, len(row)):
        with pytest.raises(Fault, match=r"tensor\.extract: the index must lie inside"):
            run(count(4, 4), 2, ints(0, bad))


def reading(index):
    return f"""%r = linalg.generic {{iterator_types = ["parallel", "parallel"],
      indexing_maps = [affine_map<(i, j) -> ({index})>, #both]}} ins(%x : !v) outs(%y : !m) {{
      ^bb0(%in: i32, %old: i32): linalg.yield %in : i32 }} -> !m"""


# Parameters, result type and body; then good arguments, their result, and bad arguments.
CASES = {
    "slice": (
        "%x: !v, %o: index, %n: index, %s: index",
        "!v",
        "%r = tensor.extract_slice %x[%o] [%n] [%s] : !v to !v",
        (count(5), 1, 2, 3),
        [2, 5],
        [
            (count(0), 0, 2, 1),
            (count(5), 2**62, 4, 1),
            (count(5), 0, 5, 2**62),
            (count(5), 3, -1, 1),
        ],
    ),
    "dim": (
        "%x: !m, %axis: index",
        "index",
        "%r = tensor.dim %x, %axis : !m",
        (count(2, 3), 1),
        3,
        [(count(2, 3), 2), (count(2, 3), -1)],
    ),
    "concat": (
        "%x: !v",
        "tensor<4xi32>",
        "%r = tensor.concat dim(0) %x, %x : (!v, !v) -> tensor<4xi32>",
        (count(2),),
        [1, 2, 1, 2],
        [(count(3),)],
    ),
    "reshape": (
        "%x: !v, %shape: tensor<2xi32>",
        "tensor<?x2xi32>",
        "%r = tensor.reshape %x(%shape) : (!v, tensor<2xi32>) -> tensor<?x2xi32>",
        (count(4), ints(2, 2)),
        count(2, 2),
        [(count(4), ints(2, 3)), (count(4), ints(3, 2))],
    ),
    "pack": (
        "%x: !v, %y: tensor<?x2xi32>",
        "tensor<?x2xi32>",
        "%r = linalg.pack %x inner_dims_pos = [0] inner_tiles = [2] into %y : !v -> !pairs",
        (count(4), -count(2, 2)),
        count(2, 2),
        [(count(3), count(2, 2)), (count(6), count(2, 2))],
    ),
    "gather": (
        "%x: !m, %at: !at",
        "!m",
        "%r = tensor.gather %x[%at] gather_dims([1]) : (!m, !at) -> !m",
        (count(2, 2), count(1, 1)),
        [[2, 4]],
        [(count(2, 2), count(2, 1)), (count(2, 2), -count(1, 1))],
    ),
    "scatter": (
        "%x: !v, %y: !v, %at: !at",
        "!v",
        "%r = tensor.scatter %y into %x[%at] scatter_dims([0]) unique : (!v, !v, !at) -> !v",
        (count(3), -count(2), count(2, 1)),
        [1, -1, -2],
        [(count(size), count(2), count(rows, 1)) for size, rows in ((2, 2), (0, 2), (3, 1))],
    ),
    "falling map": (
        "%x: !v, %y: !m",
        "!m",
        reading("1 - j + i"),
        (count(3), count(2, 2)),
        [[2, 1], [3, 2]],
        [(count(3), count(3, 2)), (count(9), count(3, 3))],
    ),
    "remainder map": (
        "%x: !v, %y: !m",
        "!m",
        reading("j mod 3"),
        (count(2), count(1, 2)),
        [[1, 2]],
        [(count(2), count(1, 4))],
    ),
    "affine divisor": (
        "%x: !v, %n: index",
        "!v",
        """%r = linalg.map outs(%x : !v) (%old: i32) {
          %i = linalg.index 0 : index
          %q = affine.apply affine_map<(i)[n] -> (i floordiv n)>(%i)[%n]
          %new = arith.index_cast %q : index to i32
          linalg.yield %new : i32 }""",
        (count(3), 2),
        [0, 0, 1],
        [(count(3), 0)],
    ),
    "assertion in a loop": (
        "%x: !v",
        "!v",
        """%r = linalg.map outs(%x : !v) (%old: i32) {
          %i = linalg.index 0 : index
          scf.for %k = %c0 to %i step %c1 {
            %small = arith.cmpi ule, %k, %c1 : index
            cf.assert %small, "must be small" }
          linalg.yield %old : i32 }""",
        (count(3),),
        count(3),
        [(count(4),)],
    ),
    "region that is fused already": (
        "%x: !v, %y: !v",
        "!v",
        """%r = scf.execute_region -> !v {
          %sum = arith.addi %x, %y : !v
          scf.yield %sum : !v } {musa.fused}""",
        (count(2), count(2)),
        [2, 4],
        [(count(2), count(3))],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_bad_indices_and_sizes_fault(name):
    *program, good, expected, bad = CASES[name]
    run = compiled(*program)
    assert_array_equal(run(*good), expected)
    for arguments in bad:
        with pytest.raises(Fault, match=r"assertion failed"):
            run(*arguments)


@pytest.mark.parametrize("combine", ["addi", "subi"])
def test_an_empty_reduction_runs_no_part_of_its_body(combine):
    run = compiled(
        "%x: !m, %table: !v, %first: !v",
        "!v",
        f"""%n = tensor.dim %x, %c1 : !m
        %count = arith.index_cast %n : index to i32
        %r = linalg.reduce ins(%x : !m) outs(%first : !v) dimensions = [1] (%in: i32, %sum: i32) {{
          %scale = tensor.extract %table[%c0] : !v
          %weight = arith.divsi %scale, %count : i32
          %term = arith.muli %in, %weight : i32
          %next = arith.{combine} %sum, %term : i32
          linalg.yield %next : i32 }}""",
    )
    assert_array_equal(run(count(3, 0), count(0), count(3)), count(3))
    sign = 1 if combine == "addi" else -1
    expected = count(3) + sign * 5 * count(3, 20).sum(1)
    assert_array_equal(run(count(3, 20), ints(100), count(3)), expected)


def test_a_sum_keeps_the_sign_of_zero():
    run = compiled(
        "%x: tensor<?xf32>, %first: tensor<f32>",
        "tensor<f32>",
        """%r = linalg.reduce { arith.addf } ins(%x : tensor<?xf32>) outs(%first : tensor<f32>)
        dimensions = [0]""",
    )
    for length in (0, 20):
        assert np.signbit(run(-np.zeros(length, np.float32), -np.zeros((), np.float32)))


@pytest.mark.parametrize(
    ("sums", "expected"),
    [("%old", lambda x, y: y + x), ("%sum", lambda x, y: x.cumsum(1))],
    ids=["reads the elementwise output", "reads the running sum"],
)
def test_an_output_may_read_one_with_another_map(sums, expected):
    run = musair.compile(f"""{ALIASES} func.func @main(%x: !m, %y: !m, %first: !v) -> (!m, !v) {{
      %r:2 = linalg.generic {{indexing_maps = [#both, #both, #row],
          iterator_types = ["parallel", "reduction"]}} ins(%x : !m) outs(%y, %first : !m, !v) {{
        ^bb0(%in: i32, %old: i32, %sum: i32):
          %new = arith.addi %in, {sums} : i32
          %next = arith.maxsi %sum, %new : i32
          linalg.yield %new, %next : i32, i32
      }} -> (!m, !v)
      return %r#0, %r#1 : !m, !v }}""")
    x, y = count(3, 4), 10 * count(3, 4)
    each, largest = run(x, y, ints(0, 0, 0))
    assert_array_equal(each, expected(x, y))
    assert_array_equal(largest, expected(x, y).max(1))


def test_a_convolution_with_a_dynamic_count_of_filters_may_be_flattened():
    image, filters, sums = "tensor<1x4x4x16xi32>", "tensor<?x2x2x16xi32>", "tensor<1x3x3x?xi32>"
    run = compiled(
        f"%x: {image}, %w: {filters}, %y: {sums}",
        "!v",
        f"""%p = linalg.conv_2d_nhwc_fhwc ins(%x, %w : {image}, {filters})
            outs(%y : {sums}) -> {sums}
        %r = tensor.collapse_shape %p [[0, 1, 2, 3]] : {sums} into !v""",
    )
    x, w, y = count(1, 4, 4, 16), count(5, 2, 2, 16), count(1, 3, 3, 5)
    windows = np.lib.stride_tricks.sliding_window_view(x, (2, 2), (1, 2))
    assert_array_equal(run(x, w, y), (y + np.einsum("nhwcrs,frsc->nhwf", windows, w)).ravel())


def test_overlapping_windows_are_not_copied_for_the_tme():
    """Such a copy would read past the image."""
    half, full = "tensor<?x?x?x?xf16>", "tensor<?x?x?x?xf32>"
    run = compiled(
        f"%x: {half}, %w: {half}, %y: {full}",
        full,
        f"%r = linalg.conv_2d_nchw_fchw ins(%x, %w : {half}, {half}) outs(%y : {full}) -> {full}",
    )
    x, w = count(1, 1, 2, 3).astype(np.float16), count(1, 1, 1, 2).astype(np.float16)
    assert_array_equal(run(x, w, np.zeros((1, 1, 2, 2), np.float32)), x[..., :2] + 2 * x[..., 1:])


def test_a_splat_of_terabytes_is_never_stored():
    huge = "tensor<1048576x1048576xi32>"
    run = compiled(
        "%i: index",
        "tensor<2xi32>",
        f"""%all = arith.constant dense<3> : {huge}
        %one = tensor.extract %all[%i, %i] : {huge}
        %part = tensor.extract_slice %all[5, 5] [1, 2] [1, 1] : {huge} to tensor<2xi32>
        %more = tensor.splat %one : tensor<2xi32>
        %r = arith.addi %part, %more : tensor<2xi32>""",
    )
    assert_array_equal(run(77), [6, 6])


def test_index_arithmetic_that_doubles_at_each_op_stays_small():
    squares = (
        f"%p{i} = arith.addi %n{i}, %c1 : index  %n{i + 1} = arith.muli %p{i}, %p{i} : index"
        for i in range(40)
    )
    run = compiled(
        "%x: !v, %n0: index",
        "i32",
        f"""{" ".join(squares)}
        %four = arith.constant 4 : index
        %i = affine.apply affine_map<(n)[d] -> (n mod d)>(%n40)[%four]
        %r = tensor.extract %x[%i] : !v""",
    )
    # Modulo 4, the squares go 1, 0, 1, 0 and so on.
    assert run(count(4), 0) == 1
    assert run(count(4), 1) == 2


def kernel_program(dialect, body):
    """Runs `body` in one thread or block, on copies of two 4x4 arguments, and gives the second."""
    return musair.compile(f"""!host = memref<4x4xi32>
    !device = memref<4x4xi32, 1>
    {dialect}.kernel @k(%x: !device, %y: !device) {{ {body} {dialect}.return }}
    func.func @main(%a: !host, %b: !host) -> !host {{
      %x = musa.malloc() : !device
      %y = musa.malloc() : !device
      musa.memcpy host_to_device %x, %a : !device, !host
      musa.memcpy host_to_device %y, %b : !device, !host
      musa.launch @k grid [1] {"block [1]" if dialect == "simt" else ""}
          args(%x, %y : !device, !device)
      musa.memcpy device_to_host %b, %y : !host, !device
      return %b : !host }}""")


@pytest.mark.parametrize("dialect", ["simt", "tile"])
def test_linalg_runs_on_the_memrefs_of_a_kernel(dialect):
    run = kernel_program(dialect, "linalg.matmul ins(%x, %x : !device, !device) outs(%y : !device)")
    assert_array_equal(run(count(4, 4), -count(4, 4)), count(4, 4) @ count(4, 4) - count(4, 4))


@pytest.mark.parametrize(
    "read",
    [
        "tile.gather %x[%c1, %columns : index, tensor<4xindex>] : !device -> tensor<4xi32>",
        """tile.map (%j = %columns) : tensor<4xindex> -> tensor<4xi32> {
          %e = memref.load %x[%c1, %j] : !device
          tile.yield %e : i32 }""",
    ],
    ids=["gather", "map"],
)
def test_a_tile_kernel_checks_each_dimension(read):
    run = kernel_program(
        "tile",
        f"""%c1 = arith.constant 1 : index
        %given = tile.load %y[0, 0] : !device -> tensor<4xi32>
        %columns = arith.index_cast %given : tensor<4xi32> to tensor<4xindex>
        %row = {read}
        tile.store %row, %y[0, 0] : tensor<4xi32>, !device""",
    )
    assert_array_equal(run(count(4, 4), count(4, 4) - 1)[0], count(4, 4)[1])
    for shift in (0, -2):
        with pytest.raises(Fault, match=r"must lie inside the memref|is outside a memref"):
            run(count(4, 4), count(4, 4) + shift)


@pytest.mark.parametrize(
    ("kind", "seeds"),
    [
        ("tensor", [*range(215, 220), 1016, 1188, 1211]),
        sweep_only("tensor", range(220, 230)),
        ("memref", range(12)),
    ],
)
def test_random_odd_programs(kind, seeds):
    for seed in seeds:
        program = OddProgram(seed, 1 + seed % 5, kind)
        results = musair.compile(program.text)(*program.inputs)
        results = results if isinstance(results, tuple) else (results,)
        for result, expected in zip(results, program.expected, strict=True):
            assert_array_equal(result, expected, f"seed {seed}", strict=True)


@pytest.mark.parametrize("effect", ["memref.store %k, %m[] : memref<i32>", "vector.print %k : i32"])
def test_an_effect_is_not_erased_with_an_unused_tensor(effect):
    body = f"""%unused = linalg.map ins(%r : !v) outs(%r : !v) (%k: i32, %old: i32) {{
      {effect}
      linalg.yield %k : i32
    }}"""
    with pytest.raises(InputError, match="cannot be lowered inside the body"):
        compiled("%r: !v, %m: memref<i32>", "!v", body)
