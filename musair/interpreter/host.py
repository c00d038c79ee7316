"""The state of host code, which uses the same op semantics as kernels, with one lane."""

from collections.abc import Sequence

from xdsl.ir import Operation

from musair.flat.control_flow import Instruction
from musair.interpreter.context import Context
from musair.interpreter.values import Value
from musair.runtime.arrays import Runs
from musair.runtime.device import Runtime
from musair.runtime.image import Image
from musair.runtime.memory import Allocation


class HostObserver:
    """A runtime that is also one of these is told what host code does without calling it."""

    def host_load(self, op: Operation, address: int, size: int) -> None:
        """An op reads one element."""

    def host_write(self, runs: Runs, sources: Runs | None) -> None:
        """The runs start at addresses. If they are copies, `sources` has where each comes from."""

    def host_return(
        self, op: Operation, arguments: Sequence[Value], results: Sequence[Value]
    ) -> None:
        """The function that was called from outside has ended, at `op`."""


class Host(Context):
    def __init__(self, runtime: Runtime, image: Image, function: Operation) -> None:
        super().__init__(runtime)
        self.instruction = Instruction(function, [], [], ())
        self.image = image
        self.observer = runtime if isinstance(runtime, HostObserver) else None
        self.globals: dict[str, Allocation] = {}
        # The address that each `memref.alloca` gave last, if its next run ends that memory's use.
        self.cells: dict[Instruction, int] = {}
        # The addresses of variables, which are not for the program to free.
        self.variables: set[int] = set()

    def call_runtime(self) -> Runtime:
        """The runtime, told which line is calling it."""
        self.runtime.position = self.instruction.position
        return self.runtime

    def integer(self, value: Value) -> int:
        return int(self.defined(value, "in host code")[0])
