"""An op that takes over another's uses gets its location, however a pass does that."""

from dataclasses import dataclass
from typing import Any

import pytest
from xdsl.builder import ImplicitBuilder
from xdsl.context import Context
from xdsl.ir import Block
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriteWalker, RewritePattern
from xdsl.rewriter import InsertPoint, Rewriter

from musair.testing import transform
from musair.upstream import arith, cf, memref
from musair.upstream.locations import position_of

SOURCE = """func.func @main(%a: i32, %m: memref<i32>) -> i32 {
  %x = arith.addi %a, %a : i32
  %y = arith.addi %x, %a : i32
  memref.store %y, %m[] : memref<i32>
  return %y : i32
}"""


@dataclass(frozen=True)
class Each(ModulePass):
    name = "each"
    change: Any
    kind: type = arith.AddiOp

    def apply(self, ctx, op):
        for old in [each for each in op.walk() if isinstance(each, self.kind)]:
            self.change(old)


def lines(module):
    return [(op.name.split(".")[1], position_of(op).line) for op in module.ops.first.body.ops]


def made(old):
    helper = arith.XOrIOp(*old.operands)
    return [helper, arith.SubiOp(helper, old.rhs)]


def inserted(old, point=InsertPoint.before):
    Rewriter.insert_op(new := made(old), point(old))
    return new[-1].result


def all_uses(old, point=InsertPoint.before):
    old.result.replace_all_uses_with(inserted(old, point))
    Rewriter.erase_op(old)


def one_by_one(old):
    new = inserted(old)
    for use in list(old.result.uses):
        use.operation.operands[use.index] = new
    old.detach()
    old.erase()


def whole_lists(old):
    new = inserted(old)
    for user in [use.operation for use in old.result.uses]:
        user.operands = [new if each is old.result else each for each in user.operands]
    old.detach()
    old.erase()


def if_chosen(old):
    old.result.replace_uses_with_if(inserted(old), lambda use: True)
    Rewriter.erase_op(old)


def inlined(old):
    with ImplicitBuilder(block := Block()):
        _, new = made(old)
    Rewriter.inline_block(block, InsertPoint.before(old))
    Rewriter.replace_op(old, [], new.results)


def helper_apart(old):
    helper, new = made(old)
    Rewriter.insert_op(helper, InsertPoint.before(old))
    Rewriter.replace_op(old, new)


def by_pattern(old):
    class Pattern(RewritePattern):
        def match_and_rewrite(self, op, rewriter):
            if op is old:
                rewriter.replace(op, made(op))

    PatternRewriteWalker(Pattern()).rewrite_module(old.get_toplevel_object())


WAYS = {
    "replace_op": lambda old: Rewriter.replace_op(old, made(old)),
    "insert": lambda old: Rewriter.replace_op(old, [], [inserted(old)]),
    "insert after": lambda old: all_uses(old, InsertPoint.after),
    **{
        way.__name__: way
        for way in (all_uses, one_by_one, whole_lists, if_chosen, inlined, helper_apart, by_pattern)
    },
}
WANTED = [("xori", 2), ("subi", 2), ("xori", 3), ("subi", 3), ("store", 4), ("return", 5)]


@pytest.mark.parametrize("way", WAYS)
def test_the_new_op_and_its_helper_stand_at_the_old_line(way):
    assert lines(transform(SOURCE, Each(WAYS[way]))) == WANTED


def test_an_op_that_feeds_another_new_one_still_gets_the_line_of_the_op_it_replaces():
    def change(store):
        y, x = store.prev_op, store.prev_op.prev_op
        first = made(x)
        second = [op.clone({x.result: first[1].result}) for op in made(y)[:1]]
        second.append(arith.SubiOp(second[0], y.rhs))
        Rewriter.insert_op([*first, *second], InsertPoint.before(x))
        Rewriter.replace_op(y, [], second[1].results)
        Rewriter.replace_op(x, [], first[1].results)

    assert lines(transform(SOURCE, Each(change, memref.StoreOp))) == WANTED


def test_an_op_keeps_a_location_that_it_has():
    def fold(old):
        if isinstance(old.lhs.owner, arith.AddiOp):
            Rewriter.replace_op(old, [], [old.lhs])

    assert lines(transform(SOURCE, Each(fold))) == [("addi", 2), ("store", 4), ("return", 5)]


@pytest.mark.parametrize("erase", [Rewriter.erase_op, lambda op: (op.detach(), op.erase())])
def test_ops_with_no_results_get_the_line_of_the_op_that_they_stand_for(erase):
    def checked(old):
        test = arith.CmpiOp(*old.operands, "sge")
        new = arith.SubiOp(*old.operands)
        ops = [test, cf.AssertOp(test, "before"), new, cf.AssertOp(test, "after")]
        Rewriter.insert_op(ops, InsertPoint.before(old))
        Rewriter.replace_op(old, [], new.results)

    def stored_again(old):
        Rewriter.insert_op(memref.StoreOp.get(old.value, old.memref, []), InsertPoint.after(old))
        erase(old)

    module = transform(SOURCE, Each(checked), Each(stored_again, memref.StoreOp))
    assert [line for _, line in lines(module)] == [2, 2, 2, 2, 3, 3, 3, 3, 4, 5]


def test_an_op_that_replaces_nothing_gets_its_parents_line():
    module = transform(SOURCE, Each(inserted))
    assert [line for _, line in lines(module)] == [1, 1, 2, 1, 1, 3, 4, 5]


def test_the_new_op_gets_its_line_without_the_pass_manager():
    Each(all_uses).apply(Context(), module := transform(SOURCE))
    assert [line for name, line in lines(module) if name == "subi"] == [2, 3]
