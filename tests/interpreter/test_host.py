"""The host runtime's ops, beyond what lit_tests/frozen/musa.mlir runs."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import musair
from musair.diagnostics import Fault, FaultKind

from support.kernels import with_constants

pytestmark = pytest.mark.both_engines

DEVICE, HOST = "memref<4xi32, 1>", "memref<4xi32>"
X = np.array([1, 2, 3, 4], np.int32)
DOUBLE = f"""simt.kernel @double(%m: {DEVICE}) attributes {{musa.max_threads = 512}} {{
  %t = simt.thread_id x : index
  %tile = simt.shared : memref<1024xi8, 3>
  %v = memref.load %m[%t] : {DEVICE}
  %twice = arith.addi %v, %v : i32
  memref.store %twice, %m[%t] : {DEVICE}
  simt.return
}}"""
UPLOAD = f"""%d = musa.malloc() : {DEVICE}
    musa.memcpy host_to_device %d, %x : {DEVICE}, {HOST}"""
DOWNLOAD = f"musa.memcpy device_to_host %x, %d : {HOST}, {DEVICE}"


def run_host(body, n=0, *, before="", target=None):
    text = f"""module attributes {{musa.device_count = 2}} {{ {DOUBLE} {before}
        func.func @main(%x: {HOST}, %n: index) -> {HOST} {{
          {with_constants(body)}
          return %x : {HOST}
        }}
      }}"""
    return musair.compile(text, target=target)(X, np.int64(n))


def fault_of(body, n=0, **options):
    with pytest.raises(Fault) as caught:
        run_host(body, n, **options)
    return caught.value


def test_malloc_does_not_zero():
    assert fault_of(f"%d = musa.malloc() : {DEVICE}\n{DOWNLOAD}").kind is FaultKind.UNINITIALIZED


def test_kernels_reach_pinned_memory():
    before = """simt.kernel @mark(%p: !musa.ptr) {
          %seven = arith.constant 7 : i32
          simt.store %seven, %p : i32, !musa.ptr
          simt.return
        }"""
    body = f"""%pinned = musa.malloc_host() : {HOST}
        memref.copy %x, %pinned : {HOST} to {HOST}
        %third = musa.pointer_of %pinned[%c2] : {HOST} -> !musa.ptr<host>
        %p = musa.ptr_cast %third : !musa.ptr<host> to !musa.ptr
        musa.launch @mark grid [1] block [1] args(%p : !musa.ptr)
        musa.device_synchronize
        memref.copy %pinned, %x : {HOST} to {HOST}"""
    assert_array_equal(run_host(body, before=before), [1, 2, 7, 4])


def test_data_is_copied_between_devices():
    body = f"""{UPLOAD}
        musa.launch @double grid [1] block [4] args(%d : {DEVICE})
        musa.device_synchronize
        musa.set_device %i1
        %e = musa.malloc() : {DEVICE}
        musa.memcpy device_to_device %e, %d : {DEVICE}, {DEVICE}
        musa.launch @double grid [1] block [2] args(%e : {DEVICE})
        musa.memcpy device_to_host %x, %e : {HOST}, {DEVICE}"""
    assert_array_equal(run_host(body), [4, 8, 6, 8])


def test_a_kernel_cannot_reach_another_device():
    body = f"""{UPLOAD}
        musa.set_device %i1
        musa.launch @double grid [1] block [4] args(%d : {DEVICE})"""
    assert fault_of(body).kind is FaultKind.INVALID_ACCESS


@pytest.mark.parametrize(
    ("target", "limit"), [("mp_21", 28672), ("mp_22", 73728), ("mp_31", 196608)]
)
def test_run_time_shared_size_is_checked_at_the_launch(target, limit):
    sizes, most = "grid [1] block [4] shared %n", limit - 1024
    body = f"{UPLOAD}\nmusa.launch @double {sizes} args(%d : {DEVICE})\n{DOWNLOAD}"
    assert_array_equal(run_host(body, most, target=target), 2 * X)
    fault = fault_of(body, most + 1, target=target)
    assert fault.kind is FaultKind.INVALID_LAUNCH
    assert str(limit) in fault.message


@pytest.mark.parametrize(
    ("sizes", "n"),
    [
        ("grid [1] block [%n]", 513),
        ("grid [1] block [%n, %n]", 33),
        ("grid [1] block [%n]", 0),
        ("grid [%n] block [1]", 0),
        ("grid [1, %n] block [1]", 2**31),
    ],
)
def test_run_time_extents_are_checked_at_the_launch(sizes, n):
    body = f"{UPLOAD}\nmusa.launch @double {sizes} args(%d : {DEVICE})"
    assert fault_of(body, n).kind is FaultKind.INVALID_LAUNCH


@pytest.mark.parametrize(
    ("target", "wanted"),
    [
        ("mp_10", [1, 0, 128, 28672]),
        ("mp_21", [2, 1, 128, 28672]),
        ("mp_22", [2, 2, 128, 73728]),
        ("mp_31", [3, 1, 32, 196608]),
    ],
)
def test_device_properties(target, wanted):
    body = "\n".join(
        f"""%{key} = musa.device_property "{key}"
        %{key}_narrow = arith.trunci %{key} : i64 to i32
        memref.store %{key}_narrow, %x[%c{place}] : {HOST}"""
        for place, key in enumerate(["major", "minor", "warp_size", "shared_bytes_per_block"])
    )
    assert_array_equal(run_host(body, target=target), wanted)
