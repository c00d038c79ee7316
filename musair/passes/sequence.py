"""A flag that stands for several passes."""

from abc import abstractmethod
from collections.abc import Sequence

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass


class PassSequence(ModulePass):
    """The pass manager runs the steps one by one, so that each can be printed and checked."""

    @abstractmethod
    def steps(self) -> Sequence[ModulePass]: ...

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for step in self.steps():
            step.apply(ctx, op)
