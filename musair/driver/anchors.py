"""The names that passes can be inserted next to."""

from collections.abc import Sequence

from xdsl.passes import ModulePass

from musair.diagnostics import UsageError
from musair.passes.sequence import PassSequence
from musair.verify.levels import STAGES


def anchors_of(module_pass: ModulePass) -> list[str]:
    steps = module_pass.steps() if isinstance(module_pass, PassSequence) else ()
    return [module_pass.name, *(anchor for step in steps for anchor in anchors_of(step))]


def missing_anchor(
    anchor: str, known: Sequence[str], level: str | None, *, is_final: bool
) -> UsageError:
    """`level` is the lowest that the pipeline goes to. If it `is_final`, no user can choose it."""
    subject = f"the pipeline down to {level}" if level else "the pipeline"
    parts = [f"{subject} has no pass '{anchor}'"]
    if known:
        parts.append(f"it has {', '.join(dict.fromkeys(known))}")
    needed = next((s.level for s in STAGES if anchor in (s.name, *s.steps)), None)
    if not is_final and (needed or not level):
        goal = needed or "ref"
        parts.append(f'add the standard passes with --lower-to={goal}, or lower_to="{goal}"')
    return UsageError("; ".join(parts))
