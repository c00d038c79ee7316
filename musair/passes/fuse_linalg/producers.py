"""Decides which of the remaining ops get a kernel, and copies the others into their readers."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from xdsl.dialects import tensor
from xdsl.dialects.builtin import FixedBitwidthType
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation as Structured
from xdsl.ir import BlockArgument, Operation, SSAValue, Use
from xdsl.rewriter import InsertPoint, Rewriter

from musair.passes._linalg.tensor_ops import (
    enclosing_body,
    has_windows,
    is_computed,
    is_elementwise,
    is_multiply_add,
    is_reshape,
    is_tensor,
    maps_of,
    stored_type,
    values_used,
)
from musair.passes.fuse_linalg.epilogues import work, wrap
from musair.upstream import scf

# Scalar ops per element that are cheaper to repeat than to store and load again.
_CHEAP = 8
# These bound the size of a kernel: copies of one producer, and the length of a chain of them.
_MOST_COPIES = 16
_LONGEST_CHAIN = 48


@dataclass(frozen=True)
class _Reader:
    """One way in which a kernel reads a value. Two equal readers share the computation."""

    kernel: Operation
    path: tuple[object, ...] = ()
    depth: int = field(default=0, compare=False)
    # Set when the value gets, through free ops only, to an op that reads each element many times.
    rereader: Structured | None = field(default=None, compare=False)


def _producers(op: Operation, among: Collection[Operation]) -> list[Operation]:
    owners = (value.owner for value in values_used(op) if is_tensor(value))
    return [
        owner for owner in dict.fromkeys(owners) if isinstance(owner, Operation) and owner in among
    ]


def _updates_carried_tensor(op: Operation) -> bool:
    """Such an update is done in place, at the cost of the slice and not of the whole tensor."""
    while isinstance(op, tensor.InsertSliceOp):
        if isinstance(op.dest, BlockArgument):
            return isinstance(op.dest.block.parent_op(), scf.ForOp | scf.WhileOp)
        op = op.dest.owner  # type: ignore[assignment]
    return False


class _Planner:
    def __init__(
        self, ops: Sequence[Operation], kernels: Collection[Operation], fuse: bool
    ) -> None:
        self._kernels = kernels
        self._fuse = fuse
        self._readers: dict[Operation, list[_Reader] | None] = {}
        self.stored: list[Operation] = []
        # The work of each op together with all that could be fused into it.
        self._work: dict[Operation, int] = {}
        self._reads_memory: dict[Operation, bool] = {}
        for op in ops:
            before = _producers(op, self._work)
            self._work[op] = min(work(op) + sum(map(self._work.__getitem__, before)), _CHEAP + 1)
            self._reads_memory[op] = any(
                self._reads_memory.get(value.owner, True)  # type: ignore[arg-type]
                for value in filter(is_tensor, values_used(op))
            )
        for op in reversed(ops):
            self._decide(op)

    def _decide(self, op: Operation) -> None:
        """Readers of None stand for a use that needs the value in memory."""
        by_use = [self._through(op, use) for result in op.results for use in result.uses]
        readers = [reader for each in by_use for reader in each or ()]
        in_memory = None in by_use
        if is_reshape(op):
            self._readers[op] = None if in_memory else readers
        elif in_memory or self._is_better_stored(op, readers):
            self.stored.append(op)
            self._readers[op] = [_Reader(op)]
        else:
            # Of equal readers, the one that is most likely to ask for a kernel stays.
            ordered = sorted(readers, key=lambda r: (r.rereader is None, -r.depth))
            self._readers[op] = list(dict.fromkeys(ordered))

    def _through(self, producer: Operation, use: Use) -> list[_Reader] | None:
        body = enclosing_body(use.operation)
        user = body or use.operation
        parent = use.operation.parent_op()
        while body and parent is not body:
            if not isinstance(parent, scf.IfOp):  # A loop in a body loads its elements itself.
                return None
            parent = parent.parent_op()
        if (kernel := user.parent_op()) in self._kernels and is_computed(user):
            assert kernel is not None
            readers, block = [_Reader(kernel)], kernel.parent
        elif (known := self._readers.get(user)) is not None:
            readers, block = known, user.parent
        else:
            return None
        if block is not producer.parent and self._work[producer]:
            return None
        step: tuple[object, ...] = () if is_elementwise(user) else (use,)
        rereader = None
        if isinstance(user, Structured) and not body:
            access = maps_of(user)[use.index]
            step = () if access == access.identity(access.num_dims) else (access,)
            if use.index < len(user.inputs) and (is_multiply_add(user) or has_windows(user)):
                rereader = user
        free = not work(user)
        return [
            _Reader(
                r.kernel, r.path + step, r.depth + 1, rereader or (r.rereader if free else None)
            )
            for r in readers
        ]

    def _is_better_stored(self, op: Operation, readers: Sequence[_Reader]) -> bool:
        cost, copies = self._work[op], len(set(readers))
        if not cost and not self._reads_memory[op] and not _producers(op, self._work)[1:]:
            return False
        if not self._fuse or _updates_carried_tensor(op):
            return True
        if copies > (1 if cost > _CHEAP else _MOST_COPIES):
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


def _copy_producers(kernel: scf.ExecuteRegionOp, loose: dict[Operation, int]) -> None:
    block = kernel.region.block
    members = list(block.walk())
    pending, needed = _producers(kernel, loose), set()
    while pending:
        if (op := pending.pop()) not in needed:
            needed.add(op)
            pending += _producers(op, loose)
    values: dict[SSAValue, SSAValue] = {}
    copies = [op.clone(values) for op in sorted(needed, key=loose.__getitem__)]
    Rewriter.insert_op(copies, InsertPoint.at_start(block))
    for op in members:
        op.operands = [values.get(operand, operand) for operand in op.operands]


def fuse_producers(
    ops: Sequence[Operation], kernels: Sequence[scf.ExecuteRegionOp], *, fuse: bool
) -> None:
    """Leaves none of `ops`, which are in program order, with a use, except reshapes of memory."""
    stored = dict.fromkeys(_Planner(ops, set(kernels), fuse).stored)
    loose = {op: position for position, op in enumerate(ops) if op not in stored}
    for kernel in (*kernels, *(wrap([op]) for op in stored)):
        _copy_producers(kernel, loose)
