"""Which side may call which."""

from musair.analysis.symbols import ModuleIndex, name_of
from musair.dialects.traits import DEVICE_ATTRIBUTE, HOST_ATTRIBUTE, runs_on_device, runs_on_host
from musair.upstream.func import CallOp
from musair.upstream.locations import error_at

_FOR_BOTH = f"'attributes {{{HOST_ATTRIBUTE}, {DEVICE_ATTRIBUTE}}}' makes it a function of both"


def check(index: ModuleIndex) -> None:
    for caller, call in index.find(CallOp):
        callee = index.callee(call)
        assert callee is not None
        name = name_of(callee)
        if runs_on_device(caller) and not runs_on_device(callee):
            raise error_at(
                call, f"device code cannot call the host function '@{name}'; {_FOR_BOTH}"
            )
        if runs_on_host(caller) and not runs_on_host(callee):
            raise error_at(
                call, f"host code cannot call the device function '@{name}'; {_FOR_BOTH}"
            )
    index.callees_first()
