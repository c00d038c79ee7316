"""Values and the instructions that compute them. What is known of integers is folded at once."""

from __future__ import annotations

import operator
import struct
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from musair.analysis.integer_ops import read_bits
from musair.native.llvm.types import I1, I32, I64, POINTER, Type, integer

# These take their operands as unsigned.
_FOLDS: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "eq": operator.eq,
    "ne": operator.ne,
    "ult": operator.lt,
    "ule": operator.le,
    "umin": min,
    "usub.sat": lambda a, b: max(a - b, 0),
}
# The second operand that leaves the first as it is.
_NEUTRAL = {
    **dict.fromkeys(("add", "sub", "or", "xor", "shl", "lshr", "ashr"), 0),
    **dict.fromkeys(("mul", "udiv"), 1),
    "and": -1,
}
_COMMUTATIVE = ("add", "mul", "and", "or", "xor")


class Code(ABC):
    """Where instructions go."""

    def __init__(self) -> None:
        self.block = "start"
        # The results of `pure` instructions that are sure to have run, by their text.
        self._known: dict[str, Value] = {}

    @abstractmethod
    def emit(self, line: str) -> None: ...

    @abstractmethod
    def compute(self, type: Type, instruction: str) -> Value: ...

    def pure(self, type: Type, instruction: str) -> Value:
        """As `compute`, for an instruction that need not be repeated."""
        if (value := self._known.get(instruction)) is None:
            value = self.compute(type, instruction)
            self._known[instruction] = value
        return value

    def constant(self, type: Type, number: float) -> Value:
        if type.is_float:
            value = Value(self, type.times(0), "0x" + struct.pack(">d", number).hex())
        else:
            whole = read_bits(int(number), type.bits, is_signed=True)
            value = Value(self, type.times(0), str(whole), whole)
        return value.spread(type.length)

    def vector(self, element: Type, numbers: Sequence[int]) -> Value:
        """Of integers."""
        name, bits = element.text, element.bits
        listed = ", ".join([f"{name} {read_bits(int(n), bits, is_signed=True)}" for n in numbers])
        return Value(self, element.times(len(numbers)), f"<{listed}>")

    def zeros(self, type: Type) -> Value:
        return Value(self, type, "zeroinitializer")

    def word(self, number: Value | int) -> Value:
        return number if isinstance(number, Value) else self.constant(I64, number)

    def intrinsic(self, name: str, result: Type, *arguments: Value) -> Value:
        """One without effects. LLVM declares it."""
        return self.pure(result, f"call {result} @llvm.{name}({', '.join(map(str, arguments))})")


def _operator(name: str, for_floats: str = "") -> Callable[[Value, Value | float], Value]:
    return lambda self, other: self.binary(for_floats if self.type.is_float else name, other)


def _comparison(name: str, for_floats: str = "") -> Callable[[Value, Value | float], Value]:
    return lambda self, other: self.compare(for_floats if self.type.is_float else name, other)


