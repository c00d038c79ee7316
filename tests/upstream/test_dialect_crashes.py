"""What a user is told of a mistake in their dialect's Python, or in the use of its attributes."""

import pytest
from xdsl.dialects.builtin import i32
from xdsl.ir import Dialect, ParametrizedAttribute, TypeAttribute
from xdsl.irdl import (
    AnyAttr,
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    opt_result_def,
    prop_def,
    traits_def,
)
from xdsl.traits import OpTrait

from musair.diagnostics import InputError
from musair.driver.context import make_context
from musair.driver.source import load_module
from musair.tools.lsp import problems
from musair.tools.lsp.settings import Settings


def slip(where):
    return {}[where]


@irdl_attr_definition
class Pair(ParametrizedAttribute):
    name = "bad.pair"
    first: TypeAttribute
    second: TypeAttribute

    def verify(self):
        if self.first == i32:
            slip("verify")


@irdl_attr_definition
class Unreadable(ParametrizedAttribute, TypeAttribute):
    name = "bad.unreadable"

    @classmethod
    def parse_parameters(cls, parser):
        return slip("parse_parameters")


class Trait(OpTrait):
    def verify(self, op):
        if "trait" in op.attributes:
            slip("trait")


class Constraint(AnyAttr):
    def verify(self, attr, constraint_context):
        slip("constraint")


@irdl_op_definition
class CheckedOp(IRDLOperation):
    name = "bad.checked"
    result = opt_result_def(Constraint())
    traits = traits_def(Trait())

    @classmethod
    def parse(cls, parser):
        return slip("parse")

    def verify_(self):
        slip("verify_")


@irdl_op_definition
class ShortOp(IRDLOperation):
    name = "bad.short"
    pair = prop_def(Pair)
    assembly_format = "$pair attr-dict"


@irdl_op_definition
class MisspeltOp(IRDLOperation):
    name = "bad.misspelt"
    assembly_format = "$nothing attr-dict"


BAD = Dialect("bad", [CheckedOp, ShortOp, MisspeltOp], [Pair, Unreadable])
CRASHES = {
    "parse": "bad.checked",
    "parse_parameters": "func.func private @f(!bad.unreadable)",
    "verify": "bad.short <i32, f32>",
    "verify_": '"bad.checked"() : () -> ()',
    "trait": '"bad.checked"() {trait} : () -> ()',
    "constraint": '%x = "bad.checked"() : () -> i32',
}


def refusal(text):
    with pytest.raises(InputError) as caught:
        load_module(text, dialects=[BAD])
    return caught.value


@pytest.mark.parametrize("where", CRASHES)
def test_a_crash_is_the_dialects_at_the_op_with_the_users_frames(where):
    error = refusal(f"func.func private @g()\n  {CRASHES[where]}")
    assert error.message.startswith(f"the dialect 'bad' raised KeyError: '{where}' (in 'bad.")
    assert (error.position.line, error.position.column) == (2, 3)
    frames = [line for line in error.notes[0].message.splitlines() if line.startswith("  File")]
    assert len(frames) == 2 and all(__file__ in frame for frame in frames)


@pytest.mark.parametrize("where", ["parse", "trait"])
def test_an_editor_shows_the_same(where, monkeypatch):
    monkeypatch.setattr(problems, "make_context", lambda _: make_context(dialects=[BAD]))
    (found,) = problems.problems(f"\n{CRASHES[where]}", "a.mlir", Settings())
    assert "the dialect 'bad' raised" in found.message and f'slip("{where}")' in found.message


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("bad.short <f32>", 1),
        ("bad.short <f32, f32, f32>", 3),
        ("module attributes {bad.a = #bad.pair} {}", 0),
    ],
)
def test_a_wrong_number_of_parameters(text, count):
    assert refusal(text).message == f"'bad.pair' takes 2 parameters, got {count}"


def test_a_wrong_number_of_parameters_in_python():
    with pytest.raises(TypeError, match="takes 2 parameters, got 1"):
        Pair(i32)


@pytest.mark.parametrize("form", ["<f32, i8>", "#bad.pair<f32, i8>", "#bad<pair<f32, i8>>", "#p"])
def test_a_format_takes_the_full_form_too(form):
    module = load_module(f"#p = #bad.pair<f32, i8>\nbad.short {form}", dialects=[BAD])
    assert "bad.short <f32, i8>" in str(module)


def test_a_wrong_assembly_format_is_the_dialects():
    error = refusal("\nbad.misspelt")
    assert "the assembly format of 'bad.misspelt' is wrong" in error.message
    assert error.position.line == 2
