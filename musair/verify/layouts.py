"""The decisions in a `tile.kernel`: its threads, layouts, engines and TME loads.

Whatever passes these rules, `--distribute-tiles` can carry out.
"""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.utils.exceptions import VerifyException

from musair.analysis.launches import launches_by_kernel
from musair.analysis.symbols import ModuleIndex
from musair.analysis.tiles.bounds import IndexBounds
from musair.analysis.tiles.kernels import (
    CONTROL,
    TERMINATORS,
    Rearranging,
    block_level_ops,
    is_tile,
    source_layout,
)
from musair.analysis.tiles.products import (
    SIDES,
    Multiplying,
    Product,
    instructions_for,
    team_threads,
)
from musair.analysis.tiles.tme import Loading, TmeObstacles, panel_width
from musair.dialects import musa, tile
from musair.dialects.common.tiles import element_of, shape_of, verify_tile
from musair.dialects.hints import THREADS
from musair.dialects.tile import EngineKind, SharedLayout
from musair.dialects.tile.bits import reduced_layout
from musair.dialects.tile.engines import DESCRIBES
from musair.dialects.tile.layouts import AnyLayout, layout_attribute
from musair.hardware.descriptors import MIN_BOX_BYTES
from musair.hardware.layouts import Layout
from musair.hardware.swizzle import TILE_ALIGNMENT
from musair.hardware.targets import Feature, Target
from musair.upstream.checks import require
from musair.upstream.locations import error_at

# Four times what any layout of `--assign-layouts` has.
MAX_ELEMENTS_PER_THREAD = 1024
_WAY_OUT = "put a tile.convert_layout between them"


def _registers(value: SSAValue) -> Layout:
    layout = tile.layout_of(value)
    if not isinstance(layout, Layout):
        raise VerifyException(
            f"this op needs its tiles in registers, got {value.type}; a tile in shared memory is "
            "for tile.dot, tile.transpose and tile.convert_layout"
        )
    return layout


def _shared(value: SSAValue, what: str) -> SharedLayout:
    layout = tile.layout_of(value)
    if not isinstance(layout, SharedLayout):
        raise VerifyException(f"{what} must have a #tile.shared layout, got {value.type}")
    return layout


def _require_layout(value: SSAValue, wanted: AnyLayout, what: str) -> None:
    if tile.layout_of(value) != wanted:
        raise VerifyException(
            f"{what} must have the layout {layout_attribute(wanted)}, got {value.type}; {_WAY_OUT}"
        )


def _tiles(op: Operation) -> list[SSAValue]:
    arguments = (each for region in op.regions for block in region.blocks for each in block.args)
    return [each for each in (*op.operands, *op.results, *arguments) if is_tile(each)]


def _check_alike(tiles: Sequence[SSAValue]) -> None:
    for each in tiles:
        if _registers(each) != _registers(tiles[0]):
            raise VerifyException(
                f"the tiles of this op must have one layout, got {tiles[0].type} and {each.type}; "
                f"{_WAY_OUT}"
            )


def _check_control(op: Operation) -> None:
    for each in _tiles(op):
        _registers(each)


def _check_rearranging(op: Rearranging) -> None:
    result = tile.layout_of(op) if isinstance(op, tile.TransposeOp) else _registers(op.result)
    if result is not None and is_tile(op.source):
        _require_layout(op.source, source_layout(op, result), "for this result, the source")


def _check_reduce(op: tile.ReduceOp) -> None:
    _check_alike(op.inputs)
    wanted = reduced_layout(_registers(op.inputs[0]), op.axis.value.data)
    for result in filter(is_tile, op.results):
        _require_layout(result, wanted, "for these inputs, the result")


def _check_convert(op: tile.ConvertLayoutOp) -> None:
    require(
        any(isinstance(tile.layout_of(each), Layout) for each in _tiles(op)),
        "the source or the result must be in registers; convert twice",
    )


