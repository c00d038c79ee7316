"""`musair.compile`: from IR at any level to something that can be called with arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from xdsl.dialects.builtin import MemRefType, ModuleOp
from xdsl.ir import Attribute

from musair.diagnostics import FaultKind
from musair.dialects.musa import Space, target_of
from musair.dialects.musa.module import device_count_of
from musair.driver.engines import make_engine
from musair.driver.passes import Insertions, PassManager
from musair.driver.signature import Port, Signature, find_entry
from musair.driver.source import load_module
from musair.driver.write_back import write_back
from musair.flat.functions import flatten
from musair.interpreter.host import Host
from musair.interpreter.host_runner import run_host
from musair.interpreter.memref import MemRef
from musair.interpreter.routine import Routine
from musair.interpreter.values import Value
from musair.runtime.arrays import Array, as_bytes
from musair.runtime.device import Runtime
from musair.runtime.formats import format_of
from musair.runtime.launch import Image
from musair.runtime.memory import DEFINED, Source
from musair.runtime.options import RunOptions
from musair.runtime.shadow import AccessKind
from musair.support.recursion import deep_recursion
from musair.verify.last_level import check_last_level


def _copy_in(host: Host, port: Port, type: Attribute, array: Array) -> Value:
    if not isinstance(type, MemRefType):
        return array.reshape(1).view(format_of(type).dtype)
    data = as_bytes(array.flatten()).ravel()
    allocation = host.runtime.memory.allocate(port.label, Space.HOST, data, Source.HOST)
    allocation.element_bytes = array.itemsize
    return MemRef.dense(allocation.base, array.itemsize, array.shape)


def _copy_out(host: Host, port: Port, value: Value) -> Array:
    if not isinstance(value, MemRef):
        return host.defined(value, f"as {port.label}").view(port.dtype).reshape(()).copy()
    if not value.bytes:
        return np.zeros(value.sizes, port.dtype)
    view = value.locate(host, AccessKind.READ)
    items, defined = view.read()
    is_bool = port.dtype == bool
    if defined is not None:
        needed = 1 if is_bool else DEFINED
        is_undefined = (as_bytes(defined) & needed != needed).any(axis=-1)
        if count := np.count_nonzero(is_undefined):
            first = int(np.argmax(is_undefined))
            place = [int(index) for index in np.unravel_index(first, value.sizes)]
            message = (
                f"{count} of the {is_undefined.size} elements of {port.label} are uninitialized; "
                f"the first is at {place}"
            )
            notes, name = view.allocation.notes(), view.allocation.name
            raise host.fault(FaultKind.UNINITIALIZED, message, 0, notes, buffer=name, element=first)
    return np.array(items & 1 != 0) if is_bool else items.copy().view(port.dtype)


def _is_freed(host: Host, value: Value) -> bool:
    if not isinstance(value, MemRef) or not value.bytes:
        return False
    allocation = host.runtime.memory.find(value.base)
    return allocation is None or allocation.is_freed


def _left_in(host: Host, port: Port, value: Value, array: Array) -> Array:
    """What an argument holds after the run. That is `array` itself if nothing has changed."""
    if not isinstance(port.type, MemRefType) or not isinstance(value, MemRef) or not value.bytes:
        return array
    if _is_freed(host, value):
        return array
    left = _copy_out(host, port, value).view(array.dtype)
    return array if np.array_equal(as_bytes(left), as_bytes(array)) else left


class Outcome(NamedTuple):
    """`arguments` has what each held at the end, and `changed` numbers those that differ.

    Those that `freed` numbers hold nothing, and are given as they came.
    """

    results: list[Array]
    arguments: list[Array]
    changed: list[int]
    freed: list[int]

    def outputs(self, signature: Signature) -> list[Array]:
        """The arrays for `signature.outputs`."""
        return [*self.results, *(self.arguments[number] for number in signature.written)]


class Program:
    """What `compile` gives. Each call starts from a fresh device.

    `stats` is what `musa-run --stats` writes, for the latest call.
    """

    def __init__(self, module: ModuleOp, signature: Signature, engine: str, *, check: bool) -> None:
        """Not public: use `compile`."""
        self._signature = signature
        self._options = RunOptions(check=check)
        self._engine = make_engine(engine)
        self._image = Image(module)
        self._routine = Routine(flatten(self._image.symbols[signature.name], self._image.symbols))
        self.stats: dict[str, Any] = {"launches": []}

    def __call__(self, *arguments: object) -> Array | tuple[Array, ...] | None:
        """Takes NumPy arrays, DLPack tensors and numbers. Gives None, an array or a tuple.

        What the entry writes into a memref argument that it does not return is written back.
        """
        signature = self._signature
        results, left, changed, _ = run_program(self, arguments)
        signature.require_known_signs(left, results)
        changes = {number: left[number] for number in changed if number in signature.unreturned}
        write_back(signature, arguments, changes)
        return tuple(results) if len(results) > 1 else next(iter(results), None)


def signature_of(program: Program) -> Signature:
    return program._signature


@deep_recursion()
def run_program(program: Program, arguments: Sequence[object], **options: Any) -> Outcome:
    """Leaves `arguments` as they are. `options` are further fields of `RunOptions`."""
    signature, image, flat = program._signature, program._image, program._routine.flat
    arrays = signature.accept(arguments)
    runtime = Runtime(
        target_of(image.module),
        program._engine,
        replace(program._options, **options),
        device_count=device_count_of(image.module),
    )
    program.stats = {"launches": runtime.launches}
    host = Host(runtime, image, flat.function)
    types = (flat.types[slot] for slot in flat.basic_blocks[0].parameters)
    values = [
        _copy_in(host, *each) for each in zip(signature.arguments, types, arrays, strict=True)
    ]
    returned = run_host(host, program._routine, values)
    results = [_copy_out(host, *each) for each in zip(signature.results, returned, strict=True)]
    left = [_left_in(host, *each) for each in zip(signature.arguments, values, arrays, strict=True)]
    changed = [n for n, array in enumerate(arrays) if left[n] is not array]
    freed = [n for n, value in enumerate(values) if _is_freed(host, value)]
    return Outcome(results, left, changed, freed)


@deep_recursion()
def compile(
    source: str | Path | ModuleOp,
    *,
    target: str | None = None,
    entry: str | None = None,
    engine: str = "interpreter",
    check: bool = True,
    allow_tf32: bool = False,
    before: Insertions | None = None,
    after: Insertions | None = None,
    signed: Sequence[int] = (),
    unsigned: Sequence[int] = (),
) -> Program:
    """Lowers IR text, the file at a `Path`, or a copy of a module, and makes it callable.

    `before` and `after` add passes next to standard ones: `after={"lower-tile": [MyPass()]}`.
    `signed` and `unsigned` number the signless integer results that are to be read so.
    Raises `InputError` if the program is refused. A call raises `Fault` if it goes wrong.
    """
    module = load_module(source, target=target)
    signature = Signature.of(find_entry(module, entry)).with_signs(signed=signed, unsigned=unsigned)
    PassManager(allow_tf32, before, after).lower(module)
    check_last_level(module)
    return Program(module, signature, engine, check=check)
