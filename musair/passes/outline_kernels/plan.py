"""Plans the kernel of one fused region, before any IR is written.

The region is evaluated twice: first with a variable for each loop, to see how memory is walked, and
then with the merged and tiled variables that this suggests.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from xdsl.ir import Operation, SSAValue

from musair.hardware.targets import Target
from musair.passes.outline_kernels.contraction import factors
from musair.passes.outline_kernels.options import TilingOptions
from musair.passes.outline_kernels.product_tiling import ProductTiler, TiledProduct
from musair.passes.outline_kernels.tiling import Axis, Tiling, tile_loops
from musair.tensor_graph.elements import Elements
from musair.tensor_graph.graph import Graph, Load, Node, Reduce, reachable
from musair.tensor_graph.group import Group
from musair.tensor_graph.index import (
    Index,
    Indices,
    Variable,
    counter,
    delinearize,
    linearize,
    product,
)
from musair.tensor_graph.movement import position_of_slice
from musair.tensor_graph.shapes import Shapes
from musair.tensor_graph.tensor_ops import (
    has_windows,
    is_computed,
    is_multiply_add,
    is_reduction,
    is_tensor,
    reads_from_memory,
)
from musair.upstream import arith, scf, tensor
from musair.upstream.linalg import LinalgStructuredOperation as Structured
from musair.upstream.locations import error_at

# A thread adds this many elements faster alone than with others.
_SHORT_REDUCTION = 8


@dataclass(frozen=True)
class Store:
    tensor: SSAValue
    address: Index
    element: Node


@dataclass(frozen=True)
class KernelPlan:
    first: Operation
    graph: Graph
    stores: list[Store]
    tiling: Tiling
    variables: dict[Axis, Variable]
    loops: dict[Variable, Index]
    """Each loop that the tiling merged, in terms of `variables`."""
    product: TiledProduct | None
    remarks: list[str]
    """About `first`."""


@dataclass(frozen=True)
class _Output:
    """Element `read` of `source` goes to `address` of `tensor`."""

    tensor: SSAValue
    address: Index
    source: SSAValue
    read: Indices


def updated_in_place(shapes: Shapes, fused: scf.ExecuteRegionOp) -> tensor.InsertSliceOp | None:
    """The region's last op, if it only overwrites a slice of a tensor in memory."""
    *ops, end = fused.region.block.ops
    last = ops[-1] if ops else None
    if not isinstance(last, tensor.InsertSliceOp) or [*end.operands] != [last.result]:
        return None
    forwards = all(stride.bounds[1] > 0 for stride in shapes.slice(last)[2])
    plain = forwards and not any(map(is_reduction, ops))
    return last if plain and last.dest.owner not in ops else None


def _variables(indices: Sequence[Index]) -> list[Variable]:
    return [index.atom for index in indices if isinstance(index.atom, Variable)]


