"""Hover, definitions, references, the outline and completion, on whole and on broken files."""

import fnmatch
import random
import re

import pytest

from musair.driver.context import make_context
from musair.support.recursion import deep_recursion
from musair.tools.lsp.completion import op_name_at, op_names
from musair.tools.lsp.navigation import definition, hover, outline, references
from musair.tools.lsp.summaries import SUMMARIES
from musair.upstream.parser import parse_module

from support.paths import EXAMPLES, ROOT

TEXT = """\
#map = affine_map<(d0) -> (d0)>
!buffer = memref<4xf32, 1>
musa.symbol @table : memref<4xf32, 4>
simt.kernel @fill(%out: !buffer) {
  %table = musa.symbol_address @table : memref<4xf32, 4>
  simt.return
}
func.func @loops(%n: index, %x: f32, %c: i1) -> f32 {
  // %x, in a comment
  %one = arith.constant {text = "%x"} 1 : index
  %sum:2 = scf.for %i = %one to %n step %one iter_args(%a = %x, %b = %n) -> (f32, index) {
    %j = affine.apply #map(%i)
    scf.yield %a, %j : f32, index
  }
  %either = scf.if %c -> (f32) {
    %t = arith.addf %sum#0, %sum : f32
    scf.yield %t : f32 // then
  } else {
    %t = arith.mulf %x, %x : f32
    scf.yield %t : f32 // else
  }
  cf.br ^exit(%sum#1 : index)
^exit(%last: index):
  %next = arith.addi %last, %last : index
  return %either : f32
}
func.func @main(%x: !buffer) {
  musa.launch @fill grid [1] block [1] args(%x : !buffer)
  cf.br ^exit
^exit:
  func.return
}
"""
# Each is what the text may look like between two keys.
BREAKS = {
    "whole": ("", ""),
    "no name": ("  %one =", "  %new =\n  %one ="),
    "half a name": ("  %one =", "  %new = arith.\n  %one ="),
    "half an op": ("  %one =", "  %new = arith.addf %undefined,\n  %one ="),
    "open parenthesis": ("  %one =", "  func.call @other(\n  %one ="),
    "open string": ("  %one =", '  "arith.\n  %one ='),
    "open dictionary": ("f32, index\n  }", "f32, index\n    arith.constant {a =\n  }"),
    "stray characters": ("  %one =", "  。% ` ^\n  %one ="),
    "function's header": ("%c: i1) -> f32 {", "%c: i1) -> {"),
    "type of an argument": ("%c: i1)", "%c: i)"),
    "loop's header": (" step %one", " ste %one"),
    "after a region": ("  }\n  cf.br", "  } oops\n  cf.br"),
    "no closing brace": ("f32\n}\nfunc.func @main", "f32\nfunc.func @main"),
    "alias": ("(d0) -> (d0)>", "(d0) ->"),
}


@pytest.fixture(params=BREAKS)
def text(request):
    old, new = BREAKS[request.param]
    assert old in TEXT
    return TEXT.replace(old, new, 1)


def at(text, place):
    """The offset of the `|` in a piece of the text."""
    return text.index(place.replace("|", "")) + place.index("|")


def said(text, place):
    return hover(text, at(text, place))[1]


def test_the_sample_parses():
    assert len(parse_module(make_context(), TEXT, "sample").ops) == 4


@pytest.mark.parametrize(
    "places",
    [
        ["(%n: index, |%x", "%a = |%x", "mulf |%x", "mulf %x, |%x"],
        ["@main(|%x", "args(|%x"],
        ["|%t = arith.addf", "|%t : f32 // then"],
        ["|%t = arith.mulf", "|%t : f32 // else"],
        ["for |%i", "#map(|%i"],
        ["(|%a = ", "yield |%a"],
        ["^exit(|%last", "addi |%last", "%last, |%last"],
        ["|%sum:2", "|%sum#0", "|%sum : f32", "|%sum#1"],
        ["|^exit(%last", "|^exit(%sum"],
        ["|^exit:", "|^exit\n"],
        ["kernel |@fill", "launch |@fill"],
        ["musa.symbol |@table", "address |@table"],
        ["|#map =", "apply |#map"],
        ["|!buffer =", "%out: |!buffer", "%x: |!buffer", "%x : |!buffer"],
    ],
    ids=lambda places: places[0],
)
def test_a_definition_and_its_uses_find_each_other(text, places):
    first, *uses = (at(text, place) for place in places)
    assert {definition(text, use + 1).start for use in (first, *uses)} == {first}
    assert [span.start for span in references(text, first, False)] == uses
    assert [span.start for span in references(text, first, True)] == sorted([first, *uses])


def test_each_result_has_its_own_references():
    found = references(TEXT, at(TEXT, "%sum#|0"), False)
    assert [span.of(TEXT) for span in found] == ["%sum#0", "%sum"]


@pytest.mark.parametrize(
    ("place", "words"),
    [
        ("mulf %|x", ["%x : f32", "Argument 1 of `func.func`"]),
        ("addi %|last", ["%last : index", "Argument 0 of `^exit`"]),
        ("return %either|", ["%either : f32", "Result 0 of `scf.if`"]),
        ("launch @|fill", ["simt.kernel @fill(%out: !buffer)\n"]),
        ("address @|table", ["musa.symbol @table : memref<4xf32, 4>\n```"]),
        ("%out: !|buffer", ["!buffer = memref<4xf32, 1>\n```"]),
        ("br ^|exit(", ["^exit(%last: index):"]),
        ("musa.l|aunch", ["`musa.launch`", "```mlir", "host only"]),
        ("re|turn %either", ["`func.return`"]),
        ("arith.ad|di", ["`arith.addi`", "Adds two integers", "Operands: `lhs`, `rhs`"]),
    ],
)
def test_hover(text, place, words):
    assert [word for word in words if word not in said(text, place)] == []


