"""A snapshot gives back the module that it was taken of."""

import json

import pytest
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import ParametrizedAttribute
from xdsl.irdl import irdl_attr_definition

from musair.diagnostics import Position, Unsaved
from musair.driver.passes import lower, verify
from musair.driver.source import load_module
from musair.upstream.locations import position_of
from musair.upstream.plain_values import Unstorable
from musair.upstream.printer import print_module
from musair.upstream.snapshot import Snapshot, take_snapshot

from support.paths import ROOT

ODD = """
memref.global "private" constant @weights : memref<2xf32> = dense_resource<w>
func.func private @unused() { return }
func.func private @leaf() -> f32 {
  %nan = arith.constant 0x7FC00123 : f32 loc("a.py":1:2 to 3:4)
  %zero = arith.constant -0.0 : f32 loc(callsite("f"("b.py":1:1) at "c.py":2:2))
  %table = memref.get_global @weights : memref<2xf32>
  return %nan : f32
}
func.func @main() -> f32 attributes {note = {text = "数\\FF", map = affine_map<(i) -> (i mod 2)>}} {
  cf.br ^first
^second:
  return %late : f32
^first:
  %late = func.call @leaf() : () -> f32
  cf.br ^second
}
{-# dialect_resources: {builtin: {w: "0x040000000000803F00000040"}} #-}
"""


def text_of(module):
    return print_module(module, generic=True, debuginfo=True)


def require_round_trip(module):
    data = take_snapshot(module)
    copy = Snapshot(data).module()
    verify(copy)
    assert text_of(copy) == text_of(module)
    assert take_snapshot(copy) == data


@pytest.mark.parametrize("path", sorted(ROOT.glob("lit_tests/frozen/*.mlir")), ids=lambda p: p.stem)
def test_each_dialect_comes_back(path):
    module = load_module(path)
    require_round_trip(module)
    lower(module)
    require_round_trip(module)


def test_odd_attributes_and_late_definitions_come_back():
    require_round_trip(load_module(ODD))


def test_only_what_a_symbol_reaches_is_made():
    snapshot = Snapshot(take_snapshot(load_module(ODD)))
    assert [op.sym_name.data for op in snapshot.module(["main"]).ops] == ["weights", "leaf", "main"]


def test_facts_come_back_with_their_types():
    facts = {"numbers": [1, True, 1.0, None], "place": (Position("a", 1, 2, "f"), b"\xff")}
    assert repr(Snapshot(take_snapshot(ModuleOp([]), facts)).facts) == repr(facts)


def test_a_shared_object_is_not_stored():
    module = load_module("func.func @f() { return } // a secret")
    name = position_of(module).file
    assert b"secret" in take_snapshot(module)
    assert b"secret" not in (data := take_snapshot(module, shared=[name]))
    other = Unsaved("<string>")
    assert position_of(Snapshot(data, [other]).module()).file is other


def test_a_plugins_attribute_is_refused():
    @irdl_attr_definition
    class Mine(ParametrizedAttribute):
        name = "mine.attr"

    with pytest.raises(Unstorable):
        take_snapshot(ModuleOp([], {"a.b": Mine()}))


@pytest.mark.parametrize("path", ["os:system", "musair.upstream.parser:Lines", "builtins:eval"])
def test_no_other_class_is_made(path):
    data = take_snapshot(ModuleOp([]), StringAttr("text"))
    header = json.loads(data)
    header["classes"][header["classes"].index("xdsl.dialects.builtin:StringAttr")] = path
    with pytest.raises(Unstorable):
        _ = Snapshot(json.dumps(header).encode() + b"\n").facts
