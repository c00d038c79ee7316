"""How many ops there are of each name."""

from collections import Counter
from collections.abc import Iterable

from xdsl.ir import Operation

from musair.analysis.symbols import written_name


def count_by_name(ops: Iterable[Operation]) -> Counter[str]:
    return Counter(map(written_name, ops))
