"""Functions, their control flow, and modules."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count

from musair.native.llvm.types import I1, I8, I64, POINTER, VOID, Type
from musair.native.llvm.values import Code, Value

_WEIGHTS = {None: "", True: ", !prof !0", False: ", !prof !1"}
_ESCAPE = "\\"
_PURE = "nounwind willreturn memory(none)"
_METADATA = """
!0 = !{!"branch_weights", i32 2000, i32 1}
!1 = !{!"branch_weights", i32 1, i32 2000}
!2 = distinct !{!2, !3}
!3 = !{!"llvm.loop.align", i32 64}
"""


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


class Function(Code):
    """Code is added to the current block, or to the prologue, which has no branches."""

    def __init__(
        self, module: Module, name: str, result: Type, parameters: Sequence[Type], attributes: str
    ) -> None:
        super().__init__()
        self.module = module
        self.name = name
        self.result = result
        self.parameters = [Value(self, type, f"%p{n}") for n, type in enumerate(parameters)]
        self._attributes = attributes
        self._numbers = count()
        self._prologue: list[str] = []
        self._body = self._lines = ["br label %start", "start:"]
        self._is_open = True
        self._known_in_prologue: dict[str, Value] = {}
        self._names_in_prologue = {parameter.text for parameter in self.parameters}

    @staticmethod
    def of(value: Value) -> Function:
        assert isinstance(value.code, Function)
        return value.code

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
        if self._lines is self._prologue:
            self._names_in_prologue.add(name)
        return Value(self, type, name)

    def variable(self, start: Value | int) -> Variable:
        variable = Variable(self, self.word(start).type)
        variable.set(start)
        return variable

    def stack(self, size: int) -> Value:
        with self.in_prologue():
            return self.compute(POINTER, f"alloca [{size} x i8], align 32")

    def table(self, data: bytes) -> Value:
        """The address of constant bytes."""
        tables = self.module.tables
        return Value(self, POINTER, tables.setdefault(data, f"@table.{len(tables)}"))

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

    def move(self, target: Value, source: Value, size: Value | int) -> None:
        no = self.constant(I1, 0)
        self.external("llvm.memmove.p0.p0.i64", VOID, target, source, self.word(size), no)

    def label(self) -> str:
        return f"b{next(self._numbers)}"

    def place(self, label: str) -> None:
        """Starts a block. An open one falls into it."""
        self.jump(label)
        self._body.append(f"{label}:")
        self.block, self._is_open, self._known = label, True, {}

    def _end(self, terminator: str) -> None:
        self.emit(terminator)
        self._is_open, self._known = False, {}

    def jump(self, label: str) -> None:
        if self._is_open:
            self._end(f"br label %{label}")

    def branch(self, condition: Value, yes: str, no: str, *, likely: bool | None = None) -> None:
        self._end(f"br {condition}, label %{yes}, label %{no}{_WEIGHTS[likely]}")

    def end_tight_loop(self, has_ended: Value, after: str, top: str) -> None:
        """A branch that has its loop start a cache line."""
        self._end(f"br {has_ended}, label %{after}, label %{top}, !llvm.loop !2")

    def switch(self, selector: Value, default: str, cases: dict[int, str]) -> None:
        if not cases:
            self.jump(default)
            return
        listed = (f"{self.constant(selector.type, n)}, label %{to}" for n, to in cases.items())
        self._end(f"switch {selector}, label %{default} [{' '.join(listed)}]")

    def give(self, result: Value | int | None = None) -> None:
        if isinstance(result, int):
            result = self.constant(self.result, result)
        self._end(f"ret {result or 'void'}")

    @contextmanager
    def in_prologue(self) -> Iterator[None]:
        before = self._lines, self._known
        self._lines, self._known = self._prologue, self._known_in_prologue
        yield
        self._lines, self._known = before

    def opaque(self, value: Value) -> Value:
        """The same, but LLVM does not know how it was computed."""
        if value.number is not None:
            return value
        return self.pure(value.type, f'call {value.type} asm "", "=r,0"({value}) {_PURE}')

    def is_hoisted(self, value: Value) -> bool:
        return value.number is not None or value.text in self._names_in_prologue

    def hoisted(self, make: Callable[[], Value], *inputs: Value) -> Value:
        """`make` has no effects. If the prologue has all its inputs, it is done there.

        LLVM is not shown how, or it would move parts of that back to where the result is used.
        """
        if all(map(self.is_hoisted, inputs)):
            with self.in_prologue():
                return self.opaque(make())
        return make()

    @contextmanager
    def when(self, condition: Value, *, likely: bool | None = None) -> Iterator[None]:
        """Nothing may jump into the body from outside."""
        inside, after, known = self.label(), self.label(), self._known
        self.branch(condition, inside, after, likely=likely)
        self.place(inside)
        yield
        self.place(after)
        self._known = known

    @contextmanager
    def unless(self, condition: Value) -> Iterator[None]:
        """For what is rare."""
        inside, after, known = self.label(), self.label(), self._known
        self.branch(condition, after, inside, likely=True)
        self.place(inside)
        yield
        self.place(after)
        self._known = known

    def either(
        self,
        condition: Value,
        yes: Callable[[], object],
        no: Callable[[], object],
        *,
        likely: bool | None = None,
    ) -> None:
        if condition.number is not None:
            (yes if condition.number else no)()
            return
        first, second, after, known = self.label(), self.label(), self.label(), self._known
        self.branch(condition, first, second, likely=likely)
        self.place(first)
        yes()
        self.jump(after)
        self.place(second)
        no()
        self.place(after)
        self._known = known

    @contextmanager
    def repeat(self, condition: Callable[[], Value]) -> Iterator[None]:
        top = self.label()
        self.place(top)
        with self.when(condition()):
            yield
            self.jump(top)

    @contextmanager
    def loop(self, stop: Value | int, step: int = 1) -> Iterator[Value]:
        """Over `range(0, stop, step)`."""
        if isinstance(stop, int) and 0 < stop <= step:
            yield self.word(0)
            return
        counter = self.variable(0)
        with self.repeat(lambda: counter.get() < stop):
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

    @contextmanager
    def each_bit_by_runs(self, mask: Value) -> Iterator[Value]:
        """The same, but within a run of set bits it only counts. `mask` has less than 64."""
        left = self.variable(mask.resize(I64))
        with self.repeat(lambda: left.get().differs(0)):
            bits, again, done = left.get(), self.label(), self.label()
            carried = bits + (bits & -bits)
            left.set(bits & carried)
            position, stop = self.variable(bits.lowest_bit()), carried.lowest_bit()
            self.place(again)
            yield (here := position.get())
            position.set(here + 1)
            self.branch((here + 1).equals(stop), done, again)
            self.place(done)


class Module:
    def __init__(self, *exports: str) -> None:
        self.exports = exports
        self.declarations: dict[str, str] = {}
        self.tables: dict[bytes, str] = {}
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
        tables = (
            f'{name} = private constant [{len(data)} x i8] c"{_ESCAPE}{data.hex(_ESCAPE)}"'
            for data, name in self.tables.items()
        )
        return "\n".join([*tables, *self.declarations.values(), *functions, _METADATA])
