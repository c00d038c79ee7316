"""What the user may choose about the kernels."""

from dataclasses import dataclass

_LARGEST_TILE = 256


@dataclass(frozen=True)
class TilingOptions:
    allow_tf32: bool = False
    direct_conv: bool = False
    tile_m: int | None = None
    tile_n: int | None = None
    tile_k: int | None = None

    def __post_init__(self) -> None:
        for name, size in (("m", self.tile_m), ("n", self.tile_n), ("k", self.tile_k)):
            if size is not None and not (2 <= size <= _LARGEST_TILE and size.bit_count() == 1):
                raise ValueError(
                    f"tile-{name} must be a power of two from 2 to {_LARGEST_TILE}, got {size}"
                )
