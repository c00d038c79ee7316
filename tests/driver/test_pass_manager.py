"""The pass manager: sequences, anchors, hooks, and what it verifies after a pass."""

import pickle
from collections.abc import Callable
from dataclasses import dataclass

import pytest
from xdsl.dialects.builtin import FunctionType, IntegerAttr, StringAttr, i32, i64
from xdsl.passes import ModulePass

from musair.diagnostics import InputError, InternalError, UsageError
from musair.driver.ir_dumps import PrintIr
from musair.driver.pass_hooks import Remarks, Timing
from musair.driver.passes import PassManager
from musair.driver.source import load_module
from musair.passes import remark
from musair.passes.sequence import PassSequence
from musair.verify import incremental

FILLER = "\n".join(f"%{n} = arith.constant {n} : i32" for n in range(40))
PROGRAM = f"""
func.func @callee(%x: i32) -> i32 {{
  %one = arith.constant 1 : i32
  %y = arith.addi %x, %one : i32
  return %y : i32
}}
func.func @caller(%x: i32) -> i32 {{
  %y = func.call @callee(%x) : (i32) -> i32
  return %y : i32
}}
func.func @large() {{
  {FILLER}
  return
}}
"""


@dataclass(frozen=True)
class Say(ModulePass):
    word: str
    name = property(lambda self: self.word)

    def apply(self, ctx, op):
        op.attributes[f"x.{self.word}"] = StringAttr("")
        remark(op, self.word)


@dataclass(frozen=True)
class Both(PassSequence):
    name = "both"
    second: str = "two"

    def steps(self):
        return [Say("one"), Say(self.second)]


@dataclass(frozen=True)
class Edit(ModulePass):
    name = "edit"
    edit: Callable

    def apply(self, ctx, op):
        self.edit(*op.ops)


class OurEdit(Edit):
    __module__ = "musair.passes.edit"


NOTHING = OurEdit(lambda *_: None)


def said(pipeline, **insertions):
    words = []
    hook = Remarks(lambda each: words.append(each.message))
    PassManager(hooks=[hook], **insertions).run(load_module(PROGRAM), pipeline)
    return " ".join(words)


def headings(pipeline, **flags):
    dumps = []
    printing = PrintIr(lambda run, dump: dumps.append(dump), **flags)
    PassManager(hooks=[printing]).run(load_module(PROGRAM), pipeline)
    return [" ".join(dump.split()[4:6]) for dump in dumps]


def test_a_sequence_and_its_steps_are_anchors_and_keep_its_options():
    before = {"both": Say("a"), "three": [Say("c")]}
    after = {"one": Say("b"), "both": [Say("d"), Say("e")]}
    assert said([Both("three")], before=before, after=after) == "a one b c three d e"


def test_an_inserted_pass_runs_once():
    assert said([Both(), Both()], after={"one": Say("a")}) == "one a two one two"
    assert said([Both()], after={"one": Both("three")}) == "one one three two"


def test_an_unknown_anchor_is_refused_with_the_known_ones():
    with pytest.raises(UsageError, match="has no pass 'two'; it has both, one, three"):
        said([Both("three")], after={"two": Say("a")})


def test_all_means_each_step_and_a_sequence_is_printed_by_name():
    assert headings([Both()], after_all=True) == ["After one", "After two"]
    assert headings([Both()], before=["both"], after=["both"]) == ["Before both", "After both"]
    assert headings([Both(), Both()], after=["both"], after_change=True) == ["After both"]
    assert headings([Both("one")], after_change=True) == ["After one"]


def test_each_step_is_timed_under_its_sequence():
    timing = Timing()
    PassManager(hooks=[timing]).run(load_module(PROGRAM), [Both(), Say("last")])
    names = [line.partition(")  ")[2] for line in timing.report().splitlines()[1:]]
    assert names == ["both", "  one", "  two", "last", "Total"]


def test_a_failure_carries_the_innermost_pass():
    with pytest.raises(InputError, match="ZeroDivisionError") as caught:
        said([Both()], after={"one": Edit(lambda *_: 1 / 0)})
    assert pickle.loads(pickle.dumps(caught.value)).failed_pass == "edit"


def first(function, count=0):
    return list(function.body.block.ops)[count]


def retype(callee, *_):
    for op in reversed(list(callee.body.block.ops)[:-1]):
        op.results[0].replace_all_uses_with(callee.args[0])
        callee.body.block.erase_op(op)
    callee.args[0]._type = i64
    callee.function_type = FunctionType.from_lists([i64], [i64])


def reorder(callee, *_):
    constant = first(callee)
    constant.detach()
    callee.body.block.insert_op_after(constant, first(callee))


def erase(callee, *_):
    callee.detach()


SPOILERS = {
    "property": lambda f, *_: first(f).properties.update(value=IntegerAttr(1, i64)),
    "attribute": lambda f, *_: first(f).attributes.update(count=3),
    "result type": lambda f, *_: setattr(first(f, 1).results[0], "_type", i64),
    "argument type": lambda f, *_: setattr(f.args[0], "_type", i64),
    "operand": lambda f, g, _: first(f, 1).operands.__setitem__(0, g.args[0]),
    "terminator": lambda f, *_: f.body.block.erase_op(first(f, 2)),
    "order": reorder,
    "callee's type": retype,
    "callee erased": erase,
    "callee renamed": lambda f, *_: f.properties.update(sym_name=StringAttr("other")),
    "name taken": lambda _, g, h: g.properties.update(sym_name=h.sym_name),
}


@pytest.mark.parametrize("how", SPOILERS)
@pytest.mark.parametrize(("kind", "error"), [(Edit, InputError), (OurEdit, InternalError)])
def test_any_edit_of_a_function_that_was_valid_is_verified(how, kind, error):
    with pytest.raises(error, match="pass 'edit' left invalid IR"):
        said([NOTHING, kind(SPOILERS[how])])


def test_a_users_pass_is_verified_even_if_it_edits_an_attribute_in_place():
    def widen(callee, *_):
        object.__setattr__(value, "type", i64)

    module, value = load_module(PROGRAM), IntegerAttr(1, i32)
    first(module.body.block.first_op).properties["value"] = value
    with pytest.raises(InputError, match="left invalid IR"):
        PassManager().run(module, [NOTHING, Edit(widen)])


def test_rules_of_the_whole_module_hold_after_an_edit_of_one_function():
    def recurse(_, caller, __):
        first(caller).properties["callee"] = type(first(caller).callee)("caller")

    with pytest.raises(InputError, match="recursion is not supported") as caught:
        said([NOTHING, OurEdit(recurse)])
    assert caught.value.failed_pass == "edit"


def test_an_unchanged_launch_is_held_against_its_changed_kernel():
    def add_parameter(kernel, _):
        kernel.body.block.insert_arg(i32, 0)
        kernel.function_type = FunctionType.from_lists([i32], [])

    module = load_module("""
        simt.kernel @k() { simt.return }
        func.func @main() {
          musa.launch @k grid [1] block [1]
          return
        }""")
    with pytest.raises(InputError, match="'@k' takes 1 arguments, got 0"):
        PassManager().run(module, [NOTHING, OurEdit(add_parameter)])


def test_only_what_our_pass_changed_is_verified_again(monkeypatch):
    def change(callee, *_):
        first(callee).properties["value"] = IntegerAttr(2, i32)

    module, verified = load_module(PROGRAM), []
    monkeypatch.setattr(incremental, "verify_ops", verified.append)
    PassManager().run(module, [NOTHING, NOTHING, OurEdit(change)])
    assert verified == [module, module.body.block.first_op]
