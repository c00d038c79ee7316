"""Finds the handler of a call, and calls it as the call's row in api.def says.

A handler takes the session, and by name those of the row's parameters that it needs. The others are
checked all the same. It returns the row's one result, or `Results`, or for a row with none, the
status unless that is 0. The handler of a message that has no row takes the words as they are.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, partial
from importlib import import_module
from inspect import CO_VARKEYWORDS
from typing import Any, TypeVar

from musair.cpp.api_table import Function, Parameter, read_table
from musair.musart import values
from musair.musart.c_types import layout_of
from musair.musart.errors import require
from musair.musart.session import Session
from musair.runtime.errors import ApiError

Handler = Callable[..., Any]
_Handler = TypeVar("_Handler", bound=Handler)
# Takes the session, all the call's words and the place of a parameter's first.
_Reader = Callable[[Session, tuple[int, ...], int], Any]

# The files of handlers are imported in this order, and only as far as a program's calls need.
PARTS = (
    *("background", "device", "memory", "copy", "kernel", "stream", "crash", "registration"),
    *("encoder", "pool", "capture", "graph", "node"),
)
# What `<<<...>>>` sends.
LAUNCH = "launch"
HANDLERS: dict[str, Handler] = {}


class Results(dict[str, Any]):
    """By the names of their parameters. One that is left out is not written."""


def handles(*names: str) -> Callable[[_Handler], _Handler]:
    """A function's name stands for all its overloads."""

    def register(handler: _Handler) -> _Handler:
        HANDLERS.update(dict.fromkeys(names, handler))
        return handler

    return register


def handler_of(name: str) -> Handler:
    for part in PARTS:
        if name in HANDLERS:
            break
        import_module(f"{__package__}.{part}_calls")
    return HANDLERS[name]


def _is_in_memory(parameter: Parameter) -> bool:
    """Whether it is an array or a struct, whose word is its address."""
    type, pointee = parameter.type, parameter.pointee
    is_read_only = type.startswith("const ") and not parameter.is_raw
    is_struct = (type == pointee or is_read_only) and layout_of(pointee).members
    return type != "dim3" and bool(parameter.length or is_struct)


def _reader(parameter: Parameter, places: dict[str, int]) -> _Reader | None:
    """There is none for a parameter whose value is its word."""
    type, pointee, flags = parameter.type, parameter.pointee, parameter.flags
    if type == "dim3":
        return lambda session, words, at: words[at : at + 3]
    if flags:
        return lambda session, words, at: values.decode_flags(flags, words[at])
    if parameter.length:
        length = places[parameter.length]
        return lambda session, words, at: values.read_array(
            session, pointee, words[at], words[length]
        )
    if _is_in_memory(parameter):
        return lambda session, words, at: values.read(session, pointee, words[at])
    if decode := values.decoder_of(type):
        return lambda session, words, at: decode(session, words[at])
    return None


def _places(parameters: list[Parameter]) -> Iterator[tuple[str, int]]:
    place = 0
    for each in parameters:
        yield each.name, place
        place += 3 if each.type == "dim3" else 1


class _Row:
    def __init__(self, function: Function, handler: Handler) -> None:
        parameters, code = function.parameters(), handler.__code__
        places = dict(_places(parameters))
        self._handler, self._is_unsafe = handler, "unsafe" in function.traits
        self._results = [(each, places[each.name]) for each in parameters if each.is_result]
        wanted = places if code.co_flags & CO_VARKEYWORDS else code.co_varnames[: code.co_argcount]
        given = [(each.name, _reader(each, places)) for each in parameters if not each.is_result]
        self._readers = [(name, read, places[name]) for name, read in given if read]
        self._words = [(name, places[name]) for name, read in given if not read and name in wanted]
        self._unwanted = [name for name, _, _ in self._readers if name not in wanted]
        # Whether the words alone say what the handler is given.
        self._is_repeatable = not self._results and not any(map(_is_in_memory, parameters))

    def _call(self, session: Session, words: tuple[int, ...]) -> Any:
        session.runtime.device = session.thread.device
        for parameter, at in self._results:
            require(words[at] or parameter.is_optional)
        arguments = {}
        for name, at in self._words:
            arguments[name] = words[at]
        for name, read, at in self._readers:
            arguments[name] = read(session, words, at)
        for name in self._unwanted:
            del arguments[name]
        if self._is_unsafe:
            session.captures.check_unsafe_call()
        if self._is_repeatable:
            session.again = partial(self._handler, session, **arguments)
        return self._handler(session, **arguments)

    def _write(self, session: Session, words: tuple[int, ...], results: Results) -> None:
        for parameter, at in self._results:
            if words[at] and parameter.name in results:
                value = results[parameter.name]
                if parameter.flags:
                    value = values.encode_flags(parameter.flags, value)
                values.write(session, parameter.pointee, words[at], value)

    def __call__(self, session: Session, words: tuple[int, ...]) -> int | None:
        try:
            result = self._call(session, words)
        except ApiError:
            # Programs test a pointer or a graph for null, in place of the code.
            nulls = (each for each, _ in self._results if each.type in ("void**", "musaGraph_t*"))
            self._write(session, words, Results({each.name: None for each in nulls}))
            raise
        if not self._results:
            return int(result or 0)
        if not isinstance(result, Results):
            result = Results({self._results[0][0].name: result})
        self._write(session, words, result)
        return 0


def _pass_words(handler: Handler, session: Session, words: tuple[int, ...]) -> int | None:
    result: int | None = handler(session, *words)
    return result


@cache
def entry_for(message: str) -> Callable[[Session, tuple[int, ...]], int | None]:
    function = read_table().functions.get("musaLaunchKernel" if message == LAUNCH else message)
    if function is None:
        return partial(_pass_words, handler_of(message))
    return _Row(function, handler_of(function.name))
