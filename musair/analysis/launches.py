"""Which launches start which kernel."""

from collections import defaultdict

from xdsl.dialects.builtin import ModuleOp

from musair.dialects import musa
from musair.dialects.common.kernel import KernelBase


def launches_by_kernel(module: ModuleOp) -> defaultdict[str, list[musa.LaunchOp]]:
    """Those of this module, without the modules inside it."""
    launches = defaultdict(list)
    for member in module.ops:
        if isinstance(member, KernelBase | ModuleOp):
            continue
        for op in member.walk():
            if isinstance(op, musa.LaunchOp):
                launches[op.kernel.root_reference.data].append(op)
    return launches


def modules_in(module: ModuleOp) -> list[ModuleOp]:
    """The modules inside it, and then itself. Each has kernels and launches of its own."""
    inner = (modules_in(member) for member in module.ops if isinstance(member, ModuleOp))
    return [*(each for group in inner for each in group), module]
