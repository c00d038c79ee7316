"""How a refusal for a target's sake ends."""

from collections.abc import Callable

from musair.hardware.targets import TARGETS, Target


def way_out(takes_it: Callable[[Target], object]) -> str:
    names = [target.name for target in TARGETS.values() if takes_it(target)]
    return f"{' or '.join(names)} would take it" if names else "no target would take it"
