"""The kernels and weights that the conversion adds to the module."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count

from xdsl.dialects.builtin import (
    MemRefType,
    ModuleOp,
    StringAttr,
    TensorType,
    UnitAttr,
)
from xdsl.ir import Attribute, Operation, Region
from xdsl.rewriter import InsertPoint, Rewriter

from musair.dialects import musa, tile
from musair.passes.outline_kernels.emit import KernelEmitter
from musair.passes.outline_kernels.options import TilingOptions
from musair.passes.outline_kernels.plan import Planner
from musair.rewrite.dead_code import erase_dead_ops
from musair.tensor_graph.shapes import Shapes
from musair.tensor_graph.tensor_ops import is_unused
from musair.upstream import arith, func, memref, scf


def host_type(type: Attribute) -> Attribute:
    return MemRefType(type.element_type, type.shape) if isinstance(type, TensorType) else type


class Symbols:
    """Each new symbol goes ahead of the function that needs it, and is named after it."""

    def __init__(self, module: ModuleOp, options: TilingOptions) -> None:
        self._target = musa.pin_target(module)
        self._options = options
        self._taken = {op.properties.get("sym_name") for op in module.ops}
        self._numbers: defaultdict[str, Iterator[int]] = defaultdict(count)
        # By identity, since comparing or hashing a weight would read all of it.
        self._weights: dict[int, memref.GlobalOp] = {}

    def _name(self, function: func.FuncOp, kind: str) -> StringAttr:
        stem = f"{function.sym_name.data}_{kind}"
        names = (StringAttr(f"{stem}_{number}") for number in self._numbers[stem])
        name = next(name for name in names if name not in self._taken)
        self._taken.add(name)
        return name

    def weight(self, function: func.FuncOp, constant: arith.ConstantOp) -> Operation:
        """A `memref.get_global` of the constant's elements."""
        if (key := id(constant.value)) not in self._weights:
            self._weights[key] = weight = memref.GlobalOp.create(
                properties={
                    "sym_name": self._name(function, "weight"),
                    "sym_visibility": StringAttr("private"),
                    "type": host_type(constant.result.type),
                    "initial_value": constant.value,
                    "constant": UnitAttr(),
                }
            )
            weight.location = constant.location
            Rewriter.insert_op(weight, InsertPoint.before(function))
        return memref.GetGlobalOp(self._weights[key].sym_name.data, self._weights[key].type)

    def kernel(
        self, function: func.FuncOp, shapes: Shapes, fused: scf.ExecuteRegionOp
    ) -> tuple[str, KernelEmitter] | None:
        """Writes the kernel of a fused region, unless its results are empty."""
        if (plan := Planner(shapes, fused, self._target, self._options).plan()) is None:
            return None
        emitter = KernelEmitter(shapes, plan, self._options.allow_tf32)
        body = emitter.emit()
        name = self._name(function, plan.first.name.split(".")[1]).data
        kernel = tile.KernelOp(name, body.arg_types, Region(body))
        kernel.location = plan.first.location
        erase_dead_ops(kernel, is_unused)
        Rewriter.insert_op(kernel, InsertPoint.before(function))
        return name, emitter
