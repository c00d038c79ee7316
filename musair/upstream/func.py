"""xDSL's func dialect."""

from xdsl.dialects import func as _xdsl
from xdsl.dialects.func import *  # noqa: F403

from musair.upstream._patch import mend, require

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

DIALECT = _xdsl.Func
