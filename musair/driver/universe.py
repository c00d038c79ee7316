"""Our dialects, as stock xdsl-opt finds them through the entry point `xdsl.universe`.

Every run of xdsl-opt imports this module, so it mends nothing but the reading of numbers.
"""

from collections.abc import Callable
from functools import partial
from importlib import import_module

from xdsl.ir import Dialect


def load_dialect(module: str) -> Dialect:
    dialect: Dialect = import_module(module).DIALECT
    return dialect


OUR_DIALECTS: dict[str, Callable[[], Dialect]] = {
    name: partial(load_dialect, f"musair.dialects.{name}")
    for name in ("musa", "tile", "simt", "tme", "tce", "vf", "ref")
}


def __getattr__(name: str) -> object:
    if name != "UNIVERSE":
        raise AttributeError(name)
    # Made on demand: xDSL's tables of passes and targets are of no use to musair's own commands.
    from xdsl.universe import Universe

    import musair._literals  # noqa: F401

    return Universe(all_dialects=OUR_DIALECTS)
