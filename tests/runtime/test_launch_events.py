"""What a listener hears of each launch and its buffers."""

import ml_dtypes
import numpy as np
import pytest
from xdsl.dialects.builtin import MemRefType, f32
from xdsl.passes import ModulePass

import musair
from musair.diagnostics import Fault
from musair.dialects.musa import MallocOp
from musair.driver.device import Device
from musair.driver.program import run_program
from musair.passes import Builder, add_parameter
from musair.runtime.options import RunOptions

from support.kernels import source

ENGINES = pytest.mark.parametrize("engine", ["interpreter", "native"])


class Log(dict):
    """By launch and moment, the buffers by name."""

    def __init__(self):
        self.events, self.undefined = [], {}

    def __call__(self, event):
        key = event.number, event.moment.value
        self.events.append(event)
        self[key] = {each.name: each.read() for each in event.buffers}
        self.undefined[key] = {each.name: each.undefined() for each in event.buffers}


def heard(text, *arguments, **options):
    log = Log()
    run_program(musair.compile(text, **options), arguments, on_launch=log)
    return log


def assert_same(found, **expected):
    assert list(found) == list(expected)
    for name, array in expected.items():
        np.testing.assert_array_equal(found[name], array, name, strict=True)


VIEWS = """
musa.symbol @count : memref<1xi32, 1>
musa.symbol @unused : memref<1xi32, 1>
!window = memref<?x2xf32, strided<[?, 2], offset: ?>, 1>
simt.kernel @first(%window: !window, %out: memref<?xf32, 1>) {
  %c0 = arith.constant 0 : index
  %v = memref.load %window[%c0, %c0] : !window
  memref.store %v, %out[%c0] : memref<?xf32, 1>
  %count = musa.symbol_address @count : memref<1xi32, 1>
  %seven = arith.constant 7 : i32
  memref.store %seven, %count[%c0] : memref<1xi32, 1>
  simt.return
}
func.func @main(%x: memref<4x6xf32>, %n: index) {
  %c1 = arith.constant 1 : index
  %d = musa.malloc() : memref<4x6xf32, 1>
  musa.memcpy host_to_device %d, %x : memref<4x6xf32, 1>, memref<4x6xf32>
  %o = musa.malloc(%n) : memref<?xf32, 1>
  %w = memref.subview %d[%c1, 1] [%n, 2] [%c1, 2] : memref<4x6xf32, 1> to !window
  musa.launch @first grid [1] block [1] args(%w, %o : !window, memref<?xf32, 1>)
  return
}
"""
X = np.arange(24, dtype=np.float32).reshape(4, 6)


@ENGINES
def test_views_dynamic_sizes_and_variables(engine):
    log = heard(VIEWS, X, 3, engine=engine)
    assert list(log) == [(0, "before"), (0, "after")]
    assert (log.events[0].kernel, log.events[0].position.line) == ("first", 20)
    out = np.float32([X[1, 1], 0, 0])
    assert_same(log[0, "after"], window=X[1:, 1:5:2], out=out, count=np.int32([7]))
    assert log[0, "before"]["count"] == 0
    window = log.events[0].buffers[0]
    assert (window.allocation.name, window.offset_of((1, 1))) == ("d", 4 * (2 * 6 + 3))


def test_undefined_elements_are_told():
    undefined = heard(VIEWS, X, 3).undefined
    assert undefined[0, "before"]["out"].tolist() == [True, True, True]
    assert undefined[0, "after"]["out"].tolist() == [False, True, True]
    assert undefined[0, "after"]["window"] is None


def test_the_cache_keeps_names_and_shapes(cache):
    first, second = (heard(VIEWS, X, 3)[0, "after"] for _ in range(2))
    assert_same(second, **first)


def test_an_unnamed_parameter_shows_the_host_value_that_has_a_name():
    text = VIEWS.replace("%window", "%0").replace("%w ", "%1 ").replace("%w,", "%1,")
    np.testing.assert_array_equal(heard(text, X, 3)[0, "after"]["d"], X)


def test_names_that_clash_are_told_apart_by_their_parameters():
    text = VIEWS.replace("%window", "%count_1").replace("%out", "%count_2")
    assert list(heard(text, X, 3)[0, "after"]) == ["count.param0", "count.param4", "count.variable"]