def test_each_op_says_what_it_does():
    described = op_names(None)
    assert [name for name, text in described.items() if not re.match(r".*\n\n[^-]", text)] == []
    assert [key for key in SUMMARIES if not fnmatch.filter(described, key)] == []


def test_hover_gives_the_types_that_are_not_written_out():
    assert "%i : index" in said(TEXT, "(%|i)")
    assert "%sum#1 : index\n```\n\nResult 1 of" in said(TEXT, "%sum#|1")
    assert "%sum#0 : f32\n%sum#1 : index" in said(TEXT, "%|sum:2")
    assert "%out : memref<4xf32, 1" in said(TEXT, "%|out")


def test_hover_describes_a_type_of_a_dialect():
    assert "address" in said("func.func private @f(!musa.ptr)", "!musa.|ptr")


@pytest.mark.parametrize("place", ["// %|x", '"%|x"', "iter_|args", "\n |  "])
def test_other_text_means_nothing(place):
    assert hover(TEXT, at(TEXT, place)) is definition(TEXT, at(TEXT, place)) is None


def test_a_function_sees_no_value_from_outside():
    text = "%x = arith.constant 1 : i32\nfunc.func @f() -> i32 {\n  func.return %x : i32\n}"
    assert definition(text, at(text, "return %|x")) is None


def test_the_outline(text):
    found = [(each.name, each.kind) for each in outline(text)]
    functions = [(name, "function") for name in ("fill", "loops", "main")]
    assert found == [("table", "variable"), *functions]


def test_nested_modules_and_generic_form():
    text = """\
    module {
      "func.func"() <{function_type = (i1) -> (), sym_name = "f"}> ({
      }) : () -> ()  // A comment.
      module @inner {
        "func.func"() ({
          func.call @"f"() : () -> ()
        }) {function_type = () -> (), sym_name = "f"} : () -> ()
      }
      "other.op"() {outer = @f, inner = @inner::@f} : () -> ()
    }"""
    outer, inner = at(text, '|"f"}>'), at(text, '|"f"} :')
    assert definition(text, at(text, "outer = @|f")).start == outer
    uses = [at(text, 'call |@"f"'), at(text, "::|@f")]
    assert [span.start for span in references(text, inner + 1, False)] == uses
    assert "func.func @f : (i1) -> ()" in said(text, "outer = @|f")
    function, module = outline(text)
    assert function.whole.of(text).endswith("}) : () -> ()")
    assert (module.kind, [each.name for each in module.children]) == ("module", ["f"])


def test_each_part_of_a_split_file_has_its_own_names():
    text = f"{TEXT}// -----\n  // -----\n{TEXT}"
    second = text.rindex("#map =")
    assert definition(text, text.rindex("@fill")).start == second + TEXT.index("@fill")
    assert len(references(text, second, True)) == 2
    assert len(outline(text)) == 8


def test_an_op_that_is_unknown_still_has_its_names():
    text = "%r = my.loop @name (%i, %j) in (%n) {\n  my.yield %j\n}\nmy.use %r, @name"
    for use, defined in [("yield %|j", "|%j)"), ("use %|r", "|%r ="), (", @|name", "|@name (")]:
        assert definition(text, at(text, use)).start == at(text, defined)


@deep_recursion()
def test_nesting_without_end_is_read_once():
    assert outline("func.func @f( {\n" * 2000)[0].name == "f"


@pytest.mark.parametrize("name", ["tile", "simt", "musa"])
def test_each_value_has_the_uses_that_the_parser_finds(name):
    text = (ROOT / "lit_tests" / "frozen" / f"{name}.mlir").read_text("utf-8")
    starts = [0, *(match.end() for match in re.finditer("\n", text))]
    ops = [op for op in parse_module(make_context(), text, name).walk() if len(op.results) == 1]
    for op in random.Random(0).sample(ops, 15):
        offset = starts[op.location.line.data - 1] + op.location.column.data - 1
        assert len(references(text, offset, False)) == len(list(op.results[0].uses))
        assert f" : {op.results[0].type}\n" in hover(text, offset)[1]


def test_a_file_may_be_cut_anywhere():
    text, generator = (EXAMPLES / "tme_copy.mlir").read_text("utf-8"), random.Random(0)
    first = outline(text)[0]
    for _ in range(40):
        start = generator.randrange(first.name_span.end + 1, len(text))
        cut = text[:start] + text[start + generator.choice([1, 10, len(text)]) :]
        assert outline(cut)[0].name_span == first.name_span


@pytest.mark.parametrize(
    ("line", "word", "dialect"),
    [
        ("  |", "", None),
        ("  ti|", "ti", None),
        ("  tile.|", "tile.", "tile"),
        ("  %a, %b:2 = tile.lo|ad %x", "tile.load", "tile"),
        ('  %a = "arith.|"(%x)', "arith.", "arith"),
        ("  scf.if %c { scf.y|", "scf.y", "scf"),
        ("^exit(%a: i32): func.|", "func.", "func"),
    ],
)
def test_where_an_op_is_completed(line, word, dialect):
    text = "\n" + line.replace("|", "") + "\n"
    span, found = op_name_at(text, 1 + line.index("|"))
    assert (span.of(text), found) == (word, dialect)


@pytest.mark.parametrize(
    "line",
    ["// { tile.", "%ti", "arith.constant 1.", "%p = my.op : !musa.", "module attributes {musa."],
)
def test_where_no_op_can_stand(line):
    assert op_name_at(line, len(line)) is None


def test_any_dialect_of_xdsl_is_completed():
    assert "ub.poison" in op_names("ub")
    assert op_names("unheard_of") == {}
