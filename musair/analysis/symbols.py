"""The names that a module defines."""

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Operation


def name_of(op: Operation) -> str | None:
    name = op.get_attr_or_prop("sym_name")
    return name.data if isinstance(name, StringAttr) else None


class SymbolNames:
    """Hands out names that clash with none in a module, nor with each other."""

    def __init__(self, module: ModuleOp) -> None:
        self._taken = set(map(name_of, module.ops))

    def fresh(self, wanted: str) -> str:
        name, attempt = wanted, 1
        while name in self._taken:
            attempt += 1
            name = f"{wanted}{attempt}"
        self._taken.add(name)
        return name
