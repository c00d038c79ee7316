"""The five steps of --lower-tile: each stands alone, and the kernel follows any change between."""

from dataclasses import dataclass
from math import prod

import numpy as np
import pytest
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, MemRefType
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

import musair
from musair.analysis.tiles.kernels import Rearranging, block_level_ops, is_tile, source_layout
from musair.analysis.tiles.products import SIDES, Product, instructions_for, team_threads
from musair.diagnostics import UsageError
from musair.dialects import musa, simt, tile
from musair.dialects.common.tiles import shape_of
from musair.dialects.tile import Engine, EngineKind, SharedLayout
from musair.dialects.tile.bits import log2, make_layout, reduced_layout
from musair.driver.nesting import Nested
from musair.driver.passes import PassManager, run_passes
from musair.driver.source import load_module
from musair.hardware.swizzle import NO_SWIZZLE, SWIZZLES
from musair.passes.lower_tile import LowerTile
from musair.passes.table import pass_type
from musair.upstream import arith
from musair.upstream.printer import print_module

from support.paths import EXAMPLES
from support.random_tile_kernels import RandomKernel
from support.sampling import sampled, sweep_only
from support.tiles import ALL_TARGETS, gemm_body, launch, small_numbers

STEPS = ["assign-layouts", "distribute-tiles", "pipeline-copies", "pack-shared", "place-barriers"]


def passes(*names):
    return [pass_type(name)() for name in names]


def text_after(source, chosen, target="mp_31"):
    module = load_module(source, target=target)
    run_passes(module, chosen)
    return print_module(module)


def renamed(text):
    """Names that were numbered to be unique may be numbered anew after parsing."""
    module = load_module(text)
    for op in module.walk():
        for value in (*op.results, *(a for r in op.regions for b in r.blocks for a in b.args)):
            value.name_hint = None
    return print_module(module)


@pytest.mark.parametrize(
    ("example", "target"),
    [
        ("tile_gemm", "mp_31"),
        sweep_only("flash_attention", "mp_31"),
        sweep_only("flash_attention", "mp_22"),
    ],
)
def test_the_text_between_the_steps_holds_all_that_they_know(example, target):
    text = (EXAMPLES / f"{example}.mlir").read_text()
    whole = renamed(text_after(text, [LowerTile()], target))
    for step in STEPS:
        text = text_after(text, passes(step), target)
        assert renamed(text_after(text, [LowerTile()], target)) == whole, step
    assert renamed(text) == whole


def test_completing_a_kernel_keeps_the_stages_that_were_asked_for():
    source = EXAMPLES / "tile_gemm.mlir"
    begun = [*passes(*STEPS[:2]), pass_type("pipeline-copies")(stages=1)]
    assert text_after(source, [*begun, LowerTile()]) == text_after(source, [LowerTile(stages=1)])


