"""The functions of C's math library. They are computed in f64, and then rounded."""

from xdsl.ir import Attribute

from musair.analysis.scalar_ops import LIBRARY_FUNCTIONS
from musair.flat.control_flow import Instruction
from musair.native.elements import joined
from musair.native.llvm import F32, F64, Function, Value
from musair.native.ops.elementary import APPROXIMATIONS, GOOD_BITS
from musair.native.ops.narrow_floats import round_to, widen
from musair.native.ops.table import writes
from musair.native.representation import element_of
from musair.runtime.formats import EXACT_INTEGERS, EXACT_MULTIPLES, format_of, limits_of
from musair.upstream import math

_FRACTION_BITS = 52
# A longer vector is done in parts, which takes less code.
_LONGEST = 16


def _each_from_library(name: str, lanes: Value, found: Value, operands: list[Value]) -> Value:
    """`found`, but for the `lanes`, which are computed one by one."""
    code, arrays = Function.of(found), []
    for vector in (found, *operands):
        arrays.append(code.stack(8 * vector.type.length))
        arrays[-1].store(vector)
    with code.each_bit(lanes) as lane:
        result, *places = (array.at(lane * 8) for array in arrays)
        result.store(code.external(name, F64, *(place.load(F64) for place in places)))
    return arrays[0].load(found.type)


def _is_approximated(name: str, type: Attribute) -> bool:
    return name in APPROXIMATIONS and format_of(type).code_bits <= F32.bits


def _is_doubtful(found: Value, type: Attribute) -> Value:
    """Whether it is NaN, or so near halfway between two values that it might round wrongly."""
    limits, error = limits_of(format_of(type)), 2 << (_FRACTION_BITS - GOOD_BITS)
    size, least = found.intrinsic("fabs"), 2.0**limits.smallest_exponent
    # This gives subnormals the same last place as other values.
    bits = (size < least).select(size + least, size).bits()
    unit = 1 << (_FRACTION_BITS - limits.fraction_bits)
    return ((bits + (error - unit // 2)) & (unit - 2 * error)).equals(0) | found.differs(found)


def _call(name: str, type: Attribute, *operands: Value) -> Value:
    """Rounded to `type`, the result is what C's library would give."""
    caller, length = Function.of(operands[0]), operands[0].type.length
    if not length:
        return caller.external(name, F64, *(each.convert("fpext", F64) for each in operands))
    part = max(n for n in range(1, _LONGEST + 1) if length % n == 0)

    def write_part(code: Function) -> None:
        wide = [parameter.convert("fpext", F64) for parameter in code.parameters]
        if not _is_approximated(name, type):
            lanes = code.word((1 << part) - 1)
            code.give(_each_from_library(name, lanes, wide[0], wide))
            return
        found = APPROXIMATIONS[name](*wide)
        lanes = _is_doubtful(found, type).packed()
        with code.when(lanes.equals(0), likely=True):
            code.give(found)
        code.give(_each_from_library(name, lanes, found, wide))

    types = [each.type.times(part) for each in operands]
    key = name, element_of(type), *types
    function = caller.module.function(key, F64.times(part), types, write_part)
    parts = (
        [each.shuffle(range(n, n + part)) for each in operands] for n in range(0, length, part)
    )
    return joined([caller.call(function, *each) for each in parts])


def _rounded(name: str, instruction: Instruction, *operands: Value) -> Value:
    type = instruction.op.operands[0].type
    return round_to(_call(name, type, *(widen(each, type) for each in operands)), type)


@writes(*LIBRARY_FUNCTIONS)
def _library(instruction: Instruction, *operands: Value) -> Value:
    return _rounded(LIBRARY_FUNCTIONS[instruction.op_class], instruction, *operands)


@writes(math.SincosOp)
def _sine_and_cosine(instruction: Instruction, value: Value) -> list[Value]:
    return [_rounded(name, instruction, value) for name in ("sin", "cos")]


@writes(math.FPowIOp)
def _integer_power(instruction: Instruction, value: Value, exponent: Value) -> Value:
    type = instruction.op.operands[0].type

    def power(count: Value) -> Value:
        return _call("pow", type, widen(value, type), count.convert("sitofp", F64))

    if 1 << (exponent.type.bits - 1) <= EXACT_INTEGERS:
        return round_to(power(exponent), type)
    is_long = (exponent > EXACT_INTEGERS) | (exponent < -EXACT_INTEGERS)
    rest = is_long.select(exponent.binary("srem", EXACT_MULTIPLES), 0)
    return round_to(power(exponent - rest) * power(rest), type)
