"""Async barriers and TME copies."""

from collections.abc import Iterator, Sequence
from typing import Any

from xdsl.ir import Operation, SSAValue

from musair.cpp.emit.expressions import Term, dot
from musair.cpp.emit.unit import TranslationUnit
from musair.cpp.emit.writer import Writer, rule
from musair.dialects import musa, tme
from musair.dialects.base import Mixed, constant_int
from musair.hardware.swizzle import NO_SWIZZLE
from musair.hardware.targets import ASYNC_BARRIER_IDS
from musair.upstream import func

_METHODS: dict[type[Operation], str] = {
    tme.BarrierInitOp: "init_arrival",
    tme.BarrierArriveOp: "arrive",
    tme.BarrierWaitOp: "wait",
    tme.BarrierAddTransOp: "add_trans",
    tme.BarrierDecTransOp: "dec_trans",
}
_STATEMENTS: dict[type[Operation], str] = {
    tme.StoreCommitOp: "__musa_tme_store_commit();",
    tme.StoreWaitOp: "__musa_tme_store_read_wait();",
    tme.FlushL2Op: "__musa::memcpy_idf_l2();",
    tme.PrefetchOp: "// A TME prefetch, for which there is no public function.",
}
# For granularity, stride and line: the enumerators' prefix, and the bytes that code 0 stands for.
_SWIZZLE_FIELDS = (("SG", 8), ("SS", 32), ("SL", 128))
_TAP_WEIGHTS = (1, 1 << 8, 1 << 16)


def _reachable(
    unit: TranslationUnit, function: Operation, seen: set[Operation]
) -> Iterator[Operation]:
    seen.add(function)
    for op in function.walk():
        yield op
        if isinstance(op, func.CallOp) and (callee := unit.symbol(op.callee)) not in seen:
            yield from _reachable(unit, callee, seen)


def barrier_record(unit: TranslationUnit, kernel: Operation) -> list[str]:
    """Declares the highest barrier id that a kernel may use."""
    ops = [op for op in _reachable(unit, kernel, set()) if op.dialect_name() == "tme"]
    stated = [op.highest.value.data for op in ops if isinstance(op, tme.BarrierRecordOp)]
    used = [constant_int(op.barrier) for op in ops if hasattr(op, "barrier")]
    ids = [*stated, *(each or max(stated, default=ASYNC_BARRIER_IDS[-1]) for each in used)]
    return [f"__musa_async_bar_record({max(ids)});"] if ids else []


@rule(tme.BarrierRecordOp)
def _record(w: Writer, op: tme.BarrierRecordOp) -> None:
    """The kernel has said it, in its first statement."""


@rule(*_METHODS)
def _barrier_method(w: Writer, op: Any) -> None:
    arguments = w.listed(each for each in op.operands[1:])
    call = f"__musa::async_barrier({w[op.barrier]}).{_METHODS[type(op)]}({arguments})"
    if op.results and op.results[0].uses:
        w.define(op.results[0], call)
    else:
        w.line(f"{call};")


@rule(*_STATEMENTS)
def _statement(w: Writer, op: Operation) -> None:
    w.line(_STATEMENTS[type(op)])


def _call(w: Writer, function: str, *arguments: object) -> None:
    w.line(f"{function}({', '.join(map(str, arguments))});")


def _barrier(w: Writer, id: SSAValue) -> str:
    name = w.names.fresh("barrier")
    w.line(f"__musa::async_barrier {name}({w[id]});")
    return name


def _descriptor(w: Writer, descriptor: SSAValue) -> str:
    if isinstance(descriptor.type, musa.PointerType):
        return f"(const MUtensorDescriptor *){w[descriptor]}"
    return f"&{w[descriptor]}"


def _tuple(w: Writer, kind: str, entries: Sequence[Mixed]) -> Term:
    terms = w.terms(entries)
    if len(terms) == 1:
        return terms[0]
    return f"__musa::tme_block_{kind}_v{len(terms)}({', '.join(map(str, terms))}).get_param()"


