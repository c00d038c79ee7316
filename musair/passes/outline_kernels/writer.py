"""Keeps track of the parameters, loops and tile shapes of a kernel that is being written."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from xdsl.dialects.builtin import FloatAttr, IntegerAttr, LocationAttr, UnknownLoc
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from musair.dialects import tile
from musair.passes.outline_kernels.views import BufferView
from musair.tensor_graph.graph import INDEX, Node, constant_of
from musair.tensor_graph.index import Index, Variable, product
from musair.tensor_graph.tensor_ops import stored_type
from musair.upstream import arith, scf
from musair.upstream.locations import inherit_locations

Axes = tuple[Variable, ...]
Parameter = BufferView | Index | SSAValue


@dataclass
class LoopScope:
    """The kernel's body, or that of a loop."""

    block: Block
    starts: dict[Variable, SSAValue] = field(default_factory=dict)
    """The first value, in the current tile, of each variable that this scope counts."""
    values: dict[tuple[Node, Axes], SSAValue] = field(default_factory=dict)


class KernelWriter:
    """Appends ops to the innermost scope. A loop is added to its parent once its body is whole."""

    def __init__(self, order: Sequence[Variable]) -> None:
        self.body = Block()
        self.parameters: dict[Parameter, SSAValue] = {}
        self.location: LocationAttr = UnknownLoc()
        self.scopes = [LoopScope(self.body)]
        self._order = order
        self._constants: dict[str, SSAValue] = {}

    def axes(self, node: Node) -> Axes:
        return tuple(variable for variable in self._order if variable in node.variables)

    def op(self, op: Operation, block: Block | None = None) -> Operation:
        inherit_locations(op, self.location)
        (block or self.scopes[-1].block).add_op(op)
        return op

    def add(self, op: Operation, block: Block | None = None) -> SSAValue:
        return self.op(op, block).results[0]

    def parameter(self, parameter: Parameter) -> SSAValue:
        if parameter not in self.parameters:
            type: Attribute = INDEX if isinstance(parameter, Index) else parameter.type
            type = type if isinstance(parameter, BufferView) else stored_type(type)
            self.parameters[parameter] = self.body.insert_arg(type, len(self.parameters))
        return self.parameters[parameter]

    def constant(self, value: IntegerAttr | FloatAttr) -> SSAValue:
        if (key := str(value)) not in self._constants:
            self._constants[key] = self.add(arith.ConstantOp(value), self.body)
        return self._constants[key]

    def number(self, index: Index | int) -> SSAValue:
        """A number that the host knows."""
        index = Index.of(index)
        known = index.constant
        return self.parameter(index) if known is None else self.constant(IntegerAttr(known, INDEX))

    def start(self, variable: Variable) -> SSAValue:
        return next(s.starts[variable] for s in reversed(self.scopes) if variable in s.starts)

    def depth_of(self, node: Node) -> int:
        """The outermost scope in which `node` can be computed."""
        counted = (d for d, s in enumerate(self.scopes) if not node.variables.isdisjoint(s.starts))
        return max(counted, default=0)

    @contextmanager
    def placed(self, node: Node) -> Iterator[None]:
        """Writes in the scope of `node`, at its location."""
        outer = self.scopes, self.location
        self.scopes, self.location = self.scopes[: self.depth_of(node) + 1], node.location
        yield
        self.scopes, self.location = outer

    def count(self, variables: Sequence[Variable], step: SSAValue) -> None:
        """Makes the current scope count `variables`, the last one fastest, from a step number."""
        starts = self.scopes[-1].starts
        moving = [variable for variable in variables if variable.steps != 1]
        starts.update(
            {variable: self.number(0) for variable in variables if variable not in moving}
        )
        for variable in reversed(moving):
            own = step
            if variable is not moving[0]:
                own = self.add(arith.RemUIOp(step, self.number(variable.steps)))
                step = self.add(arith.DivUIOp(step, self.number(variable.steps)))
            if variable.tile > 1:
                own = self.add(arith.MuliOp(own, self.number(variable.tile)))
            starts[variable] = own

    def needs_loop(self, variables: Sequence[Variable]) -> list[Variable]:
        return [variable for variable in variables if variable not in self.scopes[0].starts]

    def loop(
        self,
        variables: Sequence[Variable],
        firsts: Sequence[SSAValue],
        step: Callable[[Sequence[SSAValue]], Sequence[SSAValue]],
    ) -> Sequence[SSAValue]:
        """Runs `step` for all tiles of `variables`, in one loop so that it can be pipelined."""
        if not (looped := self.needs_loop(variables)):
            return step(firsts)
        block = Block(arg_types=[INDEX, *(first.type for first in firsts)])
        self.scopes = [*self.scopes, LoopScope(block)]
        self.count(looped, block.args[0])
        self.op(scf.YieldOp(*step(block.args[1:])))
        self.scopes = self.scopes[:-1]
        steps = self.number(product(variable.steps for variable in looped))
        return self.op(
            scf.ForOp(self.number(0), steps, self.number(1), firsts, Region(block))
        ).results

    def broadcast(self, value: SSAValue, own: Axes, axes: Axes) -> SSAValue:
        if own == axes:
            return value
        dims = [axes.index(variable) for variable in own]
        return self.add(tile.BroadcastOp(value, shape_of(axes), dims))

    def guarded(
        self, condition: SSAValue, ops: Sequence[Operation], result: SSAValue, block: Block
    ) -> SSAValue:
        """`result`, which `ops` compute, if the condition holds. Otherwise zero."""
        zero = self.zero(result.type)
        then, otherwise = [*ops, scf.YieldOp(result)], [scf.YieldOp(zero)]
        return self.add(scf.IfOp(condition, [result.type], then, otherwise), block)

    def zero(self, type: Attribute) -> SSAValue:
        return self.constant(constant_of(0, type))


def shape_of(axes: Axes) -> list[int]:
    return [variable.tile for variable in axes]
