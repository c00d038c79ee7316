"""Finds passes and dialects: ours, those of plugin files and installed packages, and xDSL's."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from xdsl.ir import Dialect, Operation
from xdsl.passes import ModulePass

from musair.diagnostics import InputError, MusairError, Note, Position, UsageError
from musair.passes.table import PASSES, pass_type
from musair.upstream import patch_all_dialects
from musair.upstream.checks import is_users
from musair.verify.unlowered import STANDARD_DIALECTS, attribute_classes, foreign_ops

if TYPE_CHECKING:
    from musair.dialects.lowering import Lowering

PASS_GROUP = "musair.passes"
DIALECT_GROUP = "musair.dialects"
_MODULE_PREFIX = "musair_plugin_"

# Like any import, that of a plugin file lasts for the process.
_file_dialects: dict[str, Dialect] = {}
_dialects_in_use: dict[str, Dialect] = {}
# The Python files that loading plugins has run, each with its stamp at that time.
_stamps: dict[str, object] = {}


def plugins_version() -> str:
    """Stands for all that plugins may have changed in musair as they were loaded."""
    from musair.support.cache import digest

    return digest(sorted(_stamps.items()))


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
            raise _import_error(f"'{entry.name}' from {entry.value}", error) from error

    return {entry.name: partial(load, entry) for entry in entry_points(group=group)}


def _installed_dialect(name: str) -> Dialect:
    found = installed(DIALECT_GROUP)[name]()
    if not isinstance(found, Dialect) or found.name != name:
        got = f"the dialect '{found.name}'" if isinstance(found, Dialect) else repr(found)
        raise InputError(f"the entry point '{name}' must name a Dialect of that name, got {got}")
    added_dialects([found])
    return found


def plugin_dialect(name: str) -> Dialect | None:
    """The dialect that a plugin file or an installed package gives this name, for IR to use."""
    if name not in _file_dialects and name not in installed(DIALECT_GROUP):
        return None
    _dialects_in_use[name] = _file_dialects.get(name) or _installed_dialect(name)
    return _dialects_in_use[name]


def plugin_dialects_in_use() -> list[Dialect]:
    """Those of plugin files, and the installed ones that IR has named."""
    return list((_dialects_in_use | _file_dialects).values())


def uses_other_dialects(module: Operation) -> bool:
    """Whether it holds an op of a dialect that we do not lower, or a plugin's type or attribute."""
    attributes = {each for dialect in _dialects_in_use.values() for each in dialect.attributes}
    return bool(foreign_ops(module) or (attributes and attributes & attribute_classes(module)))


def all_plugin_dialects() -> Iterator[Dialect]:
    """Imports all installed ones. One that is broken is reported only when IR names it."""
    yield from _file_dialects.values()
    for name in sorted(installed(DIALECT_GROUP).keys() - _file_dialects.keys()):
        with suppress(MusairError):
            yield _installed_dialect(name)


def lowerings_of(dialect: Dialect) -> "list[Lowering]":
    from musair.dialects.lowering import Lowering

    return [each for each in dialect._interfaces if isinstance(each, Lowering)]


def added_dialects(given: Iterable[object]) -> list[Dialect]:
    """Checks what a user gives as dialects, and leaves out those that musair has anyway."""
    if not isinstance(given, Iterable) or isinstance(given, str):
        raise UsageError("dialects are given as a list, as in dialects=[MINE]")
    found: dict[str, Dialect] = {}
    for each in given:
        if not isinstance(each, Dialect):
            raise UsageError(f"a dialect is an instance of xdsl.ir.Dialect, got {each!r}")
        if each.name not in STANDARD_DIALECTS:
            from musair.driver.declarations import require_well_formed

            require_well_formed(each)
            if found.setdefault(each.name, each) != each:
                raise InputError(f"two dialects are named '{each.name}'; rename one")
        elif any(map(is_users, (*each.operations, *each.attributes))):
            raise InputError(f"musair has a dialect '{each.name}' of its own; rename yours")
    return list(found.values())


def _is_imported_as(name: str, path: Path) -> bool:
    """Whether `import name` would run the file, or give what an earlier plugin of its name left."""
    if name in sys.modules:
        return sys.modules[name].__name__.startswith(_MODULE_PREFIX)
    spec = find_spec(name) if name.isidentifier() else None
    return bool(spec and spec.origin and Path(spec.origin).resolve() == path.resolve())


def plugin_dialect_names() -> set[str]:
    return {*_file_dialects, *installed(DIALECT_GROUP)}


def _import_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise InputError(f"cannot read the plugin {path}: no such file")
    spec = spec_from_file_location(f"{_MODULE_PREFIX}{path.stem}_{len(sys.modules)}", path)
    if spec is None or spec.loader is None:
        raise InputError(f"the plugin {path} must be a Python file, named *.py")
    # Dataclasses look their module up by name, and a script may import its neighbours.
    sys.path.append(str(path.resolve().parent))
    try:
        with _loading_plugin():
            # A plugin that imports this one must get the same classes.
            has_short_name = _is_imported_as(path.stem, path)
            if path.resolve().with_name("__init__.py").is_file() and "." not in path.stem:
                from musair.driver.plugin_packages import import_from_package

                module = import_from_package(path.resolve(), _MODULE_PREFIX)
                if has_short_name:
                    sys.modules.setdefault(path.stem, module)
                return module
            module = sys.modules[spec.name] = module_from_spec(spec)
            if has_short_name:
                sys.modules[path.stem] = module
            spec.loader.exec_module(module)
    except MusairError as error:
        error.position = error.position or _import_error("the plugin", error, path).position
        raise
    except (Exception, SystemExit) as error:
        raise _import_error("the plugin", error, path) from error
    return module


