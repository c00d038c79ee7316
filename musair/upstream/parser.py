"""Reads MLIR text, giving each op its position and each error a place."""

import re
from bisect import bisect_right
from collections.abc import Hashable, Sequence
from functools import cache, partial
from typing import Any, Self

from xdsl.context import Context
from xdsl.dialects.builtin import (
    UNKNOWN_LOC,
    ArrayAttr,
    FileLineColLoc,
    FusedLoc,
    IntAttr,
    LocationAttr,
    ModuleOp,
    NameLoc,
    NoneAttr,
    StringAttr,
    UnknownLoc,
    UnregisteredOp,
)
from xdsl.ir import Attribute, AttributeInvT, Block, Operation, Region, SSAValue
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.utils.exceptions import DiagnosticException, MultipleSpansParseError, ParseError
from xdsl.utils.lexer import Span
from xdsl.utils.mlir_lexer import MLIRTokenKind

from musair.diagnostics import InputError, MusairError, Note, Position
from musair.support.collector import collecting_rarely
from musair.support.recursion import deep_recursion
from musair.upstream.attribute_parser import AttributeParser
from musair.upstream.line_forms import Form, Line, line_at
from musair.upstream.locations import frames_in, inherit_locations
from musair.upstream.patches.patch import keep


def parse_module(
    ctx: Context, text: str, name: str, first_line: int = 1, blobs: Sequence[bytes] = ()
) -> ModuleOp:
    """Parses without verifying. Raises `InputError` for any text that is not IR.

    `first_line` is the line of the file on which `text` starts. `blobs` are the data of the
    resources that have stand-ins.
    """
    return ModuleParser.read(ctx, text, Lines(text, name, first_line), blobs)


def _with_position(given: LocationAttr, here: FileLineColLoc) -> LocationAttr:
    if isinstance(given, UnknownLoc):
        return here
    if isinstance(given, NameLoc) and isinstance(given.location, NoneAttr | UnknownLoc):
        return NameLoc(given.desc, here)
    return FusedLoc(ArrayAttr([given, here]), NoneAttr())


class Lines:
    """Finds lines by bisection; xDSL's spans count them from the top each time."""

    def __init__(self, text: str, name: str, first_line: int) -> None:
        self.file = StringAttr(name)
        self._skipped = first_line - 1
        self._column = cache(IntAttr)
        self._starts = [0, *(match.end() for match in re.finditer("\n", text))]

    def position(self, offset: int) -> Position:
        line = bisect_right(self._starts, offset)
        return Position(self.file.data, self._skipped + line, offset - self._starts[line - 1] + 1)

    def location(self, offset: int) -> FileLineColLoc:
        line = bisect_right(self._starts, offset)
        column = offset - self._starts[line - 1] + 1
        # Its constructor verifies, which would cost as much as reading the op.
        location = object.__new__(FileLineColLoc)
        keep(location, "filename", self.file)
        keep(location, "line", IntAttr(self._skipped + line))
        keep(location, "column", self._column(column))
        return location


class _Names(dict[str, tuple[SSAValue, ...]]):
    """xDSL copies all visible names at each region, which is quadratic. We drop the new ones."""

    def copy(self) -> Self:
        return self


