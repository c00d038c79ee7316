"""Gives a Python caller what the entry wrote into its memref arguments."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from musair.diagnostics import InputError
from musair.driver.signature import Signature
from musair.runtime.arrays import Array, as_bytes


def _overlaps_itself(array: Array) -> bool:
    """Whether elements may share memory, as those of a broadcast or a sliding window do."""
    reach = array.itemsize
    for stride, extent in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if extent > 1 and stride < reach:
            return True
        reach += stride * (extent - 1)
    return False


def write_back(signature: Signature, given: Sequence[object], changes: Mapping[int, Array]) -> None:
    """`changes` has the new contents by the argument's number. Writes all of them, or none."""
    ports = signature.arguments
    views = {number: ports[number].view(given[number]) for number in changes}
    for number, view in views.items():
        if not view.flags.writeable or _overlaps_itself(view):
            raise InputError(
                f"'@{signature.name}' writes {ports[number].label}, but the "
                f"{type(given[number]).__name__} given for it cannot take the new values; "
                "pass a writable array, such as numpy.array makes",
                signature.position,
            )
    for first, second in combinations(views, 2):
        if np.shares_memory(views[first], views[second]):
            raise InputError(
                f"'@{signature.name}' writes both {ports[first].label} and {ports[second].label}, "
                "but they share memory; pass an array for each",
                signature.position,
            )
    for number, view in views.items():
        # A float32 array that stands for bf16 keeps its precision wherever nothing was written.
        before, after = ports[number].accept(view), changes[number]
        differs = (as_bytes(before) != as_bytes(after)).any(axis=-1)
        np.copyto(view, after, casting="unsafe", where=differs)
