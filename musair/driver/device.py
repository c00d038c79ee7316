"""The device API: load a module, allocate, copy and launch, on a device that keeps its memory.

    device = Device("mp_22")
    code = device.load(Path("scale.mlir"))
    weights, out = device.upload(w), device.borrow(y)
    device.launch_kernel(code.kernel("scale"), 4, 256, [weights, out, 2.0])
    results = device.call(code, "main", [weights, x]).results

A fault leaves the device in no defined state.
"""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from operator import index

import numpy as np
from numpy.typing import DTypeLike
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Dialect

from musair.diagnostics import Fault, FaultKind, UsageError
from musair.dialects.musa import Direction, Space, target_of
from musair.driver.buffers import Buffer
from musair.driver.calls import Outcome, call_function, kernel_arguments, undefined_elements
from musair.driver.engines import make_engine
from musair.driver.executable import Executable
from musair.driver.foreign_arrays import as_array
from musair.driver.loading import load_executable
from musair.driver.passes import PassManager
from musair.driver.plugins import added_dialects
from musair.driver.signature import Signature, find_entry
from musair.driver.source import IrSource
from musair.hardware.targets import DEFAULT_TARGET, TARGETS
from musair.runtime.arrays import Array, as_bytes
from musair.runtime.device import Engine, Runtime
from musair.runtime.image import Extents, Kernel
from musair.runtime.memory import Allocation, Source
from musair.runtime.mirrors import ForeignMemory
from musair.runtime.options import RunOptions
from musair.runtime.ordering import Stream
from musair.support.recursion import deep_recursion


def _extents(given: int | Sequence[int]) -> Extents:
    extents = list(map(index, given if isinstance(given, Sequence) else [given]))
    if not 1 <= len(extents) <= 3:
        raise UsageError(f"a grid or block has one to three extents, got {given}")
    x, y, z, *_ = *extents, 1, 1
    return x, y, z


def _numbers(given: object) -> Array:
    array = as_array(given)
    if array.dtype.hasobject or not array.dtype.isnative:
        raise UsageError(f"a device holds numbers in this machine's byte order, got {array.dtype}")
    return array


