"""Which launches start which kernel, and with what block."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from xdsl.dialects.builtin import ModuleOp

from musair.dialects import musa
from musair.dialects.common.kernel import KernelBase

_asked: ContextVar[set[str] | None] = ContextVar("kernels asked about", default=None)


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


def launches_of(kernel: KernelBase) -> list[musa.LaunchOp]:
    if not isinstance(kernel, KernelBase):
        raise TypeError(f"expected a kernel, got {getattr(kernel, 'name', kernel)!r}")
    if (asked := _asked.get()) is not None:
        asked.add(kernel.sym_name.data)
    module = kernel.parent_op()
    return launches_by_kernel(module)[kernel.sym_name.data] if isinstance(module, ModuleOp) else []


@contextmanager
def noting_questions() -> Iterator[set[str]]:
    """Gives the names of the kernels whose launches are asked for inside the `with` block."""
    token = _asked.set(asked := set[str]())
    try:
        yield asked
    finally:
        _asked.reset(token)


def block_of(launch: musa.LaunchOp) -> tuple[int, ...] | None:
    """Its threads along x, y and z, if they are positive constants."""
    extents = [extent for extent in launch.known("block") if extent and extent > 0]
    return (*extents, 1, 1)[:3] if extents and len(extents) == len(launch.static_block) else None


def block_size(
    kernel: KernelBase, launches: Iterable[musa.LaunchOp] | None = None
) -> tuple[int, ...] | None:
    """The threads along x, y and z, if there are launches and all give the same constants.

    A tile kernel has them once its threads are decided.
    """
    if kernel_threads := getattr(kernel, "threads", None):
        return kernel_threads, 1, 1
    blocks = set(map(block_of, launches_of(kernel) if launches is None else launches))
    return blocks.pop() if len(blocks) == 1 else None


def modules_in(module: ModuleOp) -> list[ModuleOp]:
    """The modules inside it, and then itself. Each has kernels and launches of its own."""
    inner = (modules_in(member) for member in module.ops if isinstance(member, ModuleOp))
    return [*(each for group in inner for each in group), module]
