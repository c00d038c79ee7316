"""Decides which calls must pass their structs as objects, and not as values.

For this target clang marks every struct argument as copied, even one that C++ forbids to copy bit
by bit. The caller has made an object for the parameter, and later destroys it, so it is always
right for the callee to work on that object. A value does as well if nothing knows its address.
"""

from __future__ import annotations

from musair.cpp.importer.llvm.module import Module
from musair.cpp.importer.slots import private_slots
from musair.cpp.importer.ssa import Function, Value


def _starts_threads(call: Value, module: Module) -> bool:
    target = call.args[0]
    callee = module.function(target.text) if target.op == "address" else None
    return callee is not None and (callee.is_kernel or "vf" in callee.annotations)


def pass_objects_in_place(function: Function, module: Module) -> None:
    """For a function whose locals have not been promoted yet."""
    calls = [value for value in function.find("call") if value.call.structs]
    if not calls:
        return
    private, unused = private_slots(function), set()
    for call in calls:
        loads = [call.args[place] for place in call.call.structs]
        objects = [load.args[0] for load in loads]
        are_own = all(each.op in ("slot", "param") for each in objects)
        if are_own and not private.issuperset(objects) and not _starts_threads(call, module):
            for place, pointer in zip(call.call.structs, objects, strict=True):
                call.args[place] = pointer
            call.info = call.call._replace(in_place=True)
            unused.update(loads)
    for block in function.blocks:
        block.body = [value for value in block.body if value not in unused]
