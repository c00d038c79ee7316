"""The passes, one to a module or folder, and the standard pipeline.

The names here are what the manual offers to users' passes.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from musair.rewrite.remarks import add_statistic, remark

if TYPE_CHECKING:
    from musair.analysis.dataflow import backward_slice, trip_count
    from musair.analysis.launches import block_size, launches_of
    from musair.rewrite.barrier_ids import BarrierIds
    from musair.rewrite.builder import Builder
    from musair.rewrite.cloning import clone_function
    from musair.rewrite.launches import add_parameter, remove_parameter

__all__ = [
    "BarrierIds",
    "Builder",
    "add_parameter",
    "add_statistic",
    "backward_slice",
    "block_size",
    "clone_function",
    "launches_of",
    "remark",
    "remove_parameter",
    "trip_count",
]

# These need the dialects, which would slow the start of every command.
_HOMES = {
    "BarrierIds": "musair.rewrite.barrier_ids",
    "Builder": "musair.rewrite.builder",
    "add_parameter": "musair.rewrite.launches",
    "backward_slice": "musair.analysis.dataflow",
    "block_size": "musair.analysis.launches",
    "clone_function": "musair.rewrite.cloning",
    "launches_of": "musair.analysis.launches",
    "remove_parameter": "musair.rewrite.launches",
    "trip_count": "musair.analysis.dataflow",
}


def __getattr__(name: str) -> object:
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'musair.passes' has no attribute '{name}'")
