"""Kernels and functions."""

from xdsl.dialects.builtin import DictionaryAttr, StringAttr
from xdsl.ir import Attribute

# Importing these registers their rules.
from musair.cpp.emit import affine, comparisons, cooperation, host, promises, tce, vectors  # noqa: F401
from musair.cpp.emit.control import write_region
from musair.cpp.emit.text import string_literal
from musair.cpp.emit.threads import DYNAMIC_BYTES, fixed_buffers, needs_dynamic_size
from musair.cpp.emit.tme import barrier_record
from musair.cpp.emit.unit import TranslationUnit, declaration
from musair.cpp.emit.writer import Writer
from musair.dialects import musa, simt
from musair.dialects.hints import INLINE, RESTRICT
from musair.dialects.traits import runs_on_device, runs_on_host
from musair.upstream import func

Function = simt.KernelOp | func.FuncOp

_INLINE_HINTS: dict[Attribute, str] = {
    StringAttr("always"): "__forceinline__",
    StringAttr("never"): "__noinline__",
}


def _qualifiers(function: Function) -> list[str]:
    if isinstance(function, simt.KernelOp):
        bound = function.max_threads
        return ["__global__"] if bound is None else ["__global__", f"__launch_bounds__({bound})"]
    is_private = function.sym_visibility == StringAttr("private") and not function.is_declaration
    words = ["static"] if is_private else []
    if runs_on_device(function):
        words += ["__host__", "__device__"] if runs_on_host(function) else ["__device__"]
        if (hint := function.attributes.get(INLINE)) is not None:
            words.append(_INLINE_HINTS[hint])
    return words


def _parameter(
    unit: TranslationUnit, function: Function, index: int, type: Attribute, name: str
) -> str:
    spelled = unit.type(type)
    attributes = function.arg_attrs.data[index] if function.arg_attrs else DictionaryAttr({})
    if RESTRICT in attributes.data and spelled.endswith("*"):
        spelled += "__restrict__"
    if isinstance(function, simt.KernelOp) and isinstance(type, musa.TensorDescType):
        spelled = f"MUSAIR_GRID_CONSTANT const {spelled}"
    return declaration(spelled, name).rstrip()


def _signature(unit: TranslationUnit, function: Function, names: list[str]) -> str:
    types = function.function_type
    parameters = [
        _parameter(unit, function, index, type, name)
        for index, (type, name) in enumerate(zip(types.inputs, names, strict=True))
    ]
    if isinstance(function, simt.KernelOp) and needs_dynamic_size(function):
        parameters.append(f"int64_t {DYNAMIC_BYTES}")
    head = declaration(unit.result_type(types.outputs.data), unit.identifiers[function])
    return " ".join([*_qualifiers(function), f"{head}({', '.join(parameters)})"])


def prototype(unit: TranslationUnit, function: Function) -> str:
    return f"{_signature(unit, function, [''] * len(function.function_type.inputs))};"


def definition(unit: TranslationUnit, function: Function, *, owns_fixed_buffers: bool) -> str:
    w = Writer(unit, function)
    names = [w.name(argument, "argument") for argument in function.body.blocks[0].args]
    signature = _signature(unit, function, names)
    write_region(w, function.body)
    first = [*(fixed_buffers(function) if owns_fixed_buffers else ()), *w.storage]
    if isinstance(function, simt.KernelOp):
        first += barrier_record(unit, function)
    name = function.sym_name.data
    renamed = [] if name == unit.identifiers[function] else [f"// @{string_literal(name)}"]
    lines = [*renamed, f"{signature} {{", *(f"  {line}" for line in first), *w.lines, "}"]
    return "\n".join(lines)
