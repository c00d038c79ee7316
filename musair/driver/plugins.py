"""Finds passes and dialects: ours, those of plugin files, and those of installed packages."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from xdsl.ir import Dialect
from xdsl.passes import ModulePass

from musair.diagnostics import InputError, MusairError, Note, Position, UsageError
from musair.passes.table import PASSES, pass_type
from musair.upstream import patch_all_dialects

PASS_GROUP = "musair.passes"
DIALECT_GROUP = "musair.dialects"

# Like any import, that of a plugin file lasts for the process.
_file_dialects: dict[str, Dialect] = {}
_dialects_in_use: set[str] = set()
# The Python files that loading plugins has run, each with its stamp at that time.
_stamps: dict[str, object] = {}


def plugins_version() -> str | None:
    """Stands for all that plugins may have changed in musair as they were loaded.

    None once a plugin's dialect is in use, since our passes then call into it.
    """
    from musair.support.cache import digest

    return None if _dialects_in_use else digest(sorted(_stamps.items()))


@contextmanager
def _loading_plugin() -> Iterator[None]:
    from musair.support.cache import stamp

    patch_all_dialects()
    known = set(sys.modules)
    try:
        yield
    finally:
        for name in sys.modules.keys() - known:
            if file := getattr(sys.modules[name], "__file__", None):
                _stamps[file] = stamp(file)


@cache
def installed(group: str) -> dict[str, Callable[[], Any]]:
    """Loaders for the entry points of `group`. Slow, so only asked for names that we lack."""
    from importlib.metadata import entry_points

    def load(entry: Any) -> Any:
        try:
            with _loading_plugin():
                return entry.load()
        except Exception as error:
            raise InputError(
                f"cannot load '{entry.name}' from {entry.value}: {type(error).__name__}: {error}"
            ) from error

    return {entry.name: partial(load, entry) for entry in entry_points(group=group)}


def plugin_dialect(name: str) -> Callable[[], Dialect] | None:
    """A loader of the dialect that a plugin file or an installed package gives this name."""
    if name not in _file_dialects and name not in installed(DIALECT_GROUP):
        return None
    _dialects_in_use.add(name)
    if name in _file_dialects:
        return lambda: _file_dialects[name]
    return installed(DIALECT_GROUP)[name]


def plugin_dialect_names() -> set[str]:
    return {*_file_dialects, *installed(DIALECT_GROUP)}


def _import_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise InputError(f"cannot read the plugin {path}: no such file")
    spec = spec_from_file_location(f"musair_plugin_{path.stem}_{len(sys.modules)}", path)
    if spec is None or spec.loader is None:
        raise InputError(f"the plugin {path} must be a Python file, named *.py")
    # Dataclasses look their module up by name, and a script may import its neighbours.
    sys.path.append(str(path.resolve().parent))
    try:
        with _loading_plugin():
            module = sys.modules[spec.name] = module_from_spec(spec)
            spec.loader.exec_module(module)
    except MusairError:
        raise
    except (Exception, SystemExit) as error:
        raise _import_error(path, error) from error
    return module


def _import_error(path: Path, error: BaseException) -> InputError:
    import traceback

    message = f"cannot load the plugin: {type(error).__name__}: {error}"
    if isinstance(error, SyntaxError) and error.filename:
        return InputError(message, Position(error.filename, error.lineno or 1, error.offset or 1))
    frames = traceback.extract_tb(error.__traceback__)[1:]
    frames = [frame for frame in frames if not frame.filename.startswith("<frozen")]
    position = Position(str(path), frames[0].lineno or 1, 1) if frames else None
    return InputError(message, position, [Note("".join(traceback.format_list(frames)).rstrip())])


class Registry:
    """The passes that a command can name."""

    def __init__(self) -> None:
        self._passes: dict[str, Callable[[], type[ModulePass]]] = {
            name: partial(pass_type, name) for name in PASSES
        }
        self._files: set[Path] = set()

    def load_file(self, path: Path) -> None:
        """Adds the passes that a Python file defines or lists in `__all__`, and its dialects."""
        if path.resolve() in self._files:
            return
        self._files.add(path.resolve())
        module = _import_file(path)
        members = vars(module)
        passes = {
            value
            for key, value in members.items()
            if isinstance(value, type) and issubclass(value, ModulePass) and hasattr(value, "name")
            if value.__module__ == module.__name__ or key in members.get("__all__", ())
        }
        dialects = [value for value in members.values() if isinstance(value, Dialect)]
        if not passes and not dialects:
            raise InputError(f"the plugin {path} defines no ModulePass that has a name")
        for found in passes:
            if found.name in self._passes:
                raise InputError(f"the plugin {path} defines '{found.name}', a name that is taken")
            self._passes[found.name] = partial(lambda known: known, found)
        _file_dialects.update({dialect.name: dialect for dialect in dialects})

    def __contains__(self, name: str) -> bool:
        return name in self._passes or name in installed(PASS_GROUP)

    def plugin_names(self) -> set[str]:
        """The names of the passes from plugin files."""
        return self._passes.keys() - PASSES.keys() if self._files else set()

    def names(self) -> list[str]:
        return sorted({*self._passes, *installed(PASS_GROUP)})

    def find(self, name: str) -> type[ModulePass]:
        if name not in self:
            from difflib import get_close_matches

            close = get_close_matches(name, self.names(), 1)
            advice = f"did you mean '{close[0]}'?" if close else "musa-opt --help lists the passes"
            raise UsageError(f"unknown pass '{name}'; {advice}")
        found = (self._passes.get(name) or installed(PASS_GROUP)[name])()
        if not (isinstance(found, type) and issubclass(found, ModulePass)):
            raise InputError(f"the entry point '{name}' must name a ModulePass class, got {found}")
        return found
