"""--lower-simt."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import MemRefType, ModuleOp
from xdsl.ir import Block, Operation, Region
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter
from xdsl.utils.exceptions import VerifyException

from musair.analysis.ranges import Ranges
from musair.analysis.stack_cells import may_outlive_scope, refuse_lasting_cells
from musair.dialects import musa, ref, simt
from musair.dialects.traits import runs_on_device
from musair.passes.lower_simt.calls import LaunchLowering, split_two_sided_functions
from musair.passes.lower_simt.expansions import EXPANSIONS, LOOP_EXPANSIONS
from musair.passes.lower_simt.host import HOST_EXPANSIONS
from musair.passes.lower_simt.memrefs import MemrefLowering
from musair.passes.lower_simt.threads import THREAD_LOWERINGS
from musair.passes.lower_simt.views import cast_pointer
from musair.rewrite.builder import Builder, replace_results
from musair.rewrite.memref_checks import MemrefChecks
from musair.rewrite.parallel_loops import serialize_parallel_loops
from musair.rewrite.scf_to_cf import lower_scf
from musair.upstream import func, memref
from musair.upstream.dominance import walk_dominator_tree
from musair.upstream.locations import blaming, error_at
from musair.verify.unfinished import refuse_unfinished_kernels

__all__ = ["LowerSimt"]

_LOWERINGS = THREAD_LOWERINGS | EXPANSIONS
_Function = func.FuncOp | simt.KernelOp | ref.KernelOp


@dataclass(frozen=True)
class LowerSimt(ModulePass):
    """Lowers `simt`, the memrefs of device code, `affine` and `scf` to `ref`, pointers and `cf`.

    A memref parameter becomes a pointer and whichever of its offset, sizes and strides are
    dynamic; launches and calls change to match. `tme` and `tce` ops stay as they are. An index
    that may leave its dimension gets a `ref.check`, unless it would leave the allocation too, and
    a loop's step that may not be positive gets a `cf.assert`.

        %v = memref.load %x[%i] : memref<?xf32, 1>

    becomes

        %0 = arith.muli %i, %four : index
        %1 = musa.ptr_add %x, %0 : !musa.ptr<global>, index
        %v = ref.load %1 : !musa.ptr<global> -> f32
    """

    name = "lower-simt"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        refuse_unfinished_kernels(op)
        split_two_sided_functions(op)
        # What follows calls or launches must see them all as they were.
        for function in (member for member in op.ops if isinstance(member, _Function)):
            serialize_parallel_loops(function)
            if runs_on_device(function):
                refuse_lasting_cells(function)
        checks = MemrefChecks(Ranges(op), ref.CheckOp, is_engine=True)
        for member in list(op.ops):
            if isinstance(member, ModuleOp):
                self.apply(ctx, member)
            elif isinstance(member, _Function):
                with blaming(member, named=True):
                    _lower_function(member, checks)
            elif member.dialect_name() == "vf":
                raise error_at(member, f"run --lower-vf before --lower-simt, for '{member.name}'")
            elif runs_on_device(member) and any(map(_passes_memrefs, member.walk())):
                raise error_at(member, "run --lower-tile first: this kernel's calls pass memrefs")


def _passes_memrefs(op: Operation) -> bool:
    types = (*op.operand_types, *op.result_types)
    return isinstance(op, func.CallOp) and any(isinstance(type, MemRefType) for type in types)


def _reachable_blocks(body: Region) -> list[Block]:
    """The blocks, each after those that dominate it. The unreachable ones are erased."""
    order = [block for block, entering in walk_dominator_tree(body) if entering]
    reachable = set(order)
    for block in [block for block in body.blocks if block not in reachable]:
        body.detach_block(block).drop_all_references()
    return order


def _end_scoped_allocas(builder: Builder, function: _Function) -> None:
    """The scopes themselves are about to go."""
    for scope in [op for op in function.walk() if isinstance(op, memref.AllocaScopeOp)]:
        *ops, builder.cursor = scope.scope.block.ops
        for op in ops:
            if isinstance(op, memref.AllocaOp | simt.LocalOp) and may_outlive_scope(op, scope):
                pointer = builder.insert(musa.PointerOfOp(op)).result
                builder.insert(musa.EndLifetimeOp(cast_pointer(builder, pointer, musa.LOCAL_PTR)))


def _lower_function(function: _Function, checks: MemrefChecks) -> None:
    on_device = runs_on_device(function)
    if function.body.first_block is None:
        if on_device:
            MemrefLowering.expand_signature(function)
        return
    if on_device:
        checks.insert_into(function)
    builder = Builder.in_function(function)
    expansions = LOOP_EXPANSIONS if on_device else HOST_EXPANSIONS
    for op in [op for op in function.walk() if type(op) in expansions]:
        builder.cursor = op
        with blaming(op, named=True):
            replace_results(op, expansions[type(op)](builder, op))
    if on_device:
        _end_scoped_allocas(builder, function)
    lower_scf(function.body, checks.ranges)
    blocks = _reachable_blocks(function.body)
    memrefs = MemrefLowering(builder) if on_device else None
    launches = LaunchLowering(builder)
    for block in blocks:
        ops = list(block.ops)
        builder.cursor = ops[0]
        if memrefs:
            memrefs.expand_arguments(block)
        with _blaming_cursor(builder):
            for op in ops:
                builder.cursor = op
                if not (memrefs and memrefs.lower(op)):
                    _lower_op(builder, launches, op)
    if memrefs:
        memrefs.erase_originals()
        memrefs.expand_signature(function)
    builder.sweep()
    if isinstance(function, simt.KernelOp):
        Rewriter.replace_op(function, ref.KernelOp.taking_over(function))


@contextmanager
def _blaming_cursor(builder: Builder) -> Iterator[None]:
    try:
        yield
    except VerifyException:
        with blaming(builder.cursor, named=True):
            raise


def _lower_op(builder: Builder, launches: LaunchLowering, op: Operation) -> None:
    if lowering := _LOWERINGS.get(type(op)):
        replace_results(op, lowering(builder, op))
    elif isinstance(op, musa.LaunchOp):
        launches.lower(op)
    elif op.dialect_name() == "vf":
        raise error_at(op, f"run --lower-vf before --lower-simt, for '{op.name}'")
