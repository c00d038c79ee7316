"""Reads a function's body."""

from __future__ import annotations

import re

from musair.cpp.llvm import types
from musair.cpp.llvm.model import (
    Access,
    Block,
    Edge,
    Function,
    Storage,
    Value,
    constant,
    unsupported,
)
from musair.cpp.llvm.module import Definition
from musair.cpp.llvm.syntax import BINARY_OPS, CASTS, NAME, Cursor, name_of
from musair.cpp.llvm.types import I1, PTR, VOID, Scalar, Struct, Type, Vector

_LABEL = re.compile(rf"({NAME}):")
_DEBUG = re.compile(r", !dbg (!\d+)")
_SWITCH = re.compile(r"\[\n[^\]]*\]")
_PURE = {*BINARY_OPS, *CASTS, "getelementptr", "icmp", "fcmp", "select"}
_ATOMICS = {"xchg": "exch", "uinc_wrap": "inc", "udec_wrap": "dec"} | {
    f"f{name}": name for name in ("add", "sub", "min", "max")
}
_REFUSED = {
    "invoke": "exception handling",
    "landingpad": "exception handling",
    "va_arg": "a variadic function",
    "indirectbr": "a computed goto",
    "callbr": "inline assembly",
}
# What clang calls the table that a virtual call or a virtual base goes through.
_VTABLE = re.compile(r"%vtable\d*(\.i\d*)*$")
_MARKS = {"noalias": "restrict", "dereferenceable": "reference"}
_ADDRESS_OF_PARAMETER = ".addr"


def read_function(definition: Definition) -> Function:
    """A struct that LLVM passes by address, `byval`, becomes a plain value."""
    return _BodyReader(definition).read()


def _variable_name(token: str) -> str:
    """The source's name for a variable; none for clang's temporaries."""
    name = name_of(token).removesuffix(_ADDRESS_OF_PARAMETER)
    is_temporary = "." in name or "-" in name or re.fullmatch(r"(tmp|retval|coerce)?\d*", name)
    return "" if is_temporary else name