def _check_load(op: Loading) -> None:
    if op.tme is None:
        require(
            isinstance(tile.layout_of(op), Layout),
            "only TME loads into shared memory; add 'tme', or load into registers and convert",
        )
        require(isinstance(op, tile.LoadOp), "with layouts, a tile.im2col is done by 'tme'")
        return
    layout, size = _shared(op.result, "a tile from TME"), musa.size_of(element_of(op))
    width = panel_width(layout) or 0
    require(
        width * size >= MIN_BOX_BYTES,
        f"TME writes a matrix as panels without gaps, at least {MIN_BOX_BYTES} bytes wide; "
        f"got {layout_attribute(layout)}",
    )
    assert layout.along is not None
    require(
        isinstance(op, tile.LoadOp) or layout.along == 1,
        "im2col needs a layout in which the channels are contiguous",
    )
    panel = width * size * layout.shape[1 - layout.along]
    require(
        not layout.swizzle.granularity
        or width == layout.shape[layout.along]
        or panel >= TILE_ALIGNMENT,
        f"a swizzled panel has at least {TILE_ALIGNMENT} bytes, got {panel}",
    )


def _check_operand(product: Product, side: int, operand: SSAValue) -> None:
    name, kind = f"operand {'AB'[side]}", product.engine.kind
    layout = _shared(operand, name)
    got = f"got {layout_attribute(layout)}"
    if kind is EngineKind.SQMMA:
        choices = [product.squad_operand(side, along) for along in SIDES]
        wanted = " or ".join(str(layout_attribute(each)) for each in choices)
        require(layout in choices, f"SQMMA reads {name} from {wanted}; {got}")
        return
    require(not layout.swizzle.granularity, f"{kind.name} cannot read a swizzled operand; {got}")
    strides = [layout.stride(axis) for axis in SIDES]
    if kind is EngineKind.WMMA:
        require(
            1 in strides and None not in strides,
            f"WMMA reads {name} as contiguous rows or columns that are evenly spaced; {got}",
        )
    else:
        require(strides[1 - side] is not None, f"FMA needs an evenly spaced K in {name}; {got}")


def _check_product(op: Multiplying) -> None:
    require(op.engine, f"with layouts, a {op.name} needs an engine, such as 'on <fma>'")
    product, layout = Product.of(op), _registers(op.results[0])
    if isinstance(op, tile.DotOp):
        for side in SIDES:
            _check_operand(product, side, op.operands[side])
    if product.engine.instruction is None:
        return
    lanes, bits = product.lane_bits, layout.thread_strides
    own = layout_attribute(Layout(layout.shape, lanes, ()))
    require(
        bits[: len(lanes)] == lanes and not set(bits) & set(product.register_bits),
        f"the layout of this instruction's result starts as {own}, and further digits must step by "
        f"whole instructions; got {layout_attribute(layout)}",
    )


# Any other op needs all its tiles in one layout in registers.
_RULES: dict[type[Operation], Callable[[Any], None]] = {
    **dict.fromkeys(CONTROL + TERMINATORS, _check_control),
    **dict.fromkeys((tile.BroadcastOp, tile.ReshapeOp, tile.TransposeOp), _check_rearranging),
    **dict.fromkeys((tile.LoadOp, tile.Im2colOp), _check_load),
    **dict.fromkeys((tile.DotOp, tile.ConvOp), _check_product),
    tile.ConvertLayoutOp: _check_convert,
    tile.PrintOp: lambda op: None,
    tile.ReduceOp: _check_reduce,
}


def _check_engine(op: Multiplying, threads: int | None, target: Target) -> None:
    assert op.engine is not None
    kind, instruction = engine = op.engine.data
    require(
        isinstance(op, tile.ConvOp) == (kind is EngineKind.CONV),
        f"a {op.name} cannot run on '{kind}'; 'conv' is for tile.conv, and the others for tile.dot",
    )
    if instruction is None:
        return
    if isinstance(shapes := instructions_for(op, kind, target), str):
        raise VerifyException(shapes)
    require(
        instruction in shapes,
        f"{target.name} has no {kind.name} {instruction} for these types; it has "
        + ", ".join(map(str, shapes)),
    )
    size = Product.of(op).size
    if isinstance(op, tile.ConvOp):
        require(DYNAMIC_INDEX not in shape_of(op.filters)[1:-1], "direct CONV needs static taps")
        require(
            size == instruction,
            f"the window is {size.m}x{size.n}, but {kind.name} does {instruction}",
        )
    require(
        all(map(int.__le__, instruction, size)),
        f"the product is {size}, which is too small for {kind.name} {instruction}",
    )
    team = team_threads(engine)
    require((threads or team) >= team, f"{kind.name} needs {team} threads, got {threads}")


