"""Runs a host function from its entry to its return."""

from collections.abc import Sequence

from musair.interpreter.engine import noting_interrupts
from musair.interpreter.host import Host
from musair.interpreter.routine import Routine
from musair.interpreter.values import Value


def run_host(host: Host, routine: Routine, arguments: Sequence[Value]) -> list[Value]:
    """Gives the results. Afterwards `host.step` is the return."""
    registers, code = list(routine.registers), routine.codes[0]
    with host.runtime.reporter.guard(), noting_interrupts(lambda: host):
        while True:
            basic_block = code.basic_block
            for slot, value in zip(basic_block.parameters, arguments, strict=True):
                registers[slot] = value
            code.execute(host, registers)
            choice = 0
            if basic_block.end:
                host.step = basic_block.end
                values = [registers[slot] for slot in basic_block.end.operands]
                if not basic_block.edges:
                    return values
                selector = int(host.defined(values[0], "in a branch")[0])
                if basic_block.end.op.name == "cf.cond_br":
                    choice = 1 - selector
                elif selector in code.cases:
                    choice = 1 + code.cases.index(selector)
            host.check_time()
            edge = basic_block.edges[choice]
            code = routine.codes[edge.target.index]
            arguments = [registers[slot] for slot in edge.arguments]
