"""Launching kernels, and asking about them."""

from __future__ import annotations

from musair.dialects.musa import Space, size_of
from musair.hardware.properties import c_properties
from musair.musart.session import Session, handles
from musair.runtime.image import Kernel
from musair.runtime.ordering import Stream

# Assumed: only the vendor's compiler knows a kernel's registers.
_REGISTERS = 32


def _find(session: Session, stand_in: int) -> tuple[Kernel, bool]:
    """The kernel, and whether it runs on a scalar core."""
    program, symbol = session.code.find(stand_in) or (None, "")
    definition = program.importer.module.function(symbol) if program else None
    if program is None or definition is None:
        raise session.refuse(
            "InvalidDeviceFunction", "what is launched is no kernel of the program"
        )
    return program.kernel(symbol), "aicore" in definition.annotations


@handles("launch", "musaLaunchKernel", "musaLaunchCooperativeKernel")
def _launch(session: Session, stand_in: int, *words: int) -> None:
    grid, block = (words[0], words[1], words[2]), (words[3], words[4], words[5])
    pointers, shared, stream = words[6:]
    kernel, is_scalar = _find(session, stand_in)
    if is_scalar:
        block = kernel.op.max_threads or 1, 1, 1
    sizes = [size_of(type) for type in kernel.op.function_type.inputs]
    addresses = session.channel.get(pointers, f"{len(sizes)}q")
    arguments = [
        session.channel.read(*each).tobytes() for each in zip(addresses, sizes, strict=True)
    ]

    meets = session.call.name == "musaLaunchCooperativeKernel"

    def launch(queue: Stream) -> None:
        session.runtime.launch(
            kernel, grid, block, arguments, shared=shared, stream=queue, is_cooperative=meets
        )

    session.issue(stream, launch)


def _limits(session: Session, kernel: Kernel) -> tuple[int, int]:
    """The most threads that a block may have, and its static shared bytes."""
    most = session.runtime.target.max_threads
    return min(kernel.op.max_threads or most, most), kernel.layouts[Space.SHARED].static_bytes


@handles("musaFuncGetAttributes")
def _attributes(session: Session, result: int, stand_in: int) -> None:
    threads, shared = _limits(session, _find(session, stand_in)[0])
    target = session.runtime.target
    version, room = 10 * target.major + target.minor, target.shared_bytes - shared
    session.put(result, "3q7i", shared, 0, 0, threads, _REGISTERS, version, version, 0, room, -1)


@handles("musaFuncSetAttribute")
def _set_attribute(session: Session, stand_in: int, attribute: int, value: int) -> None:
    _, shared = _limits(session, _find(session, stand_in)[0])
    if shared + value > session.runtime.target.shared_bytes:
        raise session.refuse("InvalidValue")


@handles("musaFuncSetCacheConfig", "musaFuncSetSharedMemConfig")
def _configure(session: Session, stand_in: int, config: int) -> None:
    _find(session, stand_in)


def _resident_blocks(session: Session, kernel: Kernel, threads: int, dynamic: int) -> int:
    """By the properties that the program is told, assumed ones included."""
    told, warp = c_properties(session.runtime.target), session.runtime.target.warp_size
    if not 0 < threads <= _limits(session, kernel)[0]:
        return 0
    return min(
        told["maxBlocksPerMultiProcessor"],
        told["maxThreadsPerMultiProcessor"] // (-(-threads // warp) * warp),
        told["sharedMemPerMultiprocessor"]
        // (kernel.layouts[Space.SHARED].total_bytes(dynamic) or 1),
    )


@handles("musaOccupancyMaxActiveBlocksPerMultiprocessor")
def _active_blocks(session: Session, result: int, stand_in: int, threads: int, shared: int) -> None:
    session.put(
        result, "i", _resident_blocks(session, _find(session, stand_in)[0], threads, shared)
    )


@handles("musaOccupancyMaxPotentialBlockSize")
def _best_block(session: Session, blocks: int, threads: int, stand_in: int, *rest: int) -> None:
    (shared, limit), (kernel, _) = rest, _find(session, stand_in)
    most, warp = _limits(session, kernel)[0], session.runtime.target.warp_size
    most = min(most, limit or most)
    sizes = [most, *reversed(range(warp, most, warp))]
    best = max(sizes, key=lambda size: size * _resident_blocks(session, kernel, size, shared))
    count = session.runtime.device_property("multiprocessors")
    session.put(blocks, "i", count * _resident_blocks(session, kernel, best, shared))
    session.put(threads, "i", best)
