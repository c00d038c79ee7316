"""Gives symbols the names that they have in the source."""

from __future__ import annotations

from collections import Counter

from musair.cpp.importer.llvm.module import Module
from musair.cpp.mangling import source_name


def symbol_names(module: Module) -> dict[str, str]:
    """A different name for each function and variable. Kernels get the first choice."""
    functions = sorted(module.functions.values(), key=lambda function: not function.is_kernel)
    wanted = {f.symbol: f.source_name or source_name(f.symbol) for f in functions}
    wanted |= {symbol: source_name(symbol) for symbol in module.variables}
    # A function called `main` would be taken for the module's entry.
    seen = Counter(["main"])
    names = {}
    for symbol, name in wanted.items():
        names[symbol] = f"{name}.{seen[name]}" if seen[name] else name
        seen[name] += 1
    return names
