"""What the matrix ops of `tce` and `ref` have in common."""

from xdsl.dialects import builtin
from xdsl.dialects.builtin import IntegerType, Signedness
from xdsl.ir import Attribute
from xdsl.utils.exceptions import VerifyException

from musair.hardware.mma import ELEMENTS, Element, accumulates_floats

# The IR type of each operand element, and the type that a register holds it in.
_TYPES: dict[str, tuple[Attribute, Attribute]] = {
    "f16": (builtin.f16, builtin.f16),
    "bf16": (builtin.bf16, builtin.bf16),
    "tf32": (builtin.tf32, builtin.f32),
    "e4m3": (builtin.f8E4M3FN, builtin.f8E4M3FN),
    "e5m2": (builtin.f8E5M2, builtin.f8E5M2),
    "s8": (builtin.i8, builtin.i8),
    "u8": (IntegerType(8, Signedness.UNSIGNED), builtin.i8),
    "s4": (IntegerType(4), builtin.i8),
}
_ELEMENTS = {type: ELEMENTS[name] for name, (type, _) in _TYPES.items()}


def element_of(type: Attribute) -> Element:
    """The hardware's description of an operand element type."""
    if type not in _ELEMENTS:
        known = ", ".join(map(str, _ELEMENTS))
        raise VerifyException(f"a matrix operand must hold one of {known}, got {type}")
    return _ELEMENTS[type]


def element_type(name: str) -> Attribute:
    """The IR type of the hardware's element `name`."""
    return _TYPES[name][0]


def register_type(type: Attribute) -> Attribute:
    """How a thread holds an element: tf32 as f32, and 4-bit and unsigned integers as i8."""
    return _TYPES[_ELEMENTS[type].name][1] if type in _ELEMENTS else type


def accumulator_type(a: Attribute, b: Attribute) -> Attribute:
    is_float = accumulates_floats(element_of(a).name, element_of(b).name)
    return builtin.f32 if is_float else builtin.i32