class Planner:
    def __init__(
        self, shapes: Shapes, fused: scf.ExecuteRegionOp, target: Target, options: TilingOptions
    ) -> None:
        self._shapes = shapes
        self._target = target
        self._options = options
        *ops, end = fused.region.block.ops
        self._ops = set(ops)
        for op in ops:
            if not is_computed(op):
                raise error_at(
                    op, f"'{op.name}' cannot be part of a kernel; move it out of the region"
                )
        for reader in filter(reads_from_memory, fused.walk()):
            if reader.operands[0].owner in self._ops:
                raise error_at(reader, "a loop in a body cannot read a tensor of its own kernel")
        if not all(map(is_tensor, fused.results)):
            raise error_at(end, "a fused region can only yield tensors; move the scalar out of it")
        if not ops:
            raise error_at(fused, "a fused region needs an op that computes its results")
        self._first = next(filter(is_reduction, ops), ops[-1])
        self._remarks: list[str] = []
        self._group = group = Group.around(shapes, self._first)
        for op in ops[ops.index(self._first) + 1 :]:
            if not group.reads(op):
                group.join_sibling(op)
            elif not group.join(op):
                raise error_at(op, f"'{op.name}' cannot share a kernel with '{self._first.name}'")
        self._rows, self._columns = _variables(group.rows), _variables(group.columns)
        self._outputs = []
        # With no reduction, any tensor of the same sizes can be computed in step with the last.
        alike = {shapes.of(v): at for v, at in group.index.items() if not is_reduction(self._first)}
        for result, source in zip(fused.results, end.operands, strict=True):
            if (index := group.index.get(source, alike.get(shapes.of(source)))) is None:
                raise error_at(end, f"each result must be computed from '{self._first.name}'")
            self._outputs.append(
                _Output(result, linearize(index, shapes.of(source)), source, index)
            )
        if update := updated_in_place(shapes, fused):
            read = tuple(map(counter, shapes.of(update.source)))
            address = linearize(position_of_slice(shapes, update, read), shapes.of(update.dest))
            self._rows = _variables(read)
            self._outputs = [_Output(fused.results[0], address, update.source, read)]

    def _evaluate(
        self, loops: Mapping[Variable, Index], columns: Sequence[Variable]
    ) -> tuple[Elements, list[Store]]:
        def moved(indices: Indices) -> Indices:
            return tuple(index.substitute(loops) for index in indices)

        shared = {op: moved(at) for op, at in self._group.loops.items() if columns}
        places = {value: moved(index) for value, index in self._group.index.items()}
        elements = Elements(self._shapes, self._ops, shared, columns, places)
        elements.graph.location = self._first.location
        stores = []
        for out in self._outputs:
            if product(self._shapes.of(out.source)) != 0:
                address = out.address.substitute(loops)
                mask = elements.graph.not_empty(address.variables.intersection(columns))
                element = elements.element(out.source, moved(out.read), mask)
                stores.append(Store(out.tensor, address, element))
        return elements, stores

    def plan(self) -> KernelPlan | None:
        """None if there is nothing to compute."""
        elements, stores = self._evaluate({}, self._columns)
        if not stores or any(row.extent == 0 for row in self._rows):
            return None
        addresses = sorted((store.address for store in stores), key=lambda a: -len(a.variables))
        nodes = reachable(store.element for store in stores)
        totals = [node for node in nodes if isinstance(node.operator, Reduce)]
        spreads = bool(addresses[0].variables & {*self._columns})
        found = self._product(elements.graph, totals, addresses)
        if found:
            tiling = found.tiling
        else:
            steps = product(column.extent for column in self._columns).estimate
            windows = isinstance(self._first, Structured) and has_windows(self._first)
            together = spreads or (totals and steps > _SHORT_REDUCTION and not windows)
            loads = [
                load.operator.address
                for load in elements.loads
                if isinstance(load.operator, Load) and not load.operands
            ]
            tiling = tile_loops(self._rows, self._columns if together else [], addresses, loads)
        variables = {
            axis: Variable(axis.extent, axis.tile) for axis in tiling.rows + tiling.columns
        }
        loops: dict[Variable, Index] = {}
        for axis, variable in variables.items():
            parts = delinearize(Index.of(variable), [loop.extent for loop in axis.loops])
            loops.update(zip(axis.loops, parts, strict=True))
        elements, stores = self._evaluate(loops, [variables[axis] for axis in tiling.columns])
        return KernelPlan(
            self._first, elements.graph, stores, tiling, variables, loops, found, self._remarks
        )

    def _product(
        self, graph: Graph, totals: list[Node], stores: list[Index]
    ) -> TiledProduct | None:
        first = self._first
        tiler = ProductTiler(self._shapes, self._target, self._options, stores)
        found: TiledProduct | str
        if not self._columns:
            found = "it sums over a single element"
        elif len(totals) > 1 or stores[0].variables & {*self._columns}:
            found = "other ops in its kernel need the same loop"
        elif not totals or (pair := factors(graph, totals[0])) is None:
            found = "its body is not a sum of products of integers or floats"
        else:
            found = tiler.tile(pair, self._rows, self._columns)
        self._remarks += (f"'{first.name}': {note}" for note in tiler.notes)
        if isinstance(found, TiledProduct):
            order = found.tiling.order
            sizes = "x".join(
                str(a.tile) for a in (order if found.filters else order[::2] + order[1:2])
            )
            how = (
                "tile.conv"
                if found.filters
                else "im2col and tile.dot"
                if found.image
                else "tile.dot"
            )
            named = "" if found.filters else " (M, N, K)"
            self._remarks.append(f"'{first.name}' becomes {how}, on tiles of {sizes}{named}")
            return found
        has_product = isinstance(first, Structured) and any(
            isinstance(op, arith.MulfOp | arith.MuliOp) for op in first.body.ops
        )
        if is_multiply_add(first) or (has_product and is_reduction(first)):
            self._remarks.append(f"'{first.name}' is not a matrix product, since {found}")
        return None
