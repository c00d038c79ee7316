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
from xdsl.ir import Attribute, Dialect, Operation
from xdsl.rewriter import InsertPoint, Rewriter

from musair.dialects import musa, tile
from musair.passes.outline_kernels.options import TilingOptions
from musair.upstream import arith, func, memref


def host_type(type: Attribute) -> Attribute:
    return MemRefType(type.element_type, type.shape) if isinstance(type, TensorType) else type


class Symbols:
    """Each new symbol goes ahead of the function that needs it, and is named after it."""

    def __init__(self, module: ModuleOp, options: TilingOptions) -> None:
        self.target = musa.pin_target(module)
        self.options = options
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

    def add_kernel(self, function: func.FuncOp, kernel: tile.KernelOp, first: Operation) -> None:
        """Names the kernel after the op `first`."""
        kernel.sym_name = self._name(function, Dialect.split_name(first.name)[1])
        kernel.location = first.location
        Rewriter.insert_op(kernel, InsertPoint.before(function))
