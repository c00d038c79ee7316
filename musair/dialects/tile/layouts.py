"""Where the elements of a tile are: in the threads' registers, or in shared memory.

A layout is the encoding of a tile's type. It never changes what a kernel computes.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import prod

from xdsl.dialects.builtin import TensorType
from xdsl.ir import Attribute, Data, SSAValue
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from musair.dialects.base import Value
from musair.dialects.common.tiles import MAX_TILE_ELEMENTS, shape_of
from musair.dialects.tile.bits import Shape, bits_of, log2, make_layout
from musair.hardware.layouts import Layout
from musair.hardware.swizzle import NO_SWIZZLE, Swizzle
from musair.upstream.checks import require

_Step = tuple[int, ...]
_LARGEST_STRIDE = 2**24


def _runs(steps: Iterable[_Step]) -> list[tuple[int, _Step]]:
    """Bits whose steps double count together: each run is a count and its first step."""
    runs: list[tuple[int, _Step]] = []
    for step in steps:
        if runs and step == tuple(runs[-1][0] * each for each in runs[-1][1]):
            runs[-1] = 2 * runs[-1][0], runs[-1][1]
        else:
            runs.append((2, step))
    return runs


def _parse_count(parser: AttrParser) -> int:
    start = parser.pos
    count = parser.parse_integer(allow_boolean=False, allow_negative=False)
    if not 0 < count <= MAX_TILE_ELEMENTS or count.bit_count() != 1:
        message = f"a count must be a power of two up to {MAX_TILE_ELEMENTS}, got {count}"
        parser.raise_error(message, start)
    parser.parse_keyword("x", " and a space after the count")
    return count


def _parse_integers(parser: AttrParser) -> _Step:
    return tuple(parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_integer))


@dataclass(frozen=True)
class SharedLayout:
    """How a tile lies in shared memory: what each bit of each coordinate adds to the offset."""

    steps: tuple[tuple[int, ...], ...]
    swizzle: Swizzle = NO_SWIZZLE

    @staticmethod
    def in_panels(
        shape: Shape, along: int, width: int, pitch: int, swizzle: Swizzle = NO_SWIZZLE
    ) -> "SharedLayout":
        """Panels of `width` columns, one after another, whose rows are `pitch` elements apart.

        `along` is the axis of the matrix that is contiguous.
        """
        rows = shape[1 - along]
        down = tuple(pitch << place for place in range(log2(rows)))
        columns = (1 << place for place in range(log2(shape[along])))
        across = tuple(step if step < width else step // width * rows * pitch for step in columns)
        return SharedLayout((down, across) if along else (across, down), swizzle)

    @property
    def shape(self) -> Shape:
        return tuple(1 << len(steps) for steps in self.steps)

    @property
    def weights(self) -> dict[int, int]:
        return {
            bit: step
            for axis, steps in enumerate(self.steps)
            for bit, step in zip(bits_of(self.shape, axis), steps, strict=True)
        }

    @property
    def along(self) -> int | None:
        """The axis whose neighbours are neighbours in memory."""
        return next((axis for axis, steps in enumerate(self.steps) if steps[:1] == (1,)), None)

    def runs(self, axis: int) -> list[tuple[int, int]]:
        """The counts and strides that make up one coordinate, lowest first."""
        return [(count, step[0]) for count, step in _runs((each,) for each in self.steps[axis])]

    def stride(self, axis: int) -> int | None:
        """That of an axis whose elements are evenly spaced."""
        runs = self.runs(axis) or [(1, 0)]
        return runs[0][1] if len(runs) == 1 else None

    def offset(self, *coordinates: int) -> int:
        return sum(
            step
            for coordinate, steps in zip(coordinates, self.steps, strict=True)
            for place, step in enumerate(steps)
            if (coordinate >> place) & 1
        )

    def transposed(self, dims: Sequence[int]) -> "SharedLayout":
        """Axis i of the result is axis `dims[i]` of this one."""
        return SharedLayout(tuple(self.steps[dim] for dim in dims), self.swizzle)


@irdl_attr_definition
class LayoutAttr(Data[tuple[_Step, ...]]):
    """Which thread holds which elements of a tile in registers.

    Each entry takes the next digit of the thread number, lowest first, and gives the count of its
    values and what one more adds to the coordinates. A thread holds all the elements that no digit
    tells apart from its first. A step of zeros makes threads that hold copies.

    In `tensor<8x128xf32, #tile.layout<16 x [0, 8], 8 x [1, 0]>>`, thread t has eight neighbours in
    row t / 16, from column 8 * (t % 16) on.
    """

    name = "tile.layout"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[_Step, ...]:
        def parse_digit() -> list[_Step]:
            count, step = _parse_count(parser), _parse_integers(parser)
            return [tuple(each << place for each in step) for place in range(log2(count))]

        digits = parser.parse_comma_separated_list(parser.Delimiter.ANGLE, parse_digit)
        return tuple(step for digit in digits for step in digit)

    def print_parameter(self, printer: Printer) -> None:
        digits = (f"{count} x {list(step)}" for count, step in _runs(self.data))
        printer.print_string(f"<{', '.join(digits)}>")

    def verify(self) -> None:
        moving = [step for step in self.data if any(step)]
        for step in moving:
            require(
                min(step) >= 0 and sum(each.bit_count() for each in step) == 1,
                f"a step must be a power of two along one axis, or all zeros, got {list(step)}",
            )
            require(
                moving.count(step) == 1,
                f"two digits of the thread number both move by {list(step)}",
            )


@irdl_attr_definition
class SharedAttr(Data[SharedLayout]):
    """How a tile lies in shared memory: for each axis, the counts and strides of its digits.

    `#tile.shared<[64 x 40], [32 x 1]>` is 64 rows of 32 elements, padded to 40.
    `#tile.shared<[64 x 32], [32 x 1, 2 x 2048], swizzle [16, 256, 256]>` is two panels of 64x32,
    swizzled as `tme.load` does it.
    """

    name = "tile.shared"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> SharedLayout:
        def parse_digit() -> list[int]:
            count, stride = _parse_count(parser), parser.parse_integer()
            return [stride << place for place in range(log2(count))]

        axes, swizzle = [], NO_SWIZZLE
        with parser.in_angle_brackets():
            while not parser.parse_optional_keyword("swizzle"):
                digits = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parse_digit)
                axes.append(tuple(step for digit in digits for step in digit))
                if not parser.parse_optional_punctuation(","):
                    break
            else:
                start, mode = parser.pos, _parse_integers(parser)
                if len(mode) != len(NO_SWIZZLE):
                    parser.raise_error("'swizzle' is [granularity, stride, line]", start)
                swizzle = Swizzle(*mode) if mode[0] else NO_SWIZZLE
        return SharedLayout(tuple(axes), swizzle)

    def print_parameter(self, printer: Printer) -> None:
        layout = self.data
        parts = [
            f"[{', '.join(f'{count} x {stride}' for count, stride in layout.runs(axis))}]"
            for axis in range(len(layout.steps))
        ]
        if layout.swizzle.granularity:
            parts.append(str(layout.swizzle))
        printer.print_string(f"<{', '.join(parts)}>")

    def verify(self) -> None:
        problem = self.data.swizzle.problem()
        require(problem is None, str(problem))
        span = 1
        for step in sorted(step for steps in self.data.steps for step in steps):
            require(
                span <= step <= _LARGEST_STRIDE,
                f"each stride must pass the elements that the shorter ones reach, and be at most "
                f"{_LARGEST_STRIDE}; got {step} where they reach {span}",
            )
            span += step


AnyLayout = Layout | SharedLayout


def layout_attribute(layout: AnyLayout) -> LayoutAttr | SharedAttr:
    if isinstance(layout, SharedLayout):
        return SharedAttr(layout)
    return LayoutAttr(tuple(map(layout.coordinate, layout.thread_strides)))


@lru_cache(maxsize=1024)
def with_layout(type: Attribute, layout: AnyLayout) -> TensorType:
    """The type of a tile, with this layout in the place of any that it has."""
    assert isinstance(type, TensorType)
    return TensorType(type.element_type, type.shape, layout_attribute(layout))


@lru_cache(maxsize=4096)
def _register_layout(shape: Shape, steps: tuple[_Step, ...]) -> Layout:
    for step in steps:
        require(
            len(step) == len(shape) and all(map(int.__lt__, step, shape)),
            f"the step {list(step)} of its layout leads out of a tile of {list(shape)}",
        )
    inner = [prod(shape[axis + 1 :]) for axis in range(len(shape))]
    bits = [sum(map(int.__mul__, step, inner)) for step in steps]
    return make_layout(shape, bits, 1 << len(bits))


def layout_of(value: Value) -> AnyLayout | None:
    """None for a scalar, and for a tile that has no layout yet."""
    type = SSAValue.get(value).type
    encoding = type.encoding if isinstance(type, TensorType) else None
    if isinstance(encoding, LayoutAttr):
        return _register_layout(shape_of(value), encoding.data)
    if not isinstance(encoding, SharedAttr):
        return None
    require(
        encoding.data.shape == shape_of(value),
        f"its layout is for a tile of {list(encoding.data.shape)}, not {list(shape_of(value))}",
    )
    return encoding.data
