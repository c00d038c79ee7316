"""Declarative assembly formats."""

from functools import cached_property
from typing import Any

from xdsl.irdl import IRDLOperation, OpDef, ParsePropInAttrDict
from xdsl.irdl.declarative_assembly_format import FormatProgram, ParsingState
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import ParseError

from musair.upstream.patches.patch import speeds_up

_compile = FormatProgram.from_str


class WrongFormat(ImportError):
    """What xDSL would have raised as the op was defined."""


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
            raise WrongFormat(f"the assembly format of '{name}' is wrong:\n{error}") from None

    @cached_property
    def _is_flat(self) -> bool:
        """Whether the op needs no record of which operand belongs to which group."""
        definition = self._definition
        only_parsing = all(isinstance(o, ParsePropInAttrDict) for o in definition.options)
        return only_parsing and not definition.regions and not definition.successors

    def parse(self, parser: Parser, op_type: type[IRDLOperation]) -> IRDLOperation:
        program, definition = self._program, self._definition
        state: Any = ParsingState(op_type)
        for directive in program.stmts:
            directive.parse(parser, state)
        written = [*state.operand_types, *state.result_types, *state.properties.values()]
        # By identity, which the parser's cache of types makes likely. The entry keeps them alive.
        key = (
            op_type,
            *map(len, state.operands),
            *(
                None if w is None else tuple(map(id, w))
                for w in (*state.operand_types, *state.result_types)
            ),
            *state.properties,
            *map(id, state.properties.values()),
        )
        inferred = vars(parser).setdefault("_inferred_types", {})
        if state.attributes or key not in inferred:
            program.resolve_constraint_variables(state, definition)
            operand_types = program.resolve_operand_types(state, definition)
            result_types = program.resolve_result_types(state, definition)
            if not state.attributes:
                inferred[key] = operand_types, result_types, written
        else:
            operand_types, result_types, _ = inferred[key]
        groups = zip(state.operands, operand_types, strict=True)
        operands = [parser.resolve_operands(names, types, parser.pos) for names, types in groups]
        if self._is_flat:
            return op_type.create(
                operands=[value for group in operands for value in group],
                result_types=[type for group in result_types for type in group],
                attributes=state.attributes,
                properties=state.properties,
            )
        return op_type.build(
            operands=operands,
            result_types=result_types,
            attributes=state.attributes,
            properties=state.properties,
            regions=state.regions,
            successors=state.successors,
        )

    def print(self, printer: Printer, op: IRDLOperation) -> None:
        self._program.print(printer, op)


@speeds_up(FormatProgram, "from_str", staticmethod)
def _from_str(text: str, definition: OpDef) -> Any:
    """xDSL compiles the formats of ops that are never met, and infers the same types again."""
    return _LazyFormat(text, definition)
