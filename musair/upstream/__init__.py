"""Everything that mends or completes xDSL.

Importing this package mends xDSL's core and builtin attributes. Importing the module named after a
dialect mends that dialect's op classes in place, so that patterns written for xDSL's classes match.
"""

from musair import _literals  # noqa: F401
from musair.upstream.patches import (
    affine_maps,  # noqa: F401
    builtin,  # noqa: F401
    core,  # noqa: F401
    custom_forms,  # noqa: F401
    dense,  # noqa: F401
    formats,  # noqa: F401
)
