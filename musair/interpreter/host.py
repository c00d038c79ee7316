"""The state of host code, which uses the same op semantics as kernels, with one lane."""

from xdsl.ir import Operation

from musair.flat.control_flow import Instruction
from musair.interpreter.context import Context
from musair.interpreter.values import Value
from musair.runtime.device import Runtime
from musair.runtime.image import Image
from musair.runtime.memory import Allocation


class Host(Context):
    def __init__(self, runtime: Runtime, image: Image, function: Operation) -> None:
        super().__init__(runtime)
        self.instruction = Instruction(function, [], [], ())
        self.image = image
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
