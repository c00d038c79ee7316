"""Recognises the calls that are no calls: LLVM's intrinsics, our headers' and the C library's."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from musair.analysis.scalar_ops import INTRINSICS
from musair.cpp.importer.bits import BIT_INTRINSICS, Bits
from musair.cpp.importer.llvm.integers import is_wide
from musair.cpp.importer.llvm.module import Module
from musair.cpp.importer.ssa import (
    AccessOptions,
    CopyEnds,
    Function,
    Info,
    Value,
    constant,
    moved,
    origin,
    types,
    unsupported,
)
from musair.cpp.importer.ssa.types import FLOATS, I1, I64, VOID, Scalar, Struct, Type
from musair.upstream import math

# `template <class R, class... A> R __musair_op(const char* name, A...)`, as it is mangled.
_HEADER_OP = "_Z11__musair_opI"
_INTRINSICS: dict[str, Any] = {
    **{name: op_class for op_class, name in INTRINSICS.items()},
    "fmuladd": math.FmaOp,
    "rint": math.RoundEvenOp,
    "nearbyint": math.RoundEvenOp,
}
_IDENTITIES = (
    *("expect", "expect.with.probability", "annotation", "ptr.annotation", "arithmetic.fence"),
    *("launder.invariant.group", "strip.invariant.group"),
)
_MARKERS = {"lifetime.start": "begin", "lifetime.end": "end"}
_IGNORED = (
    *("invariant.start", "invariant.end"),
    *("donothing", "prefetch", "stackrestore", "var.annotation"),
)
# The types at the end of an intrinsic's name.
_OVERLOADS = re.compile(r"(\.([ifpv]\d|bf16)\w*)+$")
# The bits of `llvm.is.fpclass`.
_CLASSES = {
    0x003: "math.isnan",
    0x204: "math.isinf",
    0x1F8: "math.isfinite",
    0x108: "math.isnormal",
}
# Ops that take a descriptor's address, with the operand's place.
_DESCRIPTOR_OPERANDS = {"tme.load": 1, "tme.load_im2col": 1, "tme.store": 1}


@cache
def _without_types(intrinsic: str) -> str:
    return _OVERLOADS.sub("", intrinsic).removeprefix("llvm.")


class _Rewriter:
    def __init__(self, function: Function, module: Module) -> None:
        self._function, self._module = function, module
        self._body: list[Value] = []
        self._call = Value("call")

    def run(self) -> None:
        for block in self._function.blocks:
            self._body = []
            for value in block.body:
                value.refresh()
                if value.op == "call" and (rewrite := self._rewriter_of(value)):
                    self._call = value
                    value.replacement = rewrite(*value.args[1:]) or Value("undef", value.type)
                else:
                    self._body.append(value)
            block.body = self._body

    def _rewriter_of(self, value: Value) -> Callable[..., Value | None] | None:
        if value.args[0].op != "address":
            return None
        name = value.args[0].text
        if name.startswith("llvm."):
            return self._intrinsic
        if name.startswith(_HEADER_OP):
            return self._header_op
        return self._printf if name == "vprintf" and not self._module.function(name) else None

    def _make(self, op: str, type: Type, args: list[Value], info: Info = None) -> Value:
        self._body.append(Value(op, type, args, info, self._call.position))
        return self._body[-1]

    def _text(self, pointer: Value) -> str:
        return (self._module.string_at(pointer) or b"").decode(errors="replace")

    def _fail(self, message: str) -> Value:
        return self._make("cf.assert", VOID, [constant(I1, 0)], message)

    def _printf(self, format: Value, buffer: Value) -> Value:
        arguments = []
        if buffer.op == "slot" and isinstance(layout := buffer.storage.type, Struct):
            for offset, type in types.members(layout):
                self._body.append(pointer := moved(buffer, offset))
                arguments.append(self._make("load", type, [pointer], AccessOptions(1)))
        return self._make("simt.printf", self._call.type, [format, *arguments])

    def _header_op(self, spelling: Value, *args: Value) -> Value:
        """Spelled `op detail`, after `f16:` or the like if integers stand for such floats."""
        kind, _, rest = self._text(spelling).rpartition(":")
        op, _, detail = rest.partition(" ")
        result = self._call.type
        # The op is all that its function in our headers does, so it needs no frame there.
        if self._module.functions[self._function.symbol].is_ours:
            self._call.position = None
        if not kind:
            return self._make(op, result, list(args), detail or None)
        real, bits = FLOATS[kind], types.integer(FLOATS[kind].bits)
        floats = [self._make("arith.bitcast", real, [a]) if a.type == bits else a for a in args]
        value = self._make(op, real if result == bits else result, floats, detail or None)
        return self._make("arith.bitcast", bits, [value]) if result == bits else value

    def _intrinsic(self, *args: Value) -> Value | None:
        full_name, type = self._call.args[0].text, self._call.type
        if (name := _without_types(full_name)) in _MARKERS:
            return self._make(_MARKERS[name], VOID, [args[-1]])
        if any(is_wide(value.type) for value in (self._call, *args)):
            raise unsupported(f"the builtin '{full_name}'", self._call.position)
        if op_class := _INTRINSICS.get(name):
            # A further operand is a flag that lets the result be poison.
            count = len(op_class.get_irdl_definition().operands)
            return self._make(op_class.name, type, list(args[:count]))
        if name in ("memcpy", "memmove", "memset", "memcpy.inline", "memset.inline"):
            is_volatile, alignments = bool(args[3].number), self._call.call.alignments
            destination, source = (AccessOptions(each, is_volatile) for each in alignments[:2])
            ends = CopyEnds(destination, source, allows_overlap=name == "memmove")
            length = args[2] if args[2].type == I64 else self._make("arith.extui", I64, [args[2]])
            if name.startswith("memset"):
                return self._make("fill", VOID, [*args[:2], length], ends.destination)
            return self._make("copy", VOID, [*args[:2], length], ends)
        if name == "assume":
            return self._make("musa.assume", VOID, [args[0]], "an assumption does not hold")
        if name in ("trap", "debugtrap", "ubsantrap"):
            return self._fail("the kernel executed a trap")
        if name == "is.fpclass" and args[1].number in _CLASSES:
            return self._make(_CLASSES[args[1].number], type, [args[0]])
        if name == "is.constant":
            return constant(I1, 0)
        if name in BIT_INTRINSICS and isinstance(args[0].type, Scalar):
            return BIT_INTRINSICS[name](Bits(self._make, args[0].type), *args)
        if name == "var.annotation":
            self._annotate(args[0], self._text(args[1]))
        if name in _IDENTITIES:
            return args[0]
        if name in _IGNORED:
            return None
        if name == "stacksave":
            raise unsupported("an array whose length is not a constant", self._call.position)
        raise unsupported(f"the builtin '{full_name}'", self._call.position)

    def _annotate(self, slot: Value, mark: str) -> None:
        """Gives `__gm__` or `__ubuf__` to a variable, and to the parameter that it holds."""
        stored = (v.args[0] for v in self._body if v.op == "store" and v.args[1] is slot)
        for value in (slot, *stored):
            self._function.marks.setdefault(value, set()).add(mark)


def recognise_builtins(function: Function, module: Module) -> None:
    """Afterwards the operands of all values are current."""
    _Rewriter(function, module).run()


def pass_descriptors_by_value(function: Function) -> None:
    """Loads a descriptor that is a local variable, so that the variable can become a value."""
    if not any(value.op in _DESCRIPTOR_OPERANDS for value in function.values()):
        return
    for block in function.blocks:
        body = []
        for value in block.body:
            index = _DESCRIPTOR_OPERANDS.get(value.op)
            if index is not None and origin(pointer := value.args[index]).op == "slot":
                access = AccessOptions(types.DESCRIPTOR.alignment)
                body.append(Value("load", types.DESCRIPTOR, [pointer], access, value.position))
                value.args[index] = body[-1]
            body.append(value)
        block.body = body
