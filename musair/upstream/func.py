"""xDSL's func dialect."""

from xdsl.dialects import func as _xdsl
from xdsl.dialects.func import *  # noqa: F403
from xdsl.traits import SymbolTable
from xdsl.utils.exceptions import VerifyException

from musair.upstream._patch import mend, replaces, require

_verify_signature = _xdsl.FuncOp.verify_


def _verify_function(op: _xdsl.FuncOp) -> None:
    _verify_signature(op)
    for attrs, types in (
        (op.arg_attrs, op.function_type.inputs),
        (op.res_attrs, op.function_type.outputs),
    ):
        # The printer would drop the arguments or results that have no dictionary.
        require(attrs is None or len(attrs) == len(types), "needs one dictionary per value")
    visibility = op.sym_visibility.data if op.sym_visibility else "public"
    require(
        visibility in ("public", "private", "nested"),
        f"the visibility must be public, private or nested, got '{visibility}'",
    )


mend(_xdsl.FuncOp, verify=_verify_function)

_verify_call = _xdsl.CallOpSymbolUserOpInterface.verify


@replaces(_xdsl.CallOpSymbolUserOpInterface, "verify")
def _verify_callee(trait: _xdsl.CallOpSymbolUserOpInterface, op: _xdsl.CallOp) -> None:
    # The original does not say what it found.
    callee = SymbolTable.lookup_symbol(op, op.callee)
    if callee and not isinstance(callee, _xdsl.FuncOp) and "function_type" in callee.properties:
        raise VerifyException(
            f"'{op.callee}' is a {callee.name}, which only its own op can start; "
            f"use {'vf.call' if callee.name == 'vf.func' else 'musa.launch'}"
        )
    _verify_call(trait, op)


DIALECT = _xdsl.Func
