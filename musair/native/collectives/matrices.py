"""WMMA, SQMMA and direct CONV: fetching operands through their layouts and swizzles."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce

from musair.dialects import ref
from musair.dialects.common.matrix_rules import element_of
from musair.dialects.musa import Major, Space
from musair.flat.operands import op_of
from musair.hardware import descriptors
from musair.hardware.mma import Element
from musair.hardware.swizzle import GRANULARITIES, LEADING_STRIDES, Swizzle, operand_swizzle
from musair.hardware.targets import SQUAD_THREADS
from musair.native.collectives.copies import CopyBuffer, is_among
from musair.native.collectives.descriptors import unpack
from musair.native.collectives.products import SUM_BYTES, NativeProduct, spread_bits
from musair.native.collectives.site import CollectiveSite, collective
from musair.native.elements import joined
from musair.native.layout import LaunchField
from musair.native.llvm import I8, Value, integer
from musair.native.ops.integers import floor_quotient
from musair.native.scope import Thread
from musair.runtime.buffers import LARGEST_CHUNK

_Params = dict[str, list[Value]]
_FETCHED_BYTES = 128


@collective(ref.MmaOp)
def _mma(site: CollectiveSite) -> None:
    op, code = op_of(site.instruction, ref.MmaOp), site.code
    layout, depth = op.layout.layout, op.a_layout.layout.shape[1]
    factors = {
        "a": (op.a_layout.layout, element_of(op.a_type)),
        "b": (op.b_layout.layout, element_of(op.b_type)),
    }
    product = NativeProduct.of(site.scope, layout, depth, factors["a"][1], factors["b"][1])
    with site.each_meeting(layout.threads) as start:
        with code.loop(layout.threads) as lane:
            for role, (held, element) in factors.items():
                bits = site.operand(role, start + lane).bits()
                first = spread_bits(lane, held.thread_strides)
                places = [divmod(offset, depth) for offset in held.element_offsets()]
                product.set_factors(role, (first // depth, first % depth), places, bits, element)
        product.multiply()
        with code.loop(layout.threads) as lane:
            total = site.operand("c", start + lane) + product.fragment(lane)
            Thread(site.scope, start + lane).put(site.instruction.results[0], total)


def _squad_product(site: CollectiveSite) -> tuple[NativeProduct, dict[str, Element]]:
    op = site.instruction.op
    assert isinstance(op, ref.MmaAsyncOp | ref.ConvAsyncOp)
    a, b = element_of(op.a_type), element_of(op.b_type)
    return NativeProduct.of(site.scope, op.layout.layout, op.depth.value.data, a, b), {
        "a": a,
        "b": b,
    }


@contextmanager
def _each_squad(site: CollectiveSite) -> Iterator[Value]:
    """Over the first threads of the squads that are here. They must agree on their operands."""
    scope = site.scope
    with site.each_meeting(SQUAD_THREADS) as start:
        first = Thread(scope, start)
        for register in sorted(set(site.instruction.inputs) - scope.plan.values.invariant):
            wanted = first[register]
            with site.code.loop(SQUAD_THREADS) as lane:
                site.require(Thread(scope, start + lane)[register].equals(wanted).all())
        yield start


def _fragments(site: CollectiveSite, product: NativeProduct, start: Value) -> tuple[Value, Value]:
    """Gives the destination what is to be added to. Says where it is, and each thread's step."""
    code, size = site.code, product.layout.elements * SUM_BYTES
    adds = site.scope.flag(True)
    if site.registers["accumulate"] is not None:
        adds = site.operand("accumulate", start)
    source = CopyBuffer.of(site, "source", start, Space.LOCAL)
    target = CopyBuffer.of(site, "destination", start, Space.LOCAL, writes=True)
    source_fits, target_fits = (
        each.view.holds(each.start, size, SUM_BYTES) for each in (source, target)
    )
    site.require((source_fits | ~adds) & target_fits)
    with code.when(~adds | source.start.differs(target.start)), code.loop(SQUAD_THREADS) as lane:
        old, new = (each.view.place(each.start, start + lane) for each in (source, target))
        code.either(adds, lambda: code.move(new, old, size), lambda: code.clear(new, size))
    return target.view.place(target.start, start), code.word(target.view.thread_step)


