"""Inlines the calls that pass tensors, so that fusion sees across them."""

from xdsl.dialects.builtin import ModuleOp, StringAttr, TensorType, UnrankedTensorType
from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint, Rewriter

from musair.dialects.traits import runs_on_device
from musair.passes._linalg.tensor_ops import enclosing_body, is_tensor
from musair.upstream.func import CallOp, FuncOp
from musair.upstream.locations import error_at


def _has_tensor_signature(function: FuncOp) -> bool:
    types = (*function.function_type.inputs, *function.function_type.outputs)
    return any(isinstance(each, TensorType | UnrankedTensorType) for each in types)


def uses_tensors(function: FuncOp) -> bool:
    """Tensors in device code are tiles, and not the tensor compiler's business."""
    if runs_on_device(function):
        return False
    return _has_tensor_signature(function) or any(
        op.dialect_name() == "linalg" or any(map(is_tensor, op.results)) for op in function.walk()
    )


class _Inliner:
    def __init__(self, module: ModuleOp) -> None:
        self.functions = {op.sym_name.data: op for op in module.ops if isinstance(op, FuncOp)}
        self.inlined: set[FuncOp] = set()

    def expand(self, within: Operation) -> None:
        for call in [op for op in within.walk() if isinstance(op, CallOp)]:
            callee = self.functions[call.callee.root_reference.data]
            if _has_tensor_signature(callee) or enclosing_body(call):
                self._inline(call, callee)

    def _inline(self, call: CallOp, callee: FuncOp) -> None:
        name = f"@{callee.sym_name.data}"
        if len(callee.body.blocks) != 1:
            found = "several blocks; use scf for control flow" if callee.body.blocks else "no body"
            raise error_at(call, f"cannot lower the call of {name}, which has {found}")
        values = dict(zip(callee.body.block.args, call.operands, strict=True))
        *ops, end = (op.clone(values) for op in callee.body.block.ops)
        Rewriter.insert_op(ops, InsertPoint.before(call))
        results = list(end.operands)
        end.drop_all_references()
        Rewriter.replace_op(call, [], results)
        self.inlined.add(callee)
        for op in ops:
            self.expand(op)


def inline_calls(module: ModuleOp) -> None:
    """Also inlines calls in the bodies of tensor ops. Private functions left unused are erased.

    The verifier has ruled out recursion.
    """
    inliner = _Inliner(module)
    for function in inliner.functions.values():
        inliner.expand(function)
    called = {op.callee.root_reference.data for op in module.walk() if isinstance(op, CallOp)}
    for name, function in inliner.functions.items():
        private = function.sym_visibility == StringAttr("private")
        if private and name not in called and function in inliner.inlined:
            Rewriter.erase_op(function)
