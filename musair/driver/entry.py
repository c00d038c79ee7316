"""Finds the function that a run starts in."""

from xdsl.dialects.builtin import ModuleOp, StringAttr

from musair.dialects.traits import runs_on_host
from musair.upstream import func
from musair.upstream.locations import error_at


def find_entry(module: ModuleOp, name: str | None = None) -> func.FuncOp:
    """The host function called `name`, else `main`, else the only public one."""
    functions = {
        op.sym_name.data: op
        for op in module.ops
        if isinstance(op, func.FuncOp) and runs_on_host(op) and not op.is_declaration
    }
    if (wanted := "main" if name is None else name) in functions:
        return functions[wanted]
    public = [op for op in functions.values() if op.sym_visibility != StringAttr("private")]
    if name is None and len(public) == 1:
        return public[0]
    choices = f"choose one of {', '.join(functions)} with --entry" if functions else "it has none"
    raise error_at(module, f"the module has no host function '{wanted}' to start in; {choices}")