def _check_tile(value: SSAValue, threads: int | None) -> None:
    verify_tile(value.type)
    if (layout := tile.layout_of(value)) is None:
        raise VerifyException(
            f"{value.type} has no layout, though other tiles of this kernel have; give one to all "
            "or to none"
        )
    require(threads, f"a kernel whose tiles have layouts needs the attribute '{THREADS}'")
    if isinstance(layout, Layout):
        if layout.threads != threads:
            raise VerifyException(
                f"the layout of {value.type} is for {layout.threads} threads, but '{THREADS}' is "
                f"{threads}"
            )
        require(
            layout.elements <= MAX_ELEMENTS_PER_THREAD,
            f"a thread holds at most {MAX_ELEMENTS_PER_THREAD} elements of a tile, got "
            f"{layout.elements} of {prod(layout.shape)}",
        )


def _check_header(kernel: tile.KernelOp, target: Target) -> None:
    if (threads := kernel.threads) is not None:
        require(
            target.warp_size <= threads <= target.max_threads and threads.bit_count() == 1,
            f"'{THREADS}' must be a power of two from {target.warp_size} to {target.max_threads} "
            f"on {target.name}, got {threads}",
        )
    types = kernel.body.block.arg_types
    for type, attributes in zip(types, kernel.arg_attrs or (), strict=False):
        if (described := attributes.data.get(DESCRIBES)) is None:
            continue
        if not (
            isinstance(type, musa.TensorDescType) and isinstance(described, tile.DescriptorAttr)
        ):
            raise VerifyException(
                f"'{DESCRIBES}' is a #tile.descriptor on a !musa.tensor_desc parameter"
            )
        number, order = described.data
        memory = types[number] if number < len(types) else None
        require(
            isinstance(memory, MemRefType) and sorted(order) == list(range(len(memory.shape))),
            f"{described} must name a memref parameter and each of its dimensions once",
        )


def _check_tme(loads: Sequence[Operation], obstacles: TmeObstacles, target: Target) -> None:
    for op in loads:
        if not target.has(Feature.TME):
            raise error_at(op, f"{target.name} has no TME")
        if isinstance(op, tile.ConvOp):
            if obstacle := obstacles.of_conv(op):
                raise error_at(op, obstacle)
        elif obstacle := obstacles.of(op):
            raise error_at(op, f"TME cannot do this load, since {obstacle}")


def check_decisions(kernel: tile.KernelOp, launches: Sequence[musa.LaunchOp]) -> None:
    target, threads, ops = musa.target_of(kernel), kernel.threads, list(block_level_ops(kernel))
    encodings = (getattr(type, "encoding", None) for op in ops for type in op.result_types)
    is_laid_out = any(isinstance(each, tile.LayoutAttr | tile.SharedAttr) for each in encodings)
    by_tme: list[Operation] = []
    sound: set[Attribute] = set()
    op: Operation = kernel
    try:
        _check_header(kernel, target)
        for op in ops:
            if isinstance(op, Multiplying) and op.engine is not None:
                _check_engine(op, threads, target)
                if isinstance(op, tile.ConvOp):
                    by_tme.append(op)
            if isinstance(op, Loading) and op.tme is not None:
                require(is_laid_out, "'tme' needs a #tile.shared layout on the result")
                by_tme.append(op)
            if isinstance(op, tile.ConvertLayoutOp):
                require(is_laid_out, "the tiles of a tile.convert_layout need layouts")
            if is_laid_out and (tiles := _tiles(op)):
                for each in tiles:
                    if each.type not in sound:
                        _check_tile(each, threads)
                        sound.add(each.type)
                if rule := _RULES.get(type(op)):
                    rule(op)
                else:
                    _check_alike(tiles)
    except VerifyException as error:
        raise error_at(op, str(error)) from None
    if by_tme:
        _check_tme(by_tme, TmeObstacles(kernel, IndexBounds(kernel, launches)), target)


def check(index: ModuleIndex) -> None:
    launches = launches_by_kernel(index.module)
    for kernel in index.ops:
        if isinstance(kernel, tile.KernelOp):
            check_decisions(kernel, launches[kernel.sym_name.data])
