"""The kernels and weights that the conversion adds to the module."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import count

from xdsl.dialects.builtin import (
    MemRefType,
    ModuleOp,
    StringAttr,
    TensorType,
    UnitAttr,
)
from xdsl.ir import Attribute, Dialect, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from musair.dialects import musa, tile
from musair.passes.outline_kernels.emit import KernelEmitter
from musair.passes.outline_kernels.options import TilingOptions
from musair.passes.outline_kernels.plan import Planner
from musair.passes.outline_kernels.twins import twin_key
from musair.rewrite.dead_code import erase_dead_ops
from musair.rewrite.remarks import remark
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
        self._kernels: dict[tuple[func.FuncOp, Hashable], str] = {}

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

    def write(self, shapes: Shapes, fused: scf.ExecuteRegionOp) -> KernelEmitter | None:
        """Writes the body of a fused region's kernel, unless its results are empty."""
        if (plan := Planner(shapes, fused, self._target, self._options).plan()) is None:
            return None
        emitter = KernelEmitter(shapes, plan, self._options.allow_tf32)
        emitter.emit()
        return emitter

    def kernel(
        self, function: func.FuncOp, emitter: KernelEmitter, buffers: Sequence[SSAValue]
    ) -> str:
        """The name of a kernel with that body, to launch on views of these buffers."""
        first, body = emitter.plan.first, emitter.writer.body
        # It gets its name once it is known to have no twin.
        kernel = tile.KernelOp("", body.arg_types, Region(body))
        erase_dead_ops(kernel, is_unused)
        key = function, twin_key(kernel, emitter, buffers)
        if twin := self._kernels.get(key):
            remark(first, f"'{first.name}' shares the kernel @{twin} with an earlier op")
            return twin
        kernel.sym_name = self._name(function, Dialect.split_name(first.name)[1])
        kernel.location = first.location
        Rewriter.insert_op(kernel, InsertPoint.before(function))
        self._kernels[key] = kernel.sym_name.data
        return kernel.sym_name.data
