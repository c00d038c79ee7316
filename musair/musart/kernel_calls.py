"""Launching kernels, and asking about them."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from musair.dialects.musa import Space
from musair.hardware.properties import c_properties
from musair.musart.channel import Channel
from musair.musart.context import CallContext
from musair.musart.dispatch import Results, handles
from musair.musart.errors import Refusal, require
from musair.musart.operations import KernelLaunch
from musair.musart.session import Session
from musair.musart.state import Function
from musair.musart.values import Record, decodes
from musair.runtime.device import Launch
from musair.runtime.image import Extents
from musair.runtime.ordering import Stream

# Assumed: only the vendor's compiler knows a kernel's registers.
_REGISTERS = 32
_MOST_DYNAMIC = "musaFuncAttributeMaxDynamicSharedMemorySize"
_CARVEOUT = "musaFuncAttributePreferredSharedMemoryCarveout"
_NO_PREFERENCE = -1


@decodes("Kernel")
def find_function(session: CallContext, stand_in: int) -> Function:
    if known := session.functions.get(stand_in):
        return known
    program, symbol = session.code.find(stand_in) or (None, "")
    if program is None or symbol not in program.code.outline.kernels:
        raise Refusal("InvalidDeviceFunction", "what is launched is no kernel of the program")
    function = Function(stand_in, program.kernel(symbol), program.code.outline.kernels[symbol])
    return session.functions.setdefault(stand_in, function)


def _most_threads(session: Session, function: Function) -> int:
    most = session.runtime.target.max_threads
    return min(function.kernel.op.max_threads or most, most)


def _most_dynamic(session: Session, function: Function) -> int:
    """MUSA's manual asks for no opting in, so until this is set, all that is left may be used."""
    room = session.runtime.target.shared_bytes - function.static_bytes
    return int(session.device.settings.get((function.kernel, _MOST_DYNAMIC), room))


def _resident_blocks(session: Session, function: Function, threads: int, dynamic: int) -> int:
    """For one multiprocessor, by the properties that the program is told, assumed ones included."""
    told, warp = c_properties(session.runtime.target), session.runtime.target.warp_size
    if not 0 < threads <= _most_threads(session, function):
        return 0
    if not 0 <= dynamic <= _most_dynamic(session, function):
        return 0
    return min(
        told["maxBlocksPerMultiProcessor"],
        told["maxThreadsPerMultiProcessor"] // (-(-threads // warp) * warp),
        told["sharedMemPerMultiprocessor"]
        // (function.kernel.layouts[Space.SHARED].total_bytes(dynamic) or 1),
    )


def _arguments(channel: Channel, function: Function, pointers: int) -> Sequence[bytes]:
    sizes = function.kernel.argument_sizes
    if (attached := channel.attached_arguments(function.address, pointers, sizes)) is not None:
        return attached
    require(pointers or not sizes)
    addresses = channel.get(pointers, f"{len(sizes)}q")
    require(all(addresses))
    return channel.gather(addresses, sizes)


def kernel_launch(
    session: Session,
    function: Function,
    shape: tuple[Extents, Extents, int],
    pointers: int,
    stream: Stream | None = None,
) -> KernelLaunch:
    """Checks a launch with this grid, block and dynamic shared memory, and copies its arguments."""
    (grid, block, shared), kernel = shape, function.kernel
    if function.is_scalar:
        block = kernel.op.max_threads or 1, 1, 1
    session.runtime.check_launch(kernel, grid, block, shared, stream)
    if shared and shared > (most := _most_dynamic(session, function)):
        raise Refusal(
            "InvalidValue",
            f"'{kernel.name}' is launched with {shared} bytes of dynamic shared memory, but "
            f"musaFuncSetAttribute has limited it to {most}",
        )
    arguments = _arguments(session.channel, function, pointers)
    return KernelLaunch(function.address, kernel, grid, block, arguments, shared, False)


@handles("musaLaunchKernel", "musaLaunchCooperativeKernel")
def _launch(
    session: Session,
    function: Function,
    grid: Extents,
    block: Extents,
    arguments: int,
    shared: int,
    stream: Stream,
) -> None:
    launch = kernel_launch(session, function, (grid, block, shared), arguments, stream)
    if session.call.name == "musaLaunchCooperativeKernel":
        each = _resident_blocks(session, function, prod(launch.block), launch.shared)
        room = each * session.runtime.device_property("multiprocessors")
        require(prod(launch.grid) <= room, "CooperativeLaunchTooLarge")
        launch = launch._replace(is_cooperative=True)
    session.issue(stream, launch)
    runtime, channel = session.runtime, session.channel
    _, kernel, grid, block, _, shared, is_cooperative = launch

    def again() -> None:
        given = _arguments(channel, function, arguments)
        runtime.start(Launch(kernel, grid, block, shared, given, runtime, is_cooperative), stream)

    session.again = again


@handles("musaFuncGetAttributes")
def _attributes(session: Session, function: Function) -> Record:
    version = 10 * session.runtime.target.major + session.runtime.target.minor
    carveout = session.device.settings.get((function.kernel, _CARVEOUT), _NO_PREFERENCE)
    return Record(
        sharedSizeBytes=function.static_bytes,
        maxThreadsPerBlock=_most_threads(session, function),
        numRegs=_REGISTERS,
        ptxVersion=version,
        binaryVersion=version,
        maxDynamicSharedSizeBytes=_most_dynamic(session, function),
        preferredShmemCarveout=carveout,
    )


@handles("musaFuncSetAttribute")
def _set_attribute(session: Session, function: Function, attribute: str, value: int) -> None:
    if attribute == _MOST_DYNAMIC:
        require(0 <= value <= session.runtime.target.shared_bytes - function.static_bytes)
    else:
        require(_NO_PREFERENCE <= value <= 100)
    session.device.settings[function.kernel, attribute] = value


@handles("musaFuncSetCacheConfig", "musaFuncSetSharedMemConfig")
def _configure(session: Session) -> None:
    pass


@handles(
    "musaOccupancyMaxActiveBlocksPerMultiprocessor",
    "musaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags",
)
def _active_blocks(session: Session, function: Function, threads: int, shared: int) -> int:
    require(threads > 0)
    return _resident_blocks(session, function, threads, shared)


@handles("musaOccupancyMaxPotentialBlockSize")
def _best_block(session: Session, function: Function, shared: int, limit: int) -> Results:
    require(limit >= 0)
    most, warp = _most_threads(session, function), session.runtime.target.warp_size
    most = min(most, limit or most)
    sizes = [most, *reversed(range(warp, most, warp))]
    best = max(sizes, key=lambda size: size * _resident_blocks(session, function, size, shared))
    count = session.runtime.device_property("multiprocessors")
    return Results(blocks=count * _resident_blocks(session, function, best, shared), threads=best)
