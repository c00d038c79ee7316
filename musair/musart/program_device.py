"""The runtime, as a C++ program needs it."""

from __future__ import annotations

from musair.diagnostics import Fault
from musair.dialects.musa import SymbolOp
from musair.driver.engines import make_engine
from musair.hardware.targets import DEFAULT_TARGET
from musair.musart.channel import Channel
from musair.musart.device_code import ProgramImage
from musair.musart.host_memory import Arena
from musair.musart.repeats import Repeats
from musair.musart.waiting import MustWait
from musair.runtime.allocator import Heap
from musair.runtime.device import Runtime
from musair.runtime.image import Image
from musair.runtime.memory import Allocation, Source, is_foreign
from musair.runtime.options import RunOptions
from musair.upstream.locations import position_of

_DEVICE_COUNT = 2
_HEAP_BYTES = 8 << 20


class ProgramDevice(Runtime):
    """Each kernel has an image of its own, yet a program's variables exist once on each device."""

    def __init__(self, channel: Channel, options: RunOptions) -> None:
        engine = make_engine(options.engine)
        super().__init__(
            DEFAULT_TARGET, engine, options, device_count=_DEVICE_COUNT, foreign=channel
        )
        self.arena = Arena(channel, self.memory)
        self.heaps = [Heap(_HEAP_BYTES) for _ in self.heaps]
        # These exist once for all devices.
        self._managed: dict[tuple[Image, str], Allocation] = {}
        self.repeats = Repeats()

    def discard(self, allocation: Allocation) -> None:
        super().discard(allocation)
        self.repeats.clear()
        if is_foreign(allocation.base):
            self.arena.release(allocation)

    def keep_waiting(self, deadlock: Fault | None) -> None:
        raise MustWait(deadlock)

    def symbol(self, image: Image, name: str) -> Allocation:
        op = image.symbols[name]
        if isinstance(image, ProgramImage) and isinstance(op, SymbolOp):
            common = image.program.variables
            image = common if name in common.symbols else image
        allocation = self._managed.get((image, name)) or super().symbol(image, name)
        allocation.position = allocation.position or position_of(op)
        return allocation

    def move_to_host(self, image: Image, name: str, address: int) -> None:
        """Gives a `__managed__` variable the address that it has on the host."""
        initial, mirrors = self.symbol(image, name), self.transfers.mirrors
        variable = self.memory.adopt(name, address, initial.data, Source.MANAGED)
        variable.element_bytes = initial.element_bytes
        self._managed[image, name] = variable
        mirrors.add(variable, address)
        mirrors.mapped.add(variable)
        mirrors.store(variable, 0, variable.size)

    def reset_memory(self) -> None:
        """Frees all of the current device's, but for that of pools, which CUDA keeps."""
        variables, mirrors = set(self._managed.values()), self.transfers.mirrors
        for each in (*self.memory.live.values(), *self.memory.adopted):
            is_kept = each.is_freed or each.pool or each in variables
            if each.device == self.device and not is_kept:
                each.is_reset = True
                self.discard(each)
                if each in mirrors.addresses:
                    mirrors.remove(each)
        self._symbols = {key: each for key, each in self._symbols.items() if not each.is_freed}
        self.memory.changes += 1
        self.heaps[self.device] = Heap(_HEAP_BYTES)
        self.peers = {pair for pair in self.peers if self.device not in pair}

    def reset_managed_variables(self) -> None:
        for (image, name), variable in self._managed.items():
            variable.data.fill(0)
            self._initialize(image, name, variable.data)
            self.transfers.mirrors.store(variable, 0, variable.size)
