"""A plugin file that gives musa-opt the passes and dialects of a Python caller."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from xdsl.ir import Dialect
from xdsl.passes import ModulePass

from musair.diagnostics import MusairError
from musair.driver.nesting import Nested
from musair.driver.pass_options import make_pass, options_text
from musair.passes.table import PASSES, pass_type


class Unloadable(Exception):
    """Says why musa-opt cannot be given something."""


class _Import(NamedTuple):
    home: str
    folder: str
    module: str
    name: str


def _import_of(wanted: object, label: str, homes: Iterable[str]) -> _Import:
    """`homes` names the modules that may hold it."""
    for home in homes:
        members = vars(sys.modules[home]) if home in sys.modules else {}
        name = next((key for key, value in members.items() if value is wanted), None)
        if name is None:
            continue
        if home == "__main__":
            raise Unloadable(f"{label} is defined in the main script, which an import would run")
        file = Path(members.get("__file__") or "").absolute()
        if not file.is_file() or file.suffix != ".py":
            raise Unloadable(f"{label} is defined in no Python file")
        # A test runner or a plugin loader may have made up the module's name.
        parts = [*file.parent.parts, *([] if file.stem == "__init__" else [file.stem])]
        count = home.count(".") + 1 if parts[-home.count(".") - 1 :] == home.split(".") else 1
        return _Import(home, str(Path(*parts[:-count])), ".".join(parts[-count:]), name)
    raise Unloadable(f"{label} is not defined at the top level of a module")


def _require_flag(module_pass: ModulePass) -> None:
    try:
        is_same = vars(make_pass(type(module_pass), options_text(module_pass))) == vars(module_pass)
    except (MusairError, NameError, TypeError, ValueError):
        is_same = False
    if not is_same:
        raise Unloadable(f"no flag can spell the options of pass '{module_pass.name}'")


def plugin_text(passes: Sequence[ModulePass], dialects: Sequence[Dialect]) -> str | None:
    """None if no plugin is needed. Raises `Unloadable`."""
    imports: dict[object, _Import] = {}
    taken: dict[str, type[ModulePass]] = {}
    for dialect in dialects:
        homes = [each.__module__ for each in (*dialect.operations, *dialect.attributes)]
        label = f"the dialect '{dialect.name}'"
        imports[dialect.name] = _import_of(dialect, label, [*homes, *list(sys.modules)])
    for given in passes:
        inner = given.inner if isinstance(given, Nested) else given
        kind, name = type(inner), inner.name
        if taken.setdefault(name, pass_type(name) if name in PASSES else kind) is not kind:
            raise Unloadable(f"two passes are named '{name}'")
        if name not in PASSES:
            imports[kind] = _import_of(kind, f"pass '{name}'", [kind.__module__])
        _require_flag(inner)
    if not imports:
        return None
    # What the caller could import, its modules can too.
    folders = [each.folder for each in imports.values()]
    folders += (str(Path(each).absolute()) for each in sys.path)
    lines = ["import sys", "from importlib import import_module", ""]
    lines.append(f"sys.path[:0] = {list(dict.fromkeys(folders))!a}")
    names = [f"loaded{number}" for number in range(len(imports))]
    for name, each in zip(names, imports.values(), strict=True):
        # An earlier import may have loaded it under its made-up name, and a copy has other classes.
        module = f"sys.modules.get({each.home!a}) or import_module({each.module!a})"
        lines.append(f"{name} = getattr({module}, {each.name!a})")
    return "\n".join([*lines, f"__all__ = {names}", ""])
