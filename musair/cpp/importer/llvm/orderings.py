"""Reads atomics and fences, and what a load or store says of its alignment and ordering."""

from __future__ import annotations

from musair.cpp.importer.llvm.attributes import ORDERINGS, RELEASING
from musair.cpp.importer.llvm.syntax import Cursor
from musair.cpp.importer.ssa import AccessOptions, Info, Value, types, unsupported
from musair.cpp.importer.ssa.types import I1, PTR, VOID, Scalar, Struct, Type, Vector

_ATOMICS = {"xchg": "exch", "uinc_wrap": "inc", "udec_wrap": "dec"} | {
    f"f{name}": name for name in ("add", "sub", "min", "max")
}


class OrderingReader(Cursor):
    def _alignment(self, type: Type) -> int:
        return self.number() if self.accept("align") else type.alignment

    def _orderings(self) -> set[str]:
        """Takes the scope too. Every scope counts as the widest."""
        if self.accept("syncscope"):
            self.skip_brackets()
        found = set()
        while self.peek() in ORDERINGS:
            found.add(self.take())
        return found

    def _access(self, type: Type, flags: dict[str, Type | None], *, writes: bool) -> AccessOptions:
        """An ordered atomic write publishes what came before it, as a fence does."""
        if self._orderings() & RELEASING and writes:
            self._fence()
        if isinstance(type, Vector) and type.element.bits != 8 * type.element.size:
            what = f"a vector of {type.element.bits}-bit numbers in memory"
            raise unsupported(what, self.position)
        return AccessOptions(
            self._alignment(type), volatile="volatile" in flags or "atomic" in flags
        )

    def _fence(self) -> Value:
        return self.make("simt.fence", VOID, [], "system")

    def _read_fence(self) -> Value:
        self._orderings()
        return self._fence()

    def _read_atomicrmw(self) -> Value:
        self.accept("volatile")
        kind, pointer, value = self.take(), self.operand(), self.operand()
        self._access(value.type, {}, writes=True)
        return self._atomic("simt.atomic", pointer, [value], _ATOMICS.get(kind, kind))

    def _read_cmpxchg(self) -> Value:
        self.attributes()
        pointer, expected, value = self.operand(), self.operand(), self.operand()
        self._access(value.type, {}, writes=True)
        old = self._atomic("simt.atomic_cas", pointer, [expected, value])
        return self.make("pack", Struct((old.type, I1)), [old, self.compare("eq", old, expected)])

    def _atomic(self, op: str, pointer: Value, values: list[Value], kind: Info = None) -> Value:
        type = values[0].type
        if not isinstance(type, Scalar):
            raise unsupported("an atomic on a vector or on more than 8 bytes", self.position)
        if type != PTR:
            return self.make(op, type, [pointer, *values], kind)
        numbers = [self.make("musa.ptr_to_int", types.I64, [value]) for value in values]
        return self.make("musa.int_to_ptr", PTR, [self._atomic(op, pointer, numbers, kind)])
