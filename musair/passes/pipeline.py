"""The standard pipeline."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp, TensorType
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from musair.diagnostics import UsageError
from musair.passes.table import pass_type

LEVELS = ("tile", "simt", "ref")

Insertions = Mapping[str, ModulePass | Sequence[ModulePass]]
"""Passes to add to the pipeline, by the name of the standard pass that they go next to."""


class _Stage(NamedTuple):
    name: str
    level: str
    lowers: set[str]
    """Dialects, and single ops of others."""


_EXPANDED = {"vector.create_mask", "vector.to_elements", "memref.atomic_rmw", "memref.alloca_scope"}
_STAGES = (
    _Stage("convert-linalg-to-tile", "tile", {"linalg", "tensor"}),
    _Stage("lower-tile", "simt", {"tile"}),
    _Stage("lower-vf", "simt", {"vf"}),
    _Stage("lower-tme", "ref", {"tme"}),
    _Stage("lower-tce", "ref", {"tce"}),
    _Stage("lower-simt", "ref", {"simt", "scf", "affine", *_EXPANDED}),
)


def is_standard(name: str) -> bool:
    return any(stage.name == name for stage in _STAGES)


def _dialects_in(op: Operation) -> set[str]:
    """Op names, and the dialects of ops and types. Tensors outside tile kernels count as tensor."""
    types = list(op.result_types)
    inside: set[str] = set()
    for region in op.regions:
        for block in region.blocks:
            types += block.arg_types
            for child in block.ops:
                inside |= _dialects_in(child)
    inside.update("tensor" if isinstance(t, TensorType) else t.name.split(".")[0] for t in types)
    dialect = op.name.split(".")[0]
    return (inside - {"tensor"} if dialect == "tile" else inside) | {dialect, op.name}


def _inserted(insertions: Insertions, name: str) -> Sequence[ModulePass]:
    passes = insertions.get(name, ())
    return (passes,) if isinstance(passes, ModulePass | type | str) else passes


def standard_passes(
    module: ModuleOp,
    level: str = "ref",
    *,
    allow_tf32: bool = False,
    before: Insertions | None = None,
    after: Insertions | None = None,
) -> Iterator[ModulePass]:
    """Yields the passes that take `module` down to `level`. Apply each before taking the next.

    A standard pass that has nothing to do is left out, and never imported. Passes inserted next to
    it still run.
    """
    if level not in LEVELS:
        raise UsageError(f"unknown level '{level}'; choose from {', '.join(LEVELS)}")
    stages = [stage for stage in _STAGES if LEVELS.index(stage.level) <= LEVELS.index(level)]
    names = [stage.name for stage in stages]
    before, after = before or {}, after or {}
    if not isinstance(before, Mapping) or not isinstance(after, Mapping):
        raise UsageError('say which pass to go next to, as in after={"lower-tile": [MyPass()]}')
    for anchor in (*before, *after):
        if anchor not in names:
            raise UsageError(
                f"the pipeline down to {level} has no pass '{anchor}'; it has {', '.join(names)}"
            )
    present: set[str] | None = None
    for stage in stages:
        for extra in _inserted(before, stage.name):
            yield extra
            present = None
        present = present or _dialects_in(module)
        if stage.lowers & present:
            options = {"allow_tf32": allow_tf32} if stage is _STAGES[0] else {}
            yield pass_type(stage.name)(**options)
            present = None
        for extra in _inserted(after, stage.name):
            yield extra
            present = None
