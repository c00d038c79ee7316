"""The passes, one to a module or folder, and the standard pipeline.

The names here are what the manual offers to users' passes.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from musair.rewrite.remarks import add_statistic, remark

if TYPE_CHECKING:
    from musair.rewrite.builder import Builder

__all__ = ["Builder", "add_statistic", "remark"]

# These need the dialects, which would slow the start of every command.
_HOMES = {
    "Builder": "musair.rewrite.builder",
}


def __getattr__(name: str) -> object:
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'musair.passes' has no attribute '{name}'")
