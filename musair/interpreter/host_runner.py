"""Runs a host function from its entry to its return."""

from collections.abc import Sequence

from musair.interpreter.engine import noting_interrupts
from musair.interpreter.host import Host
from musair.interpreter.routine import Routine
from musair.interpreter.values import Value
from musair.upstream import cf


def run_host(host: Host, routine: Routine, arguments: Sequence[Value]) -> list[Value]:
    """Gives the results. Afterwards `host.instruction` is the return."""
    registers, code = list(routine.registers), routine.codes[0]
    with host.runtime.reporter.guard(), noting_interrupts(host):
        while True:
            basic_block = code.basic_block
            for register, value in zip(basic_block.parameters, arguments, strict=True):
                registers[register] = value
            code.execute(host, registers)
            choice = 0
            if basic_block.end:
                host.instruction = basic_block.end
                values = [registers[register] for register in basic_block.end.operands]
                if not basic_block.edges:
                    return values
                selector = int(host.taken_as_is(values[0], "in a branch")[0])
                if basic_block.end.op_class is cf.ConditionalBranchOp:
                    choice = 0 if selector else 1
                elif selector in code.cases:
                    choice = 1 + code.cases.index(selector)
            host.check_time()
            edge = basic_block.edges[choice]
            code = routine.codes[edge.target.index]
            arguments = [registers[register] for register in edge.arguments]
