"""Reads the forms that make up nearly all of clang's text with one pattern each.

That is several times faster than token by token. A line that fits none is left to `BodyReader`.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import NamedTuple

from musair.cpp.importer.llvm.instructions import MARKS, BodyReader
from musair.cpp.importer.llvm.module import Definition
from musair.cpp.importer.llvm.syntax import BINARY_OPS, CASTS
from musair.cpp.importer.ssa import AccessOptions, Edge, Function, Storage, Value, address, constant
from musair.cpp.importer.ssa.types import I1, PTR, VOID, Scalar, Type

_LOCAL = r"%[-\w$.]++"
_NAMED = r'%(?:"[^"]*+"|[-\w$.]++)'
_NUMBER = r"i(?:1|8|16|32|64)\b|float|double|ptr"
# No vectors, literal structs, address spaces or integers of odd widths.
_TYPE = rf"(?:\[\d++ x )*+(?:{_NAMED}|{_NUMBER})[\]*]*+"
_VALUE = rf"{_LOCAL}|-?\d++(?:\.\d++e[-+]\d++)?|true|false|null"
_OPERAND = rf"({_TYPE}) ({_VALUE})"
_POINTER = rf"{_TYPE} ({_LOCAL})"
_PROMISE = r"noundef|nonnull|noalias|zeroext|signext|align \d++|dereferenceable\(\d++\)"
_ARGUMENT = re.compile(
    rf"({_TYPE})((?: (?:{_PROMISE}|sret\({_TYPE}\)))*+)"
    rf"(?: byval\(({_TYPE})\) align (\d++))? ({_VALUE})(?:, |$)"
)
_SIGNATURE = rf"(?:(?:{_PROMISE}) )*+(void|{_TYPE}) @([\w$.]++)\((.*)\)"
_HEADER = re.compile(
    rf"define (?:(?:linkonce_odr|internal|dso_local) )*+{_SIGNATURE} (?:[\w#! ]++)?{{"
)
_ALIGNMENT = re.compile(r"align (\d+)")
_INDEX = re.compile(rf", {_OPERAND}")
# Unoptimised code repeats itself, down to the names of its values.
_REMEMBERED = 4096
_access = cache(lambda alignment: AccessOptions(int(alignment)))


class _Argument(NamedTuple):
    """Of a call or of a definition. `by_value` is the type of a struct that is copied."""

    type: str
    token: str
    alignment: int
    by_value: str
    promises: str


@lru_cache(_REMEMBERED)
def _arguments(text: str) -> list[_Argument] | None:
    found, at = [], 0
    while at < len(text):
        if not (match := _ARGUMENT.match(text, at)):
            return None
        (type, promises, by_value, alignment, token), at = match.groups(), match.end()
        if not alignment and (promised := _ALIGNMENT.search(promises)):
            alignment = promised[1]
        found.append(_Argument(type, token, int(alignment or 1), by_value, promises))
    return found


class _QuickReader(BodyReader):
    """The method for a form takes the opcode, the result and the groups. None declines it."""

    def _header(self, in_place: bool) -> None:
        match = _HEADER.fullmatch(self._definition.header)
        if not match or (parameters := _arguments(match[3])) is None:
            return super()._header(in_place)
        self._function.result = self._type(match[1])
        for type, token, alignment, by_value, promises in parameters:
            marks = {mark for word, mark in MARKS.items() if f" {word}" in promises}
            if by_value and not in_place:
                self._struct_parameter(token, marks, Storage(self._type(by_value), alignment))
            else:
                self._parameter(token, marks, self._type(type))

    def _instruction(self, line: str) -> None:
        code, _, notes = line.partition(", !")
        if form := _form_of(code):
            read, opcode, result, groups = form
            if notes[:4] == "dbg ":
                node = notes[4:].partition(",")[0]
                self.position = self._definition.debug.position(node) or self.position
            if value := read(self, opcode, result, *groups):
                if result:
                    self._define(result, value)
                return
        super()._instruction(line)

    def _type(self, text: str) -> Type:
        return PTR if text[-1] == "*" else self._table.read(text, self.position)

    def _value(self, type: Type, token: str) -> Value:
        if token[0] == "%":
            return self._locals.get(token) or self.local(token, type)
        if isinstance(type, Scalar) and type.kind == "int" and token[-1].isdigit():
            return constant(type, int(token))
        self.load(token)
        return self.value(type)

    def _alloca(self, _: str, result: str, type: str, alignment: str) -> Value:
        slot = self.make("slot", PTR, [], Storage(self._type(type), int(alignment)))
        self._declare(slot, result)
        return slot

    def _load(self, _: str, result: str, text: str, pointer: str, alignment: str) -> Value | None:
        if (type := self._type(text)) is I1 or not type.size or result.startswith("%vtable"):
            return None
        source = self._checked(self._value(PTR, pointer))
        return self.make("load", type, [source], _access(alignment))

    def _store(self, _: str, __: None, text: str, *operands: str) -> Value | None:
        if (type := self._type(text)) is I1 or not type.size:
            return None
        value, pointer = self._value(type, operands[0]), self._value(PTR, operands[1])
        target = pointer if type is PTR else self._checked(pointer)
        return self.make("store", VOID, [value, target], _access(operands[2]))

    def _conversion(self, opcode: str, _: str, source: str, token: str, type: str) -> Value:
        return self._cast(opcode, self._value(self._type(source), token), self._type(type))

    def _arithmetic(self, opcode: str, _: str, word: str | None, text: str, *tokens: str) -> Value:
        """`word` is a flag, or the predicate of a comparison."""
        type, predicate = self._type(text), word if word and opcode == "icmp" else ""
        left, right = self._value(type, tokens[0]), self._value(type, tokens[1])
        value = self._binary(opcode, predicate, left, right)
        return self._with_promises(opcode, value, word == "nsw") if self.keeps_promises else value

    def _element(self, _: str, __: str, type: str, pointer: str, indices: str) -> Value:
        whole, base = self._type(type), self._checked(self._value(PTR, pointer))
        values = [self._value(self._type(t), token) for t, token in _INDEX.findall(indices)]
        return self._element_pointer(whole, base, values)

    def _branch(self, _: str, __: None, flag: str | None, *labels: str | None) -> Value:
        edges = [Edge(self._label(label)) for label in labels if label]
        if flag:
            return self._end("cond_br", [self._value(I1, flag)], edges)
        return self._end("br", [], edges)

    def _return(self, _: str, __: None, type: str | None, token: str) -> Value:
        return self._end("return", [self._value(self._type(type), token)] if type else [], [])

    def _direct_call(self, _: str, __: str | None, type: str, name: str, text: str) -> Value | None:
        is_special = name.startswith("llvm.") and not name.startswith("llvm.lifetime.")
        if is_special or (found := _arguments(text)) is None:
            return None
        result, arguments = self._type(type), []
        for given, token, alignment, by_value, _ in found:
            value = self._value(self._type(given), token)
            if by_value:
                value = self.make("load", self._type(by_value), [value], AccessOptions(alignment))
            arguments.append((value, alignment, bool(by_value)))
        return self._call(result, address(name), arguments)


_PAIR = rf"({_TYPE}) ({_VALUE}), ({_VALUE})"
_Read = Callable[..., Value | None]
# By opcode: the pattern for what follows it, and the method.
_FORMS: dict[str, tuple[str, _Read]] = {
    "alloca": (rf"({_TYPE}), align (\d++)", _QuickReader._alloca),
    "load": (rf"({_TYPE}), {_POINTER}, align (\d++)", _QuickReader._load),
    "store": (rf"{_OPERAND}, {_POINTER}, align (\d++)", _QuickReader._store),
    **dict.fromkeys(CASTS, (rf"{_OPERAND} to ({_TYPE})", _QuickReader._conversion)),
    **dict.fromkeys(BINARY_OPS, (rf"(?:(nsw) )?{_PAIR}", _QuickReader._arithmetic)),
    "icmp": (rf"(eq|ne|[su][lg][te]) {_PAIR}", _QuickReader._arithmetic),
    "getelementptr": (
        rf"(?:inbounds )?(?:nuw )?({_TYPE}), {_POINTER}((?:, i(?:32|64) (?:{_VALUE}))+)",
        _QuickReader._element,
    ),
    "br": (rf"(?:i1 ({_VALUE}), label ({_LOCAL}), )?label ({_LOCAL})", _QuickReader._branch),
    "ret": (rf"void|{_OPERAND}", _QuickReader._return),
    "call": (rf"{_SIGNATURE}(?: #\d++)?", _QuickReader._direct_call),
}
_START = re.compile(rf"  (?:({_LOCAL}) = )?(\w++) ")
_compiled = cache(re.compile)


@lru_cache(_REMEMBERED)
def _form_of(code: str) -> tuple[_Read, str, str | None, tuple[str | None, ...]] | None:
    """For a line without its metadata: the method, the opcode, the result and the groups."""
    if (start := _START.match(code)) and start[2] in _FORMS:
        pattern, read = _FORMS[start[2]]
        if match := _compiled(pattern).fullmatch(code, start.end()):
            return read, start[2], start[1], match.groups()
    return None


def read_function(definition: Definition, *, in_place: bool = False) -> Function:
    return _QuickReader(definition).read(in_place)
