"""Attributes that guide passes, and never change what a correct program computes."""

from enum import StrEnum

__all__ = [
    "DISJOINT",
    "FROM_TILES",
    "INLINE",
    "NO_OVERFLOW",
    "PRINT_LOCK",
    "RESTRICT",
    "SCRATCH",
    "THREADS",
    "UNIFORM",
    "UNROLL",
    "FromTiles",
    "Inline",
]

# On a function, with one of `Inline`.
INLINE = "musa.inline"
# On a pointer or memref parameter through which alone its memory is reached.
RESTRICT = "musa.restrict"
# On `arith.divsi` or `arith.remsi`, which have no `overflow<nsw>`: it promises the same.
NO_OVERFLOW = "musa.nsw"
# On a loop: a factor, or no value to unroll it fully.
UNROLL = "musa.unroll"
# On a `tile.kernel`: the threads of a block.
THREADS = "musa.threads"

# What `--distribute-tiles` tells the later steps of `--lower-tile`, which remove it.
# On a `simt.kernel` that still lacks its barriers, with one of `FromTiles`.
FROM_TILES = "musa.from_tiles"
# On a `simt.shared` that holds nothing between the iterations of a loop with all its accesses.
SCRATCH = "musa.scratch"
# On a store that never writes what it wrote in an earlier iteration.
DISJOINT = "musa.disjoint"
# On a loop or branch that all threads of a block take alike, whatever steers it.
UNIFORM = "musa.uniform"

# The variable that a block holds while it prints a tile.
PRINT_LOCK = "tile_print_lock"


class Inline(StrEnum):
    ALWAYS = "always"
    NEVER = "never"


class FromTiles(StrEnum):
    """The last step that a kernel has been through."""

    DISTRIBUTED = "distributed"
    PIPELINED = "pipelined"
    PACKED = "packed"
