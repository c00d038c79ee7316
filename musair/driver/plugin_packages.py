"""Imports a plugin file as the member of its package, so that its relative imports work."""

import sys
from importlib import import_module
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from itertools import takewhile
from pathlib import Path
from types import ModuleType

from musair.support.cache import digest

_INIT = "__init__.py"


def _is_package(folder: Path) -> bool:
    return (folder / _INIT).is_file()


def _is_found_by_name(package: Path) -> bool:
    """It is not if an installed copy, or another package, has that name."""
    if package.name in sys.modules:
        file = getattr(sys.modules[package.name], "__file__", None)
    else:
        spec = find_spec(package.name) if package.name.isidentifier() else None
        file = spec.origin if spec else None
    return bool(file and Path(file).resolve() == (package / _INIT).resolve())


def _import_as(name: str, package: Path) -> None:
    spec = spec_from_file_location(name, package / _INIT)
    assert spec and spec.loader
    module = sys.modules[name] = module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise


def import_from_package(path: Path, prefix: str) -> ModuleType:
    """`path` is absolute. A package whose own name is taken gets one that starts with `prefix`."""
    *_, package = takewhile(_is_package, path.parents)
    sys.path.append(str(package.parent))
    name = package.name
    if not _is_found_by_name(package):
        name = f"{prefix}{digest(str(package))}"
        if name not in sys.modules:
            _import_as(name, package)
    member = path.parent if path.name == _INIT else path.with_suffix("")
    return import_module(".".join([name, *member.relative_to(package).parts]))
