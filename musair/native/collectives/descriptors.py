"""Reads the encoded descriptors that copies and convolutions take."""

from musair.hardware.descriptors import IM2COL, MAGIC, TENSOR, Encoding
from musair.native.collectives.site import CollectiveSite
from musair.native.llvm import I64, Function, Value, integer

# Words by name. A lone one is a list of one.
Numbers = dict[str, list[Value]]


def unpack(packed: Value, encoding: Encoding) -> Numbers:
    place, numbers = Function.of(packed).stack(encoding.size), {}
    place.store(packed)
    for name, size, length in encoding.fields:
        fields = (place.at(index * size).load(integer(8 * size)) for index in range(length or 1))
        numbers[name] = [field.resize(I64) for field in fields]
        place = place.at(size * (length or 1))
    return numbers


def _checked(
    site: CollectiveSite, name: str, encoding: Encoding, warp: tuple[Value, Value], **wanted: int
) -> Numbers:
    """The operand of a warp's first lane. Each lane's must have the `wanted` fields."""
    start, lanes = warp

    def read(lane: Value) -> Numbers:
        numbers = unpack(site.operand(name, start + lane), encoding)
        for field, value in wanted.items():
            site.require(numbers[field][0].equals(value))
        return numbers

    if site.registers[name] not in site.scope.plan.values.invariant:
        with site.code.each_bit(lanes) as lane:
            read(lane)
    return read(lanes.lowest_bit())


def decode_tensor(site: CollectiveSite, warp: tuple[Value, Value], rank: int) -> Numbers:
    """As the operands of a copy that spells out its tensor."""
    fields = _checked(site, "descriptor", TENSOR, warp, magic=MAGIC, rank=rank, interleave=0)
    halves = zip(fields["strides_low"], fields["strides_high"], strict=True)
    return {
        **{name: fields[name] for name in ("base", "element_bytes", "fill")},
        "dims": [last + 1 for last in fields["extents_minus_one"][:rank]],
        "strides": [(high << 32) | low for low, high in halves][: rank - 1],
    }


def decode_im2col(site: CollectiveSite, warp: tuple[Value, Value], rank: int) -> Numbers:
    fields = _checked(site, "params", IM2COL, warp, rank=rank)
    names = {"padding": "padding", "step": "stride", "dilation": "dilation"}
    return {name: fields[field][:rank] for name, field in names.items()}
