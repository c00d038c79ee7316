"""The shared, unified and local memory of a launch's blocks, as both engines lay it out."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from musair.analysis.shared_layout import SharedBuffer
from musair.dialects import ref
from musair.dialects.musa import Space, size_of
from musair.dialects.musa.data_layout import round_up
from musair.flat.control_flow import Instruction
from musair.runtime.arrays import Array
from musair.runtime.device import Launch
from musair.runtime.memory import DEFINED, WINDOW_SHIFT, Allocation, window_base
from musair.upstream.locations import position_of

DYNAMIC = "dynamic"
# A swizzle keeps the bytes of its smallest granule together.
LARGEST_CHUNK = 16
# Slices start at multiples of this, so that an index is aligned as its address is.
_SLICE_ALIGNMENT = 16
_NO_BYTES = np.zeros(0, np.uint8)


@dataclass(eq=False)
class Sliced(Allocation):
    """A buffer that each block, or for local memory each thread, has for itself.

    `data` holds their slices, `pitch` bytes apart, and the buffer is `start` bytes into each.
    Buffers whose real addresses overlap share their `data` and their `region`, but not `defined`.
    """

    pitch: int = 0
    start: int = 0
    region: int = 0
    has_been_declared: bool = False
    # For local memory that has ended: how often in each thread, and where it last did.
    generations: Array | None = None
    ended_by: Instruction | None = None
    # The `musa.poison` whose result was last stored here, and gave it undefined bits.
    poisoned_by: Instruction | None = None

    # For local memory: a first and a last thread, and a bit for each byte that all have defined.
    written: tuple[int, int, int] = (0, 0, 0)

    def track_undefined(self) -> Array:
        self.written = 0, 0, 0
        return super().track_undefined()

    def offset_of(self, index: int) -> int:
        return index % self.pitch - self.start


def _overlapping(placed: list[tuple[int, Sliced]]) -> Iterator[list[tuple[int, Sliced]]]:
    run: list[tuple[int, Sliced]] = []
    end = 0
    for address, buffer in sorted(placed, key=lambda each: each[0]):
        if run and address >= end:
            yield run
            run = []
        run.append((address, buffer))
        end = max(end, address + buffer.size)
    if run:
        yield run


class BufferPlan:
    """Where a launch's buffers lie. Each is known by what declares it, or is `DYNAMIC`."""

    def __init__(self, launch: Launch) -> None:
        self.buffers: dict[object, Sliced] = {}
        self.bytes_per_block = 0
        self._threads = launch.threads
        instructions = list(launch.kernel.flat.instructions())
        for space, layout in launch.kernel.layouts.items():
            placed = [(at, self._add(b.op, b, space, at)) for b, at in layout.addresses.items()]
            dynamic = next(
                (s.op for s in instructions if isinstance(s.op, ref.DynamicSharedOp)), None
            )
            if dynamic is not None and space is Space.SHARED:
                rest = SharedBuffer(dynamic, dynamic.label.data, launch.dynamic_shared_bytes, 1, 1)
                self._share([(0, self._add(DYNAMIC, rest, space, layout.dynamic_address))])
            for run in _overlapping(placed):
                self._share(run)
        for instruction in instructions:
            if isinstance(op := instruction.op, ref.AllocOp) and op.result.type.data is Space.LOCAL:
                local = SharedBuffer(op, op.label.data, op.size, size_of(op.element), 1)
                self._share([(0, self._add(instruction, local, Space.LOCAL, 0))])

    def _add(self, key: object, declared: SharedBuffer, space: Space, address: int) -> Sliced:
        base = window_base(space, len(self.buffers)) + address
        buffer = Sliced(declared.name, space, base, declared.size, _NO_BYTES, None)
        buffer.element_bytes, buffer.position = declared.element_bytes, position_of(declared.op)
        buffer.region = len(self.buffers)
        self.buffers[key] = buffer
        return buffer

    def _share(self, run: list[tuple[int, Sliced]]) -> None:
        lowest, first = run[0]
        origin = lowest - first.base % _SLICE_ALIGNMENT
        pitch = round_up(max(at + buffer.size for at, buffer in run) - origin, _SLICE_ALIGNMENT)
        for address, buffer in run:
            buffer.pitch, buffer.start, buffer.region = pitch, address - origin, first.region
        self.bytes_per_block += pitch * (self._threads if first.space is Space.LOCAL else 1)

    def instantiate(self, blocks: int, *, tracks_undefined: bool) -> dict[int, Sliced]:
        """Fresh buffers for some blocks, by the window of their addresses."""
        regions: dict[int, Array] = {}
        buffers = {}
        for planned in self.buffers.values():
            slices = blocks * self._threads if planned.space is Space.LOCAL else blocks
            if planned.region not in regions:
                regions[planned.region] = np.zeros(slices * planned.pitch, np.uint8)
            buffer = replace(planned, data=regions[planned.region])
            if tracks_undefined:
                defined = np.zeros((slices, planned.pitch), np.uint8)
                defined[:, : buffer.start] = defined[:, buffer.start + buffer.size :] = DEFINED
                buffer.defined = defined.ravel()
            buffers[buffer.base >> WINDOW_SHIFT] = buffer
        return buffers
