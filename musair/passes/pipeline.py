"""The standard pipeline."""

from collections.abc import Collection, Iterator

from xdsl.dialects.builtin import ModuleOp, TensorType
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from musair.diagnostics import UsageError
from musair.passes.table import pass_type
from musair.verify.levels import LEVELS, STAGES, Stage

# Steps of --lower-tile that rewrite a whole kernel, also when they are run alone.
_LOWERING_STEPS = ("assign-layouts", "distribute-tiles")


def is_lowering(name: str) -> bool:
    return name in _LOWERING_STEPS or any(stage.name == name for stage in STAGES)


def require_level(level: str) -> str:
    if level not in LEVELS:
        raise UsageError(f"unknown level {level!r}; choose from {', '.join(LEVELS)}")
    return level


def stages_to(level: str) -> list[Stage]:
    require_level(level)
    return [stage for stage in STAGES if LEVELS.index(stage.level) <= LEVELS.index(level)]


def make_stage(stage: Stage, *, allow_tf32: bool = False) -> ModulePass:
    options = {"allow_tf32": allow_tf32} if stage is STAGES[0] else {}
    return pass_type(stage.name)(**options)


def contents_of(op: Operation) -> set[str]:
    """What `Stage.lowers` may name. Tensors count only outside tile kernels."""
    ops = list(op.walk())
    found = {name for each in ops for name in each.attributes}
    # The ops of the tile dialect, and all that is inside them.
    tiled: set[Operation] = set()
    if tile_types := {each for each in {type(o) for o in ops} if each.dialect_name() == "tile"}:
        for each in ops:
            if type(each) in tile_types and each not in tiled:
                tiled.update(each.walk())
    for group, left_out in ((tiled, {"tensor"}), ([o for o in ops if o not in tiled], set())):
        found |= _names_in(group) - left_out
    return found


def _names_in(ops: Collection[Operation]) -> set[str]:
    blocks = [block for op in ops for region in op.regions for block in region.blocks]
    types = {type(value.type) for op in ops for value in op.results}
    types.update(type(value.type) for block in blocks for value in block.args)
    names = {"tensor" if each is TensorType else each.name.split(".")[0] for each in types}
    return names.union(*((each.name, each.dialect_name()) for each in {type(op) for op in ops}))


def standard_passes(module: ModuleOp, level: str) -> Iterator[ModulePass]:
    """Yields the passes that take `module` down to `level`. Apply each before taking the next."""
    return (make_stage(stage) for stage in stages_to(level) if stage.lowers & contents_of(module))