class Scrambler:
    """Runs each op of a kernel in layouts of its own, with conversions round it."""

    def __init__(self, rng, kernel):
        self.rng, self.threads, self.target = rng, kernel.threads, musa.target_of(kernel)

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def registers(self, shape, first=(), taken=()):
        bits = [1 << place for place in range(log2(prod(shape)))]
        free = [bit for bit in bits if bit not in (*first, *taken)] + [0]
        self.rng.shuffle(free)
        return make_layout(shape, [*first, *free][: log2(self.threads)], self.threads)

    def shared(self, shape):
        """Any order of the bits, with a gap somewhere."""
        places = [(axis, n) for axis, extent in enumerate(shape) for n in range(log2(extent))]
        steps, step, gap = {}, 1, self.rng.integers(4, 12)
        for number, index in enumerate(self.rng.permutation(len(places))):
            step += self.pick([0, 1, 3]) if number == gap else 0
            steps[places[index]], step = step, 2 * step
        axes = (tuple(steps[axis, n] for n in range(log2(e))) for axis, e in enumerate(shape))
        return SharedLayout(tuple(axes), self.pick([NO_SWIZZLE, self.pick(SWIZZLES)]))

    def converted(self, value, layout, point):
        steps = [layout]
        if all(isinstance(each, SharedLayout) for each in (tile.layout_of(value), layout)):
            steps.insert(0, self.registers(shape_of(value)))
        elif not any(isinstance(each, SharedLayout) for each in (tile.layout_of(value), layout)):
            is_small = prod(shape_of(value)) <= 1024
            steps = [self.shared(shape_of(value)), layout] if is_small else steps
        ops = []
        for each in steps:
            ops.append(tile.ConvertLayoutOp(ops[-1] if ops else value, each))
        Rewriter.insert_op(ops, point)
        return ops

    def change(self, op, operands, result):
        for place, layout in operands.items():
            ops = self.converted(op.operands[place], layout, InsertPoint.before(op))
            op.operands[place] = ops[-1].result
        for old in filter(is_tile, op.results):
            before, uses = tile.layout_of(old), list(old.uses)
            new = Rewriter.replace_value_with_new_type(old, tile.with_layout(old.type, result))
            back = self.converted(new, before, InsertPoint.after(op))[-1].result
            for use in uses:
                use.operation.operands[use.index] = back
        if isinstance(op, arith.ConstantOp):
            op.value = DenseIntOrFPElementsAttr.new([op.result.type, op.value.data])

    def dot(self, op):
        engines = [Engine(EngineKind.FMA)]
        size = Product.of(op).size
        for kind in (EngineKind.WMMA, EngineKind.SQMMA):
            if not isinstance(shapes := instructions_for(op, kind, self.target), str):
                fitting = [Engine(kind, s) for s in shapes if all(map(int.__le__, s, size))]
                fitting = [each for each in fitting if team_threads(each) <= self.threads]
                engines += [self.pick(fitting)] * 2 if fitting else []
        op.engine = tile.EngineAttr(self.pick(engines))
        product, operands = Product.of(op), {}
        for side in SIDES:
            along, shape = self.pick(SIDES), product.operand_shape(side)
            pitch = shape[along] + self.pick([0, 1, 8])
            operands[side] = SharedLayout.in_panels(shape, along, shape[along], pitch)
            if product.engine.kind is EngineKind.SQMMA:
                operands[side] = product.squad_operand(side, along)
        own = (product.lane_bits, product.register_bits) if product.engine.instruction else ()
        layout = self.registers(product.shape, *own)
        self.change(op, operands | {2: layout}, layout)

    def scramble(self, op):
        tiles = [each for each in (*op.results, *op.operands) if is_tile(each)]
        if isinstance(op, tile.DotOp):
            return self.dot(op)
        is_plain = isinstance(op, tile.ReduceOp) or op.dialect_name() != "scf"
        if not (tiles and is_plain) or any(
            isinstance(tile.layout_of(t), SharedLayout) for t in tiles
        ):
            return None
        result = given = self.registers(shape_of(tiles[0]))
        if isinstance(op, tile.ReduceOp):
            given = self.registers(shape_of(op.inputs[0]))
            result = reduced_layout(given, op.axis.value.data)
        elif isinstance(op, Rearranging) and is_tile(op.source):
            given = source_layout(op, result)
        places = (place for place, operand in enumerate(op.operands) if is_tile(operand))
        return self.change(op, dict.fromkeys(places, given), result)


@dataclass(frozen=True)
class ChangeLayouts(ModulePass):
    name = "change-layouts"
    seed: int

    def apply(self, ctx, module):
        rng = np.random.default_rng(self.seed)
        scrambler = Scrambler(rng, kernel := module.body.block.first_op)
        for op in list(block_level_ops(kernel)):
            if isinstance(op, tile.DotOp) or rng.random() < 0.3:
                scrambler.scramble(op)


@dataclass(frozen=True)
class PadBuffers(ModulePass):
    name = "pad-buffers"
    extra: int

    def apply(self, ctx, module):
        for op in module.walk():
            if isinstance(op, simt.SharedOp):
                type = op.result.type
                rows, columns = type.get_shape()
                shape = [rows, columns + (self.extra if rows <= 128 else 0)]
                padded = MemRefType(type.element_type, shape, memory_space=type.memory_space)
                Rewriter.replace_value_with_new_type(op.result, padded)


def changed_steps(seed):
    """All five, with changes and with the clean-up passes between them."""
    clean_up = passes("canonicalize", "cse", "licm", "dce") if seed % 3 == 0 else []
    assign, distribute, *rest = passes(*STEPS)
    pad = PadBuffers([1, 4, 8][seed % 3 - 1])
    return [assign, ChangeLayouts(seed), *clean_up, distribute, *clean_up, pad, *rest]


def check_random_kernel(seed):
    kernel = RandomKernel(np.random.default_rng(seed))
    target = ("mp_31", "mp_22")[seed % 2]
    launch(kernel.body(), [1], kernel.arrays, target=target, passes=changed_steps(seed))
    for name, expected in kernel.expected.items():
        np.testing.assert_array_equal(kernel.arrays[name], expected)


def check_random_gemm(seed):
    rng = np.random.default_rng(seed)
    target = ("mp_31", "mp_31", "mp_22", "mp_31", "mp_21")[seed % 5]
    types = (("f16", "f16", "f32"), ("i8", "i8", "i32"))[seed % 2]
    shapes = {"a": (50, 72), "b": (72, 40), "c": (50, 40)}
    arrays = {n: small_numbers(rng, s, t) for (n, s), t in zip(shapes.items(), types, strict=True)}
    a, b, c = (array.astype(np.float64) for array in arrays.values())
    body = gemm_body((64, 64, 32), types[:2], types[2])
    launch(body, [1], arrays, target=target, passes=changed_steps(seed))
    np.testing.assert_array_equal(arrays["c"], c + a @ b)


