"""The passes. `--foo-bar` is the `ModulePass` named "foo-bar" that the module `foo_bar` exports."""

from importlib import import_module
from pathlib import Path

from xdsl.passes import ModulePass

from musair.passes._remarks import remark

__all__ = ["remark"]


def pass_names() -> list[str]:
    """The names of musair's own passes. None is imported."""
    stems = {
        entry.stem
        for entry in Path(__file__).parent.iterdir()
        if entry.suffix == ".py" or (entry / "__init__.py").exists()
    }
    return sorted(s.replace("_", "-") for s in stems - {"pipeline"} if not s.startswith("_"))


def pass_type(name: str) -> type[ModulePass]:
    """Imports the pass called `name`."""
    module = import_module(f"{__name__}.{name.replace('-', '_')}")
    for value in vars(module).values():
        is_pass = isinstance(value, type) and issubclass(value, ModulePass)
        if is_pass and getattr(value, "name", None) == name:
            return value  # type: ignore[no-any-return]
    raise ImportError(f"{module.__name__} exports no pass named '{name}'")
