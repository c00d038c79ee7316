"""Makes an engine by its name."""

from importlib import import_module

from musair.diagnostics import UsageError
from musair.runtime.device import Engine


def make_engine(name: str) -> Engine:
    """An engine is imported only when it is chosen. It keeps the kernels that it has prepared."""
    try:
        engine: Engine = getattr(import_module(f"musair.{name}.engine"), name.capitalize())()
    except ModuleNotFoundError as error:
        message = f"the {name} engine needs {error.name}; run pip install 'musair[{name}]'"
        raise UsageError(message) from None
    return engine
