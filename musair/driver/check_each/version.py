"""One version of the module, lowered once and run on many inputs."""

import copy
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from xdsl.dialects.builtin import MemRefType, ModuleOp
from xdsl.ir import Operation

from musair.driver.check_each.coverage import Coverage
from musair.driver.executable import Executable
from musair.driver.passes import PassManager
from musair.driver.program import Program, run_program
from musair.driver.signature import Port, Signature, find_entry
from musair.rewrite.remarks import listening
from musair.runtime.arrays import Array
from musair.runtime.options import RunOptions
from musair.runtime.suppressions import UnusedSuppression
from musair.runtime.trace import Printout, Trace
from musair.upstream import arith, cf, func


def compared_ports(signature: Signature) -> list[Port]:
    """The results, the written arguments, and then the other memrefs, which a pass may spoil."""
    return [*signature.results, *(signature.arguments[n] for n in memref_arguments(signature))]


def memref_arguments(signature: Signature) -> list[int]:
    every = (n for n, port in enumerate(signature.arguments) if isinstance(port.type, MemRefType))
    return list(dict.fromkeys([*signature.written, *every]))


@dataclass(frozen=True)
class Behaviour:
    """What a run gave. `outputs` goes with `compared_ports`."""

    outputs: list[Array]
    printouts: list[Printout]
    warnings: list[Warning | str]
    seconds: float


@contextmanager
def _quietly() -> Iterator[list[warnings.WarningMessage]]:
    """Remarks and warnings are about the user's own pipeline, and not about each run's."""
    with warnings.catch_warnings(record=True) as caught, listening(lambda *_: None):
        yield caught


class Version:
    def __init__(self, module: ModuleOp, options: RunOptions, *, allow_tf32: bool) -> None:
        self._module, self._options = module, options
        self._lowered = module.clone()
        # Lowering hands locations on, so one that only a single op has tells where code came from.
        self._sources: dict[int, tuple[Operation, object]] = {}
        for op, clone in zip(module.walk(), self._lowered.walk(), strict=True):
            clone.location = copy.copy(op.location)
            self._sources[id(clone.location)] = op, clone.location
        with _quietly():
            PassManager(allow_tf32).lower(self._lowered)
            self._code = Executable(self._lowered)
        self._programs: dict[str, Program] = {}
        # For each function that has run, the arguments that it may write in this version.
        self.written: dict[str, list[int]] = {}
        self._trace = Trace()

    def _program(self, wanted: Signature) -> Program:
        if wanted.name not in self._programs:
            signature = Signature.of(find_entry(self._module, wanted.name))
            count = len(signature.results)
            wanted.require_count(wanted.results, count, "result", "after the pass")
            program = Program(self._code, signature, self._options)
            self._programs[wanted.name], self.written[wanted.name] = program, signature.written
        return self._programs[wanted.name]

    def run(
        self, signature: Signature, arguments: Sequence[Array], timeout: float | None
    ) -> Behaviour:
        """`signature` is that of the first version."""
        program, trace, start = self._program(signature), Trace(), time.monotonic()
        with _quietly() as caught:
            outcome = run_program(
                program,
                arguments,
                timeout=timeout,
                # Standard output is for the IR.
                output=lambda _: None,
                trace=trace,
            )
        self._trace.basic_blocks |= trace.basic_blocks
        outputs = [*outcome.results, *(outcome.arguments[n] for n in memref_arguments(signature))]
        # A trial runs only a part of the program.
        said = [each.message for each in caught if each.category is not UnusedSuppression]
        return Behaviour(outputs, trace.printouts, said, time.monotonic() - start)

    def _sources_of(self, ops: Iterator[Operation]) -> set[Operation]:
        found = (self._sources.get(id(op.location)) for op in ops)
        return {each[0] for each in found if each}

    def coverage(self) -> Coverage:
        """Of the runs so far. The module must not have changed since."""
        steps = (
            step
            for each in self._trace.basic_blocks
            for step in (*each.instructions, each.end)
            if step
        )
        # These leave no step behind.
        free = arith.ConstantOp, cf.BranchOp, func.CallOp, func.ReturnOp
        with_code = (op for op in self._lowered.walk() if not op.regions and type(op) not in free)
        return Coverage(self._sources_of(with_code), self._sources_of(step.op for step in steps))
