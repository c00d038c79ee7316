"""The levels, and the standard pass that removes what a level may not hold."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from musair.dialects.hints import FROM_TILES

LEVELS = ("tile", "simt", "ref")


class Stage(NamedTuple):
    """A pass of the standard pipeline, and the first level that needs it.

    `lowers` names dialects, single ops and attributes, and `steps` the passes of a sequence, so
    that none of them must be imported.
    """

    name: str
    level: str
    lowers: set[str]
    steps: tuple[str, ...] = ()


_EXPANDED = {"vector.create_mask", "vector.to_elements", "memref.atomic_rmw", "memref.alloca_scope"}
_TILE_STEPS = (
    "assign-layouts",
    "distribute-tiles",
    "pipeline-copies",
    "pack-shared",
    "place-barriers",
)
STAGES = (
    Stage(
        "convert-linalg-to-tile", "tile", {"linalg", "tensor"}, ("fuse-linalg", "outline-kernels")
    ),
    Stage("lower-tile", "simt", {"tile", FROM_TILES}, _TILE_STEPS),
    Stage("lower-vf", "simt", {"vf"}),
    Stage("lower-tme", "ref", {"tme"}),
    Stage("lower-tce", "ref", {"tce"}),
    Stage("lower-simt", "ref", {"simt", "scf", "affine", *_EXPANDED}),
)
ANCHORS = tuple(name for stage in STAGES for name in (stage.name, *stage.steps))


def uninterrupted(
    stages: Iterable[Stage], before: Collection[str], after: Collection[str]
) -> list[Stage]:
    """The first of `stages`, as far as the first place at which a pass is inserted."""
    found = []
    for stage in stages:
        if stage.name in before or {*before, *after}.intersection(stage.steps):
            break
        found.append(stage)
        if stage.name in after:
            break
    return found


class Point(NamedTuple):
    """A place in the standard pipeline. `side` is "before" or "after"."""

    side: str
    anchor: str


def _points_in(stage: Stage) -> list[Point]:
    inner = [Point(side, step) for step in stage.steps for side in ("before", "after")]
    return [Point("before", stage.name), *inner, Point("after", stage.name)]


POINTS = tuple(point for stage in STAGES for point in _points_in(stage))


def points_leaving(level: str) -> list[Point]:
    """Those after its passes at which the IR is still at `level`. Those to `ref` have no order."""
    later = [stage for stage in STAGES if LEVELS.index(stage.level) > LEVELS.index(level)]
    return [Point("before", stage.name) for stage in (later if level == "simt" else later[:1])]
