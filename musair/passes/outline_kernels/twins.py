"""Tells which launches can share a kernel, as those of a model's repeated layers do.

Regions that read alike are found before any work is spent on them. Others may still come to the
same code, which shows once that has been written.
"""

from collections.abc import Hashable, Sequence

from xdsl.dialects.builtin import FloatAttr, IntegerAttr
from xdsl.ir import Operation, SSAValue

from musair.dialects import musa
from musair.passes.outline_kernels.emit import KernelEmitter
from musair.tensor_graph.graph import INDEX
from musair.tensor_graph.shapes import Shapes
from musair.tensor_graph.tensor_ops import is_tensor
from musair.upstream import arith


class _Structure:
    """`parts` has all of an op but its locations, the names of its values and what it is given."""

    def __init__(self, op: Operation) -> None:
        self.parts: list[Hashable] = []
        self.given: list[SSAValue] = []
        self._numbers: dict[SSAValue, int] = {}
        self._add(op)

    def _add(self, op: Operation) -> None:
        parts, numbers = self.parts, self._numbers
        parts += (type(op), *op.properties.items(), op.result_types, *op.attributes.items())
        # An op with branches has no twin.
        parts += op.successors
        for operand in op.operands:
            if operand not in numbers:
                numbers[operand] = len(numbers)
                self.given.append(operand)
            parts.append(numbers[operand])
        for region in op.regions:
            parts.append("region")
            for block in region.blocks:
                parts += ("block", block.arg_types)
                for argument in block.args:
                    numbers[argument] = len(numbers)
                for inner in block.ops:
                    self._add(inner)
            parts.append("end")
        for result in op.results:
            numbers[result] = len(numbers)


def _known_of(shapes: Shapes, value: SSAValue) -> Hashable:
    """All that the plan of a kernel can learn of a value from outside its region."""
    if is_tensor(value):
        return value.type, shapes.of(value)
    if value.type == INDEX:
        return shapes.listed(value)
    op = value.owner
    if isinstance(op, arith.ConstantOp) and isinstance(op.value, IntegerAttr | FloatAttr):
        return op.value
    return value.type


def region_key(shapes: Shapes, fused: Operation) -> tuple[Hashable, list[SSAValue]]:
    """Equal for two regions that get the same code, but for its locations.

    The list has what the region reads and gives, in an order that is the same for both.
    """
    structure = _Structure(fused)
    known = tuple(_known_of(shapes, value) for value in structure.given)
    return (tuple(structure.parts), known), [*structure.given, *fused.results]


def code_key(kernel: Operation, emitter: KernelEmitter) -> Hashable:
    """Equal for two kernels if one serves as well as both, on buffers of the same `alignments`.

    `--lower-tile` may rely only on what holds in all launches of a kernel, so twins must agree on
    the grid. A fault must be reported at its own source line, so they must also agree on where
    the ops that can fault come from.
    """
    return tuple(_Structure(kernel).parts), emitter.blocks.constant, tuple(emitter.fault_sites)


def alignments(buffers: Sequence[SSAValue]) -> tuple[bool, ...]:
    """Which buffers are known to be aligned."""
    return tuple(isinstance(buffer.owner, musa.MallocOp) for buffer in buffers)
