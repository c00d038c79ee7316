"""Tells which launches can share a kernel, as those of a model's repeated layers do."""

from collections.abc import Hashable, Sequence

from xdsl.ir import Operation, SSAValue

from musair.dialects import musa
from musair.passes.outline_kernels.emit import KernelEmitter


def _structure(op: Operation, numbers: dict[SSAValue, int]) -> Hashable:
    """All of `op` but its locations and the names of its values."""
    regions = []
    for region in op.regions:
        blocks = []
        for block in region.blocks:
            numbers.update({each: len(numbers) + each.index for each in block.args})
            blocks.append((block.arg_types, *(_structure(each, numbers) for each in block.ops)))
        regions.append(tuple(blocks))
    numbers.update({each: len(numbers) + each.index for each in op.results})
    operands = tuple(numbers[each] for each in op.operands)
    properties, attributes = tuple(op.properties.items()), tuple(op.attributes.items())
    return type(op), operands, op.result_types, properties, attributes, *regions


def twin_key(kernel: Operation, emitter: KernelEmitter, buffers: Sequence[SSAValue]) -> Hashable:
    """Equal for two launches if one kernel serves both as well as their own would.

    `--lower-tile` may rely only on what holds in all launches of a kernel, so twins must agree on
    the grid, and on which buffers are known to be aligned. A fault must be reported at its own
    source line, so they must also agree on where the ops that can fault come from.
    """
    aligned = tuple(isinstance(buffer.owner, musa.MallocOp) for buffer in buffers)
    return _structure(kernel, {}), emitter.blocks.constant, aligned, tuple(emitter.fault_sites)
