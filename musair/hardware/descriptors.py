"""The limits of the three host-encoded descriptors, and musair's own encoding of them.

The vendor's encodings are not published. These have the same sizes, where those are known, and
are self-contained, so a program may copy them as bytes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

MAX_RANK = 5
MAX_SPATIAL_RANK = 3
MAX_EXTENT = 2**32
STRIDE_LIMIT = 2**40
MIN_BOX_BYTES = 32
# Vendor sources disagree on the alignment of a tensor's base and strides: 4 bytes or 16.
REQUIRED_GLOBAL_ALIGNMENT = 4
SAFE_GLOBAL_ALIGNMENT = 16
INTERLEAVES = (0, 16, 32, 64, 128, 256)
PREFETCH_BYTES = (64, 128, 256)
MAX_TAP = 127
MAX_IM2COL_PARAMETER = 255
# Tells an encoded descriptor from stray bytes.
MAGIC = 0x4D555341

# The code of a type is its place here.
ELEMENT_BYTES = {
    "i8": 1,
    "ui8": 1,
    "i16": 2,
    "ui16": 2,
    "f16": 2,
    "bf16": 2,
    "i32": 4,
    "ui32": 4,
    "f32": 4,
    "tf32": 4,
    "i64": 8,
    "ui64": 8,
    "f64": 8,
    "f8E4M3FN": 1,
    "f8E5M2": 1,
}


class Field(NamedTuple):
    """`length` little-endian unsigned integers of `bytes` bytes each; a lone one if it is None."""

    name: str
    bytes: int
    length: int | None = None


@dataclass(frozen=True)
class Encoding:
    """Fields that follow one another with no padding."""

    alignment: int
    fields: tuple[Field, ...]

    @property
    def size(self) -> int:
        return sum(field.bytes * (field.length or 1) for field in self.fields)

    def index(self, name: str) -> int:
        return [field.name for field in self.fields].index(name)

    def pack(self, **values: int | Sequence[int]) -> bytes:
        """Short lists are filled with zeros."""
        packed = b""
        for name, size, length in self.fields:
            value = values[name]
            items = [value] if isinstance(value, int) else value
            joined = b"".join((item % 256**size).to_bytes(size, "little") for item in items)
            packed += joined.ljust(size * (length or 1), b"\0")
        return packed

    def unpack(self, packed: bytes) -> Mapping[str, list[int]]:
        values, start = {}, 0
        for name, size, length in self.fields:
            end = start + size * (length or 1)
            places = range(start, end, size)
            values[name] = [int.from_bytes(packed[at : at + size], "little") for at in places]
            start = end
        return values


TENSOR = Encoding(
    64,
    (
        Field("base", 8),
        Field("fill", 8),
        Field("extents_minus_one", 4, MAX_RANK),
        Field("strides_low", 4, MAX_RANK - 1),
        Field("strides_high", 1, MAX_RANK - 1),
        Field("element_bytes", 1),
        Field("element_type", 1),
        Field("rank", 1),
        Field("interleave", 1),
        Field("magic", 4),
    ),
)
# Three 32-bit words, each in the order w, h, d. The spare byte of the first holds the rank.
IM2COL = Encoding(
    4,
    (
        Field("padding", 1, MAX_SPATIAL_RANK),
        Field("rank", 1),
        Field("stride", 1, 4),
        Field("dilation", 1, 4),
    ),
)
# Always three spatial dimensions, the unused ones of extent 1: (C, W, H, D, N) and (C, S, R, T, K).
CONV = Encoding(
    4,
    (
        Field("input_dims", 4, MAX_RANK),
        Field("input_strides", 4, MAX_RANK),
        Field("weight_dims", 4, MAX_RANK),
        Field("weight_strides", 4, MAX_RANK),
        Field("padding", 4, 2 * MAX_SPATIAL_RANK),
        Field("stride", 4, MAX_SPATIAL_RANK),
        Field("input_swizzle", 2),
        Field("weight_swizzle", 2),
        Field("fill", 4),
        Field("magic", 4),
    ),
)


class EncodingError(ValueError):
    """An encoder was given values that the hardware cannot take."""


def _check_count(name: str, values: Sequence[object], low: int, high: int) -> None:
    if not low <= len(values) <= high:
        wanted = str(low) if low == high else f"{low} to {high}"
        raise EncodingError(f"'{name}' must have {wanted} entries, got {len(values)}")


def _check(name: str, values: Sequence[int | None], count: int, low: int, high: int) -> None:
    _check_count(name, values, count, count)
    for value in values:
        if value is not None and not low <= value <= high:
            raise EncodingError(f"each of '{name}' must be between {low} and {high}, got {value}")


# The check_ functions take None for a value that is not known yet, so verifiers can use them.


def check_tensor(
    dims: Sequence[int | None], strides: Sequence[int | None], interleave: int
) -> None:
    _check_count("dims", dims, 1, MAX_RANK)
    _check("dims", dims, len(dims), 1, MAX_EXTENT)
    _check("strides", strides, len(dims) - 1, 1, STRIDE_LIMIT - 1)
    for stride in strides:
        if stride and stride % REQUIRED_GLOBAL_ALIGNMENT:
            raise EncodingError(
                f"a stride must be a multiple of {REQUIRED_GLOBAL_ALIGNMENT} bytes, got {stride}; "
                f"pad the rows to a multiple of {SAFE_GLOBAL_ALIGNMENT}"
            )
    if interleave not in INTERLEAVES:
        raise EncodingError(f"'interleave' must be one of {INTERLEAVES}, got {interleave}")
    if interleave and len(dims) < 3:
        raise EncodingError(f"an interleaved tensor needs rank 3 or more, got {len(dims)}")


def encode_tensor(
    element: str,
    base: int,
    dims: Sequence[int],
    strides: Sequence[int],
    *,
    interleave: int = 0,
    fill: int = 0,
) -> bytes:
    """`element` is a key of ELEMENT_BYTES, and `strides` are in bytes."""
    check_tensor(dims, strides, interleave)
    if base % REQUIRED_GLOBAL_ALIGNMENT:
        raise EncodingError(
            f"a tensor must start at a multiple of {REQUIRED_GLOBAL_ALIGNMENT} bytes, "
            f"got an address that is {base % REQUIRED_GLOBAL_ALIGNMENT} past one"
        )
    return TENSOR.pack(
        base=base,
        fill=fill,
        extents_minus_one=[extent - 1 for extent in dims],
        strides_low=strides,
        strides_high=[stride >> 32 for stride in strides],
        element_bytes=ELEMENT_BYTES[element],
        element_type=list(ELEMENT_BYTES).index(element),
        rank=len(dims),
        interleave=INTERLEAVES.index(interleave),
        magic=MAGIC,
    )


def check_im2col(
    padding: Sequence[int | None], stride: Sequence[int | None], dilation: Sequence[int | None]
) -> None:
    _check_count("padding", padding, 1, MAX_SPATIAL_RANK)
    _check("padding", padding, len(padding), 0, MAX_IM2COL_PARAMETER)
    _check("stride", stride, len(padding), 1, MAX_IM2COL_PARAMETER)
    _check("dilation", dilation, len(padding), 1, MAX_IM2COL_PARAMETER)


def encode_im2col(padding: Sequence[int], stride: Sequence[int], dilation: Sequence[int]) -> bytes:
    check_im2col(padding, stride, dilation)
    return IM2COL.pack(padding=padding, rank=len(padding), stride=stride, dilation=dilation)


CONV_LISTS = ("input_dims", "input_strides", "weight_dims", "weight_strides", "padding", "stride")


def check_conv(lists: Mapping[str, Sequence[int | None]]) -> None:
    """`lists` has the keys CONV_LISTS. Strides count elements and omit that of the channels."""
    _check_count("stride", lists["stride"], 1, MAX_SPATIAL_RANK)
    rank, largest = len(lists["stride"]), 2**31 - 1
    for operand in ("input", "weight"):
        _check(f"{operand}_dims", lists[f"{operand}_dims"], rank + 2, 1, largest)
        _check(f"{operand}_strides", lists[f"{operand}_strides"], rank + 1, 1, largest)
    _check("padding", lists["padding"], 2 * rank, 0, largest)
    _check("stride", lists["stride"], rank, 1, largest)
    channels = lists["input_dims"][0], lists["weight_dims"][0]
    if None not in channels and channels[0] != channels[1]:
        raise EncodingError(f"the input has {channels[0]} channels, but the weights {channels[1]}")


def encode_conv(
    lists: Mapping[str, Sequence[int]], *, input_swizzle: bool, weight_swizzle: bool, fill: int
) -> bytes:
    check_conv(lists)
    unused = [1] * (MAX_SPATIAL_RANK - len(lists["stride"]))
    widened = {
        name: [*([1] if name.endswith("strides") else []), *values[:-1], *unused, values[-1]]
        for name, values in lists.items()
        if name.startswith(("input", "weight"))
    }
    return CONV.pack(
        **widened,
        padding=lists["padding"],
        stride=[*lists["stride"], *unused],
        input_swizzle=input_swizzle,
        weight_swizzle=weight_swizzle,
        fill=fill,
        magic=MAGIC,
    )
