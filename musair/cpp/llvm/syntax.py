"""Tokens, types and values."""

from __future__ import annotations

import re
import struct
from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

from musair.cpp.llvm import types
from musair.cpp.llvm.model import Value, address, constant, moved, unsupported
from musair.cpp.llvm.types import FLOATS, I1, I64, PTR, VOID, Array, Scalar, Struct, Type, Vector
from musair.diagnostics import InternalError, Position

_T = TypeVar("_T")

NAME = r'(?:"[^"]*"|[-\w$.]+)'
_TOKEN = re.compile(rf'[%@!#$]{NAME}|[c!]?"[^"]*"|[-+\w.]+|[^\s,]')
_ATTRIBUTE = re.compile(r'"|(?!c")[a-z]')
_ESCAPE = re.compile(rb"\\([0-9A-Fa-f]{2}|\\)")

_SCALARS = {
    "void": VOID,
    "metadata": VOID,
    "label": VOID,
    "ptr": PTR,
    "half": FLOATS["f16"],
    "bfloat": FLOATS["bf16"],
    "float": FLOATS["f32"],
    "double": FLOATS["f64"],
    "fp128": Scalar("f128", 128),
    **{f"i{bits}": types.integer(bits) for bits in range(1, 257)},
}
_WORDS = {"true": 1, "false": 0, "null": 0, "zeroinitializer": 0}
_BRACKETS = {"{": "}", "[": "]", "<": ">"}

BINARY_OPS = {
    "add": "arith.addi",
    "sub": "arith.subi",
    "mul": "arith.muli",
    "sdiv": "arith.divsi",
    "udiv": "arith.divui",
    "srem": "arith.remsi",
    "urem": "arith.remui",
    "and": "arith.andi",
    "or": "arith.ori",
    "xor": "arith.xori",
    "shl": "arith.shli",
    "ashr": "arith.shrsi",
    "lshr": "arith.shrui",
    **{f"f{name}": f"arith.{name}f" for name in ("add", "sub", "mul", "div", "rem")},
}
CASTS = {
    "sext": "arith.extsi",
    "zext": "arith.extui",
    "trunc": "arith.trunci",
    "fpext": "arith.extf",
    "fptrunc": "arith.truncf",
    "ptrtoint": "musa.ptr_to_int",
    "inttoptr": "musa.int_to_ptr",
    "addrspacecast": "arith.bitcast",
    **{name: f"arith.{name}" for name in ("bitcast", "sitofp", "uitofp", "fptosi", "fptoui")},
}
_EXPRESSIONS = {*BINARY_OPS, *CASTS, "getelementptr", "icmp", "fcmp", "select", "splat"}
_VALUE_WORDS = {*_EXPRESSIONS, *_WORDS, "undef", "poison", "asm"}


def unescape(quoted: str) -> bytes:
    """The bytes of a string token."""
    text = quoted[quoted.index('"') + 1 : -1].encode()
    return _ESCAPE.sub(lambda m: b"\\" if m[1] == b"\\" else bytes([int(m[1], 16)]), text)


def name_of(token: str) -> str:
    """A name without its sigil and quotes."""
    return unescape(token).decode(errors="replace") if token[1] == '"' else token[1:]


def _float_bits(token: str, type: Scalar) -> int:
    if token.startswith(("0xH", "0xR", "0xL", "f0x")):
        return int(token[3:], 16)
    if token.startswith("0x"):  # The bits of a double, also where the type is float.
        bits = int(token, 16)
        if type.bits == 64:
            return bits
        (number,) = struct.unpack("<d", bits.to_bytes(8, "little"))
    else:
        number = float(token.replace("qnan", "nan"))
    if type.kind == "bf16":
        return int.from_bytes(struct.pack("<f", number)[2:], "little")
    code = {16: "<e", 32: "<f", 64: "<d"}[type.bits]
    return int.from_bytes(struct.pack(code, number), "little")


