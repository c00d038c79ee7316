"""The commonest float ops, which are one call of NumPy unless an operand is undefined."""

from typing import Any

from numpy import ndarray

from musair.flat.control_flow import Instruction
from musair.interpreter.affine import DTypes
from musair.interpreter.semantics.floats import exact_function
from musair.interpreter.shortcuts.table import Step, shortcut
from musair.interpreter.values import Value
from musair.runtime.formats import result_format
from musair.upstream import arith


@shortcut(arith.AddfOp, arith.SubfOp, arith.MulfOp, arith.DivfOp)
def _arithmetic(instruction: Instruction, dtypes: DTypes, general: Step) -> Step:
    (left, right), (result,) = instruction.operands, instruction.results
    compute = exact_function(instruction.op_class, result_format(instruction))

    def step(context: Any, registers: list[Value]) -> None:
        a, b = registers[left], registers[right]
        if type(a) is ndarray and type(b) is ndarray:
            registers[result] = compute(a, b)
        else:
            general(context, registers)

    return step
