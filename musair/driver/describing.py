"""Reads facts from a program that lowering would lose, such as that a parameter is a tensor."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from typing import Generic, TypeVar

from xdsl.dialects.builtin import ModuleOp

from musair.diagnostics import InputError
from musair.driver.pass_failures import is_ours
from musair.driver.pass_hooks import Hook, PassRun
from musair.driver.passes import PassManager
from musair.driver.plugins import uses_other_dialects

_Facts = TypeVar("_Facts")


class _Describing(Hook, Generic[_Facts]):
    def __init__(self, describe: Callable[[ModuleOp], _Facts]) -> None:
        self._describe = describe
        self.found: list[_Facts] = []

    def around_pass(self, run: PassRun) -> AbstractContextManager[None]:
        if not self.found and is_ours(run.module_pass):
            with suppress(InputError):
                self.found.append(self._describe(run.module))
        return nullcontext()


def lower_describing(
    module: ModuleOp,
    passes: PassManager,
    describe: Callable[[ModuleOp], _Facts],
    level: str = "ref",
) -> _Facts:
    """Lowers `module`, and gives what `describe` says of the input.

    The lowering of a user's dialect may make the entry, or change its types. So what is described
    then is the first IR that a pass of ours gets and that `describe` does not refuse.
    """
    if not (passes.dialects or uses_other_dialects(module)):
        facts = describe(module)
        passes.lower(module, level)
        return facts
    watch = _Describing(describe)
    replace(passes, hooks=[*passes.hooks, watch]).lower(module, level)
    return watch.found[0] if watch.found else describe(module)
