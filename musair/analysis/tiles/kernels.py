"""What a tile kernel may hold, and how values travel through its control flow."""

from collections.abc import Iterator, Sequence

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, TensorType, VectorType
from xdsl.ir import Operation, SSAValue
from xdsl.traits import MemoryEffectKind
from xdsl.utils.exceptions import VerifyException

from musair.analysis.effects import effects
from musair.analysis.symbols import children
from musair.dialects import tile
from musair.dialects.common.tiles import is_scalar, shape_of, verify_tile
from musair.dialects.tile.bits import Renaming, renamed, renaming
from musair.dialects.tile.layouts import AnyLayout
from musair.upstream import arith, cf, func, memref, scf
from musair.upstream.locations import error_at

CONTROL = (scf.ForOp, scf.IfOp, scf.WhileOp, scf.IndexSwitchOp)
TERMINATORS = (scf.YieldOp, scf.ConditionOp)
_SCALAR_DIALECTS = ("arith", "math", "affine", "memref", "vector", "musa")
# By name, since a file of tile kernels need not load that dialect.
_PRINTF = "simt.printf"
Rearranging = tile.BroadcastOp | tile.TransposeOp | tile.ReshapeOp


def is_tile(value: SSAValue) -> bool:
    return isinstance(value.type, TensorType)


def is_elementwise(op: Operation) -> bool:
    types = (*op.operand_types, *op.result_types)
    is_arithmetic = op.dialect_name() in ("arith", "math")
    return is_arithmetic and not any(isinstance(type, VectorType) for type in types)


def has_layouts(kernel: tile.KernelOp) -> bool:
    """A verified kernel has them in all its tiles or in none."""
    tiles = (each for op in block_level_ops(kernel) for each in op.results if is_tile(each))
    if (first := next(tiles, None)) is None:
        return kernel.threads is not None
    return tile.layout_of(first) is not None


def rearrangement(op: Rearranging, *, forwards: bool) -> Renaming:
    """From the bits of the source to those of the result, or back."""
    if isinstance(op, tile.ReshapeOp):
        return lambda bit: bit
    source, result = shape_of(op.source), shape_of(op.result)
    if isinstance(op, tile.BroadcastOp):
        pairs = list(enumerate(op.kept))
    else:
        pairs = [(old, new) for new, old in enumerate(op.dims.get_values())]
    if forwards:
        return renaming(source, result, pairs)
    return renaming(result, source, [(new, old) for old, new in pairs])


def source_layout(op: Rearranging, result: AnyLayout) -> AnyLayout:
    """The one from which `op` gives the layout `result` without moving an element."""
    if isinstance(result, tile.SharedLayout):
        assert isinstance(op, tile.TransposeOp)
        dims = op.dims.get_values()
        return result.transposed([dims.index(axis) for axis in range(len(dims))])
    return renamed(result, shape_of(op.source), rearrangement(op, forwards=False))


def handed_over(op: Operation) -> tuple[Sequence[SSAValue], Sequence[SSAValue]]:
    """The last operands of a control op or terminator, and the values that they become."""
    holder = op.parent_op() if isinstance(op, TERMINATORS) else op
    receivers: Sequence[SSAValue] = ()
    if isinstance(holder, scf.ForOp):
        receivers = holder.body.block.args[1:]
    elif isinstance(holder, scf.WhileOp) and not isinstance(op, scf.ConditionOp):
        receivers = holder.before_region.block.args
    elif holder is not None and holder is not op:
        receivers = holder.results
    return op.operands[len(op.operands) - len(receivers) :], receivers


def block_level_ops(root: Operation) -> Iterator[Operation]:
    """In program order, without the bodies of maps and reductions."""
    for op in children(root):
        yield op
        if isinstance(op, CONTROL):
            yield from block_level_ops(op)


def _is_scalar_code(op: Operation) -> bool:
    if any(map(is_tile, (*op.operands, *op.results))):
        return False
    if isinstance(op, (*CONTROL, *TERMINATORS, cf.AssertOp, memref.StoreOp)):
        return True
    kinds = effects(op)
    return (
        op.dialect_name() in _SCALAR_DIALECTS
        and kinds is not None
        and kinds <= {MemoryEffectKind.READ}
    )


def _check_body(holder: Operation) -> None:
    for op in children(holder):
        if not all(is_scalar(type) for type in op.result_types):
            raise error_at(op, f"the body of a '{holder.name}' computes with scalars only")
        for inner in op.walk():
            if inner.name == _PRINTF:
                message = f"the body of a '{holder.name}' cannot print; use tile.print on its tiles"
                raise error_at(inner, message)
            if not (_is_scalar_code(inner) or isinstance(inner, tile.YieldOp | func.CallOp)):
                raise error_at(
                    inner,
                    f"'{inner.name}' cannot stand in the body of a '{holder.name}', which holds "
                    "scalar code only; pass tiles as its inputs",
                )


def check_kernel(kernel: tile.KernelOp) -> None:
    """Refuses what cannot run once per block."""
    for op in block_level_ops(kernel):
        if op.dialect_name() == "tile":
            _check_body(op)
        elif op.name == _PRINTF:
            if op.results[0].first_use is not None:
                raise error_at(op, "in a tile.kernel, the result of 'simt.printf' cannot be used")
        elif not (
            isinstance(op, CONTROL + TERMINATORS) or is_elementwise(op) or _is_scalar_code(op)
        ):
            raise error_at(
                op,
                f"'{op.name}' cannot stand in a tile.kernel, which holds tile ops, elementwise "
                "arith and math, scf loops and branches, scalar loads, stores and asserts, "
                "and simt.printf",
            )
        try:
            for type in op.result_types:
                verify_tile(type)
        except VerifyException as error:
            raise error_at(op, str(error)) from None
        is_constant_tile = isinstance(op, arith.ConstantOp) and is_tile(op.result)
        value = op.properties.get("value")
        if is_constant_tile and not (
            isinstance(value, DenseIntOrFPElementsAttr) and value.is_splat()
        ):
            raise error_at(
                op, "a constant tile has one value in all elements; load others from a parameter"
            )
