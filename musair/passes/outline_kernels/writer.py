"""Keeps track of the parameters, loops and tile shapes of a kernel that is being written."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint

from musair.dialects import tile
from musair.dialects.base import Mixed
from musair.passes.outline_kernels.views import BufferView
from musair.rewrite.builder import Builder
from musair.tensor_graph.graph import INDEX, Node
from musair.tensor_graph.index import Index, Variable, product
from musair.tensor_graph.tensor_ops import stored_type
from musair.upstream import scf

Axes = tuple[Variable, ...]
Parameter = BufferView | Index | SSAValue


@dataclass
class LoopScope:
    """The kernel's body, or that of a loop."""

    starts: dict[Variable, SSAValue] = field(default_factory=dict)
    """The first value, in the current tile, of each variable that this scope counts."""
    values: dict[tuple[Node, Axes], SSAValue] = field(default_factory=dict)


class KernelWriter(Builder):
    """Fills `body`. There is a scope for it, and one for each loop that is open."""

    def __init__(self, origin: Operation, order: Sequence[Variable]) -> None:
        self.body = Block()
        super().__init__(origin, InsertPoint.at_end(self.body))
        self.parameters: dict[Parameter, SSAValue] = {}
        self.scopes = [LoopScope()]
        self._order = order

    def axes(self, node: Node) -> Axes:
        return tuple(variable for variable in self._order if variable in node.variables)

    def parameter(self, parameter: Parameter) -> SSAValue:
        if parameter not in self.parameters:
            type: Attribute = INDEX if isinstance(parameter, Index) else parameter.type
            type = type if isinstance(parameter, BufferView) else stored_type(type)
            self.parameters[parameter] = self.body.insert_arg(type, len(self.parameters))
        return self.parameters[parameter]

    def number(self, index: Index) -> SSAValue:
        """A number that the host knows."""
        return self.parameter(index) if index.constant is None else self.value(index.constant)

    def start(self, variable: Variable) -> SSAValue:
        return next(s.starts[variable] for s in reversed(self.scopes) if variable in s.starts)

    def depth_of(self, node: Node) -> int:
        """The outermost scope in which `node` can be computed."""
        counted = (d for d, s in enumerate(self.scopes) if not node.variables.isdisjoint(s.starts))
        return max(counted, default=0)

    @contextmanager
    def placed(self, node: Node) -> Iterator[None]:
        """Writes in the scope of `node`, at its location."""
        depth, outer = self.depth_of(node), (self.scopes, self._open)
        self.scopes, self._open = self.scopes[: depth + 1], self._open[:depth]
        with self.located(node.location):
            yield
        self.scopes, self._open = outer

    def count(self, variables: Sequence[Variable], step: Mixed) -> None:
        """Makes the current scope count `variables`, the last one fastest, from a step number."""
        moving = [variable for variable in variables if variable.steps != 1]
        counts = self.delinearize(step, [self.number(variable.steps) for variable in moving[1:]])
        tiles = dict(zip(moving, counts, strict=False))
        for variable in variables:
            start = self.mul(tiles.get(variable, 0), variable.tile)
            self.scopes[-1].starts[variable] = self.value(start)

    def needs_loop(self, variables: Sequence[Variable]) -> list[Variable]:
        return [variable for variable in variables if variable not in self.scopes[0].starts]

    def loop_over(
        self,
        variables: Sequence[Variable],
        firsts: Sequence[SSAValue],
        step: Callable[[Sequence[SSAValue]], Sequence[SSAValue]],
    ) -> Sequence[SSAValue]:
        """Runs `step` for all tiles of `variables`, in one loop so that it can be pipelined."""
        if not (looped := self.needs_loop(variables)):
            return step(firsts)
        with self.inside(Block(arg_types=[INDEX, *(first.type for first in firsts)])) as block:
            self.scopes.append(LoopScope())
            self.count(looped, block.args[0])
            self.insert(scf.YieldOp(*step(block.args[1:])))
            self.scopes.pop()
        steps = self.number(product(variable.steps for variable in looped))
        return self.insert(scf.ForOp(self.value(0), steps, self.value(1), firsts, block)).results

    def broadcast(self, value: SSAValue, own: Axes, axes: Axes) -> SSAValue:
        if own == axes:
            return value
        dims = [axes.index(variable) for variable in own]
        return self.result(tile.BroadcastOp(value, shape_of(axes), dims))

    def guarded(self, condition: SSAValue, op: Operation, result: SSAValue) -> SSAValue:
        """`result`, which `op` computes, if the condition holds. Otherwise zero."""
        zero = self.constant(0, result.type)
        then, otherwise = [op, scf.YieldOp(result)], [scf.YieldOp(zero)]
        return self.result(scf.IfOp(condition, [result.type], then, otherwise))


def shape_of(axes: Axes) -> list[int]:
    return [variable.tile for variable in axes]
