"""Ops of dialects that the standard pipeline does not lower: a plugin's, or xDSL's others."""

from collections.abc import Mapping

from xdsl.dialects.builtin import ModuleOp, UnregisteredOp
from xdsl.ir import Attribute, Data, Operation, ParametrizedAttribute

from musair.analysis.symbols import written_name
from musair.diagnostics import InputError
from musair.upstream import DIALECTS
from musair.upstream.checks import is_users
from musair.upstream.locations import position_of

STANDARD_DIALECTS = frozenset(
    {"builtin", "musa", "tile", "simt", "tme", "tce", "vf", "ref", *DIALECTS}
)
# torch-mlir declares a random seed in every module, which the tensor compiler erases.
_UNUSED_STATE = "ml_program.global"
NO_BUFFERS = (
    "a tensor cannot become a memref, nor a memref a tensor; keep tensor code in functions of its "
    "own, which take and give memrefs after --convert-linalg-to-tile"
)


class UnloweredOp(InputError):
    """The IR cannot run, or be lowered further, since it holds an op that nothing has lowered."""


def _is_standard(cls: type[Operation]) -> bool:
    is_known = cls.dialect_name() in STANDARD_DIALECTS or cls.name == _UNUSED_STATE
    return is_known and not is_users(cls) and not issubclass(cls, UnregisteredOp)


def foreign_ops(module: Operation) -> list[Operation]:
    ops = list(module.walk())
    foreign = {each for each in set(map(type, ops)) if not _is_standard(each)}
    return [op for op in ops if type(op) in foreign] if foreign else []


def attribute_classes(root: Operation) -> set[type[Attribute]]:
    """Those of all types and attributes in `root`, however deep they are nested."""
    found: dict[int, object] = {}
    waiting: list[object] = []
    for op in root.walk():
        waiting += *op.result_types, *op.properties.values(), *op.attributes.values()
        waiting += (block.arg_types for region in op.regions for block in region.blocks)
    while waiting:
        if id(value := waiting.pop()) in found:
            continue
        found[id(value)] = value
        if isinstance(value, ParametrizedAttribute):
            waiting += value.parameters
        elif isinstance(value, Data):
            waiting.append(value.data)
        elif isinstance(value, tuple | list | Mapping):
            waiting += value.values() if isinstance(value, Mapping) else value
    return {type(each) for each in found.values() if isinstance(each, Attribute)}


def unlowered(op: Operation) -> UnloweredOp:
    name = written_name(op)
    if name in ("bufferization.to_buffer", "bufferization.to_tensor"):
        return UnloweredOp(f"nothing has lowered '{name}'; {NO_BUFFERS}", position_of(op))
    return UnloweredOp(
        f"nothing has lowered '{name}'; give the dialect '{name.partition('.')[0]}' a "
        "Lowering (from musair.dialects.lowering), or first run a pass that lowers it",
        position_of(op),
    )


def refuse_foreign_ops(module: ModuleOp) -> None:
    for op in foreign_ops(module):
        raise unlowered(op)
