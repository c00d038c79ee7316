"""--verify-roundtrip finds the op whose printer and parser disagree."""

from pathlib import Path

import pytest

from musair.tools.opt import main

from support.paths import ROOT

PLUGIN = """
from xdsl.dialects.builtin import IntAttr, IntegerAttr, i32
from xdsl.ir import Dialect, ParametrizedAttribute
from xdsl.irdl import *
from xdsl.passes import ModulePass

OPS = []

def op(op_name, printer, parser=lambda p: None, swap=False):
    @irdl_op_definition
    class Op(IRDLOperation):
        name = f"{DIALECT}.{op_name}"
        a, b, size = operand_def(i32), operand_def(i32), opt_prop_def(IntegerAttr)

        def print(self, p):
            p.print_string(" ")
            p.print_list(self.operands[:: -1 if swap else 1], p.print_ssa_value)
            printer(self, p)

        @classmethod
        def parse(cls, p):
            values = p.parse_comma_separated_list(p.Delimiter.NONE, lambda: p.parse_operand(i32))
            return cls(operands=values, properties={"size": parser(p)})
    OPS.append(Op)

DIALECT = "trip"
size = lambda self, p: p.print_string(f" size {self.size}")
op("sound", size, lambda p: p.parse_keyword("size") and p.parse_attribute())
op("swaps", lambda self, p: None, swap=True)
op("drops", lambda self, p: None)
op("says_more", size)
op("wants_more", lambda self, p: None, lambda p: p.parse_punctuation(":"))
op("crashes", lambda self, p: 1 / 0)

def attribute(attr_name, text):
    @irdl_attr_definition
    class Attr(ParametrizedAttribute):
        name = f"{DIALECT}.{attr_name}"
        n: IntAttr

        @classmethod
        def parse_parameters(cls, p):
            with p.in_angle_brackets():
                return [IntAttr(p.parse_integer())]

        def print_parameters(self, p):
            p.print_string(text)
    return Attr

TRIP = Dialect(DIALECT, OPS, [attribute("zero", "<0>"), attribute("junk", "<junk>")])

class Mark(ModulePass):
    name = "mark"
    def apply(self, ctx, module):
        module.ops.first.body.block.first_op.attributes["mark"] = IntegerAttr(1, i32)
"""
SIZE = "<{size = 4 : i32}>"


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    (file := tmp_path_factory.mktemp("plugin") / "trip.py").write_text(PLUGIN)
    return f"--load-pass-plugin={file}"


@pytest.fixture
def check(plugin, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(name, rest, *words):
        Path("in.mlir").write_text(f"""func.func @f(%x: i32, %y: i32) {{
          trip.sound %x, %y size 1 : i32
          "trip.{name}"(%x, %y) {rest} : (i32, i32) -> ()
          trip.sound %x, %y size 2 : i32
          return
        }}""")
        return main(["in.mlir", plugin, "--verify-roundtrip", *words]), capsys.readouterr().err

    return run


@pytest.mark.parametrize(
    ("name", "rest", "message"),
    [
        ("swaps", "", "custom form: operand #0 comes back as another"),
        ("drops", SIZE, "custom form: property 'size' is lost"),
        ("drops", "{note}", "custom form: attribute 'note' is lost"),
        ("says_more", SIZE, "custom form: its text does not parse"),
        ("wants_more", "", "custom form: its text does not parse"),
        ("crashes", "", "custom form: printing it raised ZeroDivisionError"),
        ("drops", "{a = #trip.zero<3>}", "generic form: attribute 'a' is #trip.zero<0>, but"),
        ("drops", "{a = #trip.junk<3>}", "generic form: its text does not parse"),
    ],
)
def test_the_op_is_named(check, name, rest, message):
    status, said = check(name, rest)
    assert status == 1
    assert said.startswith(f"in.mlir:3:11: error: 'trip.{name}' does not round-trip in {message}")


def test_the_result_is_checked_too(check):
    assert check("sound", SIZE) == (0, "")
    status, said = check("sound", SIZE, "--mark")
    assert status == 1 and "in.mlir:2:11" in said and "attribute 'mark' is lost" in said


@pytest.mark.parametrize("name", ["musa", "simt", "tile"])
def test_our_own_ops_pass(name, capsys):
    assert main([str(ROOT / f"lit_tests/frozen/{name}.mlir"), "--verify-roundtrip"]) == 0
