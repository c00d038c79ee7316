"""The device properties that a program can ask for."""

from collections.abc import Callable

from musair.hardware.targets import MAX_GRID_EXTENT, TARGETS, Target

# Programs divide by these figures, so an unpublished one is assumed, and never 0. The assumed
# value is that of mp_21, the one target whose figures are all published.
_PUBLISHED = TARGETS["mp_21"]


def _or_assumed(field: str) -> Callable[[Target], int]:
    return lambda target: int(getattr(target, field) or getattr(_PUBLISHED, field))


DEVICE_PROPERTIES: dict[str, Callable[[Target], int]] = {
    "major": lambda target: target.major,
    "minor": lambda target: target.minor,
    "warp_size": lambda target: target.warp_size,
    "max_threads_per_block": lambda target: target.max_threads,
    "max_block_extent": lambda target: target.max_threads,
    "max_grid_extent": lambda target: MAX_GRID_EXTENT,
    "shared_bytes_per_block": lambda target: target.shared_bytes,
    "shared_bytes_per_mp": lambda target: target.shared_bytes_per_mp or target.shared_bytes,
    "constant_bytes": lambda target: target.constant_bytes,
    "multiprocessors": _or_assumed("multiprocessors"),
    "threads_per_mp": _or_assumed("threads_per_mp"),
    "registers_per_mp": _or_assumed("registers_per_mp"),
    "registers_per_block": _or_assumed("registers_per_block"),
    "global_bytes": _or_assumed("global_bytes"),
    "l2_bytes": _or_assumed("l2_bytes"),
}