class _BodyReader(Cursor):
    def __init__(self, definition: Definition) -> None:
        super().__init__(definition.header, definition.types)
        self._definition = definition
        self._block = Block()
        self._blocks: dict[str, Block] = {}
        self._locals: dict[str, Value] = {}
        self._incoming: list[tuple[Block, Block, Value]] = []
        self._function = Function(definition.symbol, VOID, [self._block], definition.position)
        self.position = definition.position

    def read(self) -> Function:
        self._header()
        body = _SWITCH.sub(lambda cases: cases[0].replace("\n", ""), self._definition.body)
        for number, line in enumerate(body.split("\n")):
            if line.startswith("  ") and not line.lstrip().startswith(("#dbg", ";")):
                self._instruction(line)
            elif label := _LABEL.match(line):
                if number == 0:
                    self._blocks[f"%{label[1]}"] = self._block
                else:
                    self._block = self._label(f"%{label[1]}")
                    self._function.blocks.append(self._block)
        for source, target, value in self._incoming:
            for edge in source.edges:
                if edge.target is target:
                    edge.args.append(value)
        return self._function

    def _header(self) -> None:
        self.expect("define")
        self.attributes()
        self._function.result = self.type()
        self.take()
        self.expect("(")
        while not self.accept(")"):
            if self.accept("..."):
                raise unsupported("a variadic function", self.position)
            type, attributes, token = self.type(), self.attributes(), self.take()
            by_value = attributes.get("byval")
            param = Value("param", by_value or type, name=_variable_name(token))
            self._function.params.append(param)
            self._function.marks[param] = {_MARKS[a] for a in attributes if a in _MARKS}
            self._locals[token] = param
            if by_value:
                alignment = (attributes.get("align") or by_value).alignment
                slot = self._locals[token] = self.make(
                    "slot", PTR, [], Storage(by_value, alignment)
                )
                slot.name = param.name
                self.make("store", VOID, [param, slot], Access(alignment))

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

    def aggregate(self, type: Type, parts: list[Value]) -> Value:
        if not isinstance(type, Vector):
            parts = [leaf for part in parts for leaf in self._leaves(part)]
        return self.make("pack", type, parts)

    def _leaves(self, value: Value) -> list[Value]:
        if types.is_leaf(value.type):
            return [value]
        return [self.make("field", leaf, [value], at) for at, leaf in types.leaves(value.type)]

    def _instruction(self, line: str) -> None:
        if debug := _DEBUG.search(line):
            self.position = self._definition.debug.position(debug[1]) or self.position
        self.load(line.partition(", !")[0] if '"' not in line else line)
        result = self.take() if self.peek(1) == "=" else None
        self.accept("=")
        if result and _VTABLE.match(result):
            raise unsupported(
                "a virtual call or virtual base", self.position, "use a template or a switch"
            )
        while (opcode := self.take()) in ("tail", "musttail", "notail"):
            pass
        if opcode in _PURE:
            value = self.expression(opcode)
        elif read := getattr(self, f"_read_{opcode}", None):
            value = read()
        else:
            raise unsupported(_REFUSED.get(opcode, f"LLVM's '{opcode}'"), self.position)
        if result:
            if opcode == "alloca":
                value.name = _variable_name(result)
            if result in self._locals:
                self._locals[result].replacement = value
            self._locals[result] = value

    def _access(self, type: Type, flags: dict[str, Type | None]) -> Access:
        alignment = int(self.word_after("align") or type.alignment)
        return Access(alignment, volatile="volatile" in flags or "atomic" in flags)

    def _release(self) -> None:
        """An ordered atomic write publishes what came before it, as a fence does."""
        if any(self.word_after(order) is not None for order in ("release", "acq_rel", "seq_cst")):
            self._read_fence()

    def _read_fence(self) -> Value:
        return self.make("simt.fence", VOID, [], "system")

    def _read_alloca(self) -> Value:
        type = self.type()
        if self.at_type():
            count = self.operand()
            if count.op != "const":
                raise unsupported("an array whose length is not a constant", self.position)
            type = types.Array(count.info, type)
        return self.make("slot", PTR, [], Storage(type, self._access(type, {}).alignment))

    def _read_load(self) -> Value:
        flags, type = self.attributes(), self.type()
        return self.make("load", type, [self.operand()], self._access(type, flags))

    def _read_store(self) -> Value:
        flags, value, pointer = self.attributes(), self.operand(), self.operand()
        if "atomic" in flags:
            self._release()
        return self.make("store", VOID, [value, pointer], self._access(value.type, flags))

    def _read_atomicrmw(self) -> Value:
        self.accept("volatile")
        kind, pointer, value = self.take(), self.operand(), self.operand()
        self._release()
        return self.make("simt.atomic", value.type, [pointer, value], _ATOMICS.get(kind, kind))

    def _read_cmpxchg(self) -> Value:
        self.attributes()
        pointer, expected, value = self.operand(), self.operand(), self.operand()
        self._release()
        old = self.make("simt.atomic_cas", value.type, [pointer, expected, value])
        swapped = self.make("arith.cmpi", I1, [old, expected], "eq")
        return self.make("pack", Struct((old.type, I1)), [old, swapped])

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
        offsets = [offset for offset, _ in types.leaves(aggregate.type)]
        parts, new, first = self._leaves(aggregate), self._leaves(member), offsets.index(start)
        parts[first : first + len(new)] = new
        return self.make("pack", aggregate.type, parts)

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
                source, index = divmod(pick.info, type.length)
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
            value, source = self.value(param.type), self._label(self.take())
            self._function.blocks[0].body[:0] = scratch.body
            self.expect("]")
            if source not in seen:
                seen.add(source)
                self._incoming.append((source, block, value))
        self._block = block
        return param

    def _argument(self) -> tuple[Value, int]:
        type, attributes = self.type(), self.attributes()
        value, alignment = self.value(type), (attributes.get("align") or types.I8).alignment
        if by_value := attributes.get("byval"):
            value = self.make("load", by_value, [value], Access(alignment))
        return value, alignment

    def _read_call(self) -> Value:
        self.attributes()
        type = self.type()
        if self.accept("asm"):
            while self.peek().isalpha():
                self.take()
            if self.take() == '""' and type == VOID:  # Only holds the optimizer back.
                return Value("undef")
            raise unsupported("inline assembly", self.position, "use an intrinsic function")
        callee = self.value(PTR)
        if callee.op == "address" and callee.info.startswith(("llvm.experimental", "llvm.dbg")):
            return Value("undef")
        self.expect("(")
        arguments = list(self.until(")", self._argument))
        alignments = tuple(alignment for _, alignment in arguments)
        return self.make("call", type, [callee, *(value for value, _ in arguments)], alignments)

    def _edge(self) -> Edge:
        self.expect("label")
        return Edge(self._label(self.take()))

    def _end(self, op: str, args: list[Value], edges: list[Edge], info: object = None) -> Value:
        self._block.exit, self._block.edges = Value(op, VOID, args, info, self.position), edges
        return self._block.exit

    def _read_br(self) -> Value:
        if self.peek() == "label":
            return self._end("br", [], [self._edge()])
        return self._end("cond_br", [self.operand()], [self._edge(), self._edge()])

    def _read_switch(self) -> Value:
        flag, default = self.operand(), self._edge()
        self.expect("[")
        cases = list(self.until("]", lambda: (self.operand(), self._edge())))
        edges = [default, *(edge for _, edge in cases)]
        return self._end("switch", [flag], edges, [case for case, _ in cases])

    def _read_ret(self) -> Value:
        type = self.type()
        is_void = isinstance(type, Scalar) and type == VOID
        return self._end("return", [] if is_void else [self.value(type)], [])

    def _read_unreachable(self) -> Value:
        if not self._block.body or self._block.body[-1].op != "call":
            self.make("cf.assert", VOID, [constant(I1, 0)], "reached code marked as unreachable")
        result = self._function.result
        return self._end("return", [] if result == VOID else [Value("undef", result)], [])
