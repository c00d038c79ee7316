"""Runs a host function from its entry to its return."""

from collections.abc import Callable, Sequence

import numpy as np

from musair.dialects import musa
from musair.interpreter.context import noting_interrupts
from musair.interpreter.host import Host
from musair.interpreter.memref import MemRef
from musair.interpreter.routine import Routine
from musair.interpreter.values import Value, plain, to_items, uniform
from musair.runtime.abandoned import define_reachable
from musair.upstream import cf

# Calls of the runtime that give nothing, so that host code can go on without them.
_SKIPPABLE = (
    musa.FreeOp,
    musa.FreeHostOp,
    musa.LaunchOp,
    musa.MemcpyOp,
    musa.MemcpyFromSymbolOp,
    musa.MemcpyToSymbolOp,
    musa.MemsetOp,
)


def _skip_at_fault(run: Callable[..., None], host: Host, *operands: Value) -> None:
    with host.runtime.reporter.guard(survivable=True) as outcome:
        run(host, *operands)
    if outcome.is_abandoned:
        values = (uniform(v.base) if isinstance(v, MemRef) else plain(v) for v in operands)
        arguments = [to_items(each).tobytes() for each in values if isinstance(each, np.ndarray)]
        define_reachable(host.runtime.memory, arguments)


def run_host(host: Host, routine: Routine, arguments: Sequence[Value]) -> list[Value]:
    """Gives the results. Afterwards `host.instruction` is the return."""
    if host.runtime.options.keep_going:
        routine = routine.wrapped(_SKIPPABLE, _skip_at_fault)
    registers, code, passed = list(routine.registers), routine.codes[0], arguments
    with host.runtime.reporter.guard(), noting_interrupts(host):
        while True:
            basic_block = code.basic_block
            for register, value in zip(basic_block.parameters, passed, strict=True):
                registers[register] = routine.contracted(register, value)
            code.execute(host, registers)
            choice = 0
            if basic_block.end:
                host.instruction = basic_block.end
                values = routine.values(registers, basic_block.end.operands)
                if not basic_block.edges:
                    if host.observer:
                        host.observer.host_return(basic_block.end.op, arguments, values)
                    return values
                selector = int(host.taken_as_is(values[0], "in a branch")[0])
                if basic_block.end.op_class is cf.ConditionalBranchOp:
                    choice = 0 if selector else 1
                elif selector in code.cases:
                    choice = 1 + code.cases.index(selector)
            host.check_time()
            edge = basic_block.edges[choice]
            code = routine.codes[edge.target.index]
            passed = [registers[register] for register in edge.arguments]
