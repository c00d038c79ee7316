"""Mends how xDSL reads and stores numbers, so that no bit of a constant changes.

This is apart from `upstream` because stock xdsl-opt gets these mends and no others. It needs them
before it meets any op of ours, or it would misread what musa-opt prints.
"""

from musair._literals import packing, reading  # noqa: F401
