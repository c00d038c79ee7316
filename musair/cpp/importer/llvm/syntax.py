"""Types and values."""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Mapping, Sequence

from musair.cpp.importer.llvm import attributes
from musair.cpp.importer.llvm.integers import Integers, is_wide
from musair.cpp.importer.llvm.tokens import NUMBER, Tokens, name_of, unescape
from musair.cpp.importer.ssa import (
    NO_WRAP,
    Info,
    Value,
    address,
    constant,
    moved,
    types,
    unsupported,
)
from musair.cpp.importer.ssa.types import (
    FLOATS,
    I1,
    I64,
    PTR,
    VOID,
    Array,
    Scalar,
    Struct,
    Type,
    Vector,
)
from musair.diagnostics import InputError, Position

_ATTRIBUTE = re.compile(r'"|(?!c")[a-z]')

_INTEGER = re.compile(r"i[1-9]\d*")
_DECIMAL = re.compile(r"[-+]?\d+\.\d*(e[-+]?\d+)?")
_BITS = re.compile(r"(0x[HR]?)([0-9A-F]+)")

_SCALARS = {
    "void": VOID,
    "metadata": VOID,
    "label": VOID,
    "ptr": PTR,
    "half": FLOATS["f16"],
    "bfloat": FLOATS["bf16"],
    "float": FLOATS["f32"],
    "double": FLOATS["f64"],
    **{f"i{bits}": types.integer(bits) for bits in range(1, 65)},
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
_PREDICATES = {
    "icmp": "eq ne ugt uge ult ule sgt sge slt sle",
    "fcmp": "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true",
}
_VALUE_WORDS = {*_EXPRESSIONS, *_WORDS, "undef", "poison", "asm"}


def _float_bits(token: str, type: Scalar) -> int | None:
    """A float is spelled as the double of the same value, and a smaller one by its own bits."""
    spelled = _BITS.fullmatch(token)
    if spelled and (spelled[1] != "0x" or type.bits == 64):
        return int(spelled[2], 16)
    if type.bits < 32 or not (spelled or _DECIMAL.fullmatch(token)):
        return None
    double = (
        int(spelled[2], 16).to_bytes(8, "little") if spelled else struct.pack("<d", float(token))
    )
    bits, (number,) = int.from_bytes(double, "little"), struct.unpack("<d", double)
    if type.bits == 64:
        return bits
    if math.isnan(number):  # A conversion would make it quiet.
        return ((bits >> 63) << 31) | ((bits >> 29) & 0x7FFFFFFF)
    return int.from_bytes(struct.pack("<f", number), "little")


class TypeTable:
    """A module's types by their spelling, each read when it is first needed."""

    def __init__(self, definitions: Mapping[str, str]) -> None:
        self._definitions = definitions
        self._read: dict[str, Type] = {}

    def read(self, token: str, position: Position | None) -> Type:
        if token not in self._read and not token.startswith("%"):
            self._read[token] = Cursor(token, self, position).type()
        elif token not in self._read:
            text = self._definitions[token]
            body = Struct(()) if text == "opaque" else Cursor(text, self, position).type()
            assert isinstance(body, Struct)
            self._read[token] = types.named_struct(name_of(token), body)
        return self._read[token]


class Cursor(Tokens):
    """Reads the types and values of one line."""

    # Whether the checker is to hold arithmetic to the rules of C++.
    keeps_promises = False

    def __init__(self, line: str, table: TypeTable, position: Position | None = None) -> None:
        super().__init__(line, position)
        self._table = table
        self.integers = Integers(self.make)

    def at_type(self) -> bool:
        token = self.peek()
        if token in _SCALARS or token in _BRACKETS or token.startswith("%"):
            return True
        return _INTEGER.fullmatch(token) is not None

    def attributes(self, *ends: str) -> dict[str, Type | None]:
        """Takes flags and attributes, up to a type, a value or one of `ends`.

        `byval` maps to its type, and `align` to an integer of that many bytes.
        """
        found: dict[str, Type | None] = {}
        while _ATTRIBUTE.match(word := self.peek()) and not self.at_type():
            if word in _VALUE_WORDS or word in ends:
                break
            # Those in quotes belong to one target's code generator.
            if word not in attributes.KNOWN and not word.startswith('"'):
                raise self.confused()
            found[self.take()] = None
            if word.startswith('"') and self.accept("="):
                self.take()
            elif word == "align":
                found[word] = types.integer(8 * self.number())
            elif word == "byval" and self.accept("("):
                found[word] = self.type()
                self.expect(")")
            elif self.peek() == "(" and word not in attributes.BARE:
                self.skip_brackets()
        return found

    def type(self) -> Type:
        """What a typed pointer points to is not read, since it may hold the type being read."""
        if not self.at_type():
            raise self.confused()
        start = self._next
        self.skip_brackets()
        is_pointer = False
        while self.peek() in ("addrspace", "(", "*"):
            is_pointer |= self.peek() == "*"
            self.skip_brackets()
        if is_pointer:
            return PTR
        end, self._next = self._next, start
        type, self._next = self._plain_type(), end
        return type

    def _plain_type(self) -> Type:
        token = self.take()
        if token in _SCALARS:
            return _SCALARS[token]
        if token.startswith("%"):
            return self._table.read(token, self.position)
        if token.startswith("i"):
            return types.wide_integer(int(token[1:]))
        if token == "{" or (token == "<" and self.accept("{")):
            return Struct(tuple(self.until("}", self.type)), packed=token == "<")
        length = self.number()
        self.expect("x")
        element = self.type()
        if token == "[":
            return Array(length, element)
        if not isinstance(element, Scalar) or element == PTR:
            raise unsupported("a vector of pointers or of wide integers", self.position)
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

    def accessed(self) -> Value:
        """An operand that is accessed, or indexed."""
        return self.operand()

    def subscript(self, pointer: Value, array: Value, type: Type, index: Value) -> Value:
        """`pointer` is `array[index]`, if `type` is that of an array."""
        return pointer

    def value(self, type: Type) -> Value:
        if (number := self._literal(type)) is not None:
            self.take()
            return number
        token = self.take()
        if token[0] == "%":
            return self.local(token, type)
        if token[0] == "@":
            return address(name_of(token))
        if token in _WORDS:
            return constant(type, _WORDS[token])
        if token == "poison" and self.keeps_promises and type in (types.I32, I64):
            what = "the result of an undefined operation on constants, such as a shift too far,"
            return self.poison(constant(type, 0), constant(I1, 1), what)
        if token in ("undef", "poison"):
            return Value("undef", type, position=self.position)
        if token in _EXPRESSIONS:
            return self.expression(token, type)
        if token.startswith('c"'):
            return Value("bytes", type, info=unescape(token))
        if token in _BRACKETS:
            closing = "}" if (packed := token == "<" and self.accept("{")) else _BRACKETS[token]
            # In a list, `poison` only marks a place that is not filled.
            parts = [
                Value("undef", part.type) if part.op == "musa.poison" else part
                for part in self.until(closing, self.operand)
            ]
            if packed:
                self.expect(">")
            return self.aggregate(type, parts)
        self._next -= 1
        raise self.confused()

    def _literal(self, type: Type) -> Value | None:
        token = self.peek()
        if isinstance(type, Scalar) and type.is_float:
            bits = _float_bits(token, type)
            return None if bits is None else constant(type, bits)
        if not NUMBER.fullmatch(token):
            return None
        if is_wide(type):
            words = [constant(I64, int(token) >> (8 * at)) for at in range(0, type.size, 8)]
            return self.aggregate(type, words)
        return constant(type, int(token)) if isinstance(type, Scalar) else None

    def aggregate(self, type: Type, parts: list[Value]) -> Value:
        return Value("members", type, parts)

    def expression(self, opcode: str, type: Type | None = None) -> Value:
        """An instruction with no effects or, if its type is given, the same as a constant."""
        predicates = _PREDICATES.get(opcode, "").split()
        flags = self.attributes(*predicates)
        if predicates and self.peek() not in predicates:
            raise self.confused()
        predicate = self.take() if predicates else ""
        if type is not None:
            self.expect("(")
        if opcode == "getelementptr":
            whole, base = self.type(), self.accessed() if type is None else self.operand()
            indices = []
            while self.accept("inrange") or self.at_type():
                indices.append(self.operand())
            value = self._element_pointer(whole, base, indices)
        elif opcode in CASTS:
            source = self.operand()
            self.expect("to")
            value = self._cast(opcode, source, self.type())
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
            if self.keeps_promises and isinstance(value.type, Scalar):
                value = self._with_promises(opcode, value, "nsw" in flags)
        if type is not None:
            self.expect(")")
        return value

    def make(self, op: str, type: Type, args: list[Value], info: Info = None) -> Value:
        return self.emit(Value(op, type, args, info, self.position))

    def poison(self, value: Value, condition: Value, what: str) -> Value:
        return self.make("musa.poison", value.type, [value, condition], what)

    def _with_promises(self, opcode: str, value: Value, has_nsw: bool) -> Value:
        assert isinstance(value.type, Scalar)
        if has_nsw or opcode in ("sdiv", "srem"):
            value.info = NO_WRAP
        if opcode not in ("shl", "ashr", "lshr"):
            return value
        count, bits = value.args[1], value.type.bits
        if count.op == "const" and count.number < bits:
            return value
        what = f"the result of a shift by a count outside 0 to {bits - 1}"
        return self.poison(value, self.compare("uge", count, constant(count.type, bits)), what)

    def _too_wide(self, *operands: Type) -> InputError:
        bits = max(type.bits for type in operands if isinstance(type, Struct))
        return unsupported(f"arithmetic on a number of {bits} bits", self.position)

    def _binary(self, opcode: str, predicate: str, left: Value, right: Value) -> Value:
        if is_wide(left.type):
            if predicate:
                value = self.integers.compared(predicate, left, right)
            else:
                value = self.integers.binary(BINARY_OPS[opcode], left, right)
            if value is None:
                raise self._too_wide(left.type)
            return value
        if opcode in BINARY_OPS:
            return self.make(BINARY_OPS[opcode], left.type, [left, right])
        return self.compare(predicate, left, right, kind=opcode[0])

    def compare(self, predicate: str, left: Value, right: Value, kind: str = "i") -> Value:
        result = Vector(left.type.length, I1) if isinstance(left.type, Vector) else I1
        args = [left, right]
        if left.type == PTR:
            args = [self.make("musa.ptr_to_int", I64, [arg]) for arg in args]
        return self.make(f"arith.cmp{kind}", result, args, predicate)

    def _cast(self, opcode: str, source: Value, type: Type) -> Value:
        op = CASTS[opcode]
        if opcode == "ptrtoint":
            return self.integers.resized(self.make(op, I64, [source]), type)
        if opcode == "inttoptr":
            return self.make(op, PTR, [self.integers.resized(source, I64)])
        if is_wide(source.type) or is_wide(type):
            if opcode not in ("trunc", "zext", "sext"):
                raise self._too_wide(source.type, type)
            return self.integers.resized(source, type, signed=opcode == "sext")
        return source if source.type == type else self.make(op, type, [source])

    def _element_pointer(self, whole: Type, array: Value, indices: Sequence[Value]) -> Value:
        pointer, offset, type = array, 0, whole
        for depth, index in enumerate(indices):
            if isinstance(index.type, Vector):
                raise unsupported("a vector of pointers", self.position)
            number = index.signed if index.op == "const" else 0
            start, type = types.member_of(type, number) if depth else (number * type.size, type)
            offset += start
            if index.op != "const":
                wide = self.integers.resized(index, I64, signed=True)
                scaled = self.make("arith.muli", I64, [wide, constant(I64, type.size)])
                pointer = self.make("add", PTR, [pointer, scaled])
        pointer = self.emit(moved(pointer, offset, self.position)) if offset else pointer
        if len(indices) == 2 and indices[0] is constant(I64, 0):
            return self.subscript(pointer, array, whole, indices[1])
        return pointer
