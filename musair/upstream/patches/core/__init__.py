"""The patches to xDSL's IR, printer, rewriter and builtin attributes. Importing applies them."""

from musair.upstream.patches import definitions, literals  # noqa: F401
from musair.upstream.patches.core import (  # noqa: F401
    affine_maps,
    builtin,
    custom_forms,
    dense,
    ir,
    parameters,
    speed,
)
