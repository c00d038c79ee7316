"""Reads a function's body."""

from __future__ import annotations

import re
from functools import lru_cache

from musair.cpp.importer.llvm import integers
from musair.cpp.importer.llvm.module import Definition
from musair.cpp.importer.llvm.orderings import OrderingReader
from musair.cpp.importer.llvm.subscripts import TEST_MARK, Subscripts, marked_lines
from musair.cpp.importer.llvm.syntax import BINARY_OPS, CASTS
from musair.cpp.importer.llvm.tokens import NAME, name_of
from musair.cpp.importer.scopes import WAY_ON
from musair.cpp.importer.ssa import (
    AccessOptions,
    Block,
    Call,
    Cases,
    Edge,
    Function,
    Info,
    Storage,
    Value,
    address,
    constant,
    types,
    unsupported,
)
from musair.cpp.importer.ssa.types import I1, I8, PTR, VOID, Scalar, Type, Vector

_LABEL = re.compile(rf"({NAME}):")
_DEBUG = re.compile(r", !dbg (!\d+)")
_SWITCH = re.compile(r"\[\n[^\]]*\]")
_PURE = {*BINARY_OPS, *CASTS, "getelementptr", "icmp", "fcmp", "select"}
_REFUSED = {
    "invoke": "exception handling",
    "landingpad": "exception handling",
    "va_arg": "a variadic function",
    "indirectbr": "a computed goto",
    "callbr": "inline assembly",
}
# The load of the table that a virtual call or a virtual base goes through. No load is ever named
# after a variable of the source.
_VTABLE = re.compile(r"%vtable\d*(\.i\d*)*$")
# A call through a pointer to a member has this block, in case the member is virtual.
_MEMBER_POINTER_BLOCK = "memptr.virtual"
# These only inform the optimizer or the debugger, and have operands that are no values.
_NOTES = ("llvm.dbg.", "llvm.experimental.noalias.scope.decl")
MARKS = {"noalias": "restrict", "dereferenceable": "reference"}
_ADDRESS_OF_PARAMETER = ".addr"


@lru_cache(maxsize=4096)
def _variable_name(token: str) -> str:
    """The source's name for a variable; none for clang's temporaries."""
    name = name_of(token).removesuffix(_ADDRESS_OF_PARAMETER)
    is_temporary = "." in name or "-" in name or re.fullmatch(r"(tmp|retval|coerce)?\d*", name)
    return "" if is_temporary else name