@pytest.mark.both_engines
@pytest.mark.parametrize("seed", sampled(range(12), range(3)))
@pytest.mark.parametrize("check", [check_random_kernel, check_random_gemm])
def test_a_kernel_follows_any_layouts_engines_and_padding(check, seed):
    check(seed)


@pytest.mark.parametrize("target", ALL_TARGETS)
def test_a_kernel_may_fix_its_threads(target):
    text = (EXAMPLES / "tile_gemm.mlir").read_text()
    text = text.replace("%c: !single) {", "%c: !single) attributes {musa.threads = 256} {")
    rng = np.random.default_rng(0)
    a, b = small_numbers(rng, (100, 203), "f16"), small_numbers(rng, (203, 72), "f16")
    program = musair.compile(text, target=target)
    np.testing.assert_array_equal(program(a, b), a.astype(np.float64) @ b.astype(np.float64))
    assert prod(program.stats["launches"][-1]["block"]) == 256


def test_each_step_that_is_named_is_an_anchor():
    module = load_module(EXAMPLES / "tile_gemm.mlir", target="mp_22")
    PassManager(after={"distribute-tiles": PadBuffers(8)}).run(module, passes(*STEPS))
    assert "memref<64x48xf16, 3>" in print_module(module)


@pytest.mark.both_engines
def test_a_loop_has_its_barriers_wherever_its_bound_comes_from():
    """No analysis of the threads' code can see that they all get one number from the calls."""
    text = """
    func.func private @larger(%p: index, %q: index) -> index attributes {musa.device} {
      %u = arith.maxsi %p, %q : index
      return %u : index
    }
    !x = memref<64x64xf32, 1>
    !tile = tensor<64x64xf32>
    tile.kernel @k(%x: !x) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %places = tile.iota axis 0 : tensor<256xindex>
      %threes = arith.constant dense<3> : tensor<256xindex>
      %numbers = arith.minsi %places, %threes : tensor<256xindex>
      %three = tile.reduce (%p, %q = %numbers) axis 0 : tensor<256xindex> -> index {
        %u = func.call @larger(%p, %q) : (index, index) -> index
        tile.yield %u : index
      }
      scf.for %i = %c0 to %three step %c1 {
        %t = tile.load %x[0, 0] : !x -> !tile
        tile.store %t, %x[0, 0] dims [1, 0] : !tile, !x
      }
      tile.return
    }
    func.func @main(%host: memref<64x64xf32>) -> memref<64x64xf32> {
      %x = musa.malloc() : !x
      musa.memcpy host_to_device %x, %host : !x, memref<64x64xf32>
      musa.launch @k grid [1] args(%x : !x)
      musa.memcpy device_to_host %host, %x : memref<64x64xf32>, !x
      return %host : memref<64x64xf32>
    }"""
    x = np.arange(4096, dtype=np.float32).reshape(64, 64)
    np.testing.assert_array_equal(musair.compile(text)(x.copy()), x.T)
    distributed = text_after(text, passes(*STEPS[:2])).replace("{musa.uniform}", "")
    with pytest.raises(musair.InputError, match="need barriers, but not all threads may come"):
        text_after(distributed, [LowerTile()])


@pytest.mark.both_engines
@pytest.mark.parametrize("row", ["4294967296", "-4294967296", "%far"])
def test_tme_reads_zeros_beyond_the_reach_of_32_bits(row):
    arrays = {"a": np.ones((64, 32), np.float16), "c": np.ones((64, 64), np.float32)}
    body = f"""
      %block = tile.block_id x
      %big = arith.constant 4294967296 : index
      %far = arith.addi %big, %block : index
      %t = tile.load %a[{row}, 0] : !a -> tensor<64x32xf16>
      %ones = arith.constant dense<1.0> : tensor<32x64xf16>
      %zeros = arith.constant dense<0.0> : tensor<64x64xf32>
      %d = tile.dot %t, %ones, %zeros : tensor<64x32xf16>, tensor<32x64xf16> -> tensor<64x64xf32>
      tile.store %d, %c[0, 0] : tensor<64x64xf32>, !c"""
    (stats,) = launch(body, [1], arrays)
    assert stats["tme_bytes"] > 0
    assert not arrays["c"].any()


def test_a_nested_pipeline_cannot_add_a_warp():
    module = load_module(EXAMPLES / "tile_gemm.mlir")
    run_passes(module, passes(*STEPS[:2]))
    nested = Nested(pass_type("pipeline-copies")(warp_specialize=True), ("simt.kernel",))
    with pytest.raises(UsageError, match="changes the launches of '@gemm'"):
        run_passes(module, [nested])
