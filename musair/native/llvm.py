"""Writes LLVM's text with Python's operators and `with` blocks.

`llvmlite.ir` cannot splat, call vector intrinsics or structure loops, and is several times slower.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from musair.analysis.integer_ops import read_bits

_FLOAT_BITS = {"half": 16, "float": 32, "double": 64}
_WEIGHTS = {None: "", True: ", !prof !0", False: ", !prof !1"}
_ROLLED = ", !llvm.loop !2"
_METADATA = """
!0 = !{!"branch_weights", i32 2000, i32 1}
!1 = !{!"branch_weights", i32 1, i32 2000}
!2 = distinct !{!2, !3}
!3 = !{!"llvm.loop.unroll.disable"}
"""


class Type(NamedTuple):
    """A scalar, or with a `length`, a vector."""

    element: str
    length: int = 0

    def __str__(self) -> str:
        return f"<{self.length} x {self.element}>" if self.length else self.element

    @property
    def is_float(self) -> bool:
        return self.element in _FLOAT_BITS

    @property
    def bits(self) -> int:
        return _FLOAT_BITS.get(self.element) or int(self.element[1:])

    @property
    def suffix(self) -> str:
        """As in the names of intrinsics."""
        scalar = f"f{self.bits}" if self.is_float else self.element
        return f"v{self.length}{scalar}" if self.length else scalar

    def times(self, length: int) -> Type:
        return Type(self.element, length)


def integer(bits: int) -> Type:
    return Type(f"i{bits}")


I1, I8, I16, I32, I64 = map(integer, (1, 8, 16, 32, 64))
F16, F32, F64, POINTER, VOID = map(Type, ("half", "float", "double", "ptr", "void"))


def _literal(type: Type, number: float) -> str:
    if type.is_float:
        return "0x" + struct.pack(">d", number).hex()
    return str(read_bits(int(number), type.bits, is_signed=True))


def _operator(name: str, for_floats: str = "") -> Callable[[Value, Value | float], Value]:
    return lambda self, other: self.binary(for_floats if self.type.is_float else name, other)


def _comparison(name: str, for_floats: str = "") -> Callable[[Value, Value | float], Value]:
    return lambda self, other: self.compare(for_floats if self.type.is_float else name, other)


@dataclass(frozen=True, slots=True)
class Value:
    """Numbers and scalars are spread to fit. `<` is signed; `>>`, `//` and `%` are unsigned."""

    code: Function
    type: Type
    text: str

    def __str__(self) -> str:
        return f"{self.type} {self.text}"

    def _with(self, other: Value | float) -> tuple[Value, Value]:
        if not isinstance(other, Value):
            return self, self.code.constant(self.type, other)
        length = self.type.length or other.type.length
        return self.spread(length), other.spread(length)

    def binary(self, name: str, other: Value | float) -> Value:
        a, b = self._with(other)
        return self.code.compute(a.type, f"{name} {a}, {b.text}")

    def compare(self, predicate: str, other: Value | float) -> Value:
        a, b = self._with(other)
        name = "fcmp" if a.type.is_float else "icmp"
        return self.code.compute(I1.times(a.type.length), f"{name} {predicate} {a}, {b.text}")

    __add__ = _operator("add", "fadd")
    __sub__ = _operator("sub", "fsub")
    __mul__ = _operator("mul", "fmul")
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
            return self.code.compute(self.type, f"fneg {self}")
        return self.code.constant(self.type, 0) - self

    def convert(self, name: str, element: Type) -> Value:
        type = element.times(self.type.length)
        return self if type == self.type else self.code.compute(type, f"{name} {self} to {type}")

    def resize(self, element: Type, *, signed: bool = False) -> Value:
        widening = "sext" if signed else "zext"
        return self.convert("trunc" if element.bits < self.type.bits else widening, element)

    def bitcast(self, type: Type) -> Value:
        return self if type == self.type else self.code.compute(type, f"bitcast {self} to {type}")

    def bits(self) -> Value:
        return self.convert("bitcast", integer(self.type.bits))

    def intrinsic(self, name: str, *others: Value | float) -> Value:
        """An intrinsic whose result and numeric operands have this value's type."""
        rest = [o if isinstance(o, Value) else self.code.constant(self.type, o) for o in others]
        return self.code.external(f"llvm.{name}.{self.type.suffix}", self.type, self, *rest)

    def lowest_bit(self) -> Value:
        return self.intrinsic("cttz", self.code.constant(I1, 0)).resize(I64)

    def select(self, yes: Value | float, no: Value | float) -> Value:
        """One of the two must be a `Value`."""
        if isinstance(yes, Value):
            a, b = yes._with(no)
        else:
            assert isinstance(no, Value)
            b, a = no._with(yes)
        a, b = a.spread(self.type.length), b.spread(self.type.length)
        return self.code.compute(a.type, f"select {self}, {a}, {b}")

    def spread(self, length: int) -> Value:
        if self.type.length or not length:
            return self
        if not self.text.startswith("%"):
            return Value(self.code, self.type.times(length), f"splat ({self})")
        return self.code.zeros(self.type.times(1)).replace(0, self).shuffle([0] * length)

    def element(self, index: Value | int) -> Value:
        if not self.type.length:
            return self
        place = self.code.word(index)
        return self.code.compute(self.type.times(0), f"extractelement {self}, {place}")

    def replace(self, index: Value | int, element: Value) -> Value:
        place = self.code.word(index)
        return self.code.compute(self.type, f"insertelement {self}, {element}, {place}")

    def shuffle(self, order: Sequence[int], other: Value | None = None) -> Value:
        if other is None and list(order) == list(range(self.type.length)):
            return self
        operands = f"{self}, {other or self}, {self.code.vector(I32, order)}"
        return self.code.compute(self.type.times(len(order)), f"shufflevector {operands}")

    def packed(self) -> Value:
        """A vector of conditions as the bits of an integer."""
        return self.bitcast(integer(self.type.length)) if self.type.length else self

    def all(self) -> Value:
        return self.packed().equals(-1) if self.type.length else self

    def any(self) -> Value:
        return self.packed().differs(0) if self.type.length else self

    def at(self, offset: Value | int) -> Value:
        """This pointer, moved by some bytes."""
        return self.code.compute(POINTER, f"getelementptr i8, {self}, {self.code.word(offset)}")

    def load(self, type: Type, *, volatile: bool = False) -> Value:
        name = "load volatile" if volatile else "load"
        return self.code.compute(type, f"{name} {type}, {self}, align 1")

    def store(self, value: Value | int, *, volatile: bool = False) -> None:
        """A Python integer takes 8 bytes."""
        name = "store volatile" if volatile else "store"
        self.code.emit(f"{name} {self.code.word(value)}, {self}, align 1")