class BodyReader(OrderingReader):
    def __init__(self, definition: Definition) -> None:
        super().__init__("", definition.types, definition.position)
        self._definition = definition
        self.keeps_promises = not definition.is_ours
        self._subscripts = Subscripts()
        self._block = Block()
        self._blocks: dict[str, Block] = {}
        self._locals: dict[str, Value] = {}
        self._incoming: list[tuple[str, Block, Value]] = []
        # The labels that follow the tests of subscripts, which no longer split their blocks.
        self._rests: dict[str, Block] = {}
        self._function = Function(definition.symbol, VOID, [self._block], definition.position)

    def read(self, in_place: bool) -> Function:
        """A struct that is passed by address, `byval`, becomes a value, unless `in_place`."""
        self._header(in_place)
        body = _SWITCH.sub(lambda cases: cases[0].replace("\n", ""), self._definition.body)
        for number, line in enumerate(marked_lines(body)):
            if line[:2] == "  ":
                self._instruction(line)
                if self._subscripts.is_alert:
                    self._subscripts.note_instruction(line)
            elif line.startswith(TEST_MARK):
                _, outcome, following, place = line.split(" ")
                self._subscripts.note_test(outcome, place)
                self._rests[following] = self._block
            elif label := _LABEL.match(line):
                if number == 0:
                    self._blocks[f"%{label[1]}"] = self._block
                else:
                    self._block = self._label(f"%{label[1]}")
                    self._function.blocks.append(self._block)
        for source, target, value in self._incoming:
            for edge in (self._rests.get(source) or self._blocks[source]).edges:
                if edge.target is target:
                    edge.args.append(value)
        return self._function

    def _header(self, in_place: bool) -> None:
        self.load(self._definition.header)
        self.expect("define")
        self.attributes()
        self._function.result = self.type()
        self.take()
        self.expect("(")
        while not self.accept(")"):
            if self.accept("..."):
                raise unsupported("a variadic function", self.position)
            type, attributes, token = self.type(), self.attributes(), self.take()
            by_value = None if in_place else attributes.get("byval")
            marks = {MARKS[each] for each in attributes if each in MARKS}
            if by_value:
                alignment = (attributes.get("align") or by_value).alignment
                self._struct_parameter(token, marks, Storage(by_value, alignment))
            else:
                self._parameter(token, marks, type)

    def _parameter(self, token: str, marks: set[str], type: Type) -> Value:
        self._locals[token] = param = Value("param", type, name=_variable_name(token))
        self._function.params.append(param)
        self._function.marks[param] = marks
        return param

    def _struct_parameter(self, token: str, marks: set[str], storage: Storage) -> None:
        param = self._parameter(token, marks, storage.type)
        slot = self._locals[token] = self.make("slot", PTR, [], storage)
        slot.name = param.name
        self.make("store", VOID, [param, slot], AccessOptions(storage.alignment))

    def _label(self, token: str) -> Block:
        if token not in self._blocks:
            self._blocks[token] = Block(
                "inlined.end" if token.startswith("%_Z") else name_of(token)
            )
        return self._blocks[token]

    def local(self, name: str, type: Type) -> Value:
        if name not in self._locals:
            self._locals[name] = Value("later", type)
        return self._locals[name]

    def emit(self, value: Value) -> Value:
        self._block.body.append(value)
        return value

    def accessed(self) -> Value:
        return self._checked(self.operand())

    def _checked(self, pointer: Value) -> Value:
        return self.emit(found) if (found := self._subscripts.folded(pointer)) else pointer

    def subscript(self, pointer: Value, array: Value, type: Type, index: Value) -> Value:
        found = self._subscripts.element(pointer, array, type, index)
        return self.emit(found) if found else pointer

    def aggregate(self, type: Type, parts: list[Value]) -> Value:
        if isinstance(type, Vector):
            return self.make("pack", type, parts)
        offsets = (types.member_of(type, index)[0] for index in range(len(parts)))
        return self._packed(type, *zip(offsets, parts, strict=True))

    def _packed(self, type: Type, *parts: tuple[int, Value]) -> Value:
        """An aggregate from values at offsets, of which the later cover the earlier."""
        found: dict[tuple[int, Type], Value] = {}
        for start, part in parts:
            if part.op == "bytes":
                found |= {
                    (start + at, I8): constant(I8, byte)
                    for at, byte in enumerate(part.info_as(bytes))
                }
            elif types.is_leaf(part.type):
                found[start, part.type] = part
            else:
                for at, leaf in types.leaves(part.type):
                    found[start + at, leaf] = self.make("field", leaf, [part], at)
        if not found.keys() <= set(wanted := list(types.leaves(type))):
            raise unsupported("building this union from its members", self.position)
        return self.make("pack", type, [found.get(at) or Value("undef", at[1]) for at in wanted])

    def _instruction(self, line: str) -> None:
        if line.lstrip().startswith(("#dbg", ";")):
            return
        if debug := _DEBUG.search(line):
            self.position = self._definition.debug.position(debug[1]) or self.position
        self.load(line)
        result = self.take() if self.peek(1) == "=" else None
        self.accept("=")
        while (opcode := self.take()) in ("tail", "musttail", "notail"):
            pass
        is_virtual = opcode == "load" and result and _VTABLE.match(result)
        if is_virtual and not self._block.name.startswith(_MEMBER_POINTER_BLOCK):
            raise unsupported(
                "a virtual call or virtual base", self.position, "use a template or a switch"
            )
        if opcode in _PURE:
            value = self.expression(opcode)
        elif read := getattr(self, f"_read_{opcode}", None):
            value = read()
        else:
            raise unsupported(_REFUSED.get(opcode, f"LLVM's '{opcode}'"), self.position)
        # Only metadata and the attributes of a callee may be left.
        if self.peek() and not self.peek().startswith(("!", "#")):
            raise self.confused()
        if result:
            if opcode == "alloca":
                self._declare(value, result)
            self._define(result, value)

    def _define(self, token: str, value: Value) -> None:
        if token in self._locals:
            self._locals[token].replacement = value
        self._locals[token] = value

    def _declare(self, slot: Value, token: str) -> None:
        slot.name, (type, alignment) = _variable_name(token), slot.storage
        if token == "%cleanup.dest.slot":
            self._function.marks[slot] = {WAY_ON}
        elif token == "%retval" and isinstance(type, Scalar) and self.keeps_promises:
            what = f"the result of '{self._definition.source_name}', which ended with no return,"
            missing = self.poison(constant(type, 0), constant(I1, 1), what)
            self.make("store", VOID, [missing, slot], AccessOptions(alignment))

    def _read_alloca(self) -> Value:
        type = self.type()
        if self.at_type():
            count = self.operand()
            if count.op != "const":
                raise unsupported("an array whose length is not a constant", self.position)
            type = types.Array(count.number, type)
        return self.make("slot", PTR, [], Storage(type, self._alignment(type)))

    def _read_load(self) -> Value:
        flags, type, pointer = self.attributes(), self.type(), self.accessed()
        access = self._access(type, flags)
        if integers.is_irregular(type):
            return self.integers.load(type, pointer, self._divisible(access, flags))
        return self.make("load", type, [pointer], access) if type.size else Value("undef", type)

    def _read_store(self) -> Value:
        flags, value = self.attributes(), self.operand()
        # A stored address may be the one that failed its test, and keeping it is no access.
        pointer = self.operand() if value.type == PTR else self.accessed()
        access = self._access(value.type, flags)
        if integers.is_irregular(value.type):
            self.integers.store(value, pointer, self._divisible(access, flags))
        elif value.type.size:
            self.make("store", VOID, [value, pointer], access)
        return Value("undef")

    def _divisible(self, access: AccessOptions, flags: dict[str, Type | None]) -> AccessOptions:
        if "atomic" in flags:
            raise unsupported("an atomic on more than 8 bytes", self.position)
        return access

    def _read_fneg(self) -> Value:
        self.attributes()
        value = self.operand()
        return self.make("arith.negf", value.type, [value])

    def _read_freeze(self) -> Value:
        return self.operand()

    def _member(self, type: Type) -> tuple[int, Type]:
        offset = 0
        while self.peek().isdigit():
            start, type = types.member_of(type, int(self.take()))
            offset += start
        return offset, type

    def _read_extractvalue(self) -> Value:
        aggregate = self.operand()
        offset, type = self._member(aggregate.type)
        return self.make("field", type, [aggregate], offset)

    def _read_insertvalue(self) -> Value:
        aggregate, member = self.operand(), self.operand()
        start, _ = self._member(aggregate.type)
        return self._packed(aggregate.type, (0, aggregate), (start, member))

    def _read_extractelement(self) -> Value:
        vector, index = self.operand(), self.operand()
        return self.make("vector.extract", types.member_of(vector.type, 0)[1], [vector, index])

    def _read_insertelement(self) -> Value:
        vector, element, index = self.operand(), self.operand(), self.operand()
        return self.make("vector.insert", vector.type, [element, vector, index])

    def _read_shufflevector(self) -> Value:
        sources, mask = (self.operand(), self.operand()), self.operand()
        type = sources[0].type
        assert isinstance(type, Vector) and isinstance(mask.type, Vector)
        parts = []
        for pick in mask.args or [mask] * mask.type.length:
            if pick.op == "undef":
                parts.append(Value("undef", type.element))
            else:
                source, index = divmod(pick.number, type.length)
                args = [sources[source], constant(types.I32, index)]
                parts.append(self.make("vector.extract", type.element, args))
        return self.make("pack", Vector(len(parts), type.element), parts)

    def _read_phi(self) -> Value:
        self.attributes()
        block, param = self._block, Value("param", self.type(), position=self.position)
        block.params.append(param)
        seen = set()
        while self.accept("["):
            # A constant expression must be computed before the branch, so it goes to the entry.
            self._block = scratch = Block()
            value, source = self.value(param.type), self.take()
            self._function.blocks[0].body[:0] = scratch.body
            self.expect("]")
            if source not in seen:
                seen.add(source)
                self._incoming.append((source, block, value))
        self._block = block
        return param

    def _argument(self) -> tuple[Value, int, bool]:
        """The value, the alignment that it promises, and whether it is a struct from memory."""
        type, attributes = self.type(), self.attributes()
        value, alignment = self.value(type), (attributes.get("align") or I8).alignment
        if by_value := attributes.get("byval"):
            value = self.make("load", by_value, [value], AccessOptions(alignment))
        return value, alignment, by_value is not None

    def _read_call(self) -> Value:
        self.attributes()
        type = self.type()
        if self.accept("asm"):
            while self.peek().isalpha():
                self.take()
            if self.take() != '""' or type != VOID:
                raise unsupported("inline assembly", self.position, "use an intrinsic function")
            return self._nothing()  # It only holds the optimizer back.
        callee = self.value(PTR)
        if callee.op == "address" and callee.text.startswith(_NOTES):
            return self._nothing()
        # What follows this constant only tells the optimizer of an alignment or the like.
        if callee is address("llvm.assume") and self.peek(2) == "true":
            return self._nothing()
        self.expect("(")
        return self._call(type, callee, list(self.until(")", self._argument)))

    def _call(self, type: Type, callee: Value, arguments: list[tuple[Value, int, bool]]) -> Value:
        call = Call(
            tuple([alignment for _, alignment, _ in arguments]),
            tuple([place for place, (_, _, is_struct) in enumerate(arguments, 1) if is_struct]),
        )
        return self.make("call", type, [callee, *[value for value, _, _ in arguments]], call)

    def _nothing(self) -> Value:
        self.load("")
        return Value("undef")

    def _edge(self) -> Edge:
        self.expect("label")
        return Edge(self._label(self.take()))

    def _end(self, op: str, args: list[Value], edges: list[Edge], info: Info = None) -> Value:
        self._block.exit, self._block.edges = Value(op, VOID, args, info, self.position), edges
        return self._block.exit

    def _read_br(self) -> Value:
        if self.peek() == "label":
            return self._end("br", [], [self._edge()])
        return self._end("cond_br", [self.operand()], [self._edge(), self._edge()])

    def _read_switch(self) -> Value:
        flag, default = self.operand(), self._edge()
        if integers.is_wide(flag.type):
            raise unsupported("a switch on more than 64 bits", self.position)
        self.expect("[")
        cases = list(self.until("]", lambda: (self.operand(), self._edge())))
        edges = [default, *(edge for _, edge in cases)]
        return self._end("switch", [flag], edges, Cases(tuple(case for case, _ in cases)))

    def _read_ret(self) -> Value:
        type = self.type()
        is_void = isinstance(type, Scalar) and type == VOID
        return self._end("return", [] if is_void else [self.value(type)], [])

    def _read_unreachable(self) -> Value:
        self.make("musa.assume", VOID, [constant(I1, 0)], "reached code marked as unreachable")
        result = self._function.result
        return self._end("return", [] if result == VOID else [Value("undef", result)], [])
