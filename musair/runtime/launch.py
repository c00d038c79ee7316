"""What an engine is given to run, and what it reports back."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from typing import TYPE_CHECKING, Any, Protocol

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from musair.analysis.shared_layout import SharedLayout, lay_out_shared
from musair.analysis.symbols import symbols_of
from musair.dialects import ref
from musair.dialects.musa import Space
from musair.flat.functions import FlatFunction, flatten
from musair.runtime.ordering import Work

if TYPE_CHECKING:
    from musair.runtime.device import Runtime

Extents = tuple[int, int, int]


class Image:
    """A module of the last level, ready to run. It holds no state, so runs can share it."""

    def __init__(self, module: ModuleOp) -> None:
        self.module = module
        self.symbols: dict[str, Operation] = symbols_of(module)
        self._kernels: dict[str, Kernel] = {}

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

    @property
    def name(self) -> str:
        """For people: the attribute `musa.name`, which a C++ kernel has, or else the symbol."""
        return str(getattr(self.op.attributes.get("musa.name"), "data", self.op.sym_name.data))

    @cached_property
    def flat(self) -> FlatFunction:
        return flatten(self.op, self.image.symbols)

    @cached_property
    def layouts(self) -> dict[Space, SharedLayout]:
        """For the two spaces that each block has for itself."""
        ops = [instruction.op for instruction in self.flat.instructions()]
        return {s: lay_out_shared(ops, self.image.symbols, s) for s in (Space.SHARED, Space.UBUF)}


@dataclass
class Launch:
    """`arguments` holds the bytes of each parameter."""

    kernel: Kernel
    grid: Extents
    block: Extents
    dynamic_shared_bytes: int
    arguments: Sequence[bytes]
    runtime: Runtime
    work: Work
    # What the engine adds to the launch's statistics.
    counters: dict[str, int] = field(default_factory=dict)

    @property
    def threads(self) -> int:
        return prod(self.block)

    @property
    def blocks(self) -> int:
        return prod(self.grid)

    @property
    def shared_bytes(self) -> int:
        return self.kernel.layouts[Space.SHARED].total_bytes(self.dynamic_shared_bytes)

    def statistics(self, cpu_seconds: float) -> dict[str, Any]:
        return {
            "kernel": self.kernel.name,
            "grid": list(self.grid),
            "block": list(self.block),
            "shared_bytes": self.shared_bytes,
            "cpu_seconds": cpu_seconds,
            **self.counters,
        }


def unravel(number: int, extents: Extents) -> Extents:
    """The (x, y, z) of a block or thread with this linear number."""
    return number % extents[0], number // extents[0] % extents[1], number // prod(extents[:2])


class Engine(Protocol):
    def prepare(self, launch: Launch) -> None:
        """Does any compilation, which is not counted in the launch's time."""

    def run(self, launch: Launch) -> None:
        """Runs the launch to its end, or raises a `Fault`."""
