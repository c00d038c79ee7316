"""What a program's own code says about the arguments that are worth trying."""

from collections.abc import Iterator

from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IndexType,
    IntegerAttr,
    ModuleOp,
)
from xdsl.ir import SSAValue, Use

from musair.analysis.symbols import ModuleIndex
from musair.dialects import musa
from musair.dialects.common.kernel import KernelBase
from musair.upstream.arith import ConstantOp
from musair.upstream.func import CallOp
from musair.upstream.scf import WhileOp

_LARGEST_CONSTANT, _MOST_CONSTANTS = 2**12, 16
# The wide ranges pass smaller bounds. Larger ones are mask values, or stand for infinity.
_LEAST_BOUND, _LARGEST_BOUND = 50, 65504
# By name, since linalg is slow to import.
_COMPARISONS = (
    *("arith.cmpf", "math.clampf", "linalg.max", "linalg.min"),
    *("arith.maximumf", "arith.minimumf", "arith.maxnumf", "arith.minnumf"),
)


def _constants(module: ModuleOp) -> Iterator[tuple[SSAValue, object]]:
    """With the first element of those that are arrays."""
    for op in module.walk():
        value = op.value if isinstance(op, ConstantOp) else None
        if isinstance(value, IntegerAttr | FloatAttr):
            yield op.results[0], value.value.data
        elif isinstance(value, DenseIntOrFPElementsAttr) and len(value):
            yield op.results[0], next(value.iter_values())


def _near_constants(module: ModuleOp) -> list[int]:
    """The program's integer constants and their neighbours, where its comparisons turn."""
    constants = {value for _, value in _constants(module) if isinstance(value, int)}
    # The seeded integers already meet the smallest.
    chosen = sorted((each for each in constants if abs(each) <= _LARGEST_CONSTANT), key=abs)
    return sorted({each + step for each in chosen[-_MOST_CONSTANTS:] for step in (-1, 0, 1)})


def _past_bounds(module: ModuleOp) -> list[tuple[float, float]]:
    """Ranges past the largest float that the program compares with, if the others stop short."""
    bounds = [
        abs(value)
        for constant, value in _constants(module)
        if isinstance(value, float)
        and _LEAST_BOUND < abs(value) <= _LARGEST_BOUND
        and any(use.operation.name in _COMPARISONS for use in constant.uses)
    ]
    if not bounds:
        return []
    largest = max(bounds)
    return [(largest, 2 * largest), (-2 * largest, -largest)]


class Hints:
    """Read once for a module, and shared by the trials of all its functions."""

    def __init__(self, index: ModuleIndex) -> None:
        self._index, module = index, index.module
        self.near_constants = _near_constants(module)
        self.past_bounds = _past_bounds(module)
        self.has_kernels = any(isinstance(op, KernelBase) for op in module.ops)
        self.may_be_endless = any(isinstance(op, WhileOp) or op.successors for op in module.walk())

    def _passed_to(self, use: Use) -> SSAValue | None:
        """The parameter that gets the value, if the use is an argument of a call or a launch."""
        op, index = use.operation, self._index
        if isinstance(op, musa.LaunchOp):
            parameters = index.resolve(op, op.kernel).regions[0].blocks[0].args
            from_the_end = use.index - len(op.operands)
            return parameters[from_the_end] if -from_the_end <= len(op.arguments) else None
        if isinstance(op, CallOp) and (blocks := index.resolve(op, op.callee).regions[0].blocks):
            return blocks[0].args[use.index]
        return None

    def may_be_a_size(self, argument: SSAValue) -> bool:
        """A huge size could take all of this machine's memory."""
        values, seen = [argument], {argument}
        for value in values:
            for use in value.uses:
                op, parameter = use.operation, self._passed_to(use)
                is_plain = parameter or op.dialect_name() in ("arith", "func")
                if isinstance(value.type, IndexType) and not is_plain:
                    return True
                following = {*op.results, parameter or value} - seen
                values += following
                seen |= following
        return False