def test_a_kernel_made_from_linalg_has_the_names_and_shapes_of_the_arguments():
    text = """func.func @main(%lhs: tensor<128x64xbf16>, %rhs: tensor<64x128xbf16>,
                              %sum: tensor<128x128xf32>) -> tensor<128x128xf32> {
      %0 = linalg.matmul ins(%lhs, %rhs : tensor<128x64xbf16>, tensor<64x128xbf16>)
                         outs(%sum : tensor<128x128xf32>) -> tensor<128x128xf32>
      return %0 : tensor<128x128xf32>
    }"""
    lhs = np.random.default_rng(0).integers(4, size=(128, 64)).astype(ml_dtypes.bfloat16)
    rhs, start = lhs.T.copy(), np.ones((128, 128), np.float32)
    after = heard(text, lhs, rhs, start)[0, "after"]
    product = lhs.astype(np.float32) @ rhs.astype(np.float32) + start
    assert_same(after, sum=start, lhs=lhs, rhs=rhs, param3=product)


@pytest.mark.parametrize(("is_alike", "name"), [(False, "negated"), (True, "param2")])
def test_a_parameter_that_a_pass_adds_takes_no_tensors_name(is_alike, name):
    class AddScratch(ModulePass):
        name = "add-scratch"

        def apply(self, ctx, op):
            (kernel,) = [each for each in op.ops if each.name == "tile.kernel"]
            type = kernel.body.block.args[0].type
            type = type if is_alike else MemRefType(f32, [3], memory_space=type.memory_space)
            add_parameter(kernel, type, lambda at: Builder(at).result(MallocOp(type)), index=0)

    text = """func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
      %negated = arith.negf %x : tensor<8xf32>
      return %negated : tensor<8xf32>
    }"""
    x = np.arange(8, dtype=np.float32)
    after = heard(text, x, before={"lower-tile": [AddScratch()]})[0, "after"]
    del after["param0"]
    assert_same(after, x=x, **{name: -x})


@pytest.mark.parametrize(
    ("element", "dtype", "shape"),
    [("i1", bool, (4,)), ("vector<2xf32>", np.float32, (4, 2)), ("index", np.int64, (4,))],
)
def test_element_types(element, dtype, shape):
    type = f"memref<4x{element}, 1>"
    text = f"""simt.kernel @k(%m: {type}) {{ simt.return }}
    func.func @main() {{
      %m = musa.malloc() : {type}
      musa.launch @k grid [1] block [1] args(%m : {type})
      return
    }}"""
    assert_same(heard(text)[0, "after"], m=np.zeros(shape, dtype))


def test_a_descriptor_gives_its_tensor():
    text = """simt.kernel @k(%tensor: !musa.tensor_desc) { simt.return }
    func.func @main(%x: memref<4x8xf32>) {
      %d = musa.malloc() : memref<4x8xf32, 1>
      musa.memcpy host_to_device %d, %x : memref<4x8xf32, 1>, memref<4x8xf32>
      %t = musa.encode_tensor f32, %d dims [6, 3] strides [32] : memref<4x8xf32, 1>
      musa.launch @k grid [1] block [1] args(%t : !musa.tensor_desc)
      return
    }"""
    x = np.arange(32, dtype=np.float32).reshape(4, 8)
    assert_same(heard(text, x)[0, "before"], tensor=x[:3, :6])


def test_a_pointer_has_the_type_of_its_accesses_or_else_is_bytes():
    text = """simt.kernel @k(%used: !musa.ptr<global>, %idle: !musa.ptr<global>) {
      %one = arith.constant 1.0 : f32
      simt.store %one, %used : f32, !musa.ptr<global>
      simt.return
    }"""
    log = Log()
    device = Device(options=RunOptions(on_launch=log))
    used, idle = device.upload(np.float32([5, 6])), device.upload(np.int16([258]))
    device.launch_kernel(device.load(text).kernel("k"), 1, 1, [used, idle])
    assert_same(log[0, "after"], used=np.float32([1, 6]), idle=np.uint8([2, 1]))


