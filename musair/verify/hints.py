"""The `musa.*` attributes on modules, functions, parameters and loops."""

from collections.abc import Callable, Mapping
from enum import StrEnum
from typing import NamedTuple

from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    FunctionType,
    IntegerAttr,
    StringAttr,
    UnitAttr,
)
from xdsl.ir import Attribute, Operation

from musair.analysis.symbols import ModuleIndex
from musair.dialects.hints import (
    DISJOINT,
    FROM_TILES,
    INLINE,
    NO_OVERFLOW,
    RESTRICT,
    SCRATCH,
    THREADS,
    UNIFORM,
    UNROLL,
    FromTiles,
    Inline,
)
from musair.dialects.traits import (
    DEVICE_ATTRIBUTE,
    DEVICE_COUNT_ATTRIBUTE,
    HOST_ATTRIBUTE,
    MAX_THREADS_ATTRIBUTE,
    TARGET_ATTRIBUTE,
    UBUF_BYTES_ATTRIBUTE,
)
from musair.upstream.locations import error_at


class _Hint(NamedTuple):
    """`places` names ops or, for a parameter's hint, types."""

    places: tuple[str, ...]
    wanted: str
    accepts: Callable[[Attribute], bool]


def _flag(*places: str) -> _Hint:
    return _Hint(places, "no value", lambda value: isinstance(value, UnitAttr))


def _choice(choices: type[StrEnum], *places: str) -> _Hint:
    return _Hint(
        places,
        " or ".join(f'"{choice}"' for choice in choices),
        lambda value: isinstance(value, StringAttr) and value.data in list(choices),
    )


def _integer(*places: str) -> _Hint:
    return _Hint(places, "an integer", lambda value: isinstance(value, IntegerAttr))


_HINTS = {
    # Their values are checked where they are read.
    **dict.fromkeys(
        (TARGET_ATTRIBUTE, DEVICE_COUNT_ATTRIBUTE, UBUF_BYTES_ATTRIBUTE),
        _Hint(("builtin.module",), "any value", lambda _: True),
    ),
    DEVICE_ATTRIBUTE: _flag("func.func"),
    HOST_ATTRIBUTE: _flag("func.func"),
    RESTRICT: _flag("musa.ptr", "memref"),
    NO_OVERFLOW: _flag("arith.divsi", "arith.remsi"),
    INLINE: _choice(Inline, "func.func", "vf.func"),
    UNROLL: _Hint(
        ("scf.for", "scf.while"),
        "an integer, or no value to unroll fully",
        lambda value: isinstance(value, IntegerAttr | UnitAttr),
    ),
    MAX_THREADS_ATTRIBUTE: _integer("simt.kernel", "ref.kernel", "vf.func"),
    THREADS: _integer("tile.kernel"),
    FROM_TILES: _choice(FromTiles, "simt.kernel"),
    SCRATCH: _flag("simt.shared"),
    UNIFORM: _flag("scf.for", "scf.while", "scf.if", "scf.index_switch"),
    DISJOINT: _flag("simt.store", "simt.scatter"),
}
# Passes and users may add `musa.*` attributes of their own, so only near misses are refused.
_MISSPELLING = 0.88


def _check_hints(op: Operation, place: str, attributes: Mapping[str, Attribute]) -> None:
    for name, value in attributes.items():
        if (hint := _HINTS.get(name)) is None:
            if name.startswith("musa."):
                from difflib import get_close_matches

                for guess in get_close_matches(name, _HINTS, n=1, cutoff=_MISSPELLING):
                    raise error_at(op, f"there is no attribute '{name}'; did you mean '{guess}'?")
        elif place not in hint.places:
            where = (
                "a pointer or memref parameter" if name == RESTRICT else " or ".join(hint.places)
            )
            raise error_at(op, f"'{name}' belongs on {where}, not on {place}")
        elif not hint.accepts(value):
            raise error_at(op, f"'{name}' takes {hint.wanted}, got {value}")


def check(index: ModuleIndex) -> None:
    _check_hints(index.module, index.module.name, index.module.attributes)
    for member, ops in index.ops.items():
        for op in ops:
            if op.attributes:
                _check_hints(op, op.name, op.attributes)
        signature, hints = map(member.properties.get, ("function_type", "arg_attrs"))
        if isinstance(signature, FunctionType) and isinstance(hints, ArrayAttr):
            for type, own in zip(signature.inputs, hints, strict=False):
                if isinstance(own, DictionaryAttr):
                    _check_hints(member, str(type).lstrip("!").partition("<")[0], own.data)
