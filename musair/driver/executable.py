"""A module that is ready to run."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import ModuleOp

from musair.diagnostics import UsageError
from musair.dialects import ref
from musair.dialects.musa import SetDeviceOp, StreamCreateOp
from musair.flat.functions import flatten
from musair.runtime.image import Image, Kernel
from musair.support.recursion import deep_recursion
from musair.verify.last_level import check_last_level

if TYPE_CHECKING:
    from musair.interpreter.routine import Routine


class Executable(Image):
    """It holds no state of a run, so devices can share it."""

    @deep_recursion()
    def __init__(self, module: ModuleOp) -> None:
        """Takes over a verified module that has been lowered."""
        check_last_level(module)
        super().__init__(module)
        self._routines: dict[str, Routine] = {}

    @cached_property
    def may_fork(self) -> bool:
        """Whether it could issue work that does not take turns with the first default stream."""
        return any(isinstance(op, StreamCreateOp | SetDeviceOp) for op in self.module.walk())

    def kernel(self, name: str) -> Kernel:
        if not isinstance(self.symbols.get(name), ref.KernelOp):
            kernels = [key for key, op in self.symbols.items() if isinstance(op, ref.KernelOp)]
            raise UsageError(
                f"there is no kernel '@{name}'; there is {', '.join(kernels) or 'none'}"
            )
        return super().kernel(name)

    def routine(self, name: str) -> Routine:
        """The code of a host function."""
        # A C++ program has none, and on the native engine it mostly needs no interpreter.
        from musair.interpreter.routine import Routine

        if name not in self._routines:
            self._routines[name] = Routine(flatten(self.symbols[name], self.symbols))
        return self._routines[name]
