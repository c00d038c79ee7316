"""Integers and pointers. Unlike LLVM's instructions, these give a result for all operands."""

from collections.abc import Callable
from operator import add, and_, mul, or_, sub, xor

from musair.dialects import musa
from musair.flat.control_flow import Step
from musair.flat.operands import op_of
from musair.native.llvm import I1, I64, Function, Value, integer
from musair.native.ops.table import PRECONDITIONS, writes
from musair.native.representation import result_type
from musair.runtime.memory import SPACE_CODES, SPACE_SHIFT
from musair.upstream import arith


def _shift(name: str) -> Callable[[Value, Value], Value]:
    def shift(value: Value, amount: Value) -> Value:
        last = value.type.bits - 1
        moved = value.binary(name, amount.intrinsic("umin", last))
        return moved if name == "ashr" else amount.compare("ule", last).select(moved, 0)

    return shift


def _signed_quotient(a: Value, b: Value) -> Value:
    # The CPU traps on the smallest number divided by -1.
    negates = b.equals(-1)
    return negates.select(-a, negates.select(0, a).binary("sdiv", b))


def _signed_remainder(a: Value, b: Value) -> Value:
    return b.equals(-1).select(0, a).binary("srem", b)


def floor_quotient(a: Value, b: Value) -> Value:
    remainder = _signed_remainder(a, b)
    return _signed_quotient(a, b) - (remainder.differs(0) & (remainder ^ b < 0)).resize(a.type)


def _ceiling_quotient(a: Value, b: Value) -> Value:
    return floor_quotient(a, b) + _signed_remainder(a, b).differs(0).resize(a.type)


def _power(base: Value, exponent: Value) -> Value:
    def write(code: Function) -> None:
        x, n = code.parameters
        square, left = code.variable(x), code.variable((n < 0).select(n & 1, n))
        result = code.variable(code.constant(x.type, 1))
        with code.repeat(lambda: left.get().differs(0).any()):
            result.set(left.get().resize(I1).select(result.get() * square.get(), result.get()))
            square.set(square.get() * square.get())
            left.set(_shift("lshr")(left.get(), code.constant(n.type, 1)))
        code.give(((n < 0) & x.differs(1) & x.differs(-1)).select(0, result.get()))

    type = base.type
    function = base.code.module.function(("power", type), type, [type, type], write)
    return base.code.call(function, base, exponent)


def _intrinsic(name: str) -> Callable[..., Value]:
    return lambda first, *rest: first.intrinsic(name, *rest)


def _total(name: str) -> Callable[[Value], Value]:
    """An intrinsic with a flag that would leave its result open for one operand."""
    return lambda value: value.intrinsic(name, value.code.constant(I1, 0))


DIVISIONS: dict[str, Callable[[Value, Value], Value]] = {
    "arith.divsi": _signed_quotient,
    "arith.divui": lambda a, b: a // b,
    "arith.remsi": _signed_remainder,
    "arith.remui": lambda a, b: a % b,
    "arith.floordivsi": floor_quotient,
    "arith.ceildivsi": _ceiling_quotient,
    "arith.ceildivui": lambda a, b: a // b + (a % b).differs(0).resize(a.type),
}
FUNCTIONS: dict[str, Callable[..., Value]] = {
    **DIVISIONS,
    "arith.addi": add,
    "arith.subi": sub,
    "arith.muli": mul,
    "arith.andi": and_,
    "arith.ori": or_,
    "arith.xori": xor,
    "arith.minsi": _intrinsic("smin"),
    "arith.maxsi": _intrinsic("smax"),
    "arith.minui": _intrinsic("umin"),
    "arith.maxui": _intrinsic("umax"),
    "arith.shli": _shift("shl"),
    "arith.shrsi": _shift("ashr"),
    "arith.shrui": _shift("lshr"),
    "arith.select": Value.select,
    "math.absi": _total("abs"),
    "math.ctlz": _total("ctlz"),
    "math.cttz": _total("cttz"),
    "math.ctpop": _intrinsic("ctpop"),
    "math.ipowi": _power,
    "musa.ptr_add": lambda pointer, offset: pointer + offset.resize(I64, signed=True),
    "musa.ptr_cast": lambda pointer: pointer,
    "musa.ptr_to_int": lambda pointer: pointer,
    "musa.int_to_ptr": lambda address: address,
}
CASTS = ("arith.extsi", "arith.extui", "arith.trunci", "arith.index_cast", "arith.index_castui")

PRECONDITIONS.update(dict.fromkeys(DIVISIONS, lambda step, a, b: b.differs(0)))


@writes(*FUNCTIONS)
def _arithmetic(step: Step, *operands: Value) -> Value:
    return FUNCTIONS[step.op.name](*operands)


@writes(*CASTS)
def _cast(step: Step, value: Value) -> Value:
    return value.resize(result_type(step), signed=not step.op.name.endswith("ui"))


@writes("arith.cmpi")
def _compare(step: Step, a: Value, b: Value) -> Value:
    return a.compare(arith.predicate(op_of(step, arith.CmpiOp)), b)


@writes("arith.addui_extended")
def _add_with_carry(step: Step, a: Value, b: Value) -> tuple[Value, Value]:
    return (total := a + b), total.below(a)


@writes("arith.mului_extended", "arith.mulsi_extended")
def _wide_multiply(step: Step, a: Value, b: Value) -> tuple[Value, Value]:
    wide, signed = integer(2 * a.type.bits), step.op.name == "arith.mulsi_extended"
    product = a.resize(wide, signed=signed) * b.resize(wide, signed=signed)
    return product.resize(a.type), (product >> a.type.bits).resize(a.type)


@writes("musa.ptr_is")
def _pointer_is(step: Step, pointer: Value) -> Value:
    return (pointer >> SPACE_SHIFT).equals(SPACE_CODES[op_of(step, musa.PtrIsOp).space.data])