class TypeTable:
    """A module's named types, each read when it is first needed."""

    def __init__(self, definitions: Mapping[str, str]) -> None:
        self._definitions = definitions
        self._read: dict[str, Struct] = {}

    def __getitem__(self, token: str) -> Struct:
        if token not in self._read:
            # With typed pointers, a struct may mention itself behind a `*`.
            self._read[token] = Struct(())
            if (text := self._definitions[token]) != "opaque":
                body = Cursor(text, self).type()
                assert isinstance(body, Struct)
                self._read[token] = types.named_struct(name_of(token), body)
        return self._read[token]


class Cursor:
    """Reads one line. Commas carry no meaning and are dropped."""

    position: Position | None = None

    def __init__(self, line: str, table: TypeTable) -> None:
        self._table = table
        self.load(line)

    def load(self, line: str) -> None:
        self._line, self._tokens, self._next = line, [*_TOKEN.findall(line), "", ""], 0

    def peek(self, ahead: int = 0) -> str:
        return str(self._tokens[self._next + ahead])

    def take(self) -> str:
        if not (token := self.peek()):
            raise self.confused()
        self._next += 1
        return token

    def accept(self, token: str) -> bool:
        found = self.peek() == token
        self._next += found
        return found

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise self.confused()

    def word_after(self, keyword: str) -> str | None:
        """The token after a later `keyword` of the line."""
        rest = self._tokens[self._next :]
        return str(rest[rest.index(keyword) + 1]) if keyword in rest else None

    def confused(self) -> InternalError:
        return InternalError(
            f"cannot read '{self.peek()}' in this line from clang: {self._line.strip()[:300]}",
            self.position,
        )

    def until(self, closing: str, read: Callable[[], _T]) -> Iterator[_T]:
        while not self.accept(closing):
            yield read()

    def _skip_parentheses(self) -> None:
        depth = 0
        while (depth := depth + {"(": 1, ")": -1}.get(self.take(), 0)) > 0:
            pass

    def at_type(self) -> bool:
        token = self.peek()
        return token in _SCALARS or token in _BRACKETS or token.startswith("%")

    def attributes(self) -> dict[str, Type | None]:
        """Takes flags and attributes, up to a type or value. `byval` maps to its type."""
        found: dict[str, Type | None] = {}
        while _ATTRIBUTE.match(self.peek()) and not self.at_type():
            if self.peek() in _VALUE_WORDS:
                break
            found[word := self.take()] = None
            if word.startswith('"') and self.accept("="):
                self.take()
            elif word == "align":
                found[word] = types.integer(8 * int(self.take()))
            elif word == "byval" and self.accept("("):
                found[word] = self.type()
                self.expect(")")
            elif self.peek() == "(":
                self._skip_parentheses()
        return found

    def type(self) -> Type:
        type = self._plain_type()
        while True:
            if self.peek() == "addrspace":
                self.take()
                self._skip_parentheses()
            elif self.peek() == "(":  # The parameters of a function type.
                self._skip_parentheses()
            elif self.accept("*"):
                type = PTR
            else:
                return type

    def _plain_type(self) -> Type:
        token = self.take()
        if token in _SCALARS:
            return _SCALARS[token]
        if token.startswith("%"):
            return PTR if self.peek() == "*" else self._table[token]
        if token == "{" or (token == "<" and self.accept("{")):
            fields = tuple(self.until("}", self.type))
            return Struct(fields, packed=token == "<" and self.accept(">"))
        if token not in _BRACKETS:
            raise self.confused()
        length = int(self.take())
        self.expect("x")
        element = self.type()
        self.expect(_BRACKETS[token])
        if token == "[":
            return Array(length, element)
        assert isinstance(element, Scalar)
        return Vector(length, element)

    def local(self, name: str, type: Type) -> Value:
        raise self.confused()

    def emit(self, value: Value) -> Value:
        """Called with each computed value, operands first."""
        return value

    def operand(self) -> Value:
        type = self.type()
        self.attributes()
        return self.value(type)

    def value(self, type: Type) -> Value:
        token = self.take()
        if token[0] == "%":
            return self.local(token, type)
        if token[0] == "@":
            return address(name_of(token))
        if token in _WORDS:
            return constant(type, _WORDS[token])
        if token in ("undef", "poison"):
            return Value("undef", type, position=self.position)
        if token in _EXPRESSIONS:
            return self.expression(token, type)
        if token.startswith('c"'):
            return Value("bytes", type, info=unescape(token))
        if token in _BRACKETS:
            closing = "}" if (packed := token == "<" and self.accept("{")) else _BRACKETS[token]
            parts = list(self.until(closing, self.operand))
            if packed:
                self.expect(">")
            return self.aggregate(type, parts)
        if not isinstance(type, Scalar):
            raise self.confused()
        return constant(type, _float_bits(token, type) if type.is_float else int(token))

    def aggregate(self, type: Type, parts: list[Value]) -> Value:
        return Value("members", type, parts)

    def expression(self, opcode: str, type: Type | None = None) -> Value:
        """An instruction with no effects or, if its type is given, the same as a constant."""
        predicate = ""
        while self.peek()[:1].isalpha() and not self.at_type():
            if (predicate := self.take()) == "inrange":
                self._skip_parentheses()
        if type is not None:
            self.expect("(")
        if opcode == "getelementptr":
            value = self._element_pointer()
        elif opcode in CASTS:
            source = self.operand()
            self.expect("to")
            value = self._cast(CASTS[opcode], source, self.type())
        elif opcode == "select":
            args = [self.operand() for _ in range(3)]
            value = self.make("arith.select", args[1].type, args)
        elif opcode == "splat":
            assert isinstance(type, Vector)
            value = self.aggregate(type, [self.operand()] * type.length)
        else:
            left = self.operand()
            right = self.operand() if type is not None else self.value(left.type)
            value = self._binary(opcode, predicate, left, right)
        if type is not None:
            self.expect(")")
        return value

    def make(self, op: str, type: Type, args: list[Value], info: object = None) -> Value:
        return self.emit(Value(op, type, args, info, self.position))

    def _binary(self, opcode: str, predicate: str, left: Value, right: Value) -> Value:
        if opcode in BINARY_OPS:
            return self.make(BINARY_OPS[opcode], left.type, [left, right])
        result = Vector(left.type.length, I1) if isinstance(left.type, Vector) else I1
        args = [left, right]
        if left.type == PTR:
            args = [self.make("musa.ptr_to_int", I64, [arg]) for arg in args]
        return self.make(f"arith.cmp{opcode[0]}", result, args, predicate)

    def resized(self, value: Value, type: Type, extension: str = "arith.extui") -> Value:
        if value.type == type:
            return value
        assert isinstance(value.type, Scalar) and isinstance(type, Scalar)
        return self.make(
            extension if value.type.bits < type.bits else "arith.trunci", type, [value]
        )

    def _cast(self, op: str, source: Value, type: Type) -> Value:
        if op == "musa.ptr_to_int":
            return self.resized(self.make(op, I64, [source]), type)
        if op == "musa.int_to_ptr":
            return self.make(op, PTR, [self.resized(source, I64)])
        return source if source.type == type else self.make(op, type, [source])

    def _element_pointer(self) -> Value:
        type: Type = Array(0, self.type())
        pointer, offset = self.operand(), 0
        if pointer.type != PTR:
            raise unsupported("a vector of pointers", self.position)
        while self.accept("inrange") or self.at_type():
            index = self.operand()
            if index.op == "const":
                start, type = types.member_of(type, index.signed)
                offset += start
            else:
                _, type = types.member_of(type, 0)
                wide = self.resized(index, I64, "arith.extsi")
                scaled = self.make("arith.muli", I64, [wide, constant(I64, type.size)])
                pointer = self.make("add", PTR, [pointer, scaled])
        return self.emit(moved(pointer, offset, self.position)) if offset else pointer