class ModuleParser(AttributeParser):
    def __init__(self, ctx: Context, text: str, lines: Lines, blobs: Sequence[bytes]) -> None:
        super().__init__(ctx, text, lines.file.data, blobs)
        self.ssa_values = _Names()
        self._lines = lines
        # What the text of the current op has given as its attributes.
        self._written: dict[str, Attribute] = {}
        self._forms: dict[Hashable, Form] = {}
        self._end_of_op = 0
        self._first_uses: dict[str, int] = {}
        self._argument_locations: dict[int, LocationAttr | None] = {}

    @classmethod
    @deep_recursion()
    @collecting_rarely()
    def read(cls, ctx: Context, text: str, lines: Lines, blobs: Sequence[bytes] = ()) -> ModuleOp:
        try:
            return cls(ctx, text, lines, blobs).parse_file()
        except ParseError as error:
            refs = error.refs if isinstance(error, MultipleSpansParseError) else []
            notes = [Note(note or "see here", lines.position(span.start)) for span, note in refs]
            raise InputError(error.msg, lines.position(error.span.start), notes) from None

    def parse_file(self) -> ModuleOp:
        ops: list[Operation] = []
        while (kind := self._current_token.kind) != MLIRTokenKind.EOF:
            start = self.pos
            try:
                if kind in (MLIRTokenKind.HASH_IDENT, MLIRTokenKind.EXCLAMATION_IDENT):
                    self._parse_alias_def()
                elif kind == MLIRTokenKind.FILE_METADATA_BEGIN:
                    self._parse_file_metadata_dictionary()
                else:
                    ops.append(self.expect(self.parse_optional_operation, "expected an operation"))
            except Exception as error:
                raise self._as_parse_error(error, start) from None
        for name in self.forward_ssa_references:
            self.raise_error(f"use of undefined value %{name}", self._first_uses.get(name))
        self._check_resources()
        module = ops[0] if len(ops) == 1 and isinstance(ops[0], ModuleOp) else ModuleOp(ops)
        inherit_locations(module, self._lines.location(0))
        return module

    def _as_parse_error(self, error: Exception, start: int) -> Exception:
        """Op parsers and constructors meet bad input with any exception at all."""
        if isinstance(error, ParseError | MusairError):
            return error
        from musair.upstream.dialect_crashes import dialect_crash

        if isinstance(error, DiagnosticException):
            message = " ".join(str(error).split("\n"))
        elif isinstance(error, RecursionError):
            message = "this is nested too deeply"
        elif crash := dialect_crash(error, self._lines.position(start)):
            return crash
        elif isinstance(error, ImportError):
            return error
        elif self._current_token.kind == MLIRTokenKind.EOF:
            message = "the input ends too early, or this is malformed"
        else:
            message = f"this is malformed: {str(error) or type(error).__name__}"
        return ParseError(Span(start, start, self._lexer.input), message)

    def parse_operation(self) -> Operation:
        start = self.pos
        line = line_at(self._lexer.input.content, start, self._parser_state.dialect_stack)
        try:
            op = (line and self._repeat_operation(line)) or self._parse_new_operation(line)
        except Exception as error:
            raise self._as_parse_error(error, start) from None
        if op.location is UNKNOWN_LOC:
            op.location = self._lines.location(start)
        elif not frames_in(op.location):
            op.location = _with_position(op.location, self._lines.location(start))
        return op

    def _repeat_operation(self, line: Line) -> Operation | None:
        if (form := self._forms.get(line.key)) is None:
            return None
        scope, results = self.ssa_values, line.names[: len(form.op.results)]
        for name in results:
            if name in scope or name in self.forward_ssa_references:
                return None
        if (op := form.copy(line, scope)) is None:
            return None
        for name, result in zip(results, op.results, strict=True):
            scope[name] = (result,)
            result.name_hint = name
        self._skip_to(line.end)
        if self._lexer.input.content.startswith("loc", line.end):
            op.location = self.parse_optional_location() or op.location
        return op

    def _parse_new_operation(self, line: Line | None) -> Operation:
        outer = self._written
        written = self._written = {}
        op = super().parse_operation()
        self._written = outer
        # Some of xDSL's parsers take what they know from the dictionary and drop the rest.
        for name, value in written.items():
            if name not in op.properties:
                op.attributes.setdefault(name, value)
        if line and line.end == self._end_of_op and (form := Form.of(op, line, self.ssa_values)):
            self._forms[line.key] = form
        return op

    def parse_optional_location(self) -> LocationAttr | None:
        # This is the last thing that is tried for each op.
        self._end_of_op = self.pos
        return super().parse_optional_location()

    def parse_optional_attr_dict(self) -> dict[str, Attribute]:
        attributes = super().parse_optional_attr_dict()
        self._written |= attributes
        return attributes

    def _get_op_by_name(self, name: str) -> type[Operation]:
        stack = self._parser_state.dialect_stack
        op_type = self.ctx.get_optional_op(name, dialect_stack=stack)
        # The name is the token just consumed.
        start = self._lexer.input.content.rfind(name, 0, self.pos)
        quoted = self._lexer.input.at(start - 1) == '"'
        if op_type is not None and (quoted or not issubclass(op_type, UnregisteredOp)):
            return op_type
        from difflib import get_close_matches

        known = [op.name for op in self.ctx.loaded_ops if not issubclass(op, UnregisteredOp)]
        close = get_close_matches(name, known, 1, 0.8)
        advice = "write it in generic form and pass --allow-unregistered-dialect to keep it"
        if close:
            advice = f"did you mean '{close[0]}'?"
        elif self.ctx.get_optional_dialect(dialect := name.partition(".")[0]):
            advice = f"it is not among the ops of the dialect '{dialect}'; {advice}"
        else:
            advice = f"give its dialect with --load-pass-plugin or `dialects`, or else {advice}"
        self.raise_error(f"unknown operation '{name}'; {advice}", max(start, 0))

    def resolve_operand(
        self, operand: UnresolvedOperand, type: AttributeInvT
    ) -> SSAValue[AttributeInvT]:
        name = operand.span.text[1:]
        if (values := self.ssa_values.get(name)) is None:
            if name not in self.forward_ssa_references:
                self._first_uses[name] = operand.span.start
        elif operand.index == 0 and values and values[0].type is type:
            return values[0]  # type: ignore[return-value]
        return super().resolve_operand(operand, type)

    def parse_optional_argument(self, expect_type: bool = True) -> Any:
        # xDSL prints a location after every typed argument, but reads it only after some.
        argument = super().parse_optional_argument(expect_type)
        if isinstance(argument, Parser.Argument):
            self._argument_locations[argument.name.start] = self.parse_optional_location()
        return argument

    def _parse_block(self) -> Block:
        # xDSL comes here at whatever ends a block's ops, and its message lacks the first half.
        if self._current_token.kind != MLIRTokenKind.CARET_IDENT:
            self.raise_error("expected an operation, a block's label or '}'")
        return super()._parse_block()

    def parse_optional_region(
        self, arguments: Sequence[Parser.Argument] | None = None
    ) -> Region | None:
        for argument in arguments or ():
            argument.location = argument.location or self._argument_locations.get(
                argument.name.start
            )
        visible = len(self.ssa_values)
        region = self._nested(partial(super().parse_optional_region, arguments))
        while len(self.ssa_values) > visible:
            self.ssa_values.popitem()
        return region
