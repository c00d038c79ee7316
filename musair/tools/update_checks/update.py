"""Decides which checks a test gets, and tries them before they are saved."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from musair.diagnostics import InputError, MusairWarning, Note, Position
from musair.driver.outputs import write_output
from musair.tools.filecheck.directives import Directive, find_directives
from musair.tools.filecheck.matching import check
from musair.tools.filecheck.options import CheckOptions, Unsupported
from musair.tools.update_checks import authorship, run_lines
from musair.tools.update_checks.layout import CheckPlacement, check_line
from musair.tools.update_checks.lit_runs import Call, Failure, Stage, staged
from musair.tools.update_checks.patterns import START, Check, Group, checks_for

_BYTE_ORDER_MARK = "\ufeff".encode().decode("latin-1")
_SEPARATE_CHECK = re.compile(rf"// ({run_lines.SEPARATE_PREFIX})[-: ]")
_PREFIX_FLAG = re.compile(r"""check-prefix(?:es)?[= ]+["']?([\w,-]+)""")


def _check(text: str, name: str, output: str, options: CheckOptions) -> None:
    check(text.encode("latin-1"), name, output.encode("latin-1"), options)


class _Update:
    """The new text of a test, given what its commands printed."""

    def __init__(self, name: str, lines: list[str], calls: list[Call], paths: list[str]) -> None:
        self.name, self.lines, self.calls, self.paths = name, list(lines), calls, paths
        self.filechecks = run_lines.filechecks(lines)
        self.prefixes = list(dict.fromkeys(p for call in calls for p in call.options.prefixes))
        commands = " ".join(command.text for command in run_lines.commands(lines))
        named = ",".join(_PREFIX_FLAG.findall(commands)).split(",")
        # A RUN line that is skipped on this machine has its prefixes too.
        self.reserved = {"CHECK", *self.prefixes, *named} - {""}
        self.removed: set[int] = set()
        self.stale: list[Directive] = []
        self.by_hand: list[Directive] = []
        self.outputs: dict[str, Call] = {}

    def directives(self, prefix: str) -> list[Directive]:
        comments = self.calls[0].options.comment_prefixes
        found = find_directives(
            "\n".join(self.lines), self.name, {prefix, *self.reserved}, comments
        )
        return [each for each in found if each.prefix == prefix]

    def users(self, prefix: str) -> list[Call]:
        return [call for call in self.calls if prefix in call.options.prefixes]

    def remove(self, directives: Sequence[Directive]) -> None:
        self.removed.update(each.position.line - 1 for each in directives)

    def remove_separate_checks(self) -> None:
        ran = {self.filechecks[c.number][0].last for c in self.calls if c.number is not None}
        skipped = {command.last for command, _ in self.filechecks} - ran
        for index, line in enumerate(self.lines):
            if run_lines.COPY.match(line):
                if index - 1 in skipped:
                    message = "this FileCheck did not run here, so its checks cannot be rewritten"
                    raise InputError(message, Position(self.name, index, 1))
                self.removed.add(index)
        found = {match[1] for line in self.lines if (match := _SEPARATE_CHECK.match(line))}
        for prefix in sorted(found - self.reserved):
            directives = self.directives(prefix)
            written = set(authorship.written_by_tool(directives, self.lines))
            if written and (others := [each for each in directives if each not in written]):
                base = prefix.rpartition("-")[0]
                message = f"the {prefix} lines are rewritten; give this check the prefix {base}"
                raise InputError(message, others[0].position)
            self.remove(list(written))

    def remove_checks(self, prefix: str) -> None:
        directives, outputs = self.directives(prefix), [c.output for c in self.users(prefix)]
        written = authorship.written_by_tool(directives, self.lines)
        # Once the tool has written a test, whatever else it holds was put there on purpose.
        is_new = not written and not any(map(run_lines.COPY.match, self.lines))
        if is_new and authorship.is_stale_paste(directives, self.lines, outputs):
            self.stale += directives
            self.remove(directives)
        self.remove(written)
        for index, label in authorship.bounding_labels(directives, set(written)).items():
            self.lines[index] = label + ("\r" if self.lines[index].endswith("\r") else "")
            self.removed.remove(index)
        self.by_hand += [d for d in directives if d.position.line - 1 not in self.removed]

    def has_own_checks(self, call: Call) -> bool:
        return any(each.prefix in call.options.prefixes for each in self.by_hand)

    def require_own_checks(self, call: Call) -> None:
        text = "\n".join("" if i in self.removed else line for i, line in enumerate(self.lines))
        switches = {*call.options.switches, "allow-unused-prefixes"}
        try:
            # What only LLVM's FileCheck can judge is left to the run of the whole test.
            with suppress(Unsupported):
                _check(text, self.name, call.output, replace(call.options, switches=switches))
        except InputError as error:
            advice = "this check was written by hand; fix the output, or change the check"
            error.notes.append(Note(advice))
            raise

    def needs_own_run(self, call: Call) -> bool:
        """Checks that consume every line would leave the test's own nothing to look at."""
        flags = {*call.options.switches, *(flag.lstrip("-") for flag in call.options.unsupported)}
        return self.has_own_checks(call) or not flags.isdisjoint(run_lines.ALTERING_FLAGS)

    def agree(self, one: Call, other: Call) -> bool:
        def shape(call: Call) -> list[Group]:
            return checks_for(call.output, self.paths, self.reserved, keeps_names=False)

        return one.output == other.output or shape(one) == shape(other)

    def position(self, call: Call) -> Position | None:
        if call.number is None:
            return None
        return Position(self.name, self.filechecks[call.number][0].last + 1, 1)

    def give_prefix(self, call: Call) -> bool:
        """Finds a prefix of `call` under which its whole output can be checked."""

        def is_covered(user: Call) -> bool:
            return any(prefix in self.outputs for prefix in user.options.prefixes)

        if is_covered(call):
            return True
        if self.needs_own_run(call):
            return False
        suitable = [
            prefix
            for prefix in reversed(call.options.prefixes)
            if all(self.agree(call, user) for user in self.users(prefix))
        ]
        if not suitable:
            message = "commands with different outputs share a prefix; give each a --check-prefix"
            raise InputError(message, self.position(call))
        for prefix in suitable:
            if not any(is_covered(u) or self.needs_own_run(u) for u in self.users(prefix)):
                self.outputs[prefix] = call
                return True
        return False

    def separate_prefix(self, call: Call) -> str:
        """A prefix that no RUN line of the user's has. Equal outputs share one."""
        for prefix, other in self.outputs.items():
            if prefix not in self.reserved and self.agree(call, other):
                return prefix
        taken = {*self.reserved, *self.outputs}
        names = (f"{call.options.prefixes[-1]}-ALL{n if n > 1 else ''}" for n in count(1))
        prefix = next(name for name in names if name not in taken and not self.has_checks(name))
        self.outputs[prefix] = call
        return prefix

    def has_checks(self, prefix: str) -> bool:
        return any(each.position.line - 1 not in self.removed for each in self.directives(prefix))

    def give_own_run(self, call: Call) -> tuple[int, str]:
        """A copy of the RUN line, and the index of the line that it goes above."""
        if call.number is None:
            raise InputError(
                f"{self.name} has checks of its own, so its RUN line must be copied; "
                "write FileCheck and its flags in that line, not in a substitution"
            )
        command, start = self.filechecks[call.number]
        prefix = self.separate_prefix(call)
        return command.last + 1, run_lines.copy_with_prefix(command, start, prefix)

    def unused_prefixes(self) -> Iterator[str]:
        """FileCheck refuses to run with these."""
        used = {*self.outputs, *(each.prefix for each in self.by_hand)}
        for call in self.calls:
            unused = [prefix for prefix in call.options.prefixes if prefix not in used]
            if "allow-unused-prefixes" not in call.options.switches or (
                unused == call.options.prefixes
            ):
                used.update(unused)
                yield from unused

    def text(self) -> str:
        self.remove_separate_checks()
        for prefix in self.prefixes:
            self.remove_checks(prefix)
        for call in filter(self.has_own_checks, self.calls):
            self.require_own_checks(call)
        fewest_first = sorted(self.calls, key=lambda call: len(call.options.prefixes))
        copies = [self.give_own_run(call) for call in fewest_first if not self.give_prefix(call)]

        def kept_above(index: int) -> int:
            return index - sum(removed < index for removed in self.removed)

        layout = CheckPlacement(
            [line for i, line in enumerate(self.lines) if i not in self.removed]
        )
        for index, copy in copies:
            layout.add(kept_above(index), [copy])
        # This matches nothing at the very start, and so leaves the checks after it as they are.
        fillers = [check_line(prefix, Check("", START)) for prefix in self.unused_prefixes()]
        first_by_hand = min(
            (each.position.line - 1 for each in self.by_hand), default=len(self.lines)
        )
        layout.add(min(layout.end_of_header, kept_above(first_by_hand)), fillers)
        for prefix, call in self.outputs.items():
            prefixes = {*self.reserved, *self.outputs}
            layout.add_checks(prefix, checks_for(call.output, self.paths, prefixes))
        return layout.text()

    def require_tight(self, text: str) -> None:
        for prefix, call in self.outputs.items():
            options = CheckOptions(
                prefixes=[prefix], comment_prefixes=call.options.comment_prefixes
            )
            middle = call.output.rfind("\n", 0, len(call.output) // 2) + 1
            for at in (0, middle, len(call.output)):
                try:
                    _check(text, self.name, f"{call.output[:at]}x\n{call.output[at:]}", options)
                except InputError:
                    continue
                raise InputError(f"the new {prefix} checks of {self.name} miss an added line")


def _plan(stage: Stage, name: str, text: str) -> _Update:
    lines = text.split("\n")
    calls = stage.record("\n".join(run_lines.tagged(lines))) if "RUN:" in text else []
    if isinstance(calls, Failure):
        if calls.verdict == "FAIL" and calls.line:
            log = re.sub(r"\S+ -P -m \S+\.recorder .*?--written-at=\d+", "FileCheck", calls.log)
            raise InputError("this command failed", Position(name, calls.line, 1), [Note(log)])
        raise InputError(f"lit gives {name} the verdict {calls.verdict}", None, [Note(calls.log)])
    if not calls:
        raise InputError(f"{name} runs no line like '// RUN: musa-opt %s | FileCheck %s'")
    return _Update(name, lines, calls, stage.paths)


def update_checks(test: Path, plugins: Sequence[Path] = ()) -> None:
    """Rewrites the checks of `test`, or raises `InputError` and leaves it as it is."""
    old = test.read_bytes().decode("latin-1")
    mark = _BYTE_ORDER_MARK if old.startswith(_BYTE_ORDER_MARK) else ""
    text, stale = old.removeprefix(mark), list[Directive]()
    for plugin in reversed(plugins):
        text = run_lines.with_plugin(text, test, plugin)
    with staged(test) as stage:
        # The new lines move the old, which may change an output that gives line numbers.
        for _ in range(2):
            update = _plan(stage, str(test), text)
            text = update.text()
            stale += update.stale
            if not (failure := stage.run(mark + text)):
                break
        else:
            message = f"{test} would fail with its new checks, so it is left as it is"
            raise InputError(message, None, [Note(failure.log if failure else "")])
    update.require_tight(text)
    for each in stale:
        message = "this check does not match the output, and is replaced"
        warnings.warn(MusairWarning(message, each.position), stacklevel=1)
    if test.read_bytes().decode("latin-1") != old:
        raise InputError(f"{test} was changed while its commands ran; try again")
    if mark + text != old:
        write_output(test, (mark + text).encode("latin-1"))
