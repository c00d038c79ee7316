"""What `musair.passes` offers besides the builder."""

import re

import numpy as np
import pytest
from xdsl.dialects.builtin import f32, i32

import musair
from musair import passes
from musair.dialects import musa, tme
from musair.dialects.base import Op
from musair.driver.passes import verify
from musair.driver.universe import OUR_DIALECTS
from musair.passes import (
    BarrierIds,
    Builder,
    add_parameter,
    backward_slice,
    block_size,
    clone_function,
    launches_of,
    remove_parameter,
    trip_count,
)
from musair.testing import transform
from musair.upstream import arith, scf
from musair.upstream.printer import print_module

from support.kernels import source, with_constants
from support.paths import DATA, ROOT


def kernel_of(body, before=""):
    text = f"{before} simt.kernel @k(%n: i32, %m: memref<i32, 1>) {{{with_constants(body)}\n"
    return transform(text + "simt.return }").ops.last


def first(root, kind):
    return next(op for op in root.walk() if isinstance(op, kind))


def test_each_name_is_there():
    assert [getattr(passes, name).__name__ for name in passes.__all__] == passes.__all__


@pytest.mark.parametrize(
    ("sign", "bounds", "count"),
    [
        ("", (0, 10, 3), 4),
        ("", (-4, 4, 4), 2),
        ("", (5, 2, 1), 0),
        ("", (0, -1, 1), 0),
        ("", (0, 4, 0), None),
        ("unsigned", (0, -1, 1), 2**32 - 1),
    ],
)
def test_trip_count(sign, bounds, count):
    lines = [f"%b{place} = arith.constant {each} : i32" for place, each in enumerate(bounds)]
    loops = [f"scf.for {sign} %i = %b0 to {stop} step %b2 : i32 {{}}" for stop in ("%b1", "%n")]
    *_, constant, variable, end = kernel_of("\n".join(lines + loops)).body.ops
    assert list(map(trip_count, (constant, variable, end))) == [count, None, None]


LOOP = """
  %outer = arith.muli %n, %n : i32
  %r = scf.for %k = %i0 to %n step %i1 iter_args(%carried = %i0) -> i32 : i32 {
    %a = arith.addi %k, %outer : i32
    %other = arith.subi %k, %n : i32
    %test = arith.cmpi slt, %k, %n : i32
    %chosen = scf.if %test -> i32 {
      %inner = arith.addi %a, %a : i32
      scf.yield %inner : i32
    } else {
      scf.yield %k : i32
    }
    %read = memref.load %m[] : memref<i32, 1>
    %mixed = arith.addi %read, %chosen : i32
    %next = arith.addi %carried, %a : i32
    scf.yield %next : i32
  }"""


def test_backward_slice():
    loop = first(kernel_of(LOOP), scf.ForOp)
    a, _, test, chosen, read, mixed, following, _ = loop.body.ops
    k, carried = loop.body.block.args
    assert backward_slice(chosen.results, loop, [k]) == [a, test, chosen]
    assert backward_slice(chosen, loop, [k]) == [a, test]
    assert backward_slice(chosen, loop, [k, a.result]) == [test]
    assert backward_slice(a.rhs, loop) == []
    assert backward_slice(a.result, loop) is None
    assert backward_slice(following, loop, [k]) is None
    assert backward_slice(following, loop, [k, carried]) == [a]
    assert backward_slice(mixed, loop, [k]) is None
    assert backward_slice(mixed, loop, pure=False) == [a, test, chosen, read]


def program(**launch):
    arrays = {name: np.zeros(32, np.int32) for name in ("unused", "out")}
    module = transform(source("memref.store %tid, %out[%t] : $out", arrays, **launch))
    return module, module.ops.first


def test_parameters_change_together_with_the_launches():
    module, kernel = program()
    (launch,) = launches_of(kernel)
    Builder(launch).insert(launch.clone())
    numbers = iter([5, 7])
    base = add_parameter(
        kernel, i32, lambda each: Builder(each).constant(next(numbers), i32), name="base", index=0
    )
    store = kernel.body.block.last_op.prev_op
    store.operands[0] = Builder(store).binary(arith.AddiOp, store.value, base)
    unused = kernel.body.block.args[1]
    with pytest.raises(ValueError, match=r"'musa\.pointer_of' uses the parameter"):
        remove_parameter(unused)
    kernel.body.block.erase_op(unused.get_user_of_unique_use())
    remove_parameter(unused)
    assert "@kernel(%base: i32, %out: " in print_module(module)
    _, out = musair.compile(module)(*np.zeros((2, 32), np.int32))
    assert out.tolist() == list(range(7, 39))


def test_attributes_stay_with_their_parameters():
    module = transform(
        "simt.kernel @k(%a: i32, %b: !musa.ptr<global> {musa.restrict}) { simt.return }"
    )
    kernel = module.ops.first
    remove_parameter(kernel.body.block.args[0])
    add_parameter(kernel, f32, None, name="c", index=0)
    assert "@k(%c: f32, %b: !musa.ptr<global> {musa.restrict})" in print_module(module)