class Device(Runtime):
    """Adds typed calls to the runtime's own, which take addresses and bytes as MUSA's C API does.

    `options.timeout` limits each `launch_kernel` and `call`. Devices may share an `engine`.
    """

    def __init__(
        self,
        target: str = DEFAULT_TARGET.name,
        options: RunOptions | None = None,
        *,
        engine: Engine | None = None,
        device_count: int = 1,
        foreign: ForeignMemory | None = None,
    ) -> None:
        if target not in TARGETS:
            raise UsageError(f"unknown target '{target}'; choose from {', '.join(TARGETS)}")
        options = options or RunOptions()
        engine = engine or make_engine(options.engine)
        super().__init__(
            TARGETS[target], engine, options, device_count=device_count, foreign=foreign
        )
        self._host_globals: dict[Executable, dict[str, Allocation]] = defaultdict(dict)

    def load(
        self,
        source: IrSource,
        passes: PassManager | None = None,
        *,
        dialects: Sequence[Dialect] = (),
    ) -> Executable:
        """Lowers IR text, the file at a `Path`, or a copy of a module, for this device."""
        passes = passes or PassManager(trusts_own_passes=True)
        passes = replace(passes, dialects=added_dialects([*passes.dialects, *dialects]))
        return load_executable(source, self.target.name, passes, self.options)

    def allocate(
        self, shape: int | Sequence[int], dtype: DTypeLike, name: str = "buffer"
    ) -> Buffer:
        """Its elements are undefined. Reports call it `name`."""
        extents = tuple(map(index, shape if isinstance(shape, Sequence) else [shape]))
        wanted = Buffer(0, _numbers(np.empty(0, dtype)).dtype, extents, self.memory)
        if min(wanted.shape, default=0) < 0:
            raise UsageError(f"a buffer's extents cannot be negative, got {wanted.shape}")
        with self.reporter.call():
            allocation = self.malloc(wanted.bytes, name, element_bytes=wanted.dtype.itemsize)
        return wanted._replace(address=allocation.base)

    def borrow(self, given: object, name: str = "buffer") -> Buffer:
        """Makes the memory of an array or DLPack tensor a buffer, which kernels use in place."""
        if not hasattr(given, "__dlpack__"):
            raise UsageError(f"'{name}' is a {type(given).__name__}, and has no memory to borrow")
        array = _numbers(given)
        if not (array.flags.c_contiguous and array.flags.aligned):
            raise UsageError(
                f"'{name}' must be contiguous and aligned to be used in place; "
                "borrow the array that it is a view of, or upload it"
            )
        allocation = self.memory.allocate(name, Space.GLOBAL, as_bytes(array).ravel())
        allocation.element_bytes, allocation.device = array.itemsize, self.device
        allocation.readonly = not array.flags.writeable
        return Buffer(allocation.base, array.dtype, array.shape, self.memory)

    def _require_own(self, *given: object) -> None:
        if any(isinstance(each, Buffer) and each.owner is not self.memory for each in given):
            raise UsageError("this buffer belongs to another Device; download it, and upload that")

    def release(self, buffer: Buffer) -> None:
        """Frees a buffer, or gives back one that is borrowed."""
        self._require_own(buffer)
        with self.reporter.call():
            self.free(buffer.address, [Source.MALLOC, Source.STATIC])

    @contextmanager
    def _on_host(self, array: Array) -> Iterator[Allocation]:
        data = as_bytes(array).ravel()
        allocation = self.memory.allocate("the array", Space.HOST, data, Source.HOST)
        try:
            with self.reporter.call():
                yield allocation
        finally:
            self.free(allocation.base, [Source.HOST])

    def copy(self, to: Buffer, given: object) -> None:
        """Copies a buffer, an array or a DLPack tensor of the same type and shape."""
        self._require_own(to, given)
        source = given if isinstance(given, Buffer) else _numbers(given)
        if (source.dtype, source.shape) != (to.dtype, to.shape):
            raise UsageError(
                f"a buffer of {to.dtype} and shape {to.shape} cannot take a copy of "
                f"{source.dtype} and shape {source.shape}"
            )
        if isinstance(source, Buffer):
            with self.reporter.call():
                self.memcpy(Direction.DEVICE_TO_DEVICE, to.address, source.address, to.bytes)
        else:
            with self._on_host(source) as staged:
                self.memcpy(Direction.HOST_TO_DEVICE, to.address, staged.base, to.bytes)
        self.synchronize(None)

    def upload(self, given: object, name: str = "buffer") -> Buffer:
        array = _numbers(given)
        buffer = self.allocate(array.shape, array.dtype, name)
        self.copy(buffer, array)
        return buffer

    def download(self, buffer: Buffer) -> Array:
        """A copy. With checks on, an element that was never written is a fault."""
        self._require_own(buffer)
        array = np.empty(buffer.shape, buffer.dtype)
        with self._on_host(array) as staged:
            self.memcpy(Direction.DEVICE_TO_HOST, staged.base, buffer.address, buffer.bytes)
            if staged.defined is not None and (source := self.memory.find(buffer.address)):
                defined = staged.defined.reshape(*array.shape, array.itemsize)
                if found := undefined_elements(defined, array.dtype, f"'{source.name}'"):
                    kind, notes = FaultKind.UNINITIALIZED, source.notes()
                    raise Fault(kind, found[0], None, notes, buffer=source.name, element=found[1])
        return np.asarray(array.view(np.uint8) & 1 != 0) if array.dtype == bool else array

    @contextmanager
    def _running(self, module: ModuleOp) -> Iterator[None]:
        if (target := target_of(module)) != self.target:
            raise UsageError(f"the code is for {target.name}, but the device is {self.target.name}")
        if self.options.timeout is not None:
            self.deadline = time.monotonic() + self.options.timeout
        try:
            with self.reporter.call():
                yield
        finally:
            self.position = None

    @deep_recursion()
    def launch_kernel(
        self,
        kernel: Kernel,
        grid: int | Sequence[int],
        block: int | Sequence[int],
        arguments: Sequence[object],
        *,
        shared: int = 0,
        stream: Stream | None = None,
    ) -> None:
        """Takes buffers, numbers, and the bytes of structs.

        The parameters are those of the last level, where a memref is a pointer and then its
        dynamic sizes. A tile kernel needs more than that, so `call` the function that launches it.
        """
        self._require_own(*arguments)
        packed, sizes = kernel_arguments(kernel, arguments), (_extents(grid), _extents(block))
        with self._running(kernel.image.module):
            self.launch(kernel, *sizes, packed, shared=shared, stream=stream)
            self.finish_work()

    @deep_recursion()
    def call(
        self, code: Executable, function: str | Signature | None, arguments: Sequence[object]
    ) -> Outcome:
        """Runs a host function. Pointers and memrefs of global memory take and give buffers.

        Arrays for other parameters are left as they are. The module's variables keep their values.
        """
        self._require_own(*arguments)
        if not isinstance(function, Signature):
            function = Signature.of(find_entry(code.module, function), takes_buffers=True)
        with self._running(code.module):
            return call_function(self, code, function, arguments, self._host_globals[code])
