"""Rules that concern a whole module, and so fit no op's verifier."""

from collections.abc import Callable

from xdsl.dialects.builtin import ModuleOp

# Each check raises InputError. They run on verified IR, after parsing and after every pass.
_CHECKS: tuple[Callable[[ModuleOp], None], ...] = ()


def check_module(module: ModuleOp) -> None:
    for check in _CHECKS:
        check(module)
