"""Patches how xDSL reads and stores numbers, so that no bit of a constant changes.

These are apart from `core` because every run of stock xdsl-opt gets them. It needs them before it
meets any op of ours, or it would misread what musa-opt prints.
"""

from musair.upstream.patches.literals import packing, reading  # noqa: F401
