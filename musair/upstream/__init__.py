"""Everything that patches or completes xDSL.

The module named after a dialect has all of that dialect's op classes. Importing it patches xDSL's
core, and xDSL's op classes in place, so that patterns written for those classes match.
"""

from importlib import import_module

from musair.upstream.patches import deferral

DIALECTS = ("affine", "arith", "cf", "func", "linalg", "math", "memref", "scf", "tensor", "vector")


def patch_all_dialects() -> None:
    """Call this before code that is not ours builds ops.

    Such code may import xDSL's dialects directly. Those are otherwise patched only once the input
    names them, so that what it builds would depend on the input.
    """
    deferral.turn_off()
    for name in (*DIALECTS, "notebooks"):
        import_module(f"{__name__}.{name}")