class Value:
    """Numbers and scalars are spread to fit. `<` is signed; `>>`, `//` and `%` are unsigned.

    `number` is what all elements of an integer constant are, read as signed.
    """

    __slots__ = ("code", "number", "text", "type")

    def __init__(self, code: Code, type: Type, text: str, number: int | None = None) -> None:
        self.code = code
        self.type = type
        self.text = text
        self.number = number

    def __str__(self) -> str:
        return f"{self.type.text} {self.text}"

    @property
    def is_true(self) -> bool:
        """Whether this condition is known to hold."""
        return self.number == -1

    def _folded(self, name: str, other: Value, type: Type) -> Value | None:
        if self.number is None or other.number is None or name not in _FOLDS:
            return None
        size = 1 << self.type.bits
        return self.code.constant(type, _FOLDS[name](self.number % size, other.number % size))

    def _with(self, other: Value | float) -> tuple[Value, Value]:
        if not isinstance(other, Value):
            return self, self.code.constant(self.type, other)
        length = self.type.length or other.type.length
        return self.spread(length), other.spread(length)

    def binary(self, name: str, other: Value | float) -> Value:
        a, b = self._with(other)
        if a.number is not None and name in _COMMUTATIVE:
            a, b = b, a
        if b.number is not None and b.number == _NEUTRAL.get(name):
            return a
        if b.number == 0 and name in ("and", "mul"):
            return b
        return a._folded(name, b, a.type) or self.code.pure(a.type, f"{name} {a}, {b.text}")

    def compare(self, predicate: str, other: Value | float) -> Value:
        a, b = self._with(other)
        name, type = "fcmp" if a.type.is_float else "icmp", I1.times(a.type.length)
        return a._folded(predicate, b, type) or self.code.pure(
            type, f"{name} {predicate} {a}, {b.text}"
        )

    __add__ = _operator("add", "fadd")
    __sub__ = _operator("sub", "fsub")
    __mul__ = _operator("mul", "fmul")
    __truediv__ = _operator("", "fdiv")
    __floordiv__ = _operator("udiv")
    __mod__ = _operator("urem")
    __and__ = _operator("and")
    __or__ = _operator("or")
    __xor__ = _operator("xor")
    __lshift__ = _operator("shl")
    __rshift__ = _operator("lshr")
    __lt__ = _comparison("slt", "olt")
    __le__ = _comparison("sle", "ole")
    __gt__ = _comparison("sgt", "ogt")
    __ge__ = _comparison("sge", "oge")
    equals = _comparison("eq", "oeq")
    differs = _comparison("ne", "une")
    below = _comparison("ult")

    def __invert__(self) -> Value:
        return self ^ -1

    def __neg__(self) -> Value:
        if self.type.is_float:
            return self.code.pure(self.type, f"fneg {self}")
        return self.code.constant(self.type, 0) - self

    def convert(self, name: str, element: Type) -> Value:
        type = element.times(self.type.length)
        if type is self.type:
            return self
        if self.number is not None and name in ("trunc", "sext", "zext"):
            is_signed = name != "zext"
            return self.code.constant(
                type, self.number if is_signed else self.number % (1 << self.type.bits)
            )
        return self.code.pure(type, f"{name} {self} to {type}")

    def resize(self, element: Type, *, signed: bool = False) -> Value:
        widening = "sext" if signed else "zext"
        return self.convert("trunc" if element.bits < self.type.bits else widening, element)

    def bitcast(self, type: Type) -> Value:
        return self if type == self.type else self.code.pure(type, f"bitcast {self} to {type}")

    def bits(self) -> Value:
        return self.convert("bitcast", integer(self.type.bits))

    def intrinsic(self, name: str, *others: Value | float) -> Value:
        """An intrinsic whose result and numeric operands have this value's type."""
        rest = [o if isinstance(o, Value) else self.code.constant(self.type, o) for o in others]
        if rest and (folded := self._folded(name, rest[0], self.type)):
            return folded
        return self.code.intrinsic(f"{name}.{self.type.suffix}", self.type, self, *rest)

    def lowest_bit(self) -> Value:
        return self.intrinsic("cttz", self.code.constant(I1, 0)).resize(I64)

    def highest_bit(self) -> Value:
        return self.intrinsic("ctlz", self.code.constant(I1, 0)).resize(I64) ^ (self.type.bits - 1)

    def select(self, yes: Value | float, no: Value | float) -> Value:
        """One of the two must be a `Value`."""
        if isinstance(yes, Value):
            a, b = yes._with(no)
        else:
            assert isinstance(no, Value)
            b, a = no._with(yes)
        a, b = a.spread(self.type.length), b.spread(self.type.length)
        if self.number is not None:
            return a if self.number else b
        return self.code.pure(a.type, f"select {self}, {a}, {b}")

    def spread(self, length: int) -> Value:
        if self.type.length or not length:
            return self
        if not self.text.startswith("%"):
            return Value(self.code, self.type.times(length), f"splat ({self})", self.number)
        return self.code.zeros(self.type.times(1)).replace(0, self).shuffle([0] * length)

    def element(self, index: Value | int) -> Value:
        if not self.type.length:
            return self
        place = self.code.word(index)
        return self.code.pure(self.type.times(0), f"extractelement {self}, {place}")

    def replace(self, index: Value | int, element: Value) -> Value:
        place = self.code.word(index)
        return self.code.pure(self.type, f"insertelement {self}, {element}, {place}")

    def shuffle(self, order: Sequence[int], other: Value | None = None) -> Value:
        if other is None and list(order) == list(range(self.type.length)):
            return self
        operands = f"{self}, {other or self}, {self.code.vector(I32, order)}"
        return self.code.pure(self.type.times(len(order)), f"shufflevector {operands}")

    def packed(self) -> Value:
        """A vector of conditions as the bits of an integer."""
        if self.number is not None:
            return self.code.constant(integer(self.type.length or 1), self.number)
        return self.bitcast(integer(self.type.length)) if self.type.length else self

    def all(self) -> Value:
        return self.packed().equals(-1) if self.type.length else self

    def any(self) -> Value:
        return self.packed().differs(0) if self.type.length else self

    def at(self, offset: Value | int) -> Value:
        """This pointer, moved by some bytes."""
        if (offset := self.code.word(offset)).number == 0:
            return self
        return self.code.pure(POINTER, f"getelementptr i8, {self}, {offset}")

    def load(self, type: Type, *, volatile: bool = False) -> Value:
        name = "load volatile" if volatile else "load"
        return self.code.compute(type, f"{name} {type}, {self}, align 1")

    def prefetch(self) -> None:
        """This never faults."""
        self.code.emit(f"call void @llvm.prefetch.p0({self}, i32 0, i32 3, i32 1)")

    def store_only(self, mask: Value, value: Value) -> None:
        name = f"llvm.masked.store.{value.type.suffix}.p0"
        self.code.emit(f"call void @{name}({value}, ptr align 1 {self.text}, {mask})")

    def store_some(self, mask: Value, value: Value) -> None:
        """Writes the other elements back. `volatile` keeps LLVM from AMD's slow masked stores."""
        self.store(mask.select(value, self.load(value.type, volatile=True)))

    def store(self, value: Value | int, *, volatile: bool = False) -> None:
        """A Python integer takes 8 bytes."""
        name = "store volatile" if volatile else "store"
        self.code.emit(f"{name} {self.code.word(value)}, {self}, align 1")
