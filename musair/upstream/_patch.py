"""The one way in which xDSL's classes are changed."""

from collections.abc import Callable
from typing import Any, TypeVar

_Function = TypeVar("_Function", bound=Callable[..., Any])


def replaces(
    owner: type, name: str, wrap: Callable[[Any], object] | None = None
) -> Callable[[_Function], _Function]:
    """Installs the decorated function as `owner.name`, through `wrap` if that is given."""

    def install(function: _Function) -> _Function:
        if not hasattr(owner, name):
            raise ImportError(f"this version of xDSL has no {owner.__name__}.{name}")
        setattr(owner, name, wrap(function) if wrap else function)
        return function

    return install
