"""Rules that WMMA, SQMMA and CONV share."""

from xdsl.ir import Attribute, SSAValue

from musair.dialects.base import require_among
from musair.dialects.common.matrix_rules import accumulator_type, element_of
from musair.dialects.musa.types import Space, space_of
from musair.dialects.tce.types import ShapeTable
from musair.hardware.mma import Shape
from musair.hardware.targets import TARGETS
from musair.upstream.checks import require


def verify_instruction(
    table: ShapeTable, shape: Shape, a: Attribute, b: Attribute, accumulator: Attribute
) -> None:
    """Checks that some target has the instruction. The module's rules check its own target."""
    names = element_of(a).name, element_of(b).name
    shapes = sorted({each for target in TARGETS.values() for each in table(target, *names)})
    require(shapes, f"no target multiplies {a} by {b}")
    require(
        shape in shapes,
        f"no target multiplies {a} by {b} in the shape {shape}; "
        f"there are {', '.join(map(str, shapes))}",
    )
    wanted = accumulator_type(a, b)
    require(accumulator == wanted, f"{a} by {b} accumulates in {wanted}, got {accumulator}")


def verify_matrix_memory(pointer: SSAValue, leading: SSAValue, *, writes: bool) -> None:
    spaces = [Space.GLOBAL, Space.SHARED, Space.GENERIC, *([] if writes else [Space.CONSTANT])]
    require(
        space_of(pointer.type) in spaces,
        f"a matrix must be in global or shared memory, got {pointer.type}",
    )
    require_among("'ldm'", leading, range(2**31))
