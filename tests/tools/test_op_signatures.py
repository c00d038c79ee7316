"""What the reference says can be read from an op is there, and has that type."""

import re

import pytest

from musair.dialects import musa, simt
from musair.driver.source import load_module
from musair.tools.op_signatures import constructor_text, fields_of_op
from musair.upstream import arith, memref

from support.paths import ROOT


def fits(value, text):
    if text.endswith(" | None"):
        return value is None or fits(value, text.removesuffix(" | None"))
    head, inner = re.fullmatch(r"([\w |]+)(?:\[(.*)\])?", text).groups()
    if head == "Sequence":
        return all(fits(each, inner) for each in value)
    names = {str(value) if head.islower() else "", *(c.__name__ for c in type(value).__mro__)}
    is_value = head in ("SSAValue", "OpResult") and inner
    return bool(names & set(head.split(" | "))) and (not is_value or fits(value.type, inner))


@pytest.mark.parametrize("name", ["musa", "tile", "tce", "tme"])
def test_fields_have_their_types(name):
    for op in load_module(ROOT / f"lit_tests/frozen/{name}.mlir").walk():
        for heading, fields in fields_of_op(type(op)).items():
            for field, text in fields.items():
                value = eval(f"op.{field}", {"op": op})
                assert heading in ("Derived", "Lists") or fits(value, text), (op.name, field, text)


def test_constructors():
    assert constructor_text(simt.BarrierOp) == "BarrierOp(threads: Value | None = None)"
    assert constructor_text(musa.StreamType) == "StreamType()"
    assert constructor_text(memref.LoadOp).startswith("LoadOp.get(ref: Value, indices: ")
    assert constructor_text(arith.CmpiOp).startswith("CmpiOp(operand1: Value, ")
    assert fields_of_op(simt.AtomicOp)["Operands"]["pointer"] == "SSAValue[PointerType]"