def _import_error(what: str, error: BaseException, path: Path | None = None) -> InputError:
    import traceback

    message = f"cannot load {what}: {type(error).__name__}: {error}"
    if isinstance(error, SyntaxError) and error.filename:
        return InputError(message, Position(error.filename, error.lineno or 1, error.offset or 1))
    if path and isinstance(error, ImportError) and "relative import" in str(error):
        message += "; each folder of its package needs an __init__.py"
    frames = traceback.extract_tb(error.__traceback__)[1:]
    frames = [
        frame
        for frame in frames
        if "importlib" not in frame.filename
        and Path(frame.filename).parent != Path(__file__).parent
    ]
    if not frames:
        return InputError(message)
    file = Path(frames[0].filename)
    file = path if path and path.resolve() == file.resolve() else file
    position = Position(str(file), frames[0].lineno or 1, 1)
    return InputError(message, position, [Note("".join(traceback.format_list(frames)).rstrip())])


@cache
def xdsl_passes() -> dict[str, Callable[[], type[ModulePass]]]:
    """Loaders for xDSL's own passes. Only asked for names that we and the plugins lack."""
    from xdsl.transforms import get_all_passes

    def load(name: str, factory: Callable[[], type[ModulePass]]) -> type[ModulePass]:
        patch_all_dialects()
        try:
            return factory()
        except Exception as error:
            raise InputError(
                f"cannot load xDSL's pass '{name}': {type(error).__name__}: {error}"
            ) from error

    return {name: partial(load, name, factory) for name, factory in get_all_passes().items()}


def _lowering_passes(dialects: Iterable[Dialect]) -> dict[str, Callable[[], type[ModulePass]]]:
    lowerings = (each for dialect in dialects for each in lowerings_of(dialect))
    return {each.name: partial(type, each.module_pass) for each in lowerings}


class Registry:
    """The passes that a command can name.

    A name goes to the first that has it: musair or a plugin file, an entry point, the `Lowering` of
    a plugin's dialect or of one of `dialects`, and xDSL.
    """

    def __init__(self, dialects: Iterable[Dialect] = ()) -> None:
        self._passes: dict[str, Callable[[], type[ModulePass]]] = {
            name: partial(pass_type, name) for name in PASSES
        }
        self._dialects = list(dialects)
        self._files: set[Path] = set()
        # The modules that those files have imported, by their files.
        self._imported: dict[Path, ModuleType] = {}

    def _import(self, path: Path) -> ModuleType:
        """One that an earlier plugin has imported is not run again, which would copy its ops."""
        if module := self._imported.get(path.resolve()):
            return module
        known = set(sys.modules)
        module = _import_file(path)
        for name in sys.modules.keys() - known:
            if file := getattr(sys.modules[name], "__file__", None):
                self._imported[Path(file).resolve()] = sys.modules[name]
        return module

    def load_file(self, path: Path) -> None:
        """Adds the passes that a Python file defines or lists in `__all__`, and its dialects."""
        if path.resolve() in self._files:
            return
        self._files.add(path.resolve())
        module = self._import(path)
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
            if found.name in self._passes and self._passes[found.name]() is not found:
                raise InputError(f"the plugin {path} defines '{found.name}', a name that is taken")
            self._passes[found.name] = partial(lambda known: known, found)
        self._dialects = added_dialects([*self._dialects, *dialects])
        _file_dialects.update({each.name: each for each in added_dialects(dialects)})

    def _plugins_passes(self) -> Iterator[dict[str, Callable[[], type[ModulePass]]]]:
        """Each table is slower to get than the one before."""
        yield self._passes
        yield installed(PASS_GROUP)
        yield _lowering_passes(self._dialects)
        yield _lowering_passes(all_plugin_dialects())

    def _loader(self, name: str) -> Callable[[], type[ModulePass]] | None:
        found = next((table[name] for table in self._plugins_passes() if name in table), None)
        return found or xdsl_passes().get(name)

    def __contains__(self, name: str) -> bool:
        return self._loader(name) is not None

    def plugin_names(self) -> set[str]:
        """The names of the passes from plugin files."""
        if not self._files:
            return set()
        return {*self._passes, *_lowering_passes(self._dialects)} - PASSES.keys()

    def names(self) -> list[str]:
        """All but xDSL's, which are many, and slow to import."""
        return sorted({name for table in self._plugins_passes() for name in table})

    def xdsl_names(self) -> list[str]:
        return sorted(xdsl_passes().keys() - self.names())

    def find(self, name: str) -> type[ModulePass]:
        if (load := self._loader(name)) is None:
            from difflib import get_close_matches

            close = get_close_matches(name, self.names(), 1)
            close = close or get_close_matches(name, self.xdsl_names(), 1, 0.8)
            advice = f"did you mean '{close[0]}'?" if close else "musa-opt --help lists the passes"
            raise UsageError(f"unknown pass '{name}'; {advice}")
        found = load()
        if not (isinstance(found, type) and issubclass(found, ModulePass)):
            raise InputError(f"the entry point '{name}' must name a ModulePass class, got {found}")
        return found
