"""Attributes and plain data as the rows of a table, which JSON can hold.

A row is the number of a class and what it takes to make one of it. Equal values share a row. Only
the kinds of class in `_CODECS` are ever made, so a table can hold no code.
"""

from __future__ import annotations

import struct
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields
from enum import Enum
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

from immutabledict import immutabledict
from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Data, ParametrizedAttribute

from musair.upstream import DIALECTS

_LITERALS = (int, str, bool, type(None))
_BUFFERS = (bytes, memoryview)
_STANDARD = {
    each.__name__: each
    for each in (*_LITERALS, *_BUFFERS, float, tuple, list, frozenset, dict, immutabledict)
}
# Not the classes of plugins: their code is in no key.
_HOMES = (
    "musair.diagnostics",
    "musair.dialects.",
    "musair.hardware.",
    "musair.upstream.",
    "xdsl.dialects.",
    "xdsl.ir.",
)


class Unstorable(Exception):
    """The value holds something that a table cannot, such as an op or attribute of a plugin."""


def class_named(path: str) -> type:
    if path in _STANDARD:
        return _STANDARD[path]
    module, _, name = path.partition(":")
    if not module.startswith(_HOMES):
        raise Unstorable(path)
    if module.startswith("xdsl.dialects.") and (dialect := module.split(".")[2]) in DIALECTS:
        import_module(f"musair.upstream.{dialect}")
    found = getattr(sys.modules.get(module) or import_module(module), name, None)
    if not isinstance(found, type):
        raise Unstorable(path)
    return found


@cache
def name_of_class(cls: type) -> str:
    is_standard = cls in _STANDARD.values()
    path = cls.__name__ if is_standard else f"{cls.__module__}:{cls.__name__}"
    if class_named(path) is not cls:
        raise Unstorable(path)
    return path


class _Codec(NamedTuple):
    """`split` gives the parts of a value, and `join` makes one from its class and its parts."""

    fits: Callable[[type], bool]
    split: Callable[[Any], Iterable[object]]
    join: Callable[[Any, list[Any]], object]


def _of(*bases: type) -> Callable[[type], bool]:
    return lambda cls: issubclass(cls, bases)


def _with_fields(cls: Any, parts: list[Any]) -> object:
    value = cls(parts[0])
    vars(value).update(parts[1])
    return value


def _is_frozen_dataclass(cls: Any) -> bool:
    return hasattr(cls, "__dataclass_params__") and cls.__dataclass_params__.frozen


def _plain(value: int | str) -> int | str:
    return int(value) if isinstance(value, int) else str.__str__(value)


_CODECS = (
    _Codec(_of(Data), lambda v: [v.data], lambda cls, parts: cls.new(*parts)),
    _Codec(_of(ParametrizedAttribute), lambda v: v.parameters, lambda cls, parts: cls.new(parts)),
    _Codec(_of(Enum), lambda v: [v.value], lambda cls, parts: cls(*parts)),
    # By its bits, which keeps the payload of a NaN.
    _Codec(
        _of(float),
        lambda v: [struct.pack("<d", v).hex()],
        lambda _, parts: struct.unpack("<d", bytes.fromhex(*parts))[0],
    ),
    _Codec(_of(int, str), lambda v: [_plain(v), vars(v)], _with_fields),
    _Codec(lambda cls: hasattr(cls, "_make"), iter, lambda cls, parts: cls._make(parts)),
    _Codec(_of(tuple, list), iter, lambda cls, parts: cls(parts)),
    _Codec(_of(frozenset), lambda v: sorted(v, key=repr), lambda cls, parts: cls(parts)),
    _Codec(_of(dict, immutabledict), lambda v: list(v.items()), lambda cls, parts: cls(parts)),
    _Codec(
        _is_frozen_dataclass,
        lambda v: [(each.name, getattr(v, each.name)) for each in fields(v) if each.init],
        lambda cls, parts: cls(**dict(parts)),
    ),
)


@cache
def _codec_of(cls: type) -> _Codec:
    for codec in _CODECS:
        if codec.fits(cls):
            return codec
    raise Unstorable(cls.__name__)


class TableWriter:
    """The first rows stand for `shared`, the objects that the reader is given too."""

    def __init__(self, shared: Sequence[object] = ()) -> None:
        self.classes: dict[str, int] = {}
        self.rows: list[tuple[object, ...]] = [() for _ in shared]
        self.blobs: list[bytes | memoryview] = []
        # For each row that has any, the symbols that it refers to.
        self.references: dict[int, set[str]] = {}
        self._by_id = {id(each): number for number, each in enumerate(shared)}
        self._by_row: dict[tuple[object, ...], int] = {}
        # An id is good only while its object lives.
        self._met = list(shared)

    def class_number(self, cls: type) -> int:
        return self.classes.setdefault(name_of_class(cls), len(self.classes))

    def add(self, value: Any) -> int:
        """Gives the number of the value's row."""
        if (number := self._by_id.get(id(value))) is not None:
            return number
        cls: type = type(value)
        parts: list[int] = []
        if cls in _LITERALS or cls in _BUFFERS:
            row: tuple[object, ...] = (
                self.class_number(cls),
                id(value) if cls is memoryview else value,
            )
        else:
            parts = [self.add(part) for part in _codec_of(cls).split(value)]
            row = self.class_number(cls), *parts
        if (number := self._by_row.get(row)) is None:
            number = self._by_row[row] = len(self.rows)
            if cls in _BUFFERS:
                row = row[0], len(self.blobs)
                self.blobs.append(value)
            self.rows.append(row)
            if cls is SymbolRefAttr:
                self.references[number] = {value.root_reference.data}
            elif referring := [self.references[p] for p in parts if p in self.references]:
                self.references[number] = set().union(*referring)
        self._by_id[id(value)] = number
        self._met.append(value)
        return number


class TableReader(dict[int, Any]):
    """Makes the value of a row when it is first asked for."""

    def __init__(
        self,
        classes: Sequence[str],
        rows: Sequence[Sequence[Any]],
        blobs: Sequence[memoryview],
        shared: Sequence[object] = (),
    ) -> None:
        super().__init__(enumerate(shared))
        self._names, self._rows, self._blobs = classes, rows, blobs
        self._classes: dict[int, type] = {}

    def class_at(self, number: int) -> type:
        if number not in self._classes:
            self._classes[number] = class_named(self._names[number])
        return self._classes[number]

    def __missing__(self, number: int) -> Any:
        kind, *parts = self._rows[number]
        cls = self.class_at(kind)
        if cls in _LITERALS:
            (value,) = parts
        elif cls in _BUFFERS:
            value = cls(self._blobs[parts[0]])
        else:
            value = _codec_of(cls).join(cls, [self[part] for part in parts])
        self[number] = value
        return value
