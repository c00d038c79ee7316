"""The device properties that a program can ask for."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from musair.hardware.targets import MAX_GRID_EXTENT, TARGETS, Target

# Programs divide by these figures, so an unpublished one is assumed, and never 0. The assumed
# value is that of mp_21, the one target whose figures are all published.
_PUBLISHED = TARGETS["mp_21"]


class Property(NamedTuple):
    """`c_name` is the field of musaDeviceProp. With `is_list`, that has the value for each axis."""

    c_name: str
    of: Callable[[Target], int]
    is_list: bool = False


def _or_assumed(field: str) -> Callable[[Target], int]:
    return lambda target: int(getattr(target, field) or getattr(_PUBLISHED, field))


# By the key that `musa.device_property` takes.
DEVICE_PROPERTIES = {
    "major": Property("major", lambda target: target.major),
    "minor": Property("minor", lambda target: target.minor),
    "warp_size": Property("warpSize", lambda target: target.warp_size),
    "max_threads_per_block": Property("maxThreadsPerBlock", lambda target: target.max_threads),
    "max_block_extent": Property("maxThreadsDim", lambda target: target.max_threads, is_list=True),
    "max_grid_extent": Property("maxGridSize", lambda _: MAX_GRID_EXTENT, is_list=True),
    "shared_bytes_per_block": Property("sharedMemPerBlock", lambda target: target.shared_bytes),
    "shared_bytes_per_mp": Property(
        "sharedMemPerMultiprocessor",
        lambda target: target.shared_bytes_per_mp or target.shared_bytes,
    ),
    "constant_bytes": Property("totalConstMem", lambda target: target.constant_bytes),
    "multiprocessors": Property("multiProcessorCount", _or_assumed("multiprocessors")),
    "threads_per_mp": Property("maxThreadsPerMultiProcessor", _or_assumed("threads_per_mp")),
    "registers_per_mp": Property("regsPerMultiprocessor", _or_assumed("registers_per_mp")),
    "registers_per_block": Property("regsPerBlock", _or_assumed("registers_per_block")),
    "global_bytes": Property("totalGlobalMem", _or_assumed("global_bytes")),
    "l2_bytes": Property("l2CacheSize", _or_assumed("l2_bytes")),
}
# Fields that only C++ can ask for. None of them is published for any target.
_ASSUMED = {
    "maxBlocksPerMultiProcessor": 32,
    "clockRate": 1_500_000,
    "memoryClockRate": 1_750_000,
    "memoryBusWidth": 256,
    "memPitch": 2**31 - 1,
    "textureAlignment": 256,
    "texturePitchAlignment": 32,
    "surfaceAlignment": 256,
    "singleToDoublePrecisionPerfRatio": 64,
    "asyncEngineCount": 2,
}


@cache
def c_properties(target: Target) -> dict[str, int]:
    """The fields of musaDeviceProp that describe the hardware."""
    known = {each.c_name: each.of(target) for each in DEVICE_PROPERTIES.values()}
    return known | {"sharedMemPerBlockOptin": target.shared_bytes} | _ASSUMED
