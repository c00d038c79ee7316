"""VF kernels, run through --lower-vf."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from musair.diagnostics import Fault, FaultKind, MusairWarning
from musair.hardware.targets import TARGETS

from support.kernels import run, with_constants, zeros

pytestmark = pytest.mark.both_engines


def function(parameters, body, name="threads", bound=1024):
    return f"""vf.func @{name}({parameters}) attributes {{musa.max_threads = {bound}}} {{
        {with_constants(body)}
        vf.return
    }}"""


def run_core(body, before, arrays, **options):
    return run(body, arrays, before=before, dialect="vf", **options)


@pytest.mark.parametrize("target", TARGETS)
def test_threads_and_scalar_core_share_the_unified_buffer(target):
    """Per block: 200 threads copy a row in, the core sums it, and 40 threads scale by the sum."""
    buffer = "memref<200xi32, 6>"
    stage = function(
        f"%x: $x, %u: {buffer}",
        f"""%t = simt.thread_id x : index
        %b = simt.block_id x : index
        %v = memref.load %x[%b, %t] : $x
        memref.store %v, %u[%t] : {buffer}""",
        name="stage",
    )
    scale = function(
        f"%row: memref<40xi32, strided<[1], offset: ?>, 1>, %u: {buffer}, %sum: i32",
        f"""%t = simt.thread_id x : index
        %v = memref.load %u[%t] : {buffer}
        %scaled = arith.muli %v, %sum : i32
        memref.store %scaled, %row[%t] : memref<40xi32, strided<[1], offset: ?>, 1>""",
    )
    body = f"""%u = simt.shared : {buffer}
        vf.call @stage threads [200] args(%x, %u : $x, {buffer})
        %sum = scf.for %i = %c0 to %c200 step %c1 iter_args(%s = %i0) -> (i32) {{
          %v = memref.load %u[%i] : {buffer}
          %next = arith.addi %s, %v : i32
          scf.yield %next : i32
        }}
        %ticket = memref.atomic_rmw addi %i1, %tickets[] : (i32, $tickets) -> i32
        %b = simt.block_id x : index
        %chosen = memref.load %order[%b] : $order
        %to = arith.index_cast %chosen : i32 to index
        %row = memref.subview %out[%to, 0] [1, 40] [1, 1]
            : $out to memref<40xi32, strided<[1], offset: ?>, 1>
        vf.call @threads threads [40]
            args(%row, %u, %sum : memref<40xi32, strided<[1], offset: ?>, 1>, {buffer}, i32)"""
    x, order = np.random.default_rng(0).integers(0, 99, (3, 200), np.int32), np.int32([2, 0, 1])
    arrays = {"x": x, "order": order, "tickets": zeros(), "out": zeros(3, 40)}
    result = run_core(body, stage + scale, arrays, grid=3, target=target)
    assert_array_equal(result.out[order], x[:, :40] * x.sum(1, keepdims=True))
    assert result.tickets == 3


def test_ids_barriers_and_votes_are_those_of_the_call():
    """The block has 128 threads, of which the second call starts 60."""
    helper = """func.func private @depth() -> index attributes {musa.device} {
          %z = simt.thread_id z : index
          return %z : index
        }"""
    threads = function(
        "%out: $out",
        """%x = simt.thread_id x : index
        %y = simt.thread_id y : index
        %z = func.call @depth() : () -> index
        %rows = simt.block_dim y : i32
        %yes = arith.constant true
        %all = arith.constant -1 : i32
        %count = simt.barrier_vote count %yes : i32
        %lanes = simt.vote ballot %all, %yes : i32
        %v = vector.from_elements %rows, %count, %lanes : vector<3xi32>
        vector.store %v, %out[%z, %y, %x, %c0] : $out, vector<3xi32>""",
    )
    body = """vf.call @idle threads [128]
        vf.call @threads threads [5, 4, 3] args(%out : $out)"""
    before = helper + threads + function("", "simt.barrier", name="idle")
    out = run_core(body, before, {"out": zeros(3, 4, 5, 3)}).out.reshape(60, 3)
    assert_array_equal(out, [[4, 60, -1]] * 32 + [[4, 60, 2**28 - 1]] * 28)


INCREMENT = function(
    "%out: $out",
    """%t = simt.thread_id x : index
    %v = memref.load %out[%t] : $out
    %more = arith.addi %v, %i1 : i32
    memref.store %more, %out[%t] : $out""",
    bound=64,
)
FIRST = """%first = memref.load %out[%c0] : $out
    %n = arith.index_cast %first : i32 to index
    %go_on = arith.cmpi slt, %first, %i7 : i32"""
CALL = "vf.call @threads threads [%n] args(%out : $out)"


@pytest.mark.parametrize(
    "body",
    [
        f"""%last = scf.while : () -> index {{
          {FIRST}
          scf.condition(%go_on) %n : index
        }} do {{
        ^round(%n: index):
          {CALL}
          scf.yield
        }}""",
        f"""cf.br ^test
        ^test:
          {FIRST}
          cf.cond_br %go_on, ^round, ^done
        ^round:
          {CALL}
          cf.br ^test
        ^done:""",
        f"""scf.for %i = %c0 to %c9 step %c1 {{
          {FIRST}
          scf.if %go_on {{ {CALL} }}
        }}""",
        f"""%start = memref.load %out[%c0] : $out
        %from = arith.index_cast %start : i32 to index
        scf.parallel (%n) = (%from) to (%c7) step (%c1) {{ {CALL} }}""",
    ],
    ids=["while", "cf", "if", "parallel"],
)
def test_calls_steered_by_what_earlier_calls_wrote(body):
    out = run_core(body, INCREMENT, {"out": np.int32([3, *[0] * 7])}).out
    assert_array_equal(out, [7, 4, 4, 3, 2, 1, 0, 0])


@pytest.mark.parametrize("count", [0, 65, -1])
def test_run_time_thread_count_is_held_to_the_launch_bound(count):
    with pytest.raises(
        Fault, match=f"starts {count} threads, but must start between 1 and 64"
    ) as e:
        run_core(f"{FIRST}\n{CALL}", INCREMENT, {"out": np.int32([count])})
    assert e.value.kind is FaultKind.INVALID_LAUNCH


@pytest.mark.parametrize("slot", [0, 1], ids=["global", "stack"])
def test_a_stack_address_reached_through_memory(slot):
    """The slot is chosen at run time, and the address passes through the thread's own array."""
    helper = """func.func private @follow(%p: !musa.ptr) -> i32 attributes {musa.device} {
          %v = simt.load %p : !musa.ptr -> i32
          return %v : i32
        }"""
    threads = function(
        "%table: memref<2xi64, 6>, %out: $out",
        """%choice = memref.load %out[%c0] : $out
        %slot = arith.index_cast %choice : i32 to index
        %address = memref.load %table[%slot] : memref<2xi64, 6>
        %own = simt.local : memref<i64, 5>
        memref.store %address, %own[] : memref<i64, 5>
        %again = memref.load %own[] : memref<i64, 5>
        %far = musa.int_to_ptr %again : !musa.ptr
        %v = func.call @follow(%far) : (!musa.ptr) -> i32
        // A thread may use pointers to its own stack.
        %near = simt.local : memref<i32, 5>
        memref.store %v, %near[] : memref<i32, 5>
        %local = musa.pointer_of %near : memref<i32, 5> -> !musa.ptr<local>
        %generic = musa.ptr_cast %local : !musa.ptr<local> to !musa.ptr
        %w = func.call @follow(%generic) : (!musa.ptr) -> i32
        memref.store %w, %out[%c1] : $out""",
    )
    body = """%stack = simt.local : memref<i32, 5>
        memref.store %i5, %stack[] : memref<i32, 5>
        %p = musa.pointer_of %stack : memref<i32, 5> -> !musa.ptr<local>
        %on_stack = musa.ptr_to_int %p : !musa.ptr<local>
        %in_global = musa.ptr_to_int %x_ptr : !musa.ptr<global>
        %table = simt.shared : memref<2xi64, 6>
        memref.store %in_global, %table[%c0] : memref<2xi64, 6>
        memref.store %on_stack, %table[%c1] : memref<2xi64, 6>
        vf.call @threads threads [1] args(%table, %out : memref<2xi64, 6>, $out)"""
    arrays = {"x": np.int32([42]), "out": np.int32([slot, 0])}
    if slot == 0:
        assert run_core(body, helper + threads, arrays).out[1] == 42
        return
    with pytest.raises(Fault, match="address on the scalar core's stack") as caught:
        run_core(body, helper + threads, arrays)
    assert caught.value.kind is FaultKind.INVALID_ACCESS
    assert "%v = simt.load %p" in str(caught.value)


