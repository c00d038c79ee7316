"""The names of ops, where one may stand."""

import re
from contextlib import suppress

from musair.driver.context import make_context
from musair.driver.plugins import plugin_dialect_names
from musair.driver.universe import OUR_DIALECTS
from musair.tools.lsp.descriptions import describe_op
from musair.tools.lsp.syntax import RESULTS, Span, in_comment, line_around
from musair.upstream import DIALECTS

# An op starts a line, or follows the brace of a region or the label of a block.
_BEFORE_CURSOR = re.compile(
    rf"(?:^|(?<!attributes )\{{|^\s*\^[\w$.-]+(?:\(.*\))?:)\s*+(?:{RESULTS}\s*+)?"
    r'"?(?P<typed>(?:[a-zA-Z_][\w$.]*+)?)\Z',
    re.ASCII,
)
_AFTER_CURSOR = re.compile(r"[\w$.]*", re.ASCII)


def op_name_at(text: str, offset: int) -> tuple[Span, str | None] | None:
    """The word that an op's name would replace, and its dialect if that has been typed."""
    before = _BEFORE_CURSOR.search(text[line_around(text, offset).start : offset])
    after = _AFTER_CURSOR.match(text, offset)
    if before is None or after is None or in_comment(text, offset):
        return None
    dialect, dot, _ = before["typed"].partition(".")
    return Span(offset - len(before["typed"]), after.end()), dialect if dot else None


def _ops_of(dialect: str) -> dict[str, str]:
    ctx = make_context()
    # A plugin's dialect may raise anything as it is loaded. A file that uses it is told so.
    with suppress(Exception):
        # Asking for an op is what loads a dialect.
        ctx.get_optional_op(f"{dialect}.")
        return {op.name: describe_op(op) for op in ctx.loaded_ops}
    return {}


def op_names(dialect: str | None) -> dict[str, str]:
    """Each with its description. Without a dialect, those of all that musair or a plugin has."""
    usual = ["builtin", *DIALECTS, *OUR_DIALECTS, *plugin_dialect_names()]
    dialects = usual if dialect is None else [dialect]
    return dict(sorted(op for each in dialects for op in _ops_of(each).items()))
