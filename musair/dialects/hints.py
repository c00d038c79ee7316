"""Attributes that guide passes, and never change what a correct program computes."""

from enum import StrEnum

__all__ = ["FROM_TILES", "INLINE", "RESTRICT", "UNROLL", "Inline"]

# On a `simt.kernel` from `--distribute-tiles`, until `--place-barriers` has completed it.
FROM_TILES = "musa.from_tiles"
# On a function, with one of `Inline`.
INLINE = "musa.inline"
# On a pointer or memref parameter through which alone its memory is reached.
RESTRICT = "musa.restrict"
# On a loop: a factor, or no value to unroll it fully.
UNROLL = "musa.unroll"


class Inline(StrEnum):
    ALWAYS = "always"
    NEVER = "never"
