"""Our dialects, as stock xdsl-opt finds them through the entry point `xdsl.universe`.

Every run of xdsl-opt imports this module, so it patches nothing but the reading of numbers. The
other patches come, all at once, with the first use of one of our dialects.
"""

from collections.abc import Callable
from functools import partial
from importlib import import_module

from xdsl.ir import Dialect

from musair.upstream import patch_all_dialects


def load_dialect(module: str) -> Dialect:
    dialect: Dialect = import_module(module).DIALECT
    return dialect


OUR_DIALECTS: dict[str, Callable[[], Dialect]] = {
    name: partial(load_dialect, f"musair.dialects.{name}")
    for name in ("musa", "tile", "simt", "tme", "tce", "vf", "ref")
}


def _with_all_patches(load: Callable[[], Dialect]) -> Dialect:
    # No pass of xdsl-opt is ours.
    patch_all_dialects()
    return load()


def __getattr__(name: str) -> object:
    if name != "UNIVERSE":
        raise AttributeError(name)
    # Made on demand: xDSL's tables of passes and targets are of no use to musair's own commands.
    from xdsl.universe import Universe

    import musair.upstream.patches.literals  # noqa: F401

    return Universe(
        all_dialects={name: partial(_with_all_patches, load) for name, load in OUR_DIALECTS.items()}
    )
