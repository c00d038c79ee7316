"""Reads atomics and fences, and what a load or store says of its alignment and ordering."""

from __future__ import annotations

from musair.cpp.importer.llvm.syntax import Cursor
from musair.cpp.importer.ssa import AccessOptions, Value, types, unsupported
from musair.cpp.importer.ssa.types import I1, PTR, VOID, Scalar, Struct, Type, Vector
from musair.dialects.musa import MemoryOrder, Scope

_ATOMICS = {"xchg": "exch", "uinc_wrap": "inc", "udec_wrap": "dec"} | {
    f"f{name}": name for name in ("add", "sub", "min", "max")
}
_ORDERS = {
    **dict.fromkeys(("unordered", "monotonic"), MemoryOrder.RELAXED),
    **{order.value: order for order in MemoryOrder},
}
# The names of LLVM's back ends for NVIDIA and AMD. Any other counts as the widest.
_SCOPES = {
    "singlethread": None,
    **dict.fromkeys(("block", "workgroup", "wavefront"), Scope.BLOCK),
    **dict.fromkeys(("cluster", "device", "agent"), Scope.DEVICE),
}


class OrderingReader(Cursor):
    def _alignment(self, type: Type) -> int:
        return self.number() if self.accept("align") else type.alignment

    def _scope(self) -> Scope | None:
        """None is a single thread's."""
        if not self.accept("syncscope"):
            return Scope.SYSTEM
        self.expect("(")
        name = self.take().strip('"')
        self.expect(")")
        return _SCOPES.get(name, Scope.SYSTEM)

    def _order(self) -> MemoryOrder:
        """A compare-and-swap has a second one for when it fails, which may only add an acquire."""
        order = _ORDERS.get(self.take())
        if order is None:
            raise self.confused()
        if self.peek() in _ORDERS and _ORDERS[self.take()].acquires and not order.acquires:
            return MemoryOrder.ACQ_REL if order.releases else MemoryOrder.ACQUIRE
        return order

    def _ordering(self) -> str:
        return f"{self._scope() or Scope.BLOCK} {self._order()}"

    def _access(self, type: Type, flags: dict[str, Type | None]) -> AccessOptions:
        ordering = self._ordering() if "atomic" in flags else ""
        if isinstance(type, Vector) and type.element.bits != 8 * type.element.size:
            what = f"a vector of {type.element.bits}-bit numbers in memory"
            raise unsupported(what, self.position)
        return AccessOptions(self._alignment(type), "volatile" in flags, ordering)

    def _read_fence(self) -> Value:
        scope, order = self._scope(), self._order()
        # A fence for one thread only holds the optimizer back.
        return self.make("simt.fence", VOID, [], f"{scope} {order}") if scope else Value("undef")

    def _read_atomicrmw(self) -> Value:
        self.accept("volatile")
        kind, pointer, value = self.take(), self.accessed(), self.operand()
        words = f"{_ATOMICS.get(kind, kind)} {self._ordering()}"
        self._alignment(value.type)
        return self._atomic("simt.atomic", pointer, [value], words)

    def _read_cmpxchg(self) -> Value:
        self.attributes()
        pointer, expected, value = self.accessed(), self.operand(), self.operand()
        words = self._ordering()
        self._alignment(value.type)
        old = self._atomic("simt.atomic_cas", pointer, [expected, value], words)
        return self.make("pack", Struct((old.type, I1)), [old, self.compare("eq", old, expected)])

    def _atomic(self, op: str, pointer: Value, values: list[Value], words: str) -> Value:
        type = values[0].type
        if not isinstance(type, Scalar):
            raise unsupported("an atomic on a vector or on more than 8 bytes", self.position)
        if type != PTR:
            return self.make(op, type, [pointer, *values], words)
        numbers = [self.make("musa.ptr_to_int", types.I64, [value]) for value in values]
        return self.make("musa.int_to_ptr", PTR, [self._atomic(op, pointer, numbers, words)])
