"""The engines, by name. Each is imported only when it is chosen."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from musair.diagnostics import UsageError

if TYPE_CHECKING:
    from musair.runtime.launch import Engine

ENGINES = {
    "interpreter": ("musair.interpreter.engine", "Interpreter"),
    "native": ("musair.native.engine", "Native"),
}


def make_engine(name: str) -> Engine:
    if name not in ENGINES:
        raise UsageError(f"there is no engine '{name}'; there are {', '.join(ENGINES)}")
    module, engine_class = ENGINES[name]
    try:
        engine: Engine = getattr(import_module(module), engine_class)()
    except ModuleNotFoundError as error:
        message = f"the {name} engine needs {error.name}; run pip install 'musair[{name}]'"
        raise UsageError(message) from None
    return engine
