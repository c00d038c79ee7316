"""Checks that a module parses back from its text, and finds the op that does not."""

from bisect import bisect_left
from collections.abc import Collection, Iterator
from itertools import zip_longest

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue

from musair.analysis.symbols import written_name
from musair.diagnostics import InputError, Note
from musair.upstream.locations import position_of
from musair.upstream.parser import parse_module
from musair.upstream.printer import ModulePrinter

_LONGEST_QUOTE = 200


class _Printer(ModulePrinter):
    """Prints only the ops of `custom` in custom form, and keeps the place of each op's text."""

    def __init__(self, custom: Collection[Operation]) -> None:
        super().__init__(generic=True)
        self._custom = custom
        # An op comes after those inside it.
        self.spans: dict[Operation, range] = {}

    def print_op(self, op: Operation) -> None:
        outer, start = self.print_generic_format, self.text.tell()
        self.print_generic_format = op not in self._custom
        try:
            super().print_op(op)
        except _Disagreement:
            raise
        except Exception as error:
            raise _Disagreement(
                op, f"printing it raised {type(error).__name__}: {error}"
            ) from error
        self.print_generic_format = outer
        self.spans[op] = range(start, self.text.tell() + 1)


class _Disagreement(Exception):
    def __init__(self, op: Operation, reason: str) -> None:
        self.op, self.reason = op, reason


def verify_round_trip(ctx: Context, module: ModuleOp) -> None:
    """Raises `InputError` at an op whose generic or custom form does not give the same op again."""
    ops = list(module.walk())
    for form, custom in (("generic", []), ("custom", ops)):
        printer = _Printer(set(custom))
        try:
            text = printer.text_of(module)
            try:
                copy = parse_module(ctx, text, "")
            except InputError as error:
                if custom:
                    op = _unreadable_op(ctx, module, ops)
                else:
                    op = _op_at(error, text, printer) or module
                raise _Disagreement(op, f"its text does not parse: {error.message}") from None
            _compare(module, copy)
        except _Disagreement as found:
            name, notes = written_name(found.op), []
            if span := printer.spans.get(found.op):
                line = printer.text.getvalue()[span.start : span.stop - 1].partition("\n")[0]
                notes.append(Note(f"it prints as: {_shortened(line)}"))
            message = f"'{name}' does not round-trip in {form} form: {found.reason}"
            raise InputError(message, position_of(found.op), notes) from None


def _op_at(error: InputError, text: str, printer: _Printer) -> Operation | None:
    if error.position is None:
        return None
    lines = text.split("\n")[: error.position.line - 1]
    offset = sum(map(len, lines)) + len(lines) + error.position.column - 1
    return next((op for op, span in printer.spans.items() if offset in span), None)


def _unreadable_op(ctx: Context, module: ModuleOp, ops: list[Operation]) -> Operation:
    """A parser that wants more than was printed fails in the next op, so the place tells nothing.

    This finds the op whose change to custom form makes the text unreadable.
    """

    def parses(generic_count: int) -> bool:
        try:
            parse_module(ctx, _Printer(set(ops[generic_count:])).text_of(module), "")
        except InputError:
            return False
        return True

    return ops[bisect_left(range(len(ops)), True, 1, key=parses) - 1]


def _shortened(value: object) -> str:
    text = str(value)
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}..."


def _blocks(op: Operation) -> list[Block]:
    return [block for region in op.regions for block in region.blocks]


def _facts(op: Operation) -> dict[str, object]:
    """All that can be compared without knowing which values and blocks correspond."""
    facts: dict[str, object] = {"its name": written_name(op)}
    facts |= {f"property '{name}'": value for name, value in op.properties.items()}
    facts |= {f"attribute '{name}'": value for name, value in op.attributes.items()}
    facts |= {f"the type of result #{each.index}": each.type for each in op.results}
    facts["the number of operands"] = len(op.operands)
    facts["the number of successors"] = len(op.successors)
    # A region with no block has no text of its own in most custom forms.
    for number, region in enumerate(op.regions):
        for place, block in enumerate(region.blocks):
            where = f"block #{place} of region #{number}"
            facts[f"the number of arguments of {where}"] = len(block.args)
            facts |= {f"the type of argument #{a.index} of {where}": a.type for a in block.args}
    return facts


def _pairs(op: Operation, copy: Operation) -> Iterator[tuple[Operation, Operation]]:
    old, new = _facts(op), _facts(copy)
    for key in old | new:
        if key not in new:
            raise _Disagreement(op, f"{key} is lost")
        if key not in old:
            raise _Disagreement(op, f"it comes back with {key}, as {_shortened(new[key])}")
        if old[key] != new[key]:
            was, now = _shortened(old[key]), _shortened(new[key])
            change = "another value that prints alike" if was == now else now
            raise _Disagreement(op, f"{key} is {was}, but comes back as {change}")
    yield op, copy
    for block, other in zip(_blocks(op), _blocks(copy), strict=True):
        for child, twin in zip_longest(block.ops, other.ops):
            if child is None or twin is None:
                counts = f"{len(block.ops)} ops comes back with {len(other.ops)}"
                raise _Disagreement(op, f"a block of {counts}")
            yield from _pairs(child, twin)


def _compare(module: ModuleOp, copy: ModuleOp) -> None:
    pairs = list(_pairs(module, copy))
    twins: dict[SSAValue | Block, SSAValue | Block] = {}
    for op, twin in pairs:
        twins.update(zip(op.results, twin.results, strict=True))
        for block, other in zip(_blocks(op), _blocks(twin), strict=True):
            twins.update([(block, other), *zip(block.args, other.args, strict=True)])
    for op, twin in pairs:
        for kind in ("operand", "successor"):
            uses = zip(getattr(op, f"{kind}s"), getattr(twin, f"{kind}s"), strict=True)
            for number, (old, new) in enumerate(uses):
                if twins[old] is not new:
                    raise _Disagreement(op, f"{kind} #{number} comes back as another")
