"""Compiles an op's assembly format on first use: most ops of a dialect are never met."""

from functools import cached_property
from typing import Any

from xdsl.irdl import IRDLOperation, OpDef
from xdsl.irdl.declarative_assembly_format import FormatProgram
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import ParseError

from musair.upstream._patch import replaces

_compile = FormatProgram.from_str


class _LazyFormat:
    def __init__(self, text: str, definition: OpDef) -> None:
        self._text = text
        self._definition = definition

    @cached_property
    def _program(self) -> FormatProgram:
        try:
            return _compile(self._text, self._definition)
        except ParseError as error:
            # Not the fault of the input that is being parsed.
            name = self._definition.name
            raise ImportError(f"the assembly format of '{name}' is wrong:\n{error}") from None

    def parse(self, parser: Parser, op_type: type[IRDLOperation]) -> IRDLOperation:
        return self._program.parse(parser, op_type)

    def print(self, printer: Printer, op: IRDLOperation) -> None:
        self._program.print(printer, op)


@replaces(FormatProgram, "from_str", staticmethod)
def _from_str(text: str, definition: OpDef) -> Any:
    return _LazyFormat(text, definition)
