"""Views of memrefs in device code reach the elements that NumPy's views do."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import musair
from musair.diagnostics import Fault, FaultKind, InputError

from support.kernels import run, with_constants, zeros

pytestmark = pytest.mark.both_engines

X = np.arange(6 * 8, dtype=np.int32).reshape(6, 8)
ANY = "memref<?x?xi32, strided<[?, ?], offset: ?>, 1>"
# Each defines %view, of the given type, from %x.
VIEWS = {
    "subview": (
        "memref.subview %x[1, 2] [2, 3] [3, 2] : $x to {}",
        "memref<2x3xi32, strided<[24, 2], offset: 10>, 1>",
        X[1::3, 2::2],
    ),
    "dynamic subview": (
        "memref.subview %x[%c5, %c1] [%c3, %c2] [%minus, %c4] : $x to {}",
        ANY,
        X[5:2:-1, 1::4],
    ),
    "transpose": (
        "memref.reinterpret_cast %x to offset: [%c1], sizes: [7, 6], strides: [1, %c8] : $x to {}",
        "memref<7x6xi32, strided<[1, ?], offset: ?>, 1>",
        X.T[1:],
    ),
    "reinterpreted from the base": (
        "memref.reinterpret_cast %column to offset: [0], sizes: [2, 2], strides: [2, 1] : !C to {}",
        "memref<2x2xi32, 1>",
        X[0, :4].reshape(2, 2),
    ),
    "expanded column": (
        "memref.expand_shape %column [[0, 1]] output_shape [3, 2] : !C into {}",
        "memref<3x2xi32, strided<[16, 8], offset: 3>, 1>",
        X[:, 3].reshape(3, 2),
    ),
    "collapsed and expanded": (
        "memref.expand_shape %flat [[0, 1]] output_shape [%c4, 12] : memref<?xi32, 1> into {}",
        "memref<?x12xi32, 1>",
        X.reshape(4, 12),
    ),
}
PARTS = """%minus = arith.subi %c0, %c1 : index
    %column = memref.subview %x[0, 3] [6, 1] [1, 1] : $x to !C
    %dynamic = memref.cast %x : $x to memref<?x?xi32, 1>
    %flat = memref.collapse_shape %dynamic [[0, 1]] : memref<?x?xi32, 1> into memref<?xi32, 1>"""
BEFORE = f"""!C = memref<6xi32, strided<[8], offset: 3>, 1>
func.func private @choose(%p: i1, %a: {ANY}, %b: {ANY}) -> {ANY} attributes {{musa.device}} {{
  %chosen = arith.select %p, %a, %b : {ANY}
  cf.cond_br %p, ^done(%chosen : {ANY}), ^done(%b : {ANY})
^done(%result: {ANY}):
  return %result : {ANY}
}}"""


@pytest.mark.parametrize("name", VIEWS)
def test_view(name):
    """It is read directly, as one vector, and after passing through a call and a loop."""
    op, type, wanted = VIEWS[name]
    vector = f"vector<{'x'.join(map(str, wanted.shape))}xi32>"
    body = f"""{PARTS}
        %view = {op.format(type)}
        %any = memref.cast %view : {type} to {ANY}
        %whole = memref.cast %x : $x to {ANY}
        %passed = scf.for %i = %c0 to %c3 step %c1 iter_args(%last = %whole) -> ({ANY}) {{
          %now = arith.cmpi eq, %i, %c1 : index
          %next = func.call @choose(%now, %any, %last) : (i1, {ANY}, {ANY}) -> {ANY}
          scf.yield %next : {ANY}
        }}
        memref.copy %view, %direct : {type} to $direct
        memref.copy %passed, %indirect : {ANY} to $indirect
        %v = vector.load %view[%c0, %c0] : {type}, {vector}
        vector.store %v, %at_once[%c0, %c0] : $at_once, {vector}"""
    outputs = {key: zeros(*wanted.shape) for key in ("direct", "indirect", "at_once")}
    result = run(body, {"x": X, **outputs}, block=1, before=BEFORE)
    for key in outputs:
        assert_array_equal(getattr(result, key), wanted)


def test_a_strided_view_is_launched():
    program = musair.compile(f"""
        simt.kernel @negate(%m: {ANY}) {{
          %row = simt.thread_id y : index
          %column = simt.thread_id x : index
          %v = memref.load %m[%row, %column] : {ANY}
          %minus = arith.constant -1 : i32
          %negated = arith.muli %v, %minus : i32
          memref.store %negated, %m[%row, %column] : {ANY}
          simt.return
        }}
        func.func @main(%x: memref<6x8xi32>) -> memref<6x8xi32> {{
        {
        with_constants(f'''
          %d = musa.malloc() : memref<6x8xi32, 1>
          musa.memcpy host_to_device %d, %x : memref<6x8xi32, 1>, memref<6x8xi32>
          %m = memref.subview %d[%c1, %c2] [%c3, %c2] [%c2, %c3] : memref<6x8xi32, 1> to {ANY}
          musa.launch @negate grid [1] block [2, 3] args(%m : {ANY})
          musa.memcpy device_to_host %x, %d : memref<6x8xi32>, memref<6x8xi32, 1>''')
    }
          return %x : memref<6x8xi32>
        }}""")
    wanted = X.copy()
    wanted[1::2, 2::3] *= -1
    assert_array_equal(program(X), wanted)


def test_masked_accesses_stop_at_the_edge():
    body = """%start = arith.muli %t, %c4 : index
        %left = arith.subi %c10, %start : index
        %mask = vector.create_mask %left : vector<4xi1>
        %nines = arith.constant dense<9> : vector<4xi32>
        %v = vector.maskedload %x[%start], %mask, %nines
            : $x, vector<4xi1>, vector<4xi32> into vector<4xi32>
        vector.store %v, %padded[%start] : $padded, vector<4xi32>
        vector.maskedstore %x[%start], %mask, %nines : $x, vector<4xi1>, vector<4xi32>"""
    result = run(body, {"x": -np.arange(10, dtype=np.int32), "padded": zeros(16)}, block=4)
    assert_array_equal(result.padded, [*range(0, -10, -1), *[9] * 6])
    assert_array_equal(result.x, [9] * 10)


def test_each_thread_has_its_own_array():
    body = """%own = memref.alloca() : memref<8xi32>
        scf.for %i = %c0 to %c8 step %c1 {
          %v = memref.load %x[%t, %i] : $x
          memref.store %v, %own[%i] : memref<8xi32>
        }
        %axis = arith.remui %t, %c2 : index
        %size = memref.dim %x, %axis : $x
        %last = arith.subi %size, %c1 : index
        %result = memref.load %own[%last] : memref<8xi32>
        memref.store %result, %out[%t] : $out"""
    assert_array_equal(run(body, {"x": X, "out": zeros(6)}, block=6).out, X[range(6), [5, 7] * 3])


def test_a_cast_to_the_wrong_size_is_a_fault():
    body = """%rest = simt.dynamic_shared : memref<?xi32, 3>
        %fixed = memref.cast %rest : memref<?xi32, 3> to memref<8xi32, 3>"""
    with pytest.raises(Fault, match="size 4 is cast to a type with size 8") as caught:
        run(body, {"out": zeros()}, shared=16)
    assert caught.value.kind is FaultKind.INVALID_ACCESS


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('"vector.print"(%tid) : (i32) -> ()', "'vector.print' cannot run in device code"),
        ("%v = vector.broadcast %tid : i32 to vector<9999999999x9999999999xi32>", "most 16777216"),
        (f"%v = vector.broadcast %tid : i32 to vector<{'1x' * 70}i32>", "the rank is at most 32"),
        ("%wide = arith.extui %tid : i32 to i128", "type i128; numbers have 1 to 64 bits"),
    ],
)
def test_the_last_level_refuses_by_name(line, message):
    with pytest.raises(InputError, match=message) as caught:
        run(line, {"out": zeros()})
    assert line in str(caught.value)
