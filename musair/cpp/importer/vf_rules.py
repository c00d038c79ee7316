"""The rules for VF functions that depend on how the source is written. The IR has the others."""

from __future__ import annotations

from collections.abc import Iterator

from musair.cpp.importer.llvm.module import Definition
from musair.cpp.importer.ssa import Function, Value, origin
from musair.cpp.importer.ssa.types import PTR, VOID
from musair.diagnostics import InputError
from musair.dialects.musa import Space

_QUALIFIERS = {"gm": "__gm__", "ubuf": "__ubuf__"}


def _qualifier(function: Function, value: Value) -> str | None:
    marks = function.marks.get(value, set())
    return next((spelling for mark, spelling in _QUALIFIERS.items() if mark in marks), None)


def _qualifier_of_pointer(function: Function, pointer: Value) -> str | None:
    """At -O0 a pointer is loaded from its variable at each use."""
    base = origin(pointer)
    if base.op == "load":
        return _qualifier(function, base.args[0])
    return _qualifier(function, base) if base in unified_buffers(function) else None


def unified_buffers(function: Function) -> Iterator[Value]:
    for value, marks in function.marks.items():
        if "ubuf" in marks and value.op == "slot" and value.storage.type != PTR:
            yield value


def check_vf_rules(function: Function, definition: Definition) -> None:
    """For a function whose locals have not been promoted yet."""
    if "vf" in definition.annotations:
        name = definition.source_name
        if function.result != VOID:
            raise InputError(f"the VF function '{name}' must return void", function.position)
        for param in function.params:
            if "reference" in function.marks[param]:
                problem = "is a reference; pass a value"
            elif param.type == PTR and not _qualifier(function, param):
                problem = "has no address space; add __gm__ or __ubuf__"
            else:
                continue
            message = f"the parameter '{param.name}' of the VF function '{name}' {problem}"
            raise InputError(message, function.position)
    for copy in function.find("copy"):
        written, read = (_qualifier_of_pointer(function, pointer) for pointer in copy.args[:2])
        if written:
            message = f"a whole struct cannot be stored to {written} memory; store its members"
            raise InputError(message, copy.position)
        if read:
            message = f"copying a struct from {read} memory needs a copy constructor that takes one"
            raise InputError(message, copy.position)


def check_argument(callee: str, index: int, found: Space, wanted: Space) -> None:
    if found not in (wanted, Space.GENERIC):
        given = "is on the stack" if found is Space.LOCAL else f"points to {found} memory"
        raise InputError(
            f"argument {index} of the VF function '{callee}' {given}, "
            f"but it must point to {wanted} memory"
        )
