"""The Markdown that describes an op or a name."""

import re
import textwrap
from collections.abc import Iterator

from xdsl.ir import Operation
from xdsl.irdl import IRDLOperation

from musair.tools.docstrings import markdown, trait_words
from musair.tools.lsp.scopes import Definition, Statement
from musair.tools.lsp.summaries import summary_of
from musair.tools.lsp.syntax import Mention, Span, line_around, symbol_name, trimmed

# A global may hold weights, and a model's function takes hundreds of arguments.
_LONGEST_CODE = 1000


def _code(text: str) -> str:
    text = text if len(text) <= _LONGEST_CODE else text[:_LONGEST_CODE] + " ..."
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}mlir\n{text}\n{fence}"


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def _members(op: type[Operation]) -> Iterator[str]:
    if not issubclass(op, IRDLOperation):
        return
    definition = op.get_irdl_definition()
    operands = [name for name, _ in definition.operands]
    # The custom form does not show these.
    hidden = {"operandSegmentSizes", "resultSegmentSizes", *(f"static_{n}" for n in operands)}
    members = {
        "Operands": operands,
        "Results": [name for name, _ in definition.results],
        "Attributes": [*definition.properties, *definition.attributes],
        "Regions": [name for name, _ in definition.regions],
    }
    for kind, names in members.items():
        if shown := [f"`{name}`" for name in names if name not in hidden]:
            yield f"- {kind}: {', '.join(shown)}"


def describe_op(op: type[Operation]) -> str:
    members, facts = "\n".join(_members(op)), " · ".join(trait_words(op))
    return _paragraphs(f"**`{op.name}`**", summary_of(op.name) or markdown(op), members, facts)


def describe_class(name: str, documented: type) -> str:
    """For a dialect's type or attribute."""
    # A dataclass that has no docstring is given its signature as one.
    is_described = not (documented.__doc__ or "").startswith(f"{documented.__name__}(")
    return _paragraphs(f"**`{name}`**", markdown(documented) if is_described else "")


def op_name(text: str, statement: Statement) -> str:
    if statement.op_type:
        return statement.op_type.name
    return statement.name.of(text).strip('"') if statement.name else ""


def _header(text: str, statement: Statement) -> str:
    """Its text up to its first region."""
    end = statement.regions[0].start if statement.regions else statement.end
    span = trimmed(text, Span(statement.start, min(end, statement.start + 2 * _LONGEST_CODE)))
    indent = " " * min(span.start - line_around(text, span.start).start, _LONGEST_CODE)
    return textwrap.dedent(indent + span.of(text))


def _describe_symbol(text: str, definition: Definition) -> str:
    statement, written = definition.statement, definition.span.of(text)
    if written.startswith("@") or statement.function_type is None:
        return _code(_header(text, statement))
    return _code(f"{op_name(text, statement)} {symbol_name(written)} : {statement.function_type}")


def _describe_block(text: str, definition: Definition) -> str:
    line = Span(definition.span.start, line_around(text, definition.span.start).end)
    owner = op_name(text, definition.statement)
    return _paragraphs(_code(trimmed(text, line).of(text)), owner and f"A block of `{owner}`")


def _describe_value(text: str, mention: Mention, definition: Definition) -> str:
    types, result = definition.types, mention.result or 0
    is_group = len(types) > 1 and mention.span == definition.span
    lines = []
    for each in range(len(types)) if is_group else [result]:
        name = f"{mention.name}#{each}" if len(types) > 1 or each else mention.name
        type = types[each] if each < len(types) else None
        lines.append(name if type is None else f"{name} : {type}")
    owner = definition.label or op_name(text, definition.statement)
    number = definition.number + result
    if is_group:
        role = f"Results {number} to {number + len(types) - 1}"
    else:
        role = f"{'Argument' if definition.is_argument else 'Result'} {number}"
    return _paragraphs(_code("\n".join(lines)), owner and f"{role} of `{owner}`")


def describe_name(text: str, mention: Mention, definition: Definition) -> str:
    match mention.name[0]:
        case "%":
            return _describe_value(text, mention, definition)
        case "@":
            return _describe_symbol(text, definition)
        case "^":
            return _describe_block(text, definition)
    return _code(_header(text, definition.statement))
