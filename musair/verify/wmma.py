"""WMMA shapes. The ops' verifiers accept those of any target."""

from itertools import chain, product

from xdsl.ir import Operation

from musair.analysis.symbols import ModuleIndex
from musair.dialects import musa, tce
from musair.dialects.common.matrix_rules import element_of
from musair.dialects.traits import Needs
from musair.hardware.mma import ELEMENTS, Shape, wmma_shapes
from musair.hardware.targets import Feature, Target
from musair.upstream.locations import error_at
from musair.verify.refusal import way_out


def _check_together(op: Operation, fragments: list[tce.FragmentType], target: Target) -> None:
    """The fragments have one shape. An operand that is not among them may have any type."""
    given = {
        each.role.data: each.element for each in fragments if each.role.data is not tce.Role.ACC
    }
    choices = [
        [element_of(given[role]).name] if role in given else list(ELEMENTS)
        for role in (tce.Role.A, tce.Role.B)
    ]

    def shapes(of: Target) -> set[Shape]:
        return {shape for a, b in product(*choices) for shape in wmma_shapes(of, a, b)}

    if (shape := fragments[0].shape) not in shapes(target):
        types = f" for {' by '.join(map(str, given.values()))}" if given else ""
        has = ", ".join(map(str, sorted(shapes(target)))) or "none"
        takers = way_out(lambda other: shape in shapes(other))
        raise error_at(op, f"{target.name} has no WMMA {shape}{types} (it has {has}); {takers}")


def check(index: ModuleIndex) -> None:
    target = musa.target_of(index.module)
    seen = set()
    wmma = (op_type for op_type in index.by_type if op_type.get_trait(Needs(Feature.WMMA)))
    for _, op in chain.from_iterable(map(index.find, wmma)):
        types = (*op.operand_types, *op.result_types)
        if types not in seen:
            seen.add(types)
            if fragments := [type for type in types if isinstance(type, tce.FragmentType)]:
                _check_together(op, fragments, target)
