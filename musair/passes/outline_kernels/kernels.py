"""The kernels of one function. Each is planned and written once, however many regions it serves."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.ir import Operation, Region, SSAValue

from musair.dialects import tile
from musair.passes.outline_kernels.emit import KernelEmitter
from musair.passes.outline_kernels.plan import Planner
from musair.passes.outline_kernels.symbols import Symbols
from musair.passes.outline_kernels.twins import alignments, code_key, region_key
from musair.passes.outline_kernels.views import BufferView
from musair.passes.outline_kernels.writer import Parameter
from musair.rewrite.dead_code import erase_dead_ops
from musair.rewrite.remarks import remark
from musair.tensor_graph.index import Index
from musair.tensor_graph.shapes import Shapes
from musair.tensor_graph.tensor_ops import is_unused
from musair.upstream import func, scf


@dataclass
class _Pattern:
    """What regions with one key share, in terms of the `values` of the earliest."""

    values: list[SSAValue]
    parameters: list[Parameter]
    blocks: Index
    first: int
    """The place in the region of the op that the kernel is built around."""
    remarks: list[str]
    kernels: dict[tuple[bool, ...], str] = field(default_factory=dict)
    """By the alignments of their buffers."""


class Outline(NamedTuple):
    """A region as a launch. `values` has its own value for each that the parameters name."""

    fused: scf.ExecuteRegionOp
    first: Operation
    pattern: _Pattern
    values: dict[SSAValue, SSAValue]
    written: KernelEmitter | None

    @property
    def viewed(self) -> list[SSAValue]:
        views = (each for each in self.pattern.parameters if isinstance(each, BufferView))
        return [self.values[view.tensor] for view in views]


class Kernels:
    def __init__(self, function: func.FuncOp, shapes: Shapes, symbols: Symbols) -> None:
        self._function, self._shapes, self._symbols = function, shapes, symbols
        self._patterns: dict[Hashable, _Pattern] = {}
        self._by_code: dict[Hashable, str] = {}

    def _write(self, fused: scf.ExecuteRegionOp) -> KernelEmitter | None:
        target, options = self._symbols.target, self._symbols.options
        if (plan := Planner(self._shapes, fused, target, options).plan()) is None:
            return None
        emitter = KernelEmitter(self._shapes, plan, options.allow_tf32)
        emitter.emit()
        return emitter

    def outline(self, fused: scf.ExecuteRegionOp) -> Outline | None:
        """None if the region's results are empty."""
        key, values = region_key(self._shapes, fused)
        ops, written = list(fused.region.block.ops), None
        if (pattern := self._patterns.get(key)) is None:
            if (written := self._write(fused)) is None:
                return None
            parameters, first = [*written.writer.parameters], ops.index(written.plan.first)
            pattern = _Pattern(values, parameters, written.blocks, first, written.plan.remarks)
            # Code that can fault needs the locations of its own region.
            if not written.fault_sites:
                self._patterns[key] = pattern
        for message in pattern.remarks:
            remark(ops[pattern.first], message)
        own = dict(zip(pattern.values, values, strict=True))
        return Outline(fused, ops[pattern.first], pattern, own, written)

    def name(self, outline: Outline, buffers: Sequence[SSAValue]) -> str:
        """That of a kernel to launch on views of these buffers."""
        first, kernels, aligned = outline.first, outline.pattern.kernels, alignments(buffers)
        if aligned not in kernels:
            written = outline.written or self._write(outline.fused)
            assert written is not None
            body = written.writer.body
            kernel = tile.KernelOp("", body.arg_types, Region(body))
            erase_dead_ops(kernel, is_unused)
            if (key := (code_key(kernel, written), aligned)) not in self._by_code:
                name = self._symbols.add_kernel(self._function, kernel, first)
                kernels[aligned] = self._by_code[key] = name
                return name
            kernels[aligned] = self._by_code[key]
        remark(first, f"'{first.name}' shares the kernel @{kernels[aligned]} with an earlier op")
        return kernels[aligned]
