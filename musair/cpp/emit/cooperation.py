"""Barriers, fences, votes, shuffles, atomics and a thread's asynchronous copies."""

from collections.abc import Mapping

from xdsl.dialects.builtin import IntegerType, f32, f64
from xdsl.ir import Attribute, SSAValue

from musair.analysis.combiners import Combiner, combiner
from musair.cpp.emit.arithmetic import apply, bit_cast
from musair.cpp.emit.memrefs import view_of
from musair.cpp.emit.numbers import Number, bits_of, is_integer, is_narrow_float, number_type
from musair.cpp.emit.orders import SCOPE_SUFFIXES, fenced, write_fence
from musair.cpp.emit.writer import Writer, rule
from musair.dialects import simt
from musair.dialects.musa import AtomicKind, MemoryOrder, Scope
from musair.dialects.traits import runs_on_device, runs_on_host
from musair.hardware.targets import LANE_GROUP, THREAD_COPY_ALIGNMENT
from musair.upstream import arith, memref
from musair.upstream.checks import require

_IS_COOPERATIVE = "cooperative_groups::this_grid().is_valid()"
_WORD = {32: "unsigned"}
_WORDS = {**_WORD, 64: "unsigned long long"}
_UNSIGNED = {16: "unsigned short", **_WORDS}
_SIGNED = {32: "int", 64: "long long"}

# What an atomic does: an op of `arith`, or one of `_UPDATES`.
_Update = Combiner | AtomicKind
_UPDATES = {
    AtomicKind.EXCH: "{1}",
    AtomicKind.INC: "{0} >= {1} ? 0 : {0} + 1",
    AtomicKind.DEC: "{0} == 0 || {0} > {1} ? {1} : {0} - 1",
}
# The function, and the type that it takes at each width that the runtime has it for.
_NATIVE: dict[_Update, tuple[str, Mapping[int, str]]] = {
    arith.AddiOp: ("atomicAdd", _WORDS),
    arith.SubiOp: ("atomicSub", _WORD),
    AtomicKind.EXCH: ("atomicExch", _WORDS),
    arith.MinSIOp: ("atomicMin", _SIGNED),
    arith.MaxSIOp: ("atomicMax", _SIGNED),
    arith.MinUIOp: ("atomicMin", _WORDS),
    arith.MaxUIOp: ("atomicMax", _WORDS),
    AtomicKind.INC: ("atomicInc", _WORD),
    AtomicKind.DEC: ("atomicDec", _WORD),
    arith.AndIOp: ("atomicAnd", _WORDS),
    arith.OrIOp: ("atomicOr", _WORDS),
    arith.XOrIOp: ("atomicXor", _WORDS),
    arith.AddfOp: ("atomicAdd", _WORD),
}


def _require_whole_block(w: Writer, threads: SSAValue | None) -> None:
    require(
        threads is None,
        f"{w.unit.language.name} has no barrier for a part of a block, which VF functions need",
    )


@rule(simt.BarrierOp)
def _barrier(w: Writer, op: simt.BarrierOp) -> None:
    _require_whole_block(w, op.threads)
    w.line("__syncthreads();")


@rule(simt.BarrierVoteOp)
def _barrier_vote(w: Writer, op: simt.BarrierVoteOp) -> None:
    _require_whole_block(w, op.threads)
    w.define(op.result, f"__syncthreads_{op.tally.data}({w[op.predicate]})")


@rule(simt.WarpSyncOp)
def _warp_sync(w: Writer, op: simt.WarpSyncOp) -> None:
    w.line(f"__syncwarp({w[op.mask]});")


@rule(simt.FenceOp)
def _fence(w: Writer, op: simt.FenceOp) -> None:
    if op.memory_order is not MemoryOrder.RELAXED:
        write_fence(w, op.scope.data)


@rule(simt.VoteOp)
def _vote(w: Writer, op: simt.VoteOp) -> None:
    w.define(op.result, f"__{op.kind.data}_sync({w[op.mask]}, {w[op.predicate]})")


@rule(simt.ActiveMaskOp)
def _active_mask(w: Writer, op: simt.ActiveMaskOp) -> None:
    w.define(op.result, "__activemask()")


@rule(simt.ShuffleOp)
def _shuffle(w: Writer, op: simt.ShuffleOp) -> None:
    mode = "" if op.mode.data is simt.ShuffleMode.INDEX else f"_{op.mode.data}"
    # The default would be the warp size, which may be 128.
    width = LANE_GROUP if op.width is None else w.term(op.width)

    def shuffled(value: str) -> str:
        return f"__shfl{mode}_sync({w[op.mask]}, {value}, {w.term(op.lane)}, {width})"

    number = w.number(op.value)
    if number.type in (f32, f64):
        expression = shuffled(number.text)
    elif is_narrow_float(number.type):
        bits = IntegerType(bits_of(number.type))
        moved = shuffled(f"unsigned({bit_cast(number, bits)})")
        expression = bit_cast(Number(f"{number_type(bits)}({moved})", bits), number.type)
    else:
        word = _UNSIGNED[64 if bits_of(number.type) > 32 else 32]
        expression = f"({w.unit.type(number.type)}){shuffled(f'({word}){number}')}"
    w.compute(op.result, expression)