@ENGINES
def test_a_launch_that_faults_is_heard_of_as_the_fault_left_it(engine):
    body = "memref.store %i7, %x[%c1] : $x\nmemref.store %i7, %x[%c9] : $x"
    x, log = np.zeros(2, np.int32), Log()
    program = musair.compile(source(body, {"x": x}, block=1), engine=engine)
    with pytest.raises(Fault):
        run_program(program, [x], on_launch=log)
    assert list(log) == [(0, "before"), (0, "fault")]
    assert_same(log[0, "fault"], x=np.int32([0, 7]))


WAITING = """
simt.kernel @wait(%flag: memref<1xi32, 1>) {
  %p = musa.pointer_of %flag : memref<1xi32, 1> -> !musa.ptr<global>
  %zero = arith.constant 0 : i32
  scf.while : () -> () {
    %v = simt.atomic add %p, %zero : !musa.ptr<global>, i32
    %again = arith.cmpi eq, %v, %zero : i32
    scf.condition(%again)
  } do { scf.yield }
  simt.return
}
simt.kernel @add(%flag: memref<1xi32, 1>) {
  %p = musa.pointer_of %flag : memref<1xi32, 1> -> !musa.ptr<global>
  %one = arith.constant 1 : i32
  %v = simt.atomic add %p, %one : !musa.ptr<global>, i32
  simt.return
}
func.func @main(%zero: memref<1xi32>) {
  %f = musa.malloc() : memref<1xi32, 1>
  musa.memcpy host_to_device %f, %zero : memref<1xi32, 1>, memref<1xi32>
  musa.device_synchronize
  %a = musa.stream_create
  %b = musa.stream_create
  musa.launch @wait grid [1] block [1] stream %a args(%f : memref<1xi32, 1>)
  musa.launch @add grid [1] block [1] stream %a args(%f : memref<1xi32, 1>)
  musa.launch @add grid [1] block [1] stream %b args(%f : memref<1xi32, 1>)
  musa.device_synchronize
  return
}
"""


@ENGINES
def test_a_launch_in_the_backlog_keeps_its_number_and_is_heard_of_in_its_turn(engine):
    log = heard(WAITING, np.int32([0]), engine=engine)
    flags = [(*key, int(buffers["flag"][0])) for key, buffers in log.items()]
    assert flags == [
        *((0, "before", 0), (2, "before", 0), (2, "after", 1)),
        *((0, "after", 1), (1, "before", 1), (1, "after", 2)),
    ]
    assert [event.position.line for event in log.events] == [24, 26, 26, 24, 25, 25]


def test_tensors_keep_their_names_in_a_buffer_that_is_reused():
    type = "tensor<8x8xf32>"
    product = f"linalg.matmul ins(%s, %s : {type}, {type}) outs(%%zero : {type}) -> {type}"
    text = f"""func.func @main(%x: {type}) -> {type} {{
      %zero = arith.constant dense<0.0> : {type}
      %square = {product % ("%x", "%x")}
      %fourth = {product % ("%square", "%square")}
      %0 = {product % ("%fourth", "%fourth")}
      return %0 : {type}
    }}"""
    x = np.random.default_rng(0).integers(-1, 2, (8, 8)).astype(np.float32)
    square, fourth, eighth = (np.linalg.matrix_power(x, n) for n in (2, 4, 8))
    log = heard(text, x)
    assert_same(log[0, "after"], x=x, square=square)
    assert_same(log[1, "after"], square=square, fourth=fourth)
    assert_same(log[2, "after"], fourth=fourth, param1=eighth)


def test_a_tensor_is_whole_however_its_kernel_sees_it():
    text = """func.func @main(%x: tensor<4x6xf32>) -> (tensor<6x4xf32>, tensor<4x6xf32>) {
      %e = tensor.empty() : tensor<6x4xf32>
      %turned = linalg.transpose ins(%x : tensor<4x6xf32>) outs(%e : tensor<6x4xf32>)
          permutation = [1, 0]
      %twice = arith.addf %x, %x : tensor<4x6xf32>
      return %turned, %twice : tensor<6x4xf32>, tensor<4x6xf32>
    }"""
    found = {name: array for each in heard(text, X).values() for name, array in each.items()}
    assert_same(dict(sorted(found.items())), turned=X.T, twice=2 * X, x=X)
