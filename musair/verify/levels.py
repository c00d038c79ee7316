"""The levels, and the standard pass that removes what a level may not hold."""

from typing import NamedTuple

from musair.dialects.hints import FROM_TILES

LEVELS = ("tile", "simt", "ref")


class Stage(NamedTuple):
    """A pass of the standard pipeline, and the first level that needs it.

    `lowers` names dialects, single ops and attributes, so that none of them must be imported.
    """

    name: str
    level: str
    lowers: set[str]


_EXPANDED = {"vector.create_mask", "vector.to_elements", "memref.atomic_rmw", "memref.alloca_scope"}
STAGES = (
    Stage("convert-linalg-to-tile", "tile", {"linalg", "tensor"}),
    Stage("lower-tile", "simt", {"tile", FROM_TILES}),
    Stage("lower-vf", "simt", {"vf"}),
    Stage("lower-tme", "ref", {"tme"}),
    Stage("lower-tce", "ref", {"tce"}),
    Stage("lower-simt", "ref", {"simt", "scf", "affine", *_EXPANDED}),
)
