"""Tells the checks that musa-update-checks wrote from those that a person did."""

import re
from collections.abc import Iterable, Sequence

from musair.driver.filecheck.directives import FOLLOWERS, Directive
from musair.driver.update_checks.patterns import (
    CAPTURE_REST,
    DEFINITION,
    NAME,
    START,
    is_written_here,
)

# The first release wrote no anchors. It is known by its columns, and by these blocks.
_UNANCHORED_BLOCKS = [r"{{\[}}", "{{[{]}}", '"{{.*}}"', '"{{[^"]*}}":{{[0-9]+:[0-9]+}}']
_UNANCHORED_PART = re.compile(
    "|".join(map(re.escape, _UNANCHORED_BLOCKS))
    + rf'|[%^]\[\[\w+(?::{re.escape(NAME)})?]]|"(?:[^"\\{{]|\\.)*"'
)
_UNANCHORED_COLUMN = len("-LABEL: ")


def _line_of(directive: Directive, lines: Sequence[str]) -> str:
    return lines[directive.position.line - 1]


def _has_anchored_form(directive: Directive, lines: Sequence[str]) -> bool:
    if not _line_of(directive, lines).startswith(f"// {directive.name}:"):
        return False
    pattern = directive.text.strip(" ")
    if not directive.kind:
        return pattern == START or pattern.endswith(CAPTURE_REST)
    return directive.kind == "EMPTY" or (directive.kind in FOLLOWERS and is_written_here(pattern))


def _has_unanchored_form(directive: Directive, lines: Sequence[str]) -> bool:
    head = f"{directive.name}:".ljust(len(directive.prefix) + _UNANCHORED_COLUMN)
    rest = _UNANCHORED_PART.sub(" ", directive.text)
    return (
        directive.kind in ("", "LABEL", "NEXT", "SAME")
        and _line_of(directive, lines).startswith(f"// {head}")
        and not re.search(r"\{\{|\[\[|(?<![\w)])[%^][\w$.-]", rest)
    )


def _is_absent(directive: Directive, outputs: Iterable[str]) -> bool:
    text = " ".join(directive.text.lower().split())
    return not any(text in " ".join(output.lower().split()) for output in outputs)


def written_by_tool(
    directives: Sequence[Directive], lines: Sequence[str], outputs: Sequence[str]
) -> list[Directive]:
    """Those among the `directives` of one prefix."""
    anchored = [each for each in directives if _has_anchored_form(each, lines)]
    if any(each.kind == "SAME" for each in anchored) and any(not each.kind for each in anchored):
        return anchored
    unanchored = [each for each in directives if _has_unanchored_form(each, lines)]
    if unanchored and not (first := unanchored[0]).kind:
        # The first check was of the whole first line, whatever that has become since.
        text = first.text.strip()
        is_first_line = any(text == each.lstrip().partition("\n")[0].strip() for each in outputs)
        is_module = text.lstrip('"').startswith("builtin.module") and text.endswith("{")
        if is_module or is_first_line or _is_absent(first, outputs):
            return unanchored
    return [each for each in anchored if not each.kind]


def is_stale_paste(
    directives: Sequence[Directive], lines: Sequence[str], outputs: Sequence[str]
) -> bool:
    """Whether all are `{LITERAL}` copies of an output that is gone, and so state nothing more."""

    def is_stale(each: Directive) -> bool:
        stands_alone = re.fullmatch(r"\s*/+\s*", _line_of(each, lines)[: each.position.column - 1])
        is_gone = _is_absent(each, outputs) and each.kind in ("", *FOLLOWERS)
        return bool(stands_alone and each.is_literal and is_gone)

    return all(map(is_stale, directives))


def bounding_labels(directives: Sequence[Directive], written: set[Directive]) -> dict[int, str]:
    """Labels, by the index of their line, for a person's checks among those of a function.

    They mean that function, and must go on doing so once the written checks are gone from there.
    """
    labels: dict[int, str] = {}
    header: tuple[int, str] | None = None
    previous_line, needs_end = 0, False
    for each in directives:
        line = each.position.line
        if each not in written:
            if header is None or line != previous_line + 1:
                return {}
            labels[header[0]], needs_end = header[1], True
        elif (found := DEFINITION.match(each.text.replace(START, "", 1))) and "[[" not in found[0]:
            header = (line - 1, f"// {each.prefix}-LABEL: {found[0].strip()}")
            if needs_end:
                labels[header[0]], needs_end = header[1], False
        previous_line = line
    return labels
