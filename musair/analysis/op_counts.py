"""How many ops there are of each name."""

from collections import Counter
from collections.abc import Iterable

from xdsl.dialects.builtin import UnregisteredOp
from xdsl.ir import Operation


def written_name(op: Operation) -> str:
    """All unregistered ops have one `name`."""
    return op.op_name.data if isinstance(op, UnregisteredOp) else op.name


def count_by_name(ops: Iterable[Operation]) -> Counter[str]:
    return Counter(map(written_name, ops))
