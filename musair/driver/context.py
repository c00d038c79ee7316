"""The dialects that musair reads."""

from collections.abc import Callable, Sequence
from functools import partial

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.ir import Attribute, Dialect, Operation, TypeAttribute

from musair.driver.plugins import plugin_dialect, plugin_dialect_names
from musair.driver.universe import OUR_DIALECTS, load_dialect
from musair.upstream import DIALECTS
from musair.upstream.patches import core  # noqa: F401

# Ordinary input names these, and must not pay for the search for plugins.
_NEVER_REPLACED = ("builtin", "ml_program")


class _Context(Context):
    """Looks for a plugin only when the IR names an unknown dialect, since the search is slow."""

    def _look_for_plugin(self, name: str) -> None:
        dialect, dot, _ = name.partition(".")
        if dot and dialect not in self._registered_dialects and (found := plugin_dialect(dialect)):
            self.register_dialect(dialect, lambda: found)

    def get_optional_op(
        self, name: str, *, dialect_stack: Sequence[str] = ()
    ) -> type[Operation] | None:
        self._look_for_plugin(name)
        return super().get_optional_op(name, dialect_stack=dialect_stack)

    def get_optional_type(self, name: str) -> type[TypeAttribute] | None:
        self._look_for_plugin(name)
        return super().get_optional_type(name)

    def get_optional_attr(self, name: str) -> type[Attribute] | None:
        self._look_for_plugin(name)
        return super().get_optional_attr(name)


def _plugins_or(name: str, load: Callable[[], Dialect]) -> Dialect:
    return plugin_dialect(name) or load()


def make_context(allow_unregistered: bool = False, dialects: Sequence[Dialect] = ()) -> Context:
    """A context with our dialects, xDSL's and those of plugins, each imported on first use.

    One of `dialects`, or else a plugin's, takes the name from a dialect of xDSL's that we do not
    lower, such as `stencil`.
    """
    ctx = _Context(allow_unregistered)
    factories: dict[str, Callable[[], Dialect]] = {
        name: load if name in _NEVER_REPLACED else partial(_plugins_or, name, load)
        for name, load in get_all_dialects().items()
    }
    factories |= {each.name: partial(lambda given: given, each) for each in dialects}
    factories |= {name: partial(load_dialect, f"musair.upstream.{name}") for name in DIALECTS}
    for name, factory in (factories | OUR_DIALECTS).items():
        ctx.register_dialect(name, factory)
    return ctx


def dialect_names() -> list[str]:
    """All that a context can load, sorted."""
    return sorted({*make_context().registered_dialect_names, *plugin_dialect_names()})
