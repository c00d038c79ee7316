"""The one place where a class of xDSL's is changed, and the record of every change."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from inspect import getattr_static
from types import ModuleType
from typing import Any, NamedTuple, TypeVar

from musair.upstream.patches import deferral

_Function = TypeVar("_Function", bound=Callable[..., Any])
_ABSENT = object()
keep = object.__setattr__
"""Gives a field to a frozen object."""


class Patch(NamedTuple):
    owner: type | ModuleType
    names: tuple[str, ...]
    reason: str
    for_speed: bool = False


PATCHES: list[Patch] = []
"""Those applied so far, in order."""


def patch(
    owner: type | ModuleType,
    reason: str,
    members: Mapping[str, object],
    *,
    new: Collection[str] = (),
    for_speed: bool = False,
) -> None:
    """Gives `owner` these members. It must have each already, unless `new` names it.

    `reason` says what xDSL gets wrong, so that an upgrade can tell whether the patch may go.
    """
    if members:
        deferral.finish(owner)
    for name, member in members.items():
        # Not `hasattr`: an op's operands cannot be read from its class.
        if name not in new and getattr_static(owner, name, _ABSENT) is _ABSENT:
            raise ImportError(f"this version of xDSL has no {owner.__name__}.{name}")
        setattr(owner, name, member)
    if getattr(owner, "__module__", owner.__name__).startswith("xdsl."):
        PATCHES.append(Patch(owner, tuple(members), " ".join(reason.split()), for_speed))


def complete(cls: type, members: Mapping[str, object]) -> None:
    """Gives a class that is being defined those of these members that it does not define itself."""
    for name, member in members.items():
        if vars(cls).get(name) is None:
            setattr(cls, name, member)


def cover(cls: type, members: Mapping[str, object]) -> Callable[[], None]:
    """Gives a class these members until the function that this returns is called."""
    covered = {name: vars(cls)[name] for name in members if name in vars(cls)}

    def uncover() -> None:
        for name in members:
            delattr(cls, name)
        complete(cls, covered)

    for name, member in members.items():
        setattr(cls, name, member)
    return uncover


def replaces(
    owner: type | ModuleType,
    name: str,
    wrap: Callable[[Any], object] | None = None,
    *,
    for_speed: bool = False,
) -> Callable[[_Function], _Function]:
    """Installs the decorated function as `owner.name`, through `wrap` if that is given.

    The function's docstring is the reason.
    """

    def install(function: _Function) -> _Function:
        member = wrap(function) if wrap else function
        patch(owner, function.__doc__ or "", {name: member}, for_speed=for_speed)
        return function

    return install


speeds_up = partial(replaces, for_speed=True)
