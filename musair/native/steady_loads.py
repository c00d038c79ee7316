"""Gathers that a gang need not repeat in each iteration, as in `e < starts[node + 1]`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce
from operator import and_

from musair.flat.control_flow import Instruction
from musair.native.layout import LaunchField
from musair.native.llvm import I64, Function, Value, integer
from musair.native.planning.stages import Region
from musair.native.planning.ways import writes_of
from musair.native.scope import FunctionScope
from musair.native.views import BufferUse, view_of


def _host_range(scope: FunctionScope, access: Instruction) -> tuple[Value, Value]:
    origin = access.origins[-1]
    view = view_of(scope, origin, scope.invariant(origin), BufferUse.of(access, 1))
    start = view.host.convert("ptrtoint", I64)
    return start, start + view.size


def _is_untouched(scope: FunctionScope, load: Instruction, region: Region) -> Value:
    """Neither the region writes to the buffer, nor a worker that its atomics could wait for."""
    start, end = _host_range(scope, load)
    ranges = (_host_range(scope, each) for each in writes_of(region))
    apart = (end.compare("ule", low) | high.compare("ule", start) for low, high in ranges)
    return reduce(and_, apart, scope.read(LaunchField.IS_ALONE).differs(0))


class SteadyLoad:
    """It serves one way of a gang through a region."""

    def __init__(self, scope: FunctionScope, load: Instruction, region: Region) -> None:
        code, type, width = scope.code, scope.type_of(load.results[0]), scope.plan.gang
        self._stays = scope.once(("stays", load), partial(_is_untouched, scope, load, region))
        self._value = code.variable(code.zeros(type.times(width)))
        # The lanes for which that is right.
        self._known = code.variable(code.constant(integer(width), 0))

    def value(self, mask: Value, read: Callable[[], Value]) -> Value:
        with Function.of(mask).when((mask & ~self._known.get()).differs(0)):
            self._value.set(read())
            self._known.set(self._stays.select(mask, 0))
        return self._value.get()
