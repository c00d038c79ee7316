"""How many blocks of a kernel fit on one MP."""

from dataclasses import dataclass

from musair.hardware.targets import Target

__all__ = ["Occupancy", "occupancy"]


@dataclass(frozen=True)
class Occupancy:
    """None stands for unknown.

    `bounds` has the number of blocks that each resource in use has room for. Registers and the
    cap on resident blocks are not among them: the first are for the vendor's compiler to
    allocate, and the second is unpublished. So `blocks` is an upper bound.
    """

    warps_per_block: int | None
    bounds: dict[str, int | None]

    @property
    def blocks(self) -> int | None:
        return min((bound for bound in self.bounds.values() if bound is not None), default=None)

    @property
    def warps(self) -> int | None:
        if self.blocks is None or self.warps_per_block is None:
            return None
        return self.blocks * self.warps_per_block

    @property
    def limited_by(self) -> list[str]:
        least = self.blocks
        return [key for key, bound in self.bounds.items() if least is not None and bound == least]

    @property
    def unknown(self) -> list[str]:
        """The resources that might allow fewer blocks still."""
        return [key for key, bound in self.bounds.items() if bound is None]


def _room(available: int | None, needed: int | None) -> int | None:
    return None if available is None or needed is None else available // needed


def occupancy(target: Target, threads: int | None, shared_bytes: int | None) -> Occupancy:
    """The occupancy of blocks with these sizes. A block takes whole warps."""
    warps = None if threads is None else -(-threads // target.warp_size)
    bounds = {"threads": _room(target.threads_per_mp, warps and warps * target.warp_size)}
    if shared_bytes != 0:
        bounds["shared memory"] = _room(target.shared_bytes_per_mp, shared_bytes)
    return Occupancy(warps, bounds)
