"""The dialects that musair reads."""

from functools import partial
from importlib import import_module
from importlib.util import find_spec

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.ir import Dialect

_OURS = ("musa", "tile", "simt", "tme", "tce", "vf", "ref")
_MENDED = ("affine", "arith", "cf", "func", "linalg", "math", "memref", "scf", "tensor", "vector")
_MODULES = {
    **{name: f"musair.dialects.{name}" for name in _OURS},
    **{name: f"musair.upstream.{name}" for name in _MENDED},
}


def _load(name: str) -> Dialect:
    if name in _MENDED and find_spec(_MODULES[name]) is None:
        return get_all_dialects()[name]()
    dialect: Dialect = import_module(_MODULES[name]).DIALECT
    return dialect


def make_context(allow_unregistered: bool = False) -> Context:
    """A context with our dialects and xDSL's. Each is imported when the IR first names it."""
    ctx = Context(allow_unregistered)
    factories = get_all_dialects() | {name: partial(_load, name) for name in _MODULES}
    for name, factory in factories.items():
        ctx.register_dialect(name, factory)
    return ctx
