"""A module and its kernels, as engines are given them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import prod

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from musair.analysis.launches import launches_by_kernel
from musair.analysis.shared_layout import MemoryMap, lay_out_shared
from musair.analysis.symbols import symbols_of
from musair.dialects import ref
from musair.dialects.musa import Space, size_of
from musair.flat.control_flow import Instruction
from musair.flat.functions import FlatFunction, flatten
from musair.hardware.targets import MAX_GRID_EXTENT, TARGETS, Target
from musair.runtime.arrays import Array, read_only_bytes
from musair.runtime.written_parameters import written_parameters
from musair.upstream.locations import position_of

Extents = tuple[int, int, int]
_REMEMBERED_LAUNCHES = 64


class Image:
    """A module of the last level, ready to run. It holds no state, so runs can share it."""

    def __init__(self, module: ModuleOp) -> None:
        self.module = module
        self.symbols: dict[str, Operation] = symbols_of(module)
        self._kernels: dict[str, Kernel] = {}
        self._initial_bytes: dict[str, Array] = {}

    def initial_bytes(self, name: str, decode: Callable[[], Array]) -> Array:
        """Those of a variable, read-only. `decode` gives its elements, and is called once."""
        if name not in self._initial_bytes:
            self._initial_bytes[name] = read_only_bytes(decode())
        return self._initial_bytes[name]

    @cached_property
    def launches(self) -> Mapping[str, Sequence[Operation]]:
        """The ops that launch each kernel, by its symbol."""
        return launches_by_kernel(self.module)

    @cached_property
    def launched_from_several_places(self) -> set[str]:
        """Kernels, by symbol. A line in one of them does not tell which launch was running."""
        return {name for name, ops in self.launches.items() if len({*map(position_of, ops)}) > 1}

    def kernel(self, name: str) -> Kernel:
        if name not in self._kernels:
            op = self.symbols[name]
            assert isinstance(op, ref.KernelOp)
            self._kernels[name] = Kernel(self, op)
        return self._kernels[name]


@dataclass(eq=False)
class Kernel:
    image: Image
    op: ref.KernelOp
    # Launches that have been found to fit.
    _fitting: set[tuple[object, ...]] = field(default_factory=set, init=False, repr=False)

    @cached_property
    def name(self) -> str:
        """For people: the attribute `musa.name`, which a C++ kernel has, or else the symbol."""
        return str(getattr(self.op.attributes.get("musa.name"), "data", self.op.sym_name.data))

    @cached_property
    def is_launched_from_several_places(self) -> bool:
        return self.op.sym_name.data in self.image.launched_from_several_places

    @cached_property
    def argument_sizes(self) -> tuple[int, ...]:
        return tuple(map(size_of, self.op.function_type.inputs))

    @cached_property
    def written_parameters(self) -> set[int] | None:
        return written_parameters(self.op)

    @cached_property
    def entry(self) -> Instruction:
        """Stands for where a thread is before its first op."""
        return Instruction(self.op, [], [], ())

    @cached_property
    def flat(self) -> FlatFunction:
        return flatten(self.op, self.image.symbols)

    @cached_property
    def layouts(self) -> dict[Space, MemoryMap]:
        """For the two spaces that each block has for itself."""
        ops = [instruction.op for instruction in self.flat.instructions()]
        return {s: lay_out_shared(ops, self.image.symbols, s) for s in (Space.SHARED, Space.UBUF)}

    def launch_problem(self, target: Target, grid: Extents, block: Extents, shared: int) -> str:
        """What is wrong with such a launch, if anything."""
        if (launch := (target.name, grid, block, shared)) in self._fitting:
            return ""
        threads = prod(block)
        total = self.layouts[Space.SHARED].total_bytes(shared)
        if min(*grid, *block) < 1 or max(grid) > MAX_GRID_EXTENT:
            return f"grid {grid} and block {block}; extents run from 1 to {MAX_GRID_EXTENT}"
        if threads > target.max_threads:
            return f"{threads} threads a block; {target.name} allows {target.max_threads}"
        if threads > (self.op.max_threads or threads):
            return f"{threads} threads a block; its launch bound is {self.op.max_threads}"
        if shared < 0 or total > target.shared_bytes:
            roomy = [each.name for each in TARGETS.values() if 0 <= total <= each.shared_bytes]
            return (
                f"{total} bytes of shared memory, {shared} of them dynamic; {target.name} has "
                f"{target.shared_bytes}, and {roomy[0] if roomy else 'no target'} has enough"
            )
        if len(self._fitting) == _REMEMBERED_LAUNCHES:
            self._fitting.clear()
        self._fitting.add(launch)
        return ""


def unravel(number: int, extents: Extents) -> Extents:
    """The (x, y, z) of a block or thread with this linear number."""
    return number % extents[0], number // extents[0] % extents[1], number // prod(extents[:2])
