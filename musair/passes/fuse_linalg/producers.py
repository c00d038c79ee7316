"""Decides which of the remaining ops get a kernel, and which are computed by their readers."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from xdsl.dialects.builtin import FixedBitwidthType
from xdsl.ir import BlockArgument, Operation, SSAValue, Use
from xdsl.traits import IsTerminator

from musair.analysis.dataflow import values_used
from musair.passes.fuse_linalg.regions import copy_producers, producers_of, work, wrap
from musair.tensor_graph.shapes import Shapes, groups_of
from musair.tensor_graph.tensor_ops import (
    enclosing_body,
    has_windows,
    is_computed,
    is_elementwise,
    is_multiply_add,
    is_reduction,
    is_reshape,
    is_tensor,
    maps_of,
    reads_from_memory,
    stored_type,
)
from musair.upstream import scf, tensor
from musair.upstream.linalg import LinalgStructuredOperation as Structured
from musair.upstream.linalg import UnpackOp
from musair.upstream.linalg.structured import shape

# Scalar ops per element that are cheaper to repeat than to store and load again.
_CHEAP = 8
# These bound the size of a kernel: copies of one producer, and the length of a chain of them.
_MOST_COPIES = 16
_LONGEST_CHAIN = 64
# An op that divides its index counts as this many, since each may double the expression.
_DIVIDING = 14


@dataclass(frozen=True)
class _Reader:
    """One way in which a kernel reads a value. Two equal readers share the computation."""

    kernel: Operation
    path: tuple[object, ...] = ()
    depth: int = field(default=0, compare=False)
    # Set when the value gets, through free ops only, to an op that reads each element many times.
    rereader: Structured | None = field(default=None, compare=False)


def _updates_carried_tensor(op: object) -> bool:
    """Such an update is done in place, at the cost of the slice and not of the whole tensor."""
    while isinstance(op, tensor.InsertSliceOp):
        if isinstance(op.dest, BlockArgument):
            return isinstance(op.dest.block.parent_op(), scf.ForOp | scf.WhileOp)
        op = op.dest.owner
    return False


def _chain_length(op: Operation) -> int:
    if isinstance(op, tensor.CollapseShapeOp):
        sizes = shape(op.src.type)
        divides = any(sum(sizes[dim] != 1 for dim in group) > 1 for group in groups_of(op))
        return _DIVIDING if divides else 1
    return _DIVIDING if isinstance(op, UnpackOp) else 1


class _Planner:
    """Works backwards, so that the readers of an op are known when its turn comes."""

    def __init__(
        self,
        function: Operation,
        ops: Sequence[Operation],
        kernels: Collection[Operation],
        fuse: bool,
    ) -> None:
        self.stored: dict[Operation, list[Operation]] = {}
        """The last op of each new kernel, and the earlier ones whose results it stores too."""
        self._kernels = kernels
        self._fuse = fuse
        self._shapes = Shapes()
        self._position = {op: number for number, op in enumerate(function.walk())}
        # None stands for a use that needs the value in memory.
        self._readers: dict[Operation, list[_Reader] | None] = {}
        # The work of each op together with all that could be fused into it.
        self._work: dict[Operation, int] = {}
        self._constant: set[object] = set()
        for op in ops:
            own, producers = work(op), producers_of(op, self._work)
            self._work[op] = min(own + sum(map(self._work.__getitem__, producers)), _CHEAP + 1)
            if not own and all(v.owner in self._constant for v in values_used(op) if is_tensor(v)):
                self._constant.add(op)
        for op in reversed(ops):
            self._decide(op)

    def _decide(self, op: Operation) -> None:
        uses = [use for result in op.results for use in result.uses]
        # Such as the one empty tensor that all layers write to: its paths matter to no other op.
        is_leaf = op in self._constant and not is_reshape(op) and not producers_of(op, self._work)
        if is_leaf and all(self._readers_of(op, use) is not None for use in uses):
            return
        by_use = {use: self._through(op, use) for use in uses}
        readers = [reader for each in by_use.values() for reader in each or ()]
        direct = [use.operation for use, each in by_use.items() if each is None]
        if is_reshape(op):
            self._readers[op] = None if direct else readers
        elif not direct and not self._is_better_stored(op, readers):
            self._readers[op] = _distinct(readers)
        elif shared := self._first_reader(op, readers, direct):
            self.stored[shared[0].kernel].append(op)
            self._readers[op] = _distinct(shared)
        else:
            self.stored[op] = []
            self._readers[op] = [_Reader(op)]

    def _first_reader(
        self, op: Operation, readers: Sequence[_Reader], direct: Sequence[Operation]
    ) -> list[_Reader]:
        """The reads of the first kernel that needs `op`, if that can store it for the others."""
        kernel = min((r.kernel for r in readers), key=self._position.__getitem__, default=None)
        if kernel not in self.stored or kernel is None or kernel.parent is not op.parent:
            return []
        own = [reader for reader in readers if reader.kernel is kernel]
        sizes = {self._shapes.of(result) for result in (*op.results, *kernel.results)}
        in_step = len(sizes) == 1 and all(not r.path and r.depth <= _LONGEST_CHAIN for r in own)
        in_time = all(user.has_trait(IsTerminator) and user.parent is op.parent for user in direct)
        return own if in_step and in_time and self._fuse and not _updates_carried_tensor(op) else []

    def _readers_of(self, producer: Operation, use: Use) -> list[_Reader] | None:
        """Those of the op that makes the use."""
        user = enclosing_body(use.operation) or use.operation
        if reads_from_memory(use.operation):
            return None
        if (kernel := user.parent_op()) in self._kernels and is_computed(user):
            assert kernel is not None
            readers, block = [_Reader(kernel)], kernel.parent
        elif (known := self._readers.get(user)) is not None:
            readers, block = known, user.parent
        else:
            return None
        return None if block is not producer.parent and self._work[producer] else readers

    def _through(self, producer: Operation, use: Use) -> list[_Reader] | None:
        if (readers := self._readers_of(producer, use)) is None:
            return None
        body = enclosing_body(use.operation)
        user = body or use.operation
        step: tuple[object, ...] = () if is_elementwise(user) else (use,)
        rereader = None
        if isinstance(user, Structured) and not body:
            maps = maps_of(user)
            access, written = maps[use.index], maps[-1]
            in_step = access == (
                access.identity(access.num_dims) if is_reduction(user) else written
            )
            step = () if in_step else ((access, written),)
            if use.index < len(user.inputs) and (is_multiply_add(user) or has_windows(user)):
                rereader = user
        free, length = not work(user), _chain_length(user)
        return [
            _Reader(
                r.kernel,
                r.path + step,
                r.depth + length,
                rereader or (r.rereader if free else None),
            )
            for r in readers
        ]

    def _is_better_stored(self, op: Operation, readers: Sequence[_Reader]) -> bool:
        cost = self._work[op]
        if op in self._constant and not producers_of(op, self._work):
            return False
        if (not self._fuse and op not in self._constant) or _updates_carried_tensor(op):
            return True
        if op not in self._constant and len(set(readers)) > (1 if cost > _CHEAP else _MOST_COPIES):
            return True
        element = stored_type(op.results[0].type)
        # The matrix engines are fed fastest by plain copies.
        narrow = isinstance(element, FixedBitwidthType) and element.bitwidth < 32
        return any(
            reader.depth > _LONGEST_CHAIN
            or (
                cost
                and reader.rereader
                and (narrow or cost > _CHEAP or has_windows(reader.rereader))
            )
            for reader in readers
        )


def _distinct(readers: Sequence[_Reader]) -> list[_Reader]:
    """Of equal readers, keeps the one that is most likely to ask for a kernel."""
    if len(readers) < 2:
        return list(readers)
    return list(dict.fromkeys(sorted(readers, key=lambda r: (r.rereader is None, -r.depth))))


def fuse_producers(
    function: Operation,
    ops: Sequence[Operation],
    kernels: Sequence[scf.ExecuteRegionOp],
    *,
    fuse: bool,
) -> None:
    """Leaves none of `ops`, which are in program order, with a use, except reshapes of memory."""
    stored = _Planner(function, ops, set(kernels), fuse).stored
    loose = {op: position for position, op in enumerate(ops) if op not in stored}
    for last, others in reversed(stored.items()):
        results: list[SSAValue] = [result for op in others for result in op.results]
        copy_producers(wrap([last]), loose, also_yield=results)
        for op in others:
            del loose[op]
    for kernel in kernels:
        copy_producers(kernel, loose)
