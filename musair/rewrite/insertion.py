"""Where the builder puts each op."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeVar

from xdsl.dialects.builtin import LocationAttr
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.traits import IsolatedFromAbove

from musair.analysis.effects import may_run_early
from musair.upstream.locations import inherit_locations

_Op = TypeVar("_Op", bound=Operation)


class Inserter:
    """Inserts ops at `point`, or else before `cursor`. They take the location of `cursor`.

    Within a block the cursor must only move forwards, as arithmetic is reused. Constants go to the
    start of `entry` if that is given, where no loop repeats them.

    `inside` opens a new block, whose parent op is inserted once it has been closed. A pure op goes
    to the outermost open block that has its operands, so the code needs no clean-up.
    """

    def __init__(
        self, cursor: Operation, point: InsertPoint | None = None, *, entry: Block | None = None
    ) -> None:
        if not isinstance(cursor, Operation):
            raise TypeError(
                f"a builder needs the op whose location it gives, got {type(cursor).__name__}; "
                "write Builder(op), Builder.after(op) or Builder(op, insert_point)"
            )
        self.cursor, self._point, self._entry = cursor, point, entry
        self._location: LocationAttr | None = None
        self._open: list[Block] = []
        self._constants: dict[Attribute, SSAValue] = {}
        self._known: defaultdict[Block, dict[Hashable, SSAValue]] = defaultdict(dict)
        self._speculative: list[Operation] = []

    # Depth 0 is the insertion point, and depth n the nth open block.

    def _block(self, depth: int) -> Block:
        if depth:
            return self._open[depth - 1]
        following = self._point.insert_before if self._point else self.cursor
        block = self._point.block if self._point else self.cursor.parent
        if following is not None and (block is None or following.parent is not block):
            raise ValueError(
                f"the builder inserts before a '{following.name}' that is no longer there; "
                "build first, and then erase or move that op"
            )
        assert block is not None
        return block

    def _depth(self, value: SSAValue) -> int:
        owner = value.owner
        block = owner if isinstance(owner, Block) else owner.parent
        return self._open.index(block) + 1 if block in self._open else 0

    def _place(self, op: _Op, depth: int) -> _Op:
        if op.parent is not None:
            raise ValueError(
                f"this '{op.name}' is in a block already; detach or clone it, "
                "and do not use a Builder inside an ImplicitBuilder"
            )
        inherit_locations(op, self._location or self.cursor.location)
        following = self._point.insert_before if self._point else self.cursor
        if depth or following is None:
            self._block(depth).add_op(op)
        else:
            self._block(0).insert_op_before(op, following)
        return op

    def insert(self, op: _Op) -> _Op:
        return self._place(op, len(self._open))

    def result(self, op: Operation) -> SSAValue:
        """Inserts an op, and gives its first result."""
        if not op.results:
            raise ValueError(f"'{op.name}' has no result; use insert")
        return self.insert(op).results[0]

    def clone(
        self, ops: Iterable[Operation], values: Mapping[SSAValue, SSAValue] = {}
    ) -> dict[SSAValue, SSAValue]:
        """Inserts copies that use `values[x]` for each `x`. Gives `values` and their results."""
        values = dict(values)
        for op in list(ops):
            place = self.hoisted if op.results else self.insert
            place(op.clone(values))
        return values

    @contextmanager
    def located(self, location: LocationAttr) -> Iterator[None]:
        """What is inserted meanwhile takes this location, and not that of the cursor."""
        outer, self._location = self._location, location
        try:
            yield
        finally:
            self._location = outer

    def hoisted(self, op: _Op) -> _Op:
        """Inserts an op that has no effects and no regions."""
        if not (self._open and may_run_early(op)):
            return self.insert(op)
        return self._place(op, max(map(self._depth, op.operands), default=0))

    def pure(self, op: Operation) -> SSAValue:
        """Inserts an op that `sweep` erases if nothing comes to use it."""
        self._speculative.append(self.hoisted(op))
        return op.results[0]

    def once(self, make: Callable[..., Operation], *arguments: Hashable) -> SSAValue:
        """As `pure(make(*arguments))`, unless that has been computed already."""
        key = (make, arguments)
        for block in (self._block(0), *self._open):
            if (known := self._known[block].get(key)) is not None and known.owner.parent is block:
                return known
        result = self.pure(make(*arguments))
        self._known[self._block(self._depth(result))][key] = result
        return result

    def sweep(self) -> None:
        """Erases the unused ops among those of `pure`, `once` and `value`. Call it last."""
        for op in reversed(self._speculative):
            if op.parent and all(result.first_use is None for result in op.results):
                Rewriter.erase_op(op)

    @contextmanager
    def inside(self, block: Block) -> Iterator[Block]:
        outer, owner = (self._point, self._entry, self._open), block.parent_op()
        if owner and (owner.parent or owner.has_trait(IsolatedFromAbove)):
            # It could not see what went to the insertion point, so it keeps all its ops.
            self._point, self._entry, self._open = InsertPoint.at_end(block), None, []
        else:
            self._open = [*self._open, block]
        try:
            yield block
        finally:
            self._point, self._entry, self._open = outer
            self._known.pop(block, None)
