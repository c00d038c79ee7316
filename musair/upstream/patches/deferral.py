"""Puts off the definition of an op until it is first used, since a program has few kinds of op.

Defining one is not safe between threads, so only the commands turn this on.
"""

from collections.abc import Callable
from typing import Any

# All that is asked of a class before it has an instance. Making one asks for the definition.
_ENTRANCES = ("get_irdl_definition", "traits", "parse", "print", "verify_")

_is_on = False
# For each op, the steps that define and patch it.
_pending: dict[object, list[Callable[[], object]]] = {}


def turn_on() -> None:
    global _is_on
    _is_on = True


def turn_off() -> None:
    """Defines all ops, for code that may expect any member of their classes."""
    global _is_on
    _is_on = False
    for op in list(_pending):
        finish(op)


def is_on() -> bool:
    return _is_on


class _Entrance:
    def __init__(self, op: type, name: str) -> None:
        self._op, self._name = op, name

    def __get__(self, instance: object, owner: type) -> Any:
        finish(self._op)
        return getattr(owner if instance is None else instance, self._name)


def entrances(op: type) -> dict[str, object]:
    """Members for `op` that take its pending steps when they are read."""
    _pending[op] = []
    return {name: _Entrance(op, name) for name in _ENTRANCES}


def put_off(op: type, step: Callable[[], object]) -> bool:
    """False if `op` is defined already, and so the step is for the caller to take."""
    if op in _pending:
        _pending[op].append(step)
    return op in _pending


def finish(op: object) -> None:
    for step in _pending.pop(op, ()):
        step()
