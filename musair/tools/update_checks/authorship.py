"""Tells the checks that musa-update-checks wrote from those that a person did."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from musair.tools.filecheck.directives import FOLLOWERS, Directive
from musair.tools.update_checks.patterns import (
    CAPTURE_REST,
    DEFINITION,
    NAME,
    START,
    ends_a_line,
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


def _anchored(directives: Sequence[Directive], lines: Sequence[str]) -> list[Directive]:
    """The tool checks whole lines, though it may take several checks for one."""
    found: list[Directive] = []
    goes_on = False
    for each in reversed(directives):
        is_whole = each.kind not in ("NEXT", "SAME") or goes_on or ends_a_line(each.text.strip(" "))
        is_written = is_whole and _has_anchored_form(each, lines)
        if is_written:
            found.append(each)
        goes_on = is_written and each.kind == "SAME"
    return found[::-1]


def _unanchored(directives: Sequence[Directive], lines: Sequence[str]) -> list[Directive]:
    """The first release checked modules from their first line to their last."""

    def starts_module(each: Directive) -> bool:
        return bool(re.fullmatch(r'"?builtin\.module\b.*\{', each.text.strip()))

    found = [each for each in directives if _has_unanchored_form(each, lines)]
    found = [each for each in found if each.kind or starts_module(each)]
    after_labels = [second for first, second in pairwise(found) if first.kind == "LABEL"]
    is_whole = (
        after_labels
        and all(each.kind == "SAME" for each in after_labels)
        and not found[0].kind
        and found[-1].text.strip().startswith("}")
    )
    return found if is_whole else []


def written_by_tool(directives: Sequence[Directive], lines: Sequence[str]) -> list[Directive]:
    """Those among the `directives` of one prefix."""
    anchored = _anchored(directives, lines)
    if any(each.kind == "SAME" for each in anchored) and any(not each.kind for each in anchored):
        return anchored
    # What is left is the one check of a prefix that had none, unless others follow on from it.
    followed = {first for first, second in pairwise(directives) if second.kind in FOLLOWERS}
    fillers = [each for each in anchored if not each.kind and each not in followed]
    return _unanchored(directives, lines) or fillers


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
