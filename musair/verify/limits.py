"""Threads and memory, against what the target has. Engines check run-time sizes at the launch."""

from collections.abc import Callable
from math import prod

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation

from musair.analysis.kernel_memory import KernelMemory
from musair.analysis.shared_layout import MemoryMap
from musair.analysis.symbols import ModuleIndex
from musair.diagnostics import InputError, Note
from musair.dialects import musa
from musair.dialects.base import Mixed, constant_int
from musair.dialects.common.kernel import KernelBase
from musair.dialects.hints import FROM_TILES, FromTiles
from musair.dialects.musa.data_layout import round_up
from musair.dialects.musa.module import ubuf_bytes_of
from musair.dialects.traits import MAX_THREADS_ATTRIBUTE, UBUF_BYTES_ATTRIBUTE
from musair.hardware.targets import Target
from musair.upstream.locations import error_at, position_of
from musair.verify.refusal import way_out

_LARGEST_NOTED = 3
# The buffers of such a kernel will come to share bytes, and `--pack-shared` checks their total.
_NOT_PACKED = (StringAttr(FromTiles.DISTRIBUTED), StringAttr(FromTiles.PIPELINED))


def certain(size: Mixed | None, op: Operation, function: Operation) -> int | None:
    """A size that is written in place, or a constant if nothing can branch round the op.

    Folding may make a constant of a size whose launch a test of the device's properties skips.
    """
    unconditional = op.parent is function.regions[0].first_block if function.regions else True
    return constant_int(size) if isinstance(size, int) or unconditional else None


def _within(op: Operation, found: int, what: str, limit: Callable[[Target], int]) -> None:
    if found > limit(target := musa.target_of(op)):
        takers = way_out(lambda other: found <= limit(other))
        raise error_at(op, f"{what}, but {target.name} allows {limit(target)}; {takers}")


def _largest(layout: MemoryMap) -> list[Note]:
    buffers = sorted(layout.addresses, key=lambda buffer: -buffer.size)[:_LARGEST_NOTED]
    return [
        Note(f"'{each.name}' takes {each.size} bytes", position_of(each.op)) for each in buffers
    ]


def _check_kernel(kernel: KernelBase, shared: MemoryMap, unified: MemoryMap) -> None:
    name, bound = kernel.sym_name.data, kernel.max_threads or 0
    what = f"'@{name}' has a launch bound of {bound} threads"
    _within(kernel, bound, what, lambda target: target.max_threads)
    try:
        what = f"'@{name}' needs {shared.static_bytes} bytes of shared memory"
        _within(kernel, shared.static_bytes, what, lambda target: target.shared_bytes)
    except InputError as error:
        error.notes += _largest(shared)
        raise
    if unified.static_bytes > (size := ubuf_bytes_of(kernel)):
        raise InputError(
            f"'@{name}' needs {unified.static_bytes} bytes of the unified buffer, which has "
            f"{size}; the module's '{UBUF_BYTES_ATTRIBUTE}' sets its size",
            position_of(kernel),
            _largest(unified),
        )


def _check_launch(
    launch: musa.LaunchOp, function: Operation, kernel: KernelBase, shared: MemoryMap
) -> None:
    extents = [certain(extent, launch, function) for extent in launch.mixed("block")]
    threads = prod(max(extent or 1, 1) for extent in extents)
    count = f"at least {threads}" if None in extents else threads
    what = f"the block has {count} threads"
    _within(launch, threads, what, lambda target: target.max_threads)
    if threads > (kernel.max_threads or threads):
        raise InputError(
            f"{what}, but the launch bound of {launch.kernel} is {kernel.max_threads}",
            position_of(launch),
            [Note(f"'{MAX_THREADS_ATTRIBUTE}' is set here", position_of(kernel))],
        )
    if dynamic := certain(launch.shared, launch, function):
        total = shared.total_bytes(dynamic)
        what = f"the launch needs {total} bytes of shared memory, {dynamic} of them dynamic"
        _within(launch, total, what, lambda target: target.shared_bytes)


def _check_constants(index: ModuleIndex) -> None:
    total = 0
    for _, op in index.find(musa.SymbolOp):
        if op.space is musa.Space.CONSTANT and op.readonly is None:
            total = round_up(total, op.alignment) + op.size
            what = f"with '@{op.sym_name.data}' the module needs {total} bytes of constant memory"
            _within(op, total, what, lambda target: target.constant_bytes)


def check(index: ModuleIndex) -> None:
    memory = KernelMemory(index)
    layouts = {op: memory.layout(op) for op in index.ops if isinstance(op, KernelBase)}
    for kernel in layouts:
        if kernel.attributes.get(FROM_TILES) in _NOT_PACKED:
            layouts[kernel] = MemoryMap({}, 0, 0)
    for kernel, shared in layouts.items():
        _check_kernel(kernel, shared, memory.layout(kernel, musa.Space.UBUF))
    checked = set()
    for function, launch in index.find(musa.LaunchOp):
        # A model repeats a few launches, whose sizes are all written in place.
        if not launch.block and launch.shared is None:
            if (sizes := tuple(launch.properties.items())) in checked:
                continue
            checked.add(sizes)
        started = index.resolve(launch, launch.kernel)
        assert isinstance(started, KernelBase)
        _check_launch(launch, function, started, layouts[started])
    _check_constants(index)