def _box(w: Writer, op: tme.LoadOp | tme.LoadIm2colOp | tme.StoreOp) -> list[Term]:
    box, at = _tuple(w, "dim", op.mixed("box")), _tuple(w, "pos", op.mixed("at"))
    return [_descriptor(w, op.descriptor), box, at]


def _swizzle(w: Writer, op: Any) -> list[str]:
    mode: Sequence[Mixed] = op.mixed("swizzle")
    if not mode or constant_int(mode[0]) == 0:
        mode = NO_SWIZZLE
    arguments = []
    for entry, (prefix, unit) in zip(mode, _SWIZZLE_FIELDS, strict=True):
        if (size := constant_int(entry)) is None:
            arguments.append(f"musair::size_code({w.term(entry)}, {unit})")
        else:
            arguments.append(f"__musa::{prefix}_{f'{size}B' if size else 'NONE'}")
    return arguments


def _prefetch(op: tme.LoadOp | tme.LoadBulkOp | tme.LoadIm2colOp) -> str:
    return "__musa::SZ_NONE" if op.prefetch is None else f"__musa::SZ_{op.prefetch.value.data}B"


def _options(w: Writer, op: Any) -> list[str]:
    """The trailing arguments, where the defaults will not do."""
    prefetch = [_prefetch(op)] if hasattr(op, "prefetch") else []
    is_plain = not op.mixed("swizzle") and getattr(op, "prefetch", None) is None
    return [] if is_plain else [*_swizzle(w, op), *prefetch]


def _bytes(w: Writer, op: tme.LoadOp | tme.LoadIm2colOp) -> str:
    return "0" if op.bytes is None else w[op.bytes]


@rule(tme.LoadOp)
def _load(w: Writer, op: tme.LoadOp) -> None:
    arguments = _barrier(w, op.barrier), w[op.destination], *_box(w, op), _bytes(w, op)
    prefetch = [] if op.prefetch is None else [_prefetch(op)]
    _call(w, "__musa::memcpy_async", *arguments, *_swizzle(w, op), *prefetch)


@rule(tme.LoadIm2colOp)
def _load_im2col(w: Writer, op: tme.LoadIm2colOp) -> None:
    words = ", ".join(f"{w[op.params]}.params[{index}]" for index in range(3))
    window = (
        dot(w.terms(op.mixed("tap")), _TAP_WEIGHTS),
        _tuple(w, "dim", op.mixed("output")),
        f"__musa::tme_conv_param({words}).get_param()",
    )
    tile = w[op.destination], *_box(w, op)
    if not (options := _options(w, op)):
        _call(w, "__musa::memcpy_async", _barrier(w, op.barrier), *tile, _bytes(w, op), *window)
        return
    # The public overload is not known to take a swizzle, and the builtin announces no bytes.
    if op.bytes is not None:
        _call(w, f"__musa::async_barrier({w[op.barrier]}).add_trans", w[op.bytes])
    builtin = f"__musa_tme_ld_im2col_{len(op.mixed('at'))}d"
    _call(w, builtin, w[op.barrier], *tile, *window, *options)


@rule(tme.LoadBulkOp)
def _load_bulk(w: Writer, op: tme.LoadBulkOp) -> None:
    arguments = w[op.destination], w[op.source], w[op.bytes], _barrier(w, op.barrier)
    _call(w, "__musa::memcpy_async_blk", *arguments, *_options(w, op))


@rule(tme.StoreOp)
def _store(w: Writer, op: tme.StoreOp) -> None:
    _call(w, "__musa::memcpy", w[op.source], *_box(w, op), *_options(w, op))


@rule(tme.StoreBulkOp)
def _store_bulk(w: Writer, op: tme.StoreBulkOp) -> None:
    _call(w, "__musa::memcpy_blk", w[op.source], w[op.destination], w[op.bytes], *_options(w, op))
