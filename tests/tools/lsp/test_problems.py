"""What musa-lsp underlines."""

import pytest

from musair.tools import opt
from musair.tools.lsp.problems import problems
from musair.tools.lsp.settings import Settings

from support.paths import ROOT

WRONG = "func.func @f(%a: f64) {\n  %b = arith.extf %a : f64 to f32\n  func.return\n}\n"


def found_in(text):
    return problems(text, "test.mlir", Settings())


def line_of(text, span):
    return text.count("\n", 0, span.start) + 1


@pytest.mark.parametrize("dialect", ["simt", "tile"])
def test_they_are_those_of_musa_opt(dialect, tmp_path, capsys):
    expecting = (ROOT / "lit_tests" / "dialects" / dialect / "invalid.mlir").read_text("utf-8")
    assert found_in(expecting) == []
    text = expecting.replace("expected-", "")
    (path := tmp_path / "test.mlir").write_text(text, "utf-8")
    assert opt.main([str(path), "--split-input-file"]) == 1
    errors = [line for line in capsys.readouterr().err.splitlines() if ": error: " in line]
    assert len(errors) > 10
    for error, problem in zip(errors, found_in(text), strict=True):
        column = problem.span.start - text.rfind("\n", 0, problem.span.start)
        assert error == f"{path}:{line_of(text, problem.span)}:{column}: error: {problem.message}"


@pytest.mark.parametrize(
    ("text", "underlined"),
    [
        (WRONG, "%b = arith.extf"),
        (WRONG.replace("extf", "exft"), "arith.exft"),
        (WRONG.replace("extf %a", "extf %undefined"), "%undefined"),
        (WRONG.replace("func.return", '"func.return'), '"func.return'),
        ("func.func @f() {", ""),
        ('// A comment.\nmodule attributes {musa.target = "x"} {}', "module"),
    ],
)
def test_the_range(text, underlined):
    (problem,) = found_in(text)
    assert problem.span.of(text) == underlined


def test_a_missing_brace_is_named():
    assert (
        found_in("func.func @f() {")[0].message == "expected an operation, a block's label or '}'"
    )


@pytest.mark.parametrize("location", ['"model.py":3:9', '"test.mlir":1:1', "#later"])
def test_an_error_lands_on_its_op_whatever_its_location(location):
    text = WRONG.replace("f32\n", f"f32 loc({location})\n") + '#later = loc("model.py":3:9)'
    (problem,) = found_in(text)
    assert problem.span.of(text) == "%b = arith.extf"
    ((_, note),) = problem.notes
    assert note.endswith(("comes from model.py:3:9", "comes from test.mlir:1:1"))


@pytest.mark.parametrize(
    ("comment", "is_shown"),
    [
        ("// expected-error {{arith.extf}}", False),
        ('loc("model.py":3:9) // expected-error @unknown {{arith.extf}}', False),
        ("// expected-error {{another message}}", True),
        ("// expected-error @+1 {{arith.extf}}", True),
        ("// expected-warning {{arith.extf}}", True),
        ("// expected-error {{", True),
    ],
)
def test_an_expected_error_is_no_problem(comment, is_shown):
    assert len(found_in(WRONG.replace("f32\n", f"f32 {comment}\n"))) == is_shown


def test_an_expectation_that_only_a_pass_would_meet_is_no_problem():
    assert found_in("// expected-error @+1 {{cannot lower}}\nfunc.func private @f()") == []
