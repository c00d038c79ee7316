"""The shapes and types of the matrix instructions."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from musair.hardware.targets import Feature, Target

__all__ = ["ELEMENTS", "Element", "Shape", "sqmma_shapes", "wmma_shapes", "wmma_threads"]

# A wait may leave at most this many committed groups of SQMMAs running.
MAX_PENDING_GROUPS = 2


class Shape(NamedTuple):
    m: int
    n: int
    k: int

    def __str__(self) -> str:
        return f"{self.m}x{self.n}x{self.k}"


@dataclass(frozen=True)
class Element:
    """An operand type. `bits` is its size in memory."""

    name: str
    bits: int
    is_float: bool


ELEMENTS = {
    element.name: element
    for element in (
        Element("f16", 16, True),
        Element("bf16", 16, True),
        Element("tf32", 32, True),
        Element("e4m3", 8, True),
        Element("e5m2", 8, True),
        Element("s8", 8, False),
        Element("u8", 8, False),
        Element("s4", 4, False),
    )
}

_Pairs = list[tuple[str, str]]
_Table = dict[tuple[str, str], tuple[Shape, ...]]

_HALVES = ("f16", "bf16")
_SAME_HALF: _Pairs = [(half, half) for half in _HALVES]
_TF32: _Pairs = [("tf32", "tf32")]
_BYTES: _Pairs = [("s8", "s8"), ("u8", "u8"), *product(("e4m3", "e5m2"), ("e4m3", "e5m2"))]


def _mixed(integer: str) -> _Pairs:
    return [*product(_HALVES, [integer]), *product([integer], _HALVES)]


def _table(*rows: tuple[_Pairs, list[tuple[int, int, int]]]) -> _Table:
    return {pair: tuple(Shape(*s) for s in shapes) for pairs, shapes in rows for pair in pairs}


_K16 = [(16, 8, 16), (8, 16, 16), (16, 16, 16), (16, 16, 32)]
# A row for each target that has `Feature.WMMA`.
_WMMA: dict[str, _Table] = {
    "mp_22": _table(
        (_SAME_HALF, [(32, 32, 16), (16, 16, 16), (8, 32, 16)]),
        (_TF32, [(32, 32, 8)]),
        ([("s8", "s8")], [(32, 32, 32)]),
    ),
    "mp_31": _table(
        (_SAME_HALF, [(16, 8, 8), *_K16]),
        (_TF32, [(16, 8, 4), (16, 8, 8), (16, 16, 16)]),
        (_BYTES, [*_K16, (16, 16, 64)]),
        (_mixed("s8"), _K16),
        (_mixed("s4"), [(16, 16, 32)]),
    ),
}

_SQUAD_TILES = [(16, 64), (64, 16), *product((32, 64, 128), (32, 64, 128))]


def _squad(depths: tuple[int, ...], *without: tuple[int, int]) -> list[tuple[int, int, int]]:
    return [(m, n, k) for m, n in sorted(_SQUAD_TILES) if (m, n) not in without for k in depths]


_SQMMA = _table(
    (_SAME_HALF, _squad((16, 32, 64))),
    (_TF32, _squad((8, 16, 32), (32, 128), (64, 128), (128, 32))),
    (_BYTES, _squad((32, 64, 128))),
    (list(product(_HALVES, ("s8", "s4"))), _squad((32, 64), (64, 16))),
    (list(product(("s8", "s4"), _HALVES)), _squad((32, 64), (16, 64))),
)


def wmma_shapes(target: Target, a: str, b: str) -> tuple[Shape, ...]:
    """The WMMA shapes that `target` has for these operand types."""
    return _WMMA[target.name].get((a, b), ()) if target.has(Feature.WMMA) else ()


def sqmma_shapes(target: Target, a: str, b: str) -> tuple[Shape, ...]:
    """The SQMMA shapes that `target` has for these operand types. Direct CONV assumes the same."""
    return _SQMMA.get((a, b), ()) if target.has(Feature.SQMMA) else ()


def wmma_threads(shape: Shape) -> int:
    """How many threads share one WMMA. Only targets with 128-lane warps have the 32x32 shapes."""
    return 128 if (shape.m, shape.n) == (32, 32) else 32


def accumulates_floats(a: str, b: str) -> bool:
    """Whether the accumulator is f32. Otherwise it is a 32-bit integer that wraps."""
    return ELEMENTS[a].is_float or ELEMENTS[b].is_float


def needs_k_major(shape: Shape, a: str) -> bool:
    """Whether an SQMMA takes only K-major operands: an MN-major row would exceed 256 bytes."""
    return a == "tf32" and shape.m == 128
