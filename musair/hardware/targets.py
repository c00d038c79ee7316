"""What each MUSA architecture has, and how much of it."""

from dataclasses import dataclass, replace
from enum import StrEnum

__all__ = ["DEFAULT_TARGET", "TARGETS", "Feature", "Target"]

# Masks are 32 bits wide on every target, so a 128-lane warp votes and shuffles in four groups.
LANE_GROUP = 32
SQUAD_THREADS = 128
# Rows of shared memory that are this much longer than a power of two start in different banks.
# Assumed, as for other GPUs.
SKEW_BYTES = 16
# Id 0 is the block barrier.
ASYNC_BARRIER_IDS = range(1, 64)
MAX_GRID_EXTENT = 2**31 - 1
# The sizes of a thread's own asynchronous copy, as MUTLASS has them.
THREAD_COPY_BYTES = (1, 2, 4, 8, 16, 32, 64, 128)
# Assumed, as in CUDA: such a copy is aligned to its size up to this,
THREAD_COPY_ALIGNMENT = 16
# and a wait leaves at most this many groups of them in flight.
MAX_PENDING_COPY_GROUPS = 8


class Feature(StrEnum):
    """Something that not every target has."""

    F64 = "f64"
    BF16 = "bf16"
    FP8 = "fp8"
    WMMA = "WMMA"
    SQMMA = "SQMMA"
    CONV = "direct CONV"
    TME = "TME"


@dataclass(frozen=True)
class Target:
    """One architecture. A figure that the vendor has not published is None."""

    name: str
    product: str
    major: int
    minor: int
    warp_size: int
    shared_bytes: int
    features: frozenset[Feature]
    # Published for the oldest targets, and assumed for the others.
    max_threads: int = 1024
    # Published for mp_21, and assumed for the others.
    constant_bytes: int = 163840
    multiprocessors: int | None = None
    threads_per_mp: int | None = None
    shared_bytes_per_mp: int | None = None
    registers_per_mp: int | None = None
    registers_per_block: int | None = None
    global_bytes: int | None = None
    l2_bytes: int | None = None

    @property
    def arch(self) -> int:
        """The value of `__MUSA_ARCH__`."""
        return 100 * self.major + 10 * self.minor

    def has(self, feature: Feature) -> bool:
        return feature in self.features


_MP_10 = Target(
    "mp_10", "MTT S30", 1, 0, 128, 28672, frozenset(), multiprocessors=16, shared_bytes_per_mp=28672
)
_MP_21 = replace(
    _MP_10,
    name="mp_21",
    product="MTT S3000",
    major=2,
    minor=1,
    features=frozenset({Feature.F64}),
    multiprocessors=32,
    threads_per_mp=6144,
    registers_per_mp=131072,
    registers_per_block=262144,
    global_bytes=34273656832,
    l2_bytes=524288,
)
_MP_22 = Target(
    "mp_22", "MTT S4000", 2, 2, 128, 73728, frozenset({Feature.F64, Feature.BF16, Feature.WMMA})
)
_MP_31 = Target("mp_31", "MTT S5000", 3, 1, 32, 196608, frozenset(Feature))

TARGETS = {target.name: target for target in (_MP_10, _MP_21, _MP_22, _MP_31)}
DEFAULT_TARGET = _MP_31
