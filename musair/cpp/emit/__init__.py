"""Writes IR at the `simt` level as one self-contained file of MUSA or CUDA C++."""

from graphlib import CycleError, TopologicalSorter

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from musair.cpp.emit.arithmetic import C_MATH_NAMES
from musair.cpp.emit.checks import add_checks
from musair.cpp.emit.driver import Outputs, main_function
from musair.cpp.emit.functions import Function, definition, prototype
from musair.cpp.emit.globals import device_symbol, host_global
from musair.cpp.emit.support import preamble
from musair.cpp.emit.threads import fixed_buffers
from musair.cpp.emit.unit import CUDA, MUSA, Language, TranslationUnit
from musair.dialects import musa
from musair.upstream import func, memref
from musair.upstream.constants import require_data
from musair.upstream.locations import blaming, error_at
from musair.verify.unfinished import refuse_unfinished_kernels
from musair.verify.unlowered import refuse_foreign_ops

__all__ = ["CUDA", "MUSA", "Language", "Outputs", "emit"]


def _refuse_other_levels(module: ModuleOp) -> None:
    for op in module.walk():
        if op.dialect_name() == "ref":
            raise error_at(
                op, f"'{op.name}' is below the level of C++; give the IR from before it was lowered"
            )
    for op in module.ops:
        if not isinstance(op, Function | musa.SymbolOp | memref.GlobalOp):
            raise error_at(op, f"'{op.name}' cannot be written as C++ outside a function")


def _variables(unit: TranslationUnit, module: ModuleOp) -> list[str]:
    """A symbol follows those whose addresses it starts with."""
    order: TopologicalSorter[Operation] = TopologicalSorter()
    for op in module.ops:
        if isinstance(op, musa.SymbolOp):
            order.add(op, *({unit.symbols[name] for _, name, _ in op.relocations()} - {op}))
        elif isinstance(op, memref.GlobalOp):
            order.add(op)
    try:
        ops = list(order.static_order())
    except CycleError as cycle:
        message = "symbols that start with each other's addresses cannot be written as C++"
        raise error_at(cycle.args[1][0], message) from None
    texts = []
    for op in ops:
        with blaming(op):
            if isinstance(op, musa.SymbolOp):
                texts.append(device_symbol(unit, op))
            elif isinstance(op, memref.GlobalOp):
                texts.append(host_global(unit, op))
    return texts


def _functions(unit: TranslationUnit, module: ModuleOp) -> list[str]:
    """In the order of the IR, with a prototype for each that is used before its definition."""
    functions = [op for op in module.ops if isinstance(op, Function)]
    # Buffers with given addresses are one array: the kernel's own, unless a callee has some too.
    are_shared = any(fixed_buffers(each) for each in functions if isinstance(each, func.FuncOp))
    texts = fixed_buffers(module) if are_shared else []
    declared: set[Operation] = set()
    for function in functions:
        declared.add(function)
        for op in function.walk():
            if isinstance(op, func.CallOp | musa.LaunchOp):
                used = unit.symbol(op.callee if isinstance(op, func.CallOp) else op.kernel)
                if used not in declared and isinstance(used, Function):
                    declared.add(used)
                    with blaming(used):
                        texts.append(prototype(unit, used))
        with blaming(function):
            if function.body.blocks:
                texts.append(definition(unit, function, owns_fixed_buffers=not are_shared))
            else:
                texts.append(prototype(unit, function))
    return texts


def _refuse_missing_bodies(unit: TranslationUnit, module: ModuleOp) -> None:
    """A file with a `main` is a whole program, so nothing else can define a function for it."""
    for op in module.walk():
        if isinstance(op, func.CallOp) and not unit.symbol(op.callee).regions[0].blocks:
            raise error_at(op, f"'{op.callee}' is called, but has no body here")


def emit(
    module: ModuleOp,
    language: Language = MUSA,
    *,
    entry: func.FuncOp | None = None,
    outputs: Outputs | None = None,
) -> str:
    """The C++ for a verified module. With `entry`, it also has a `main` that calls that.

    The module gains the assertions that the C++ makes. Raises `InputError` at whatever the
    language cannot express.
    """
    refuse_foreign_ops(module)
    _refuse_other_levels(module)
    refuse_unfinished_kernels(module)
    for op in module.walk():
        require_data(op)
    add_checks(module)
    unit = TranslationUnit(module, language, C_MATH_NAMES)
    members = [*_variables(unit, module), *_functions(unit, module)]
    main = []
    if entry is not None:
        _refuse_missing_bodies(unit, module)
        with blaming(entry):
            main.append(main_function(unit, entry, outputs or Outputs()))
    support, namespaces = preamble(language, "\n".join([*unit.definitions, *members, *main]))
    aliases = "\n".join(f"namespace {name} = mtmusa::{name};" for name in namespaces)
    purpose = f" for {musa.target_of(module).name}" if language is MUSA else ""
    parts = [
        f"// {language.name} C++{purpose}, written by musa-translate.",
        "// Results rest on the assertions, so a release build keeps them.\n#undef NDEBUG",
        support,
        "namespace program {",
        aliases,
        "\n".join(unit.definitions),
        *members,
        "}",
        *main,
    ]
    return "\n\n".join(filter(None, parts)) + "\n"
