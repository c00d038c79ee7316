"""Rules that concern a whole module, and so fit no op's verifier."""

from importlib import import_module

from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.exceptions import VerifyException

from musair.analysis.symbols import ModuleIndex
from musair.upstream.locations import error_at

_DEVICE = frozenset({"musa", "tile", "simt", "tme", "tce", "vf", "ref"})

# Each module has a `check(index)` that raises InputError. It is imported only for IR that has ops
# of these dialects, which keeps start-up short; None stands for any.
_RULES: dict[str, frozenset[str] | None] = {
    "vf": frozenset({"vf"}),
    "calls": None,
    "hints": None,
    "symbols": frozenset({"musa"}),
    "features": None,
    "layouts": frozenset({"tile"}),
    "wmma": frozenset({"tce"}),
    "limits": _DEVICE,
}
# Lowering brings nothing to light that these would refuse, as it may for the others.
_DECIDED_BY_INPUT = ("hints", "symbols")


def check_module(module: ModuleOp, *, only_lowered: bool = False) -> None:
    """Takes IR whose ops are verified. It runs after parsing and after every pass.

    `only_lowered` says that the module has passed, and has since met only the standard passes.
    """
    index = ModuleIndex(module)
    present = {op_type.dialect_name() for op_type in index.by_type}
    for rule, dialects in _RULES.items():
        if only_lowered and rule in _DECIDED_BY_INPUT:
            continue
        if dialects is None or dialects & present:
            try:
                import_module(f"{__name__}.{rule}").check(index)
            except VerifyException as error:
                # A rule asked for the size or the space of a type that has none.
                raise error_at(module, str(error)) from None
    for member in module.ops:
        if isinstance(member, ModuleOp):
            check_module(member, only_lowered=only_lowered)