def test_a_descriptor_follows_the_parameter_that_it_describes():
    described = "!musa.tensor_desc {musa.describes = #tile.descriptor<parameter 1, order [1, 0]>}"
    memory = "memref<64x64xf16, 1>"
    module = transform(
        f"tile.kernel @k(%a: {memory}, %b: {memory}, %d: {described}) {{tile.return}}"
    )
    kernel = module.ops.first
    a, b, _ = kernel.body.block.args
    for index in (2, 1, 0):
        add_parameter(kernel, f32, None, index=index)
    remove_parameter(a)
    assert b.index == 2 and "descriptor<parameter 2," in print_module(module)
    with pytest.raises(ValueError, match="descriptor; remove that first"):
        remove_parameter(b)


def test_a_copy_of_a_kernel_gets_a_free_name():
    module, kernel = program()
    names = [clone_function(kernel, "_copy").sym_name.data for _ in range(2)]
    assert names == ["kernel_copy", "kernel_copy2"]
    verify(module)


def test_block_size():
    _, kernel = program(block=(8, 4))
    assert block_size(kernel) == (8, 4, 1)
    (launch,) = launches_of(kernel)
    code = Builder(launch)
    other = code.insert(launch.clone())
    other.set_mixed("block", [code.constant(8), 4, 1])
    assert block_size(kernel) == (8, 4, 1)
    other.set_mixed("block", [32])
    assert block_size(kernel) is None
    for each in (launch, other):
        each.set_mixed("block", [code.binary(arith.AddiOp, each.shared, 32)])
    assert block_size(kernel) is None
    assert block_size(kernel_of("")) is None
    tiles = transform("tile.kernel @k() attributes {musa.threads = 64} {tile.return}").ops.first
    assert block_size(tiles) == (64, 1, 1)


def test_barrier_ids_avoid_those_in_use():
    callee = """func.func @f() attributes {musa.device} {
      %id = arith.constant 5 : i32
      tme.barrier_init %id warps %id
      return
    }"""
    body = """%odd = arith.andi %n, %i1 : i32
      %ring = arith.addi %odd, %i1 : i32
      tme.barrier_init %ring warps %i1
      tme.barrier_init %i63 warps %i1
      func.call @f() : () -> ()"""
    ids = BarrierIds(kernel_of(body, callee))
    assert [ids.take(), ids.take(2), ids.take(), ids.take(55)] == [3, 6, 4, 8]
    with pytest.raises(musair.InputError, match="no free barrier id"):
        ids.take()


def test_a_record_bounds_computed_ids_and_grows():
    with pytest.raises(musair.InputError, match=r"state the highest with 'tme\.barrier_record'"):
        BarrierIds(kernel_of("tme.barrier_init %n warps %n")).take()
    kernel = kernel_of("tme.barrier_record 6\n tme.barrier_init %n warps %n")
    assert BarrierIds(kernel).take(2) == 7
    assert first(kernel, tme.BarrierRecordOp).highest.value.data == 8


def lists_of(kind):
    names = kind.get_irdl_definition().properties
    return [name.removeprefix("static_") for name in names if name.startswith("static_")]


def test_every_mixed_list_reads_back_as_it_was_given():
    tried = set()
    for path in [*(ROOT / "lit_tests" / "frozen").glob("*.mlir"), DATA / "rare_forms.mlir"]:
        for op in transform(path).walk():
            for name in lists_of(op) if isinstance(op, Op) else ():
                tried.add(type(op))
                copy, given = op.clone(), op.mixed(name)
                assert [each for each in given if not isinstance(each, int)] == [*getattr(op, name)]
                copy.set_mixed(name, changed := [7, *op.operands[:1], 0, *given])
                assert copy.mixed(name) == changed
                copy.set_mixed(name, given)
                assert (copy.properties, [*copy.operands]) == (op.properties, [*op.operands])
    kinds = (kind for make in OUR_DIALECTS.values() for kind in make().operations)
    assert tried == set(filter(lists_of, kinds))


def test_a_mixed_list_takes_ops_and_numpys_integers():
    launch = first(program()[0], musa.LaunchOp)
    two = Builder(launch).constant(2)
    launch.set_mixed("grid", given := [two.owner, np.int64(3)])
    assert launch.mixed("grid") == musa.LaunchOp("k", given, [], []).mixed("grid") == [two, 3]


def test_the_last_operand_may_be_set_from_the_end():
    product = first(kernel_of(LOOP), arith.MuliOp)
    n, one = product.lhs, Builder(product).constant(1, i32)
    product.operands[-1] = one
    assert list(product.operands) == [n, one]


MISTAKES = {
    "no list 'at' of integers and values; it has grid, block": lambda k, x: x.mixed("at"),
    "expected a kernel, got 'musa.launch'": lambda k, x: block_size(x),
    "belong to a simt.kernel": lambda k, x: BarrierIds(x),
    "at least 1, got 0": lambda k, x: BarrierIds(k).take(0),
    "a value of type i32, got int": lambda k, x: add_parameter(k, i32, lambda _: 1),
    "of type i32, got index": lambda k, x: add_parameter(k, i32, lambda _: x.shared),
    "from 0 to 2, got 3": lambda k, x: add_parameter(k, i32, None, index=3),
    "expected a parameter of a kernel": lambda k, x: remove_parameter(x.shared),
    "function or kernel in a module": lambda k, x: clone_function(x, "_copy"),
    "'within' is an op": lambda k, x: backward_slice(x, x.parent),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_named(message):
    module, kernel = program()
    with pytest.raises((TypeError, ValueError), match=re.escape(message)):
        MISTAKES[message](kernel, first(module, musa.LaunchOp))
