"""The builder, as the manual offers it to users' passes."""

import numpy as np
import pytest
from xdsl.builder import ImplicitBuilder
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    Float8E4M3FNType,
    IndexType,
    MemRefType,
    TensorType,
    VectorType,
    f16,
    f32,
    i1,
    i8,
    i32,
)
from xdsl.ir import Block
from xdsl.rewriter import InsertPoint, Rewriter

import musair
from musair.dialects import simt
from musair.passes import Builder
from musair.testing import transform
from musair.upstream import arith, memref, scf, vector
from musair.upstream.locations import position_of

SOURCE = """
func.func @main(%n: i32, %x: f32) -> f32 {
  %old = arith.negf %x : f32
  return %old : f32
}"""


def start():
    function = transform(SOURCE).ops.first
    return function.body.block.first_op, *function.body.block.args


def finish(old, value):
    module = old.get_toplevel_object()
    Rewriter.replace_op(old, [], [value])
    return musair.compile(module)


def test_loops_and_branches_give_their_results():
    old, n, x = start()
    code = Builder(old)

    def body(counter, total, power):
        is_odd = code.compare("ne", code.binary(arith.AndIOp, counter, 1), 0)
        (term,) = code.if_else(is_odd, lambda: code.result(arith.NegfOp(power)), lambda: [power])
        return code.binary(arith.AddfOp, total, term), code.binary(arith.MulfOp, power, x)

    total, _ = code.for_loop(0, n, 1, body, [code.constant(0, f32), code.constant(1, f32)])
    run = finish(old, code.select(code.compare("olt", total, 0), -1, total))
    for count in (0, 1, 2, 5):
        expected = ((-2.0) ** np.arange(count)).sum()
        assert run(count, 2.0) == (-1 if expected < 0 else expected)


def test_a_body_may_yield_nothing_and_its_counter_is_always_a_value():
    old, n, x = start()
    code = Builder(old)
    cell = code.result(memref.AllocaOp.get(f32, shape=[1]))
    code.for_loop(0, 1, 1, lambda i: code.insert(memref.StoreOp.get(x, cell, [i])))
    with code.when(code.compare("sgt", n, 0)):
        code.insert(memref.StoreOp.get(code.constant(7, f32), cell, [code.constant(0)]))
    run = finish(old, code.result(memref.LoadOp.get(cell, [code.constant(0)])))
    assert (run(0, 2.0), run(1, 2.0)) == (2, 7)


def test_a_number_fills_a_vector():
    old, _, x = start()
    code = Builder(old)
    lanes = code.result(vector.BroadcastOp(x, VectorType(f32, [4])))
    halves = code.binary(arith.MulfOp, lanes, 0.5)
    assert finish(old, code.result(vector.ExtractOp(halves, [3], f32)))(0, 3.0) == 1.5


def test_constants_are_made_once_and_again_if_erased():
    code = Builder(start()[0])
    assert code.constant(255, i8) is code.constant(-1, i8)
    assert code.constant(True, i1) is code.constant(1, i1)
    assert code.constant(0.0, f32) is not code.constant(-0.0, f32)
    Rewriter.erase_op(code.constant(np.int64(3), TensorType(i32, [4])).owner)
    assert code.constant(3, TensorType(i32, [4])).owner.parent is not None


def test_ops_stand_in_order_at_the_line_of_the_given_op():
    old, n, _ = start()
    code = Builder.after(old)
    first, second = code.result(arith.AddiOp(n, n)), code.result(arith.MuliOp(n, n))
    with code.located(old.parent_op().location):
        third = code.result(arith.SubiOp(n, n))
    made = [each.owner for each in (first, second, third)]
    assert list(old.parent.ops)[1:-1] == made
    assert [position_of(op).line for op in made] == [3, 3, 2]


def test_clones_use_the_mapping_and_each_other():
    old, _, x = start()
    code = Builder.after(old)
    square = code.insert(arith.MulfOp(old.result, old.result))
    given = {x: code.constant(3, f32)}
    values = code.clone([old, square], given)
    assert len(given) == 1
    old.parent.last_op.operands = [values[square.result]]
    assert musair.compile(old.get_toplevel_object())(0, 5.0) == 9


