"""The standard pipeline."""

from collections.abc import Iterator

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


def stages_to(level: str) -> list[Stage]:
    if level not in LEVELS:
        raise UsageError(f"unknown level '{level}'; choose from {', '.join(LEVELS)}")
    return [stage for stage in STAGES if LEVELS.index(stage.level) <= LEVELS.index(level)]


def make_stage(stage: Stage, *, allow_tf32: bool = False) -> ModulePass:
    options = {"allow_tf32": allow_tf32} if stage is STAGES[0] else {}
    return pass_type(stage.name)(**options)


def contents_of(op: Operation) -> set[str]:
    """What `Stage.lowers` may name. Tensors count only outside tile kernels."""
    types = list(op.result_types)
    inside: set[str] = set()
    for region in op.regions:
        for block in region.blocks:
            types += block.arg_types
            for child in block.ops:
                inside |= contents_of(child)
    inside.update("tensor" if isinstance(t, TensorType) else t.name.split(".")[0] for t in types)
    if (dialect := op.dialect_name()) == "tile":
        inside.discard("tensor")
    inside.update((dialect, op.name), op.attributes)
    return inside


def standard_passes(module: ModuleOp, level: str) -> Iterator[ModulePass]:
    """Yields the passes that take `module` down to `level`. Apply each before taking the next."""
    return (make_stage(stage) for stage in stages_to(level) if stage.lowers & contents_of(module))
