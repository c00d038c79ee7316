"""Finds the functions on tensors, and refuses what cannot be lowered in them."""

from math import prod

from xdsl.dialects.builtin import (
    AnyFloat,
    IndexType,
    IntegerType,
    MemRefType,
    ModuleOp,
    NoneAttr,
    TensorType,
    UnrankedTensorType,
    UnrealizedConversionCastOp,
)
from xdsl.ir import Attribute, Operation

from musair.analysis.effects import may_write
from musair.analysis.symbols import written_name
from musair.dialects.traits import runs_on_device
from musair.tensor_graph.bodies import misplaced
from musair.tensor_graph.tensor_ops import (
    enclosing_body,
    is_computed,
    is_fused,
    is_tensor,
    touches_tensors,
)
from musair.upstream import arith, func, scf, tensor
from musair.upstream.linalg import SoftmaxOp
from musair.upstream.locations import error_at
from musair.upstream.tensor import RankOp
from musair.verify.unlowered import NO_BUFFERS

_READERS = (tensor.DimOp, tensor.ExtractOp, RankOp)
_OTHERS = (
    *(arith.ConstantOp, tensor.ReshapeOp, SoftmaxOp, func.ReturnOp),
    *(scf.ForOp, scf.WhileOp, scf.IfOp, scf.IndexSwitchOp, scf.ExecuteRegionOp),
    *(scf.YieldOp, scf.ConditionOp),
)
# In a body, the ops of these give values and make assertions, and do nothing else.
_COMPUTING_DIALECTS = ("arith", "math", "affine", "scf", "cf", "tensor", "linalg", "builtin")
# Their bytes, and their sizes once rounded up to tiles, can still be counted in an index.
_MOST_ELEMENTS = 2**59


def has_tensor_signature(function: func.FuncOp) -> bool:
    types = (*function.function_type.inputs, *function.function_type.outputs)
    return any(isinstance(each, TensorType | UnrankedTensorType) for each in types)


def _uses_tensors(function: func.FuncOp) -> bool:
    """Tensors in device code are tiles, and not the tensor compiler's business."""
    if runs_on_device(function):
        return False
    return has_tensor_signature(function) or any(
        op.dialect_name() == "linalg" or any(map(is_tensor, op.results)) for op in function.walk()
    )


def tensor_functions(module: ModuleOp) -> list[func.FuncOp]:
    return [op for op in module.ops if isinstance(op, func.FuncOp) and _uses_tensors(op)]


def _check_type(op: Operation, type: Attribute) -> None:
    if isinstance(type, UnrankedTensorType):
        raise error_at(op, f"cannot lower the unranked {type}; give it a rank")
    if not isinstance(type, TensorType):
        return
    if not isinstance(type.encoding, NoneAttr):
        raise error_at(op, f"cannot lower {type}, which has an encoding; use a dense tensor")
    if prod(extent for extent in type.get_shape() if extent > 0) > _MOST_ELEMENTS:
        raise error_at(op, f"cannot lower {type}, which is too large for 64-bit addresses")
    element = type.element_type
    widths = (1, 8, 16, 32, 64) if isinstance(element, IntegerType) else (8, 16, 32, 64)
    if not isinstance(element, IndexType) and not (
        isinstance(element, IntegerType | AnyFloat) and element.bitwidth in widths
    ):
        raise error_at(
            op,
            f"cannot lower tensors of {element}; use index, i1, or integers and floats "
            "of 8, 16, 32 or 64 bits",
        )


def refuse_writes_in_bodies(function: func.FuncOp) -> None:
    """Call it before unused tensors are erased, since such a write would go with them."""
    for op in function.walk():
        if op.dialect_name() not in _COMPUTING_DIALECTS and enclosing_body(op) and may_write(op):
            raise misplaced(op)


def check_supported(function: func.FuncOp) -> None:
    if len(function.body.blocks) != 1:
        found = "several blocks; use scf for control flow" if function.body.blocks else "no body"
        raise error_at(function, f"cannot lower a function on tensors that has {found}")
    for type in function.function_type.inputs:
        _check_type(function, type)
    for op in function.body.walk():
        if touches_tensors(op):
            _check_op(op)
        if not op.regions:
            continue
        branches = any(len(region.blocks) > 1 for region in op.regions) and not enclosing_body(op)
        if branches and (is_fused(op) or any(map(touches_tensors, op.walk()))):
            raise error_at(op, f"cannot lower '{op.name}' on tensors with several blocks")


def _check_op(op: Operation) -> None:
    for type in op.result_types:
        _check_type(op, type)
    if isinstance(op, _READERS):
        return
    if body := enclosing_body(op):
        raise error_at(op, f"cannot lower '{op.name}' on tensors inside '{body.name}'; move it out")
    if not is_computed(op) and not isinstance(op, _OTHERS):
        name = written_name(op)
        hint = "use ops of linalg, tensor, arith, math and scf"
        if isinstance(op, UnrealizedConversionCastOp):
            hint = "it may only change the sign of an integer type"
            if any(isinstance(each, MemRefType) for each in (*op.operand_types, *op.result_types)):
                hint = NO_BUFFERS
        raise error_at(op, f"cannot lower '{name}' on tensors; {hint}")
