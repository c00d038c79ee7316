"""How IPython and Jupyter show a module."""

from xdsl.dialects.builtin import ModuleOp

from musair.upstream.patches.patch import patch
from musair.upstream.printer import print_unverified

# A model's weights would make the notebook as large as the model.
_MOST_ELEMENTS = 256


def _as_ir(module: ModuleOp, **_: object) -> dict[str, str]:
    return {"text/plain": print_unverified(module, most_elements=_MOST_ELEMENTS)}


patch(
    ModuleOp,
    "In a notebook, xDSL shows a module's Python fields and not its IR.",
    {"_repr_mimebundle_": _as_ir},
    new=["_repr_mimebundle_"],
)
