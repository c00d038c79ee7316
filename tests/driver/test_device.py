"""The device API: memory that stays between launches, and arrays that are used in place."""

import time

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from musair.diagnostics import Fault, FaultKind, InputError, UsageError
from musair.driver.device import Device
from musair.runtime.options import ENGINES, RunOptions

from support.paths import EXAMPLES

PROGRAM = """
!row = memref<64xf32, 1>
simt.kernel @add(%x: !row, %y: !row, %factor: f32) {
  %i = simt.thread_id x : index
  %a = vector.load %x[%i] : !row, vector<1xf32>
  %b = memref.load %y[%i] : !row
  %first = vector.extract %a[0] : f32 from vector<1xf32>
  %scaled = arith.mulf %first, %factor : f32
  %sum = arith.addf %scaled, %b : f32
  memref.store %sum, %y[%i] : !row
  simt.return
}
simt.kernel @wide(%x: !row, %y: !row) {
  %i = simt.thread_id x : index
  %four = arith.constant 4 : index
  %at = arith.muli %i, %four : index
  %v = vector.load %x[%at] : !row, vector<4xf32>
  vector.store %v, %y[%at] : !row, vector<4xf32>
  simt.return
}
func.func @layer(%weights: !row, %x: memref<64xf32>) -> !row {
  %two = arith.constant 2.0 : f32
  %y = musa.malloc() : !row
  musa.memcpy host_to_device %y, %x : !row, memref<64xf32>
  musa.launch @add grid [1] block [64] args(%weights, %y, %two : !row, !row, f32)
  return %y : !row
}
memref.global @calls : memref<i32> = dense<0>
func.func @count(%unused: memref<4xf32>) -> memref<i32> {
  %one = arith.constant 1 : i32
  %cell = memref.get_global @calls : memref<i32>
  %old = memref.load %cell[] : memref<i32>
  %new = arith.addi %old, %one : i32
  memref.store %new, %cell[] : memref<i32>
  %stack = memref.alloca() : memref<i32>
  %result = memref.alloc() : memref<i32>
  memref.store %new, %result[] : memref<i32>
  return %result : memref<i32>
}
"""
X = np.arange(64, dtype=np.float32)


@pytest.fixture(params=ENGINES)
def each_device(request):
    return Device(options=RunOptions(engine=request.param))


@pytest.fixture
def device():
    return Device()


def add(device, x, y, block=64):
    device.launch_kernel(device.load(PROGRAM).kernel("add"), 1, block, [x, y, 3.0])


def test_buffers_stay_between_launches_and_modules(each_device):
    x, y = each_device.upload(X), each_device.upload(np.ones(64, np.float32))
    add(each_device, x, y)
    add(each_device, x, y)
    assert_array_equal(each_device.download(y), 6 * X + 1)
    each_device.copy(x, y)
    each_device.copy(y, X[::-1])
    add(each_device, x, y)
    assert_array_equal(each_device.download(y), 3 * (6 * X + 1) + X[::-1])


def test_a_borrowed_array_is_used_in_place(each_device):
    x, y = X.copy(), np.zeros(64, np.float32)
    buffers = each_device.borrow(x), each_device.borrow(y)
    add(each_device, *buffers)
    x[:] = 1
    add(each_device, *buffers)
    assert_array_equal(y, 3 * X + 3)
    each_device.release(buffers[1])
    assert_array_equal(y, 3 * X + 3)


@pytest.mark.parametrize("start", range(4))
def test_a_borrowed_slice_needs_only_the_alignment_of_its_elements(each_device, start):
    x, y = np.arange(68, dtype=np.float32)[start:][:64], np.zeros(68, np.float32)[start:][:64]
    kernel = each_device.load(PROGRAM).kernel("wide")
    each_device.launch_kernel(kernel, [1], (16, 1), list(map(each_device.borrow, (x, y))))
    assert_array_equal(y, X + start)


def test_a_host_function_takes_resident_weights_and_gives_a_buffer(each_device):
    code, weights = each_device.load(PROGRAM), each_device.upload(X)
    for x in (X, -5 * X):
        (y,) = each_device.call(code, "layer", [weights, x]).results
        assert_array_equal(each_device.download(y), 2 * X + x)
        each_device.release(y)
    assert len(each_device.memory.live) == 1