def test_a_mapping_may_be_carried_from_one_copy_to_the_next():
    old, _, x = start()
    code, values = Builder.after(old), {x: x}
    double = code.insert(arith.AddfOp(x, x))
    for _ in range(3):
        values = code.clone([double], values)
        values[x] = values[double.result]
    assert finish(old, values[x])(0, 5.0) == 40


def test_a_loop_may_be_inserted_before_its_body_is_built():
    old, n, x = start()
    code = Builder(old)
    bounds = code.constant(0, i32), n, code.constant(1, i32)
    loop = code.insert(scf.ForOp(*bounds, [x], Block(arg_types=[i32, f32])))
    code.constant(2, f32)
    with code.inside(loop.body.block) as body:
        code.insert(scf.YieldOp(code.binary(arith.MulfOp, body.args[1], 2)))
    assert finish(old, code.binary(arith.AddfOp, loop.res[0], 2))(3, 1.0) == 10


def test_a_new_kernel_keeps_its_constants():
    code = Builder(start()[0].parent_op())
    kernel = simt.KernelOp("k", [])
    with code.inside(kernel.body.block):
        assert code.constant(1).owner.parent_op() is kernel


def test_the_builder_is_where_it_was_after_an_exception():
    old, n, _ = start()
    code = Builder(old)
    with pytest.raises(KeyError), code.inside(Block()), code.located(old.parent_op().location):
        raise KeyError
    made = code.insert(arith.AddiOp(n, n))
    assert made.next_op is old and made.location == old.location


def test_any_number_gives_a_value():
    code = Builder(start()[0])
    assert code.value(np.int64(3)) is code.constant(3)
    assert code.value(3, f32) is code.constant(3.0, f32)
    indices = VectorType(IndexType(), [2])
    assert code.constant(2**64 - 1, indices) is code.constant(-1, indices)


def after_erasing(old, n):
    code = Builder(old)
    Rewriter.erase_op(old, safe_erase=False)
    code.constant(1)


def in_an_implicit_builder(old, n):
    with ImplicitBuilder(Block()):
        Builder(old).constant(1)


MISTAKES = {
    r"write Builder\(op\)": lambda old, n: Builder(InsertPoint.before(old)),
    "'arith.negf' that is no longer there": after_erasing,
    "inside an ImplicitBuilder": in_an_implicit_builder,
    "has no result": lambda old, n: Builder(old).result(scf.YieldOp()),
    "i8 cannot hold 256": lambda old, n: Builder(old).constant(256, i8),
    "index cannot hold 1.0": lambda old, n: Builder(old).constant(1.0),
    "make a number one": lambda old, n: Builder(old).for_loop(0, n, 1, lambda _, x: x, [0.0]),
    "i32 cannot hold 0.5": lambda old, n: Builder(old).binary(arith.MuliOp, n, 0.5),
    "i32 cannot hold 4294967296": lambda old, n: Builder(old).compare("ult", n, 2**32),
    "reads it as signed": lambda old, n: Builder(old).compare("slt", n, 2**31),
    "2147483648, since": lambda old, n: Builder(old).binary(arith.DivSIOp, n, 2**31),
    "become inf": lambda old, n: Builder(old).constant(65536, f16),
    "become -inf": lambda old, n: Builder(old).binary(arith.MulfOp, old, -1e39),
    "become 0.0": lambda old, n: Builder(old).constant(1e-8, TensorType(f16, [4])),
    "f8E4M3FN cannot hold 1000": lambda old, n: Builder(old).constant(1000, Float8E4M3FNType()),
    "become nan": lambda old, n: Builder(old).constant(float("inf"), Float8E4M3FNType()),
    "no operand has a type": lambda old, n: Builder(old).select(n, 1.0, 0.5),
    "must be positive": lambda old, n: Builder(old).for_loop(4, 0, -1, lambda _: None),
    "got tensor": lambda old, n: Builder(old).constant(0, TensorType(f32, [DYNAMIC_INDEX])),
    "needs a Python number": lambda old, n: Builder(old).constant(n),
    "got memref": lambda old, n: Builder(old).constant(0, MemRefType(f32, [1])),
    r"types \(i32\), got \(\)": lambda old, n: Builder(old).for_loop(0, 4, 1, lambda *_: (), [n]),
    r"\(i32\), got \(f32\)": lambda old, n: Builder(old).if_else(n, lambda: n, lambda: old),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_named(message):
    with pytest.raises((TypeError, ValueError), match=message):
        MISTAKES[message](*start()[:2])
