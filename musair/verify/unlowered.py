"""Ops of dialects that the standard pipeline does not lower: a plugin's, or xDSL's others."""

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from musair.diagnostics import InputError
from musair.upstream import DIALECTS
from musair.upstream.locations import position_of

STANDARD_DIALECTS = frozenset({"musa", "tile", "simt", "tme", "tce", "vf", "ref", *DIALECTS})


class UnloweredOp(InputError):
    """The IR cannot run, or be lowered further, since it holds an op that nothing has lowered."""


def op_name(op: Operation) -> str:
    """Also that of an unregistered op."""
    return getattr(getattr(op, "op_name", None), "data", op.name)


def _is_standard(op_type: type[Operation]) -> bool:
    is_known = op_type.dialect_name() in STANDARD_DIALECTS or op_type is ModuleOp
    return is_known and op_type.__module__.startswith(("musair.", "xdsl."))


def foreign_ops(module: Operation) -> list[Operation]:
    ops = list(module.walk())
    foreign = {each for each in set(map(type, ops)) if not _is_standard(each)}
    return [op for op in ops if type(op) in foreign] if foreign else []


def unlowered(op: Operation) -> UnloweredOp:
    name = op_name(op)
    return UnloweredOp(
        f"nothing has lowered '{name}'; give the dialect '{name.partition('.')[0]}' a "
        "musair.passes.Lowering, or run a pass that lowers the op first",
        position_of(op),
    )


def refuse_foreign_ops(module: ModuleOp) -> None:
    for op in foreign_ops(module):
        raise unlowered(op)