def _word(type: Attribute) -> str:
    require(bits_of(type) in _UNSIGNED, f"an atomic takes 16, 32 or 64 bits, got {type}")
    return _UNSIGNED[bits_of(type)]


def _updated(kind: _Update, old: Number, operand: Number) -> str:
    if isinstance(kind, AtomicKind):
        return _UPDATES[kind].format(old, operand)
    return apply(kind, operand.type, old, operand)


def _suffix(scope: Scope, type: Attribute) -> str:
    """The runtime has no scopes for 16 bits."""
    return SCOPE_SUFFIXES[scope] if bits_of(type) in _WORDS else ""


def _atomic_call(
    w: Writer, kind: _Update, address: str, operand: Number, scope: Scope = Scope.DEVICE
) -> str:
    type, word = operand.type, _word(operand.type)
    function, words = _NATIVE.get(kind, ("", {}))
    if bits_of(type) in words and (is_integer(type) or type == f32):
        word = "float" if type == f32 else words[bits_of(type)]
        return f"{function}{_suffix(scope, type)}(({word} *){address}, ({word}){operand})"
    old, held = Number(w.names.fresh("old"), type), number_type(type)
    update = f"[&]({held} {old}) {{ return {_updated(kind, old, operand)}; }}"
    helper = "update_for_system" if _suffix(scope, type) == "_system" else "update_atomically"
    return f"musair::{helper}<{held}>(({word} *){address}, {update})"


def _update(w: Writer, result: SSAValue, call: str) -> None:
    if result.uses:
        w.define(result, call)
    else:
        w.line(f"{call};")


@rule(simt.AtomicOp)
def _atomic(w: Writer, op: simt.AtomicOp) -> None:
    kind = op.kind.data if op.kind.data in _UPDATES else combiner(op.kind.data, op.value.type)
    with fenced(w, op):
        _update(
            w, op.result, _atomic_call(w, kind, w[op.pointer], w.number(op.value), op.memory_scope)
        )


@rule(memref.AtomicRMWOp)
def _memref_atomic(w: Writer, op: memref.AtomicRMWOp) -> None:
    name = memref.atomic_kind(op)
    kind = AtomicKind.EXCH if name == "assign" else combiner(name, op.value.type)
    view, indices, operand = view_of(w, op.memref), w.terms(op.indices), w.number(op.value)
    if not runs_on_host(w.function):
        _update(w, op.result, _atomic_call(w, kind, view.address(indices), operand))
        return
    old = Number(w.declare(op.result), operand.type)
    if on_both := runs_on_device(w.function):
        w.line(f"#ifdef __{w.unit.language.name}_ARCH__")
        w.line(f"{old} = {_atomic_call(w, kind, view.address(indices), operand)};")
        w.line("#else")
    # The host has one thread.
    w.line(f"{old} = {view.element(indices)};")
    w.line(f"{view.element(indices)} = {_updated(kind, old, operand)};")
    if on_both:
        w.line("#endif")


@rule(simt.AtomicCasOp)
def _compare_and_swap(w: Writer, op: simt.AtomicCasOp) -> None:
    word = _word(op.value.type)
    operands = f"({word} *){w[op.pointer]}, ({word}){w[op.expected]}, ({word}){w[op.value]}"
    with fenced(w, op):
        w.define(op.result, f"atomicCAS{_suffix(op.memory_scope, op.value.type)}({operands})")


@rule(simt.CopyAsyncOp)
def _copy_async(w: Writer, op: simt.CopyAsyncOp) -> None:
    ends, piece = (
        w.listed([op.destination, op.source]),
        min(op.size, op.alignment, THREAD_COPY_ALIGNMENT),
    )
    reads = op.size if op.reads is None else w.term(op.reads)
    w.line(f"musair::copy_async<{op.size}, {piece}>({ends}, {reads});")


@rule(simt.CopyCommitOp)
def _copy_commit(w: Writer, op: simt.CopyCommitOp) -> None:
    w.line("__pipeline_commit();")


@rule(simt.CopyWaitOp)
def _copy_wait(w: Writer, op: simt.CopyWaitOp) -> None:
    if op.pending is None:
        w.line("__pipeline_commit();")
    w.line(f"__pipeline_wait_prior({0 if op.pending is None else op.pending.value.data});")


@rule(simt.IsCooperativeOp)
def _is_cooperative(w: Writer, op: simt.IsCooperativeOp) -> None:
    w.define(op.result, _IS_COOPERATIVE)


@rule(simt.RequireCooperativeOp)
def _require_cooperative(w: Writer, op: simt.RequireCooperativeOp) -> None:
    w.line(f"assert({_IS_COOPERATIVE});")