def test_a_tile_kernel_works_in_place_through_the_function_that_launches_it(device):
    text = (EXAMPLES / "tile_gemm.mlir").read_text()
    code = device.load(f"""{text}
    func.func @in_place(%a: !half, %b: !half, %c: !single) {{
      musa.launch @gemm grid [2, 1] args(%a, %b, %c : !half, !half, !single)
      return
    }}""")
    random = np.random.default_rng(0)
    a, b = (random.integers(-3, 4, shape).astype(np.float16) for shape in ((50, 37), (37, 72)))
    c = np.zeros((50, 72), np.float32)
    device.call(code, "in_place", list(map(device.borrow, (a, b, c))))
    assert_array_equal(c, a.astype(np.float32) @ b)


def test_variables_keep_their_values_and_a_call_leaves_nothing_else(device):
    code = device.load(PROGRAM)
    assert [device.call(code, "count", [X[:4]]).results for _ in range(3)] == [[1], [2], [3]]
    assert [each.name for each in device.memory.live.values()] == ["calls"]
    assert Device().call(code, "count", [X[:4]]).results == [1]


def released(device):
    device.release(buffer := device.upload(X, "y"))
    return buffer


def read_only(device):
    return device.borrow(np.frombuffer(X.tobytes(), np.float32), "y")


@pytest.mark.parametrize(
    ("make", "kind"),
    [
        (lambda device: device.borrow(X.copy()[:32], "y"), FaultKind.OUT_OF_BOUNDS),
        (released, FaultKind.USE_AFTER_FREE),
        (read_only, FaultKind.INVALID_ACCESS),
    ],
)
def test_faults_name_the_buffer(each_device, make, kind):
    with pytest.raises(Fault) as caught:
        add(each_device, each_device.upload(X), make(each_device))
    assert (caught.value.kind, caught.value.buffer) == (kind, "y")


def test_what_no_kernel_wrote_cannot_be_downloaded(device):
    y = device.allocate([64], np.float32, "y")
    device.launch_kernel(device.load(PROGRAM).kernel("wide"), 1, 10, [device.upload(X), y])
    with pytest.raises(Fault, match=r"24 of the 64 elements of 'y' .* the first is at \[40\]"):
        device.download(y)


@pytest.mark.parametrize(
    "array", [np.float32(2), np.zeros((0, 3), np.int8), X > 7, X.reshape(8, 8).T]
)
def test_any_array_comes_back_as_it_went(device, array):
    assert_array_equal(device.download(device.upload(array)), array, strict=True)


def test_the_time_limit_is_for_each_launch():
    device = Device(options=RunOptions(timeout=1000))
    device.deadline = time.monotonic() - 1
    add(device, device.upload(X), y := device.upload(X))
    assert_array_equal(device.download(y), 4 * X)


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (lambda d, c, b: c.kernel("layer"), UsageError, "no kernel '@layer'; there is add, wide"),
        (lambda d, c, b: d.launch_kernel(c.kernel("add"), 1, 1, [b]), InputError, "got 1 values"),
        (lambda d, c, b: add(d, X, b), InputError, "argument 0 .* needs a buffer, got ndarray"),
        (lambda d, c, b: add(d, b, b"\0"), InputError, "needs 8 bytes, got 1"),
        (lambda d, c, b: add(d, b, b, [1] * 4), UsageError, "one to three extents"),
        (lambda d, c, b: d.call(c, "layer", [b, b]), InputError, "argument 1 .* download it"),
        (lambda d, c, b: d.call(c, "layer", [d.upload(X[:3]), X]), InputError, r"shape \(3,\)"),
        (lambda d, c, b: d.copy(b, X.astype(np.int32)), UsageError, "cannot take a copy of int32"),
        (lambda d, c, b: d.borrow(X[::2]), UsageError, "must be contiguous"),
        (lambda d, c, b: d.upload(np.array([{}])), UsageError, "a device holds numbers"),
        (lambda d, c, b: d.allocate([-1, -1], bool), UsageError, "cannot be negative"),
        (lambda d, c, b: Device("mp_22").call(c, "count", [X]), UsageError, "code is for mp_31"),
        (lambda d, c, b: d.borrow([1.0]), UsageError, "is a list, and has no memory to borrow"),
        (lambda d, c, b: d.allocate(4, object), UsageError, "a device holds numbers"),
        (lambda d, c, b: Device().download(b), UsageError, "belongs to another Device"),
        (lambda d, c, b: add(d, b, Device().upload(X)), UsageError, "belongs to another Device"),
        (lambda d, c, b: Device("mp_99"), UsageError, "unknown target"),
    ],
)
def test_misuse_is_refused(device, misuse, error, message):
    with pytest.raises(error, match=message):
        misuse(device, device.load(PROGRAM), device.upload(X))
