"""Copying an op from an earlier line gives what parsing it gives, errors included."""

import random

import pytest

from musair.diagnostics import InputError
from musair.driver.context import make_context
from musair.upstream import line_forms, parser
from musair.upstream.printer import print_module

from support.paths import ROOT

HEAD = """func.func @f(%a: i32, %b: i32, %i: index, %j: index, %x: f32, %m: memref<4x4xi32>,
    %t: tensor<4x4xf32>) {
  %pair:2 = "some.pair"() : () -> (i32, i32)
"""
LINES = [
    "{new} = arith.addi {int}, {int} : i32",
    "{new} = arith.addi {int}, {int} overflow<nsw> : i32",
    "{new} = arith.constant 7 : i32",
    "{new} = arith.constant {{note = [1, [2]]}} 7 : i32",
    '{new} = "arith.muli"({int}, {int}) : (i32, i32) -> i32',
    "{new} = memref.load %m[{index}, {index}] : memref<4x4xi32>",
    "memref.store {int}, %m[{index}, {index}] : memref<4x4xi32>",
    '"some.print"({int}) {{format = "{int}"}} : (i32) -> ()',
    '{new}, {new} = "some.pair"({int}) : (i32) -> (i32, i32)',
    "%f{number} = linalg.fill ins(%x : f32) outs(%t : tensor<4x4xf32>) -> tensor<4x4xf32>",
]
ENDINGS = [*[""] * 6, ' loc("f.py":{number}:1)', '\n loc("name")', " loc(unknown)", " // {int}"]
WRONG = ["%x", "%later", "%pair", "%pair#1", "%pair#2", "%a"]


def random_text(rng):
    ints, count = ["%a", "%b"], iter(range(10**6))

    class Names(dict):
        def __missing__(self, kind):
            if kind == "number":
                return next(count)
            if rng.random() < 0.004:
                return rng.choice(WRONG)
            if kind == "new":
                self["made"].append(rng.choice(["%", "%v", "%v_"]) + str(next(count)))
                return self["made"][-1]
            return rng.choice(ints if kind == "int" else ["%i", "%j"])

    lines = []
    for _ in range(60):
        names = Names(made=[])
        lines.append((rng.choice(LINES) + rng.choice(ENDINGS)).format_map(names))
        ints += names["made"]
    return HEAD + "\n".join(lines) + "\n  %later = arith.constant 7 : i32\n  return\n}\n"


def outcome(text):
    try:
        module = parser.parse_module(make_context(allow_unregistered=True), text, "file")
    except InputError as error:
        return error.message, error.position
    return print_module(module, generic=True, debuginfo=True)


def compare(texts, monkeypatch):
    """Gives the outcomes, and the number of ops that were copied."""
    copies, copy = [], line_forms.Form.copy
    monkeypatch.setattr(line_forms.Form, "copy", lambda *a: copies.append(1) or copy(*a))
    outcomes = list(map(outcome, texts))
    monkeypatch.setattr(parser, "line_at", lambda *_: None)
    for text, found in zip(texts, outcomes, strict=True):
        assert found == outcome(text), text
    return outcomes, len(copies)


def test_random_lines(monkeypatch):
    outcomes, copies = compare([random_text(random.Random(n)) for n in range(40)], monkeypatch)
    assert copies > 200
    assert 5 < sum(isinstance(each, str) for each in outcomes) < 35


def test_frozen_programs(monkeypatch):
    files = sorted((ROOT / "lit_tests" / "frozen").glob("*.mlir"))
    assert compare([file.read_text("utf-8") for file in files], monkeypatch)[1] > 20


@pytest.mark.parametrize(
    "second",
    [
        "%d = arith.addi %a, %b : i32\n loc(#missing)",
        "%c = arith.addi %a, %b : i32",
        "%d = arith.addi %d, %b : i32",
        "%d = arith.addi %a, %x : i32",
        "%d = arith.addi %a, %b : i32\n %",
        "%d = func.call @g(%a) : (i32) -> i32\n%e = func.call @g(%a) : (i32) -> i32\n, i32",
        "scf.yield\n}\nfunc.func @g(%a: i32) {\nscf.yield\n%a : i32",
    ],
)
def test_a_line_that_only_looks_the_same(second, monkeypatch):
    compare(
        [f"{HEAD}%c = arith.addi %a, %b : i32\n{second}\n%z = arith.constant 1\n}}\n"], monkeypatch
    )