def _elements(data: Value, element: Element) -> Value:
    """Bytes as elements. The low half of a byte comes first."""
    length = data.type.length
    if element.bits == 4:
        return data.shuffle([n // 2 + n % 2 * length for n in range(2 * length)], data >> 4)
    return data.bitcast(integer(element.bits).times(8 * length // element.bits))


def _fetch_tile(
    site: CollectiveSite, product: NativeProduct, role: str, element: Element, start: Value
) -> None:
    op, code = op_of(site.instruction, ref.MmaAsyncOp), site.code
    k_major = op.a_major.data is Major.ROW if role == "a" else op.b_major.data is Major.COL
    stride, granularity = (site.number(f"{role}_{n}", start) for n in ("stride", "granularity"))
    site.require(is_among(stride, LEADING_STRIDES) & is_among(granularity, GRANULARITIES))
    mode = map(code.word, Swizzle(0)[1:])
    tile = CopyBuffer.of(site, role, start, Space.SHARED).swizzled(granularity, *mode)
    extent = product.m if role == "a" else product.n
    rows, columns = (extent, product.k) if k_major else (product.k, extent)
    row_bytes = columns * element.bits // 8
    chunk = min(row_bytes, LARGEST_CHUNK)
    is_simple = ((tile.start | stride) & (chunk - 1)).equals(0)
    is_simple &= tile.holds(0, stride * (rows - 1) + row_bytes)
    # Several chunks at a time can be put in order by shuffles.
    size = min(row_bytes, _FETCHED_BYTES)
    data = code.variable(code.zeros(I8.times(size)))

    def by_bytes() -> None:
        gathered = code.stack(size)
        with code.loop(size) as byte:
            gathered.at(byte).store(tile.place(offset + byte, 1).load(I8))
        data.set(gathered.load(I8.times(size)))

    def at_once() -> None:
        places = (tile.unchecked_place(offset + at) for at in range(0, size, chunk))
        data.set(joined([place.load(I8.times(chunk)) for place in places]))

    with code.loop(rows) as row, code.loop(row_bytes, size) as within:
        offset, column = row * stride + within, within * 8 // element.bits
        code.either(is_simple, at_once, by_bytes, likely=True)
        bits = _elements(data.get(), element)
        places = [(0, n) if k_major else (n, 0) for n in range(bits.type.length)]
        product.set_factors(
            role, (row, column) if k_major else (column, row), places, bits, element
        )


@collective(ref.MmaAsyncOp)
def _sqmma(site: CollectiveSite) -> None:
    product, elements = _squad_product(site)
    with _each_squad(site) as start:
        for role, element in elements.items():
            _fetch_tile(site, product, role, element, start)
        negates = op_of(site.instruction, ref.MmaAsyncOp).negate is not None
        product.multiply_into(*_fragments(site, product, start), negates=negates)


def _offset(strides: list[Value], places: list[Value]) -> Value:
    return reduce(Value.__add__, (s * at for s, at in zip(strides[1:], places, strict=True)))


def _window(
    params: _Params, role: str, row: Value, taps: list[Value]
) -> tuple[Value, Value, Value]:
    """The offset in elements of a row's tap, if the row exists, and if the tap is inside."""
    _, *filter_extents, filters = params["weight_dims"]
    is_inside = exists = row >= 0
    if role == "b":
        return _offset(params["weight_strides"], [*taps, row]), row < filters, is_inside
    _, *extents, images = params["input_dims"]
    coordinates = []
    for axis, (extent, step) in enumerate(zip(extents, params["stride"], strict=True)):
        low, high = params["padding"][2 * axis : 2 * axis + 2]
        room = extent + low + high - filter_extents[axis]
        outputs = floor_quotient(room, step.intrinsic("smax", 1)) + 1
        row, pixel = row // (count := outputs.intrinsic("smax", 1)), row % count
        coordinates.append(place := pixel * step - low + taps[axis])
        is_inside, exists = is_inside & place.below(extent), exists & (outputs > 0)
    return _offset(params["input_strides"], [*coordinates, row]), exists & (row < images), is_inside


def _fetch_tap(
    site: CollectiveSite, role: str, start: Value, params: _Params, taps: list[Value]
) -> None:
    (product, elements), code = _squad_product(site), site.code
    element = elements[role]
    size, type = element.bits // 8, integer(element.bits)
    is_swizzled = params["input_swizzle" if role == "a" else "weight_swizzle"][0].differs(0)
    granularity, *mode = map(code.word, operand_swizzle(element.bits, k_major=True))
    tile = CopyBuffer.of(site, role, start, Space.SHARED)
    tile = tile.swizzled(is_swizzled.select(granularity, 0), *mode)
    with code.loop(product.m if role == "a" else product.n) as row:
        offset, exists, is_inside = _window(params, role, row, taps)
        with code.loop(product.k) as channel:
            is_wanted = exists & (channel < params["input_dims"][0])
            bits = code.variable(is_wanted.select(params["fill"][0].resize(type), 0))
            with code.when(is_wanted & is_inside):
                bits.set(tile.place((offset + channel) * size, size).load(type))
            product.factor(role, row, channel).store(product.values(bits.get(), element))


@collective(ref.ConvAsyncOp)
def _conv(site: CollectiveSite) -> None:
    (product, elements), code = _squad_product(site), site.code
    with _each_squad(site) as start:
        params = unpack(site.operand("params", start), descriptors.CONV)
        count, extents = code.word(1), params["weight_dims"][1:-1]
        site.require(params["magic"][0].equals(descriptors.MAGIC))
        for extent in extents:
            count *= extent
            site.require(count <= site.scope.read(LaunchField.SHARED_BYTES))
        code.clear(product.result, product.m * product.n * SUM_BYTES)
        with code.loop(count) as tap:
            taps = []
            for extent in extents:
                taps.append(tap % extent)
                tap //= extent
            for role in elements:
                _fetch_tap(site, role, start, params, taps)
            product.multiply(adds=True)
        fragments, step = _fragments(site, product, start)
        negates = op_of(site.instruction, ref.ConvAsyncOp).negate is not None
        with code.loop(SQUAD_THREADS) as lane:
            place, part = fragments.at(lane * step), product.fragment(lane)
            place.store(place.load(part.type) - part if negates else place.load(part.type) + part)
