"""The kernels of one function. Each is planned and written once, however many regions it serves."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.ir import Operation, Region, SSAValue

from musair.dialects import musa, tile
from musair.dialects.base import Mixed
from musair.hardware.targets import MAX_GRID_EXTENT
from musair.passes.outline_kernels.assertions import Sites, assertions_in, tell_sites_apart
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
from musair.upstream.locations import error_at


@dataclass
class _Pattern:
    """What regions with one key share, in terms of the `values` of the earliest."""

    values: list[SSAValue]
    parameters: list[Parameter]
    blocks: Index
    first: int
    """The place in the region of the op that the kernel is built around."""
    remarks: list[str]
    asserting: list[list[int]]
    """For each assertion, the places in a walk of the region of the ops that it may come from."""
    kernels: dict[tuple[bool, ...], tile.KernelOp] = field(default_factory=dict)
    """By the alignments of their buffers."""

    def sites_in(self, fused: Operation) -> Sites | None:
        """Those of another region, unless an assertion may come from several."""
        locations = [op.location for op in fused.walk()] if self.asserting else []
        choices = [{locations[place] for place in places} for places in self.asserting]
        return tuple(map(set.pop, choices)) if all(len(each) == 1 for each in choices) else None


class _Written(NamedTuple):
    kernel: tile.KernelOp
    emitter: KernelEmitter


class Outline(NamedTuple):
    """A region as a launch. `values` has its own value for each that the parameters name."""

    fused: scf.ExecuteRegionOp
    first: Operation
    pattern: _Pattern
    values: dict[SSAValue, SSAValue]
    sites: Sites
    written: _Written | None

    @property
    def viewed(self) -> list[SSAValue]:
        views = (each for each in self.pattern.parameters if isinstance(each, BufferView))
        return [self.values[view.tensor] for view in views]


class Kernels:
    def __init__(self, function: func.FuncOp, shapes: Shapes, symbols: Symbols) -> None:
        self._function, self._shapes, self._symbols = function, shapes, symbols
        self._patterns: dict[Hashable, _Pattern] = {}
        self._by_code: dict[Hashable, tile.KernelOp] = {}
        self._launches: dict[tile.KernelOp, dict[musa.LaunchOp, Sites]] = {}

    def _write(self, fused: scf.ExecuteRegionOp) -> _Written | None:
        target, options = self._symbols.target, self._symbols.options
        if (plan := Planner(self._shapes, fused, target, options).plan()) is None:
            return None
        emitter = KernelEmitter(self._shapes, plan, options.allow_tf32)
        emitter.emit()
        if (blocks := emitter.blocks.constant or 0) > MAX_GRID_EXTENT:
            raise error_at(
                plan.first,
                f"'{plan.first.name}' needs {blocks} blocks, but a launch has at most "
                f"{MAX_GRID_EXTENT}; split its tensors",
            )
        # It gets its name once it is known to have no twin.
        kernel = tile.KernelOp("", emitter.writer.body.arg_types, Region(emitter.writer.body))
        erase_dead_ops(kernel, is_unused)
        return _Written(kernel, emitter)

    def outline(self, fused: scf.ExecuteRegionOp) -> Outline | None:
        """None if the region's results are empty."""
        key, values = region_key(self._shapes, fused)
        ops, written = list(fused.region.block.ops), None
        pattern = self._patterns.get(key)
        if pattern is None or (sites := pattern.sites_in(fused)) is None:
            if (written := self._write(fused)) is None:
                return None
            emitter, walked = written.emitter, list(enumerate(fused.walk()))
            sites = tuple(op.location for op in assertions_in(written.kernel))
            pattern = _Pattern(
                values,
                [*emitter.writer.parameters],
                emitter.blocks,
                ops.index(emitter.plan.first),
                emitter.plan.remarks,
                [[place for place, op in walked if op.location == site] for site in sites],
            )
            # Other code that can fault needs the locations of its own region.
            if not emitter.fault_sites:
                self._patterns[key] = pattern
        for message in pattern.remarks:
            remark(ops[pattern.first], message)
        own = dict(zip(pattern.values, values, strict=True))
        return Outline(fused, ops[pattern.first], pattern, own, sites, written)

    def launch(
        self,
        outline: Outline,
        buffers: Sequence[SSAValue],
        blocks: Mixed,
        arguments: Sequence[SSAValue],
    ) -> musa.LaunchOp:
        """`buffers` are those that the arguments view."""
        first, kernels, aligned = outline.first, outline.pattern.kernels, alignments(buffers)
        if aligned not in kernels:
            written = outline.written or self._write(outline.fused)
            assert written is not None
            key = code_key(*written), aligned
            kernels[aligned] = self._by_code.setdefault(key, written.kernel)
        if (kernel := kernels[aligned]) in self._launches:
            name = kernel.sym_name.data
            remark(first, f"'{first.name}' shares the kernel @{name} with an earlier op")
        else:
            self._symbols.add_kernel(self._function, kernel, first)
        launch = musa.LaunchOp(kernel.sym_name.data, [blocks], [], arguments)
        self._launches.setdefault(kernel, {})[launch] = outline.sites
        return launch

    def close(self) -> None:
        """Call it once all the launches have been inserted."""
        for kernel, launches in self._launches.items():
            tell_sites_apart(kernel, launches)
