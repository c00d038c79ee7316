"""One version of the module, lowered once and run on many inputs."""

import copy
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import TypeVar

from xdsl.dialects.builtin import MemRefType, ModuleOp
from xdsl.ir import Operation

from musair.analysis.launch_tensors import without_tensors
from musair.diagnostics import InputError
from musair.driver.check_each.coverage import Coverage
from musair.driver.check_each.lowered_ops import LoweredOps
from musair.driver.describing import lower_describing
from musair.driver.executable import Executable
from musair.driver.passes import PassManager
from musair.driver.program import Program, run_program
from musair.driver.signature import Port, Signature, find_entry, public_functions
from musair.rewrite.remarks import listening
from musair.runtime.arrays import Array
from musair.runtime.options import RunOptions
from musair.runtime.suppressions import UnusedSuppression
from musair.runtime.trace import Printout, Trace
from musair.upstream import arith, cf, func

_T = TypeVar("_T")


def compared_ports(signature: Signature) -> list[Port]:
    """The results, the written arguments, and then the other memrefs, which a pass may spoil."""
    return compared(signature, signature.results, signature.arguments)


def memref_arguments(signature: Signature) -> list[int]:
    every = (n for n, port in enumerate(signature.arguments) if isinstance(port.type, MemRefType))
    return list(dict.fromkeys([*signature.written, *every]))


def compared(signature: Signature, results: Sequence[_T], arguments: Sequence[_T]) -> list[_T]:
    """What goes with `compared_ports`."""
    return [*results, *(arguments[n] for n in memref_arguments(signature))]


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


def _require_an_entry(module: ModuleOp, name: str | None) -> None:
    *others, last = (name is None and public_functions(module)) or [find_entry(module, name)]
    for function in others:
        with suppress(InputError):
            Signature.of(function)
            return
    Signature.of(last)


class Version:
    """`module` has the functions as callers see them, which a dialect's lowering may decide.

    Later passes may change it. By then, each function that a trial needs has run.
    """

    def __init__(
        self, module: ModuleOp, options: RunOptions, passes: PassManager, entry: str | None
    ) -> None:
        self.options = options
        self._last = module.clone()
        # Lowering hands locations on, so one that only a single op has tells where code came from.
        self._sources: dict[int, tuple[Operation, object]] = {}
        for op, clone in zip(module.walk(), self._last.walk(), strict=True):
            clone.location = copy.copy(op.location)
            self._sources[id(clone.location)] = op, clone.location
        self.lowered = LoweredOps()

        def describe(current: ModuleOp) -> ModuleOp:
            _require_an_entry(current, entry)
            return current.clone() if self.lowered.passes else module

        with _quietly():
            passes = replace(passes, hooks=[self.lowered])
            self.module = lower_describing(self._last, passes, describe)
            self.code = Executable(self._last)
        self._programs: dict[str, Program] = {}
        # Those of the functions that have run, as they are in this version.
        self.signatures: dict[str, Signature] = {}
        self._trace = Trace()

    def _program(self, wanted: Signature) -> Program:
        if wanted.name not in self._programs:
            signature = Signature.of(find_entry(self.module, wanted.name))
            count = len(signature.results)
            wanted.require_count(wanted.results, count, "result", "after the pass")
            program = Program(self.code, signature, self.options)
            self._programs[wanted.name], self.signatures[wanted.name] = program, signature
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
        outputs = compared(signature, outcome.results, outcome.arguments)
        # A trial runs only a part of the program.
        said = [each.message for each in caught if each.category is not UnusedSuppression]
        return Behaviour(outputs, trace.printouts, said, time.monotonic() - start)

    def _sources_of(self, ops: Iterator[Operation]) -> set[Operation]:
        found = (self._sources.get(id(without_tensors(op.location))) for op in ops)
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
        with_code = (op for op in self._last.walk() if not op.regions and type(op) not in free)
        return Coverage(self._sources_of(with_code), self._sources_of(step.op for step in steps))
