"""The `arith` op that each kind of atomic and of reduction applies to its two values."""

from collections.abc import Mapping

from xdsl.dialects.builtin import AnyFloat
from xdsl.ir import Attribute, Operation

from musair.upstream import arith

Combiner = type[Operation]

# By the names of the kinds of `vector.reduction`, `memref.atomic_rmw` and `simt.atomic`.
INTEGER_COMBINERS: Mapping[str, Combiner] = {
    **dict.fromkeys(("add", "addi"), arith.AddiOp),
    **dict.fromkeys(("mul", "muli"), arith.MuliOp),
    **dict.fromkeys(("and", "andi"), arith.AndIOp),
    **dict.fromkeys(("or", "ori"), arith.OrIOp),
    **dict.fromkeys(("xor", "xori"), arith.XOrIOp),
    **dict.fromkeys(("minsi", "mins", "min"), arith.MinSIOp),
    **dict.fromkeys(("maxsi", "maxs", "max"), arith.MaxSIOp),
    **dict.fromkeys(("minui", "minu", "umin"), arith.MinUIOp),
    **dict.fromkeys(("maxui", "maxu", "umax"), arith.MaxUIOp),
    "sub": arith.SubiOp,
}
FLOAT_COMBINERS: Mapping[str, Combiner] = {
    **dict.fromkeys(("add", "addf"), arith.AddfOp),
    **dict.fromkeys(("mul", "mulf"), arith.MulfOp),
    **dict.fromkeys(("minnumf", "min"), arith.MinnumfOp),
    **dict.fromkeys(("maxnumf", "max"), arith.MaxnumfOp),
    "minimumf": arith.MinimumfOp,
    "maximumf": arith.MaximumfOp,
    "sub": arith.SubfOp,
}


def combiner(kind: str, element: Attribute) -> Combiner:
    """The kinds that assign, and those that count with wrapping, have none."""
    return (FLOAT_COMBINERS if isinstance(element, AnyFloat) else INTEGER_COMBINERS)[kind]
