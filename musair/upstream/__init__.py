"""Everything that mends or completes xDSL.

Importing this package mends xDSL's core and builtin attributes. Importing the module named after a
dialect mends that dialect's op classes in place, so that patterns written for xDSL's classes match.
"""

from musair import _literals  # noqa: F401
from musair.upstream import _affine_maps, _builtin, _core, _custom_forms, _dense, _formats  # noqa: F401