class Variable:
    """A value that can be assigned. LLVM keeps it in a register."""

    def __init__(self, code: Function, type: Type) -> None:
        self._type = type
        with code.in_prologue():
            self._pointer = code.compute(POINTER, f"alloca {type}")

    def get(self) -> Value:
        return self._pointer.code.compute(self._type, f"load {self._type}, {self._pointer}")

    def set(self, value: Value | float) -> None:
        code = self._pointer.code
        value = value if isinstance(value, Value) else code.constant(self._type, value)
        code.emit(f"store {value}, {self._pointer}")


class Function:
    """Code is added to the current block, or to the prologue, which has no branches."""

    def __init__(
        self, module: Module, name: str, result: Type, parameters: Sequence[Type], attributes: str
    ) -> None:
        self.module = module
        self.name = name
        self.result = result
        self.parameters = [Value(self, type, f"%p{n}") for n, type in enumerate(parameters)]
        self.block = "start"
        self._attributes = attributes
        self._numbers = count()
        self._prologue: list[str] = []
        self._body = self._lines = ["br label %start", "start:"]
        self._is_open = True

    def text(self) -> str:
        linkage = "" if self.name in self.module.exports else "internal "
        parameters = ", ".join(map(str, self.parameters))
        head = f"define {linkage}{self.result} @{self.name}({parameters}) {self._attributes} {{"
        last = "unreachable" if self._is_open else ""
        return "\n".join([head, *self._prologue, *self._body, last, "}"])

    def emit(self, line: str) -> None:
        if not self._is_open and self._lines is self._body:
            self.place(self.label())
        self._lines.append(line)

    def compute(self, type: Type, instruction: str) -> Value:
        name = f"%v{next(self._numbers)}"
        self.emit(f"{name} = {instruction}")
        return Value(self, type, name)

    def constant(self, type: Type, number: float) -> Value:
        return Value(self, type.times(0), _literal(type, number)).spread(type.length)

    def vector(self, element: Type, numbers: Sequence[int]) -> Value:
        listed = ", ".join(f"{element} {_literal(element, number)}" for number in numbers)
        return Value(self, element.times(len(numbers)), f"<{listed}>")

    def zeros(self, type: Type) -> Value:
        return Value(self, type, "zeroinitializer")

    def word(self, number: Value | int) -> Value:
        return number if isinstance(number, Value) else self.constant(I64, number)

    def variable(self, start: Value | int) -> Variable:
        variable = Variable(self, self.word(start).type)
        variable.set(start)
        return variable

    def stack(self, size: int) -> Value:
        with self.in_prologue():
            return self.compute(POINTER, f"alloca [{size} x i8], align 32")

    def call(self, callee: Function, *arguments: Value | int) -> Value:
        listed = ", ".join(str(self.word(argument)) for argument in arguments)
        return self._call(callee.result, f"@{callee.name}({listed})")

    def external(self, name: str, result: Type, *arguments: Value) -> Value:
        """Calls an intrinsic, or a function of the C library."""
        types = ", ".join(str(argument.type) for argument in arguments)
        self.module.declarations[name] = f"declare {result} @{name}({types})"
        return self._call(result, f"@{name}({', '.join(map(str, arguments))})")

    def _call(self, result: Type, call: str) -> Value:
        if result != VOID:
            return self.compute(result, f"call {result} {call}")
        self.emit(f"call void {call}")
        return Value(self, VOID, "")

    def clear(self, start: Value, size: Value | int) -> None:
        zero, no = self.constant(I8, 0), self.constant(I1, 0)
        self.external("llvm.memset.p0.i64", VOID, start, zero, self.word(size), no)

    def label(self) -> str:
        return f"b{next(self._numbers)}"

    def place(self, label: str) -> None:
        """Starts a block. An open one falls into it."""
        if self._is_open:
            self.jump(label)
        self._body.append(f"{label}:")
        self.block, self._is_open = label, True

    def _end(self, terminator: str) -> None:
        self.emit(terminator)
        self._is_open = False

    def jump(self, label: str) -> None:
        self._end(f"br label %{label}")

    def branch(self, condition: Value, yes: str, no: str, *, likely: bool | None = None) -> None:
        self._end(f"br {condition}, label %{yes}, label %{no}{_WEIGHTS[likely]}")

    def switch(self, selector: Value, default: str, cases: dict[int, str]) -> None:
        listed = (f"{self.constant(selector.type, n)}, label %{to}" for n, to in cases.items())
        self._end(f"switch {selector}, label %{default} [{' '.join(listed)}]")

    def give(self, result: Value | int | None = None) -> None:
        if isinstance(result, int):
            result = self.constant(self.result, result)
        self._end(f"ret {result or 'void'}")

    @contextmanager
    def in_prologue(self) -> Iterator[None]:
        before, self._lines = self._lines, self._prologue
        yield
        self._lines = before

    @contextmanager
    def when(self, condition: Value, *, likely: bool | None = None) -> Iterator[None]:
        inside, after = self.label(), self.label()
        self.branch(condition, inside, after, likely=likely)
        self.place(inside)
        yield
        self.place(after)

    def either(
        self,
        condition: Value,
        yes: Callable[[], object],
        no: Callable[[], object],
        *,
        likely: bool | None = None,
    ) -> None:
        after = self.label()
        with self.when(condition, likely=likely):
            yes()
            self.jump(after)
        no()
        self.place(after)

    @contextmanager
    def repeat(self, condition: Callable[[], Value], *, is_hot: bool = False) -> Iterator[None]:
        """Only a hot loop may be unrolled, as that takes most of the time to compile."""
        top = self.label()
        self.place(top)
        with self.when(condition()):
            yield
            self._end(f"br label %{top}" if is_hot else f"br label %{top}{_ROLLED}")

    @contextmanager
    def loop(self, stop: Value | int, step: int = 1, *, is_hot: bool = False) -> Iterator[Value]:
        """Over `range(0, stop, step)`."""
        counter = self.variable(0)
        with self.repeat(lambda: counter.get() < stop, is_hot=is_hot):
            yield (index := counter.get())
            counter.set(index + step)

    @contextmanager
    def each_bit(self, mask: Value) -> Iterator[Value]:
        """Over the positions of the set bits, lowest first."""
        left = self.variable(mask)
        with self.repeat(lambda: left.get().differs(0)):
            bits = left.get()
            left.set(bits & (bits - 1))
            yield bits.lowest_bit()


class Module:
    def __init__(self, *exports: str) -> None:
        self.exports = exports
        self.declarations: dict[str, str] = {}
        self._functions: dict[object, Function] = {}

    def function(
        self,
        key: tuple[object, ...],
        result: Type,
        parameters: Sequence[Type],
        write: Callable[[Function], object],
        attributes: str = "noinline",
    ) -> Function:
        """The function for `key`, which starts with its name. It is written on first use."""
        if key not in self._functions:
            name = str(key[0]) if key[0] in self.exports else f"{key[0]}.{len(self._functions)}"
            function = Function(self, name, result, parameters, f"nounwind {attributes}")
            self._functions[key] = function
            write(function)
        return self._functions[key]

    def text(self) -> str:
        functions = (function.text() for function in self._functions.values())
        return "\n".join([*self.declarations.values(), *functions, _METADATA])
