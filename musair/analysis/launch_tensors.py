"""Which tensors a launch made from `linalg` works on, for those who look at its buffers.

A buffer holds one tensor after another, and a kernel sees it flattened or transposed, so the host's
values do not tell. Like other debug information, this is kept in a location: the launch's.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    FusedLoc,
    LocationAttr,
    StringAttr,
    TensorType,
)
from xdsl.ir import Attribute, SSAValue

from musair.dialects import musa

_KEY = "musa.tensors"


class ViewedTensor(NamedTuple):
    """It lies in row-major order at the start of the buffer. `view` is the argument's type."""

    name: str
    shape: tuple[int, ...]
    view: Attribute


def location_with_tensors(
    location: LocationAttr, launch: musa.LaunchOp, views: Sequence[tuple[SSAValue, Attribute]]
) -> LocationAttr:
    """`views` has the tensor and the type of each memref argument."""
    rows = [ArrayAttr([StringAttr(each.name_hint or ""), each.type, view]) for each, view in views]
    entry = ArrayAttr([StringAttr(launch.kernel.root_reference.data), *rows])
    return FusedLoc(ArrayAttr([location]), DictionaryAttr({_KEY: entry}))


def _entry(location: Attribute) -> Any:
    metadata = location.metadata if isinstance(location, FusedLoc) else None
    return metadata.data.get(_KEY) if isinstance(metadata, DictionaryAttr) else None


def without_tensors(location: LocationAttr) -> Attribute:
    """The very object that `location_with_tensors` was given, or else `location`."""
    if isinstance(location, FusedLoc) and _entry(location) is not None:
        return next(iter(cast(ArrayAttr[Attribute], location.locations)), location)
    return location


def viewed_tensors(launch: musa.LaunchOp) -> list[ViewedTensor]:
    """Empty for another kernel's launch, which a pass may have given this one's location."""
    entry = _entry(launch.location)
    kernel, *rows = entry.data if isinstance(entry, ArrayAttr) and entry.data else [None]
    if kernel != StringAttr(launch.kernel.root_reference.data):
        return []
    tensors = []
    for row in rows:
        match getattr(row, "data", None):
            case (StringAttr() as name, TensorType() as type, view):
                tensors.append(ViewedTensor(name.data, type.get_shape(), view))
    return tensors
