"""The example in each op's docstring parses, verifies and round-trips."""

import importlib
import inspect

import pytest
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import IsTerminator

from musair.driver.context import make_context

DIALECTS = ("musa", "tile", "simt", "tme", "tce", "vf", "ref")
OPS = [
    op
    for name in DIALECTS
    for op in importlib.import_module(f"musair.dialects.{name}").DIALECT.operations
]


def parse(text):
    # The operands of a lone op stay forward references, which take their types from its syntax.
    return Parser(make_context(), text).parse_operation()


def printed(op, capsys, *, generic):
    Printer(print_generic_format=generic).print_op(op)
    return capsys.readouterr().out


@pytest.mark.parametrize("op_class", OPS, ids=lambda op: op.name)
def test_example(op_class, capsys):
    op = parse(inspect.cleandoc(op_class.__doc__).split("Example:")[1])
    assert type(op) is op_class
    # A terminator is valid only in its parent.
    if not op.has_trait(IsTerminator):
        op.verify_()
    generic = printed(op, capsys, generic=True)
    for form in (generic, printed(op, capsys, generic=False)):
        assert printed(parse(form), capsys, generic=True) == generic
