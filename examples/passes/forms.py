"""Finds the loops that the two passes can rewrite. A remark says why any other is left alone."""

from xdsl.dialects.builtin import IndexType, MemRefType, TensorType, f32

from musair.analysis.effects import effects, may_write
from musair.dialects import musa, simt, tile, tme
from musair.passes import backward_slice, launches_of, remark, trip_count
from musair.upstream import scf


def copy_loops(module):
    """Gives the loop, guard, wait and buffer of each load in this form:

    scf.for %k = ... {
      %start = musa.pointer_of %buffer
      scf.if %is_first_warp { tme.load %start, ... barrier %full }
      %phase = tme.barrier_arrive %full
      tme.barrier_wait %full phase %phase
      // Reads, arithmetic and block barriers.
    }
    """
    for load in [op for op in module.walk() if isinstance(op, tme.LoadOp)]:
        guard = load.parent_op()
        if flaw := flaw_of_copy(load, guard, guard.parent_op()):
            remark(guard, f"left alone: {flaw}")
        else:
            wait = with_effects(guard.parent.ops)[2]
            yield guard.parent_op(), guard, wait, load.destination.owner.memref


def with_effects(ops):
    return [op for op in ops if effects(op) != frozenset() and not isinstance(op, simt.BarrierOp)]


def flaw_of_copy(load, guard, loop):
    start, steps = load.destination.owner, with_effects(guard.parent.ops)
    if (
        not isinstance(loop, scf.ForOp)
        or not isinstance(start, musa.PointerOfOp)
        or [type(op) for op in steps[:3]] != [scf.IfOp, tme.BarrierArriveOp, tme.BarrierWaitOp]
        or with_effects(guard.walk()) != [guard, load]
    ):
        return "its loop has another form"
    _, arrive, wait, *reads = steps
    if list(wait.operands) != [load.barrier, arrive.result] or any(map(may_write, reads)):
        return "its loop must wait for it, and then only read"
    if load.box or start.indices or not is_private(start.memref, loop):
        return "it needs a constant box, and a buffer of its own"
    if backward_slice(guard.cond, loop) is None:
        return "it must run in every iteration"
    counter = loop.body.block.args[0]
    if guard.results or backward_slice(guard, loop, [counter, start.memref]) is None:
        return "it depends on memory or on earlier iterations"
    return None


def is_private(buffer, loop):
    """Whether it is a shared buffer that shares its bytes with none, and only the loop sees."""
    return (
        isinstance(buffer.owner, simt.SharedOp)
        and buffer.owner.offset is None
        and all(loop.is_ancestor(use.operation) for use in buffer.uses)
        and not any(isinstance(type, musa.PointerType | MemRefType) for type in loop.result_types)
    )


def product_loops(module, least_trips):
    """Gives the kernel, product and store of each kernel in this form:

    %sum = scf.for ... iter_args(%so_far = %first) {
      %next = tile.dot %a, %b, %so_far
      scf.yield %next
    }
    tile.store %sum, %out[...]
    """
    for dot in [op for op in module.walk() if isinstance(op, tile.DotOp)]:
        loop = dot.parent_op()
        if flaw := flaw_of_product(dot, loop, loop.parent_op(), least_trips):
            remark(dot, f"left alone: {flaw}")
        else:
            yield loop.parent_op(), dot, loop.res[0].get_user_of_unique_use()


def flaw_of_product(dot, loop, kernel, least_trips):
    if not (0 < least_trips <= (trip_count(loop) or 0) and isinstance(kernel, tile.KernelOp)):
        return f"it needs a loop of at least {least_trips} iterations, outside any other"
    carried, yielded = list(loop.body.block.args[1:]), list(loop.body.block.last_op.operands)
    if carried != [dot.c] or yielded != [dot.result] or not dot.c.has_one_use():
        return "its loop must only sum the products"
    store = loop.res[0].get_user_of_unique_use()
    *body, _ = kernel.body.ops
    if not isinstance(store, tile.StoreOp) or list(filter(may_write, body)) != [store]:
        return "the kernel must store the sum as it is, and nothing else"
    out = store.memory.type
    if store.dims or out.element_type != f32 or not out.has_static_shape():
        return "it needs a plain f32 result of a constant size"
    axes = [op.axis.data for op in kernel.walk() if isinstance(op, tile.BlockIdOp)]
    if musa.Axis.Z in axes or loop.lb.type != IndexType() or not launches_of(kernel):
        return "it needs launches with a free z axis, and a counter that is an index"
    if store.value.type != TensorType(f32, store.value.type.get_shape()):
        return "its tiles have layouts already"
    return None
