"""The shared memory and unified buffer that each kernel needs, with all that it calls."""

from collections.abc import Iterator

from xdsl.ir import Operation

from musair.analysis.shared_layout import MemoryMap, lay_out_shared
from musair.analysis.symbols import ModuleIndex
from musair.dialects import musa
from musair.dialects.common.buffers import BufferBase, DynamicSharedBase


class KernelMemory:
    """Kernels share their callees, so each function is scanned once."""

    def __init__(self, index: ModuleIndex) -> None:
        self._index = index
        # Each function's declarations, and its calls that lead to more.
        self._relevant: dict[Operation, list[Operation]] = {}
        for function in index.callees_first():
            self._relevant[function] = [op for op in index.ops[function] if self._is_relevant(op)]

    def _is_relevant(self, op: Operation) -> bool:
        if isinstance(op, musa.SymbolAddressOp):
            symbol = self._index.resolve(op, op.symbol)
            return isinstance(symbol, musa.SymbolOp) and symbol.space is musa.Space.SHARED
        if isinstance(op, (BufferBase, DynamicSharedBase)):
            return musa.space_of(op.results[0].type) is not musa.Space.LOCAL
        callee = self._index.callee(op)
        return callee is not None and bool(self._relevant[callee])

    def _declarations(self, kernel: Operation) -> Iterator[Operation]:
        seen, pending = {kernel}, self._relevant[kernel][::-1]
        while pending:
            if (callee := self._index.callee(op := pending.pop())) is None:
                yield op
            elif callee not in seen:
                seen.add(callee)
                pending += reversed(self._relevant[callee])

    def layout(self, kernel: Operation, space: musa.Space = musa.Space.SHARED) -> MemoryMap:
        return lay_out_shared(self._declarations(kernel), self._index.symbols, space)

    def uses_dynamic_shared(self, kernel: Operation) -> bool:
        return any(isinstance(op, DynamicSharedBase) for op in self._declarations(kernel))