def test_threads_that_return_early_from_the_last_call_have_exited():
    threads = function(
        "%out: $out",
        """%t = simt.thread_id x : index
        %inside = arith.cmpi ult, %t, %c40 : index
        cf.cond_br %inside, ^work, ^leave
        ^leave:
          vf.return
        ^work:
          %all = arith.constant -1 : i32
          %count = simt.barrier_vote count %inside : i32
          %lanes = simt.vote ballot %all, %inside : i32
          memref.store %count, %out[%t, %c0] : $out
          memref.store %lanes, %out[%t, %c1] : $out""",
    )
    call, arrays = "vf.call @threads threads [64] args(%out : $out)\n", {"out": zeros(40, 2)}
    with pytest.warns(MusairWarning, match="threads 40-63 .* returned before this block barrier"):
        out = run_core(call, threads, arrays).out
    assert_array_equal(out, [[40, -1]] * 32 + [[40, 255]] * 8)
    with pytest.raises(Fault) as caught:
        run_core(2 * call, threads, arrays)
    assert caught.value.kind is FaultKind.BARRIER_DIVERGENCE


@pytest.mark.parametrize("after", ["", "vf.call @idle threads [8]"], ids=["last", "earlier"])
def test_threads_that_go_round_a_barrier_are_a_fault(after):
    threads = function(
        "%out: $out",
        """%t = simt.thread_id x : index
        %inside = arith.cmpi ult, %t, %c40 : index
        scf.if %inside { simt.barrier }
        memref.store %i1, %out[%t] : $out""",
    )
    body = f"vf.call @threads threads [64] args(%out : $out)\n{after}"
    with pytest.raises(Fault) as caught:
        run_core(body, threads + function("", "", name="idle"), {"out": zeros(64)})
    assert caught.value.kind is FaultKind.BARRIER_DIVERGENCE
