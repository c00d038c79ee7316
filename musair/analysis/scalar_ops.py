"""What each scalar function is called. C, NumPy and LLVM nearly always agree.

A row in one of the first two tables is all that the engines, the C++ emitter and the importer need.
"""

from xdsl.ir import Operation

from musair.upstream import arith, math

# Engines compute these in f64 and round, so they hardly depend on the machine's math library.
# The interpreter takes one that NumPy lacks from C's library, as the native engine does.
LIBRARY_FUNCTIONS: dict[type[Operation], str] = {
    math.AcosOp: "acos",
    math.AcoshOp: "acosh",
    math.AsinOp: "asin",
    math.AsinhOp: "asinh",
    math.AtanOp: "atan",
    math.Atan2Op: "atan2",
    math.AtanhOp: "atanh",
    math.CbrtOp: "cbrt",
    math.CosOp: "cos",
    math.CoshOp: "cosh",
    math.ErfOp: "erf",
    math.ErfcOp: "erfc",
    math.ExpOp: "exp",
    math.Exp2Op: "exp2",
    math.ExpM1Op: "expm1",
    math.LogOp: "log",
    math.Log10Op: "log10",
    math.Log1pOp: "log1p",
    math.Log2Op: "log2",
    math.PowFOp: "pow",
    math.SinOp: "sin",
    math.SinhOp: "sinh",
    math.TanOp: "tan",
    math.TanhOp: "tanh",
}
# These give the correctly rounded result in every type, and must be intrinsics of LLVM.
EXACT_FUNCTIONS: dict[type[Operation], str] = {
    math.CeilOp: "ceil",
    math.FloorOp: "floor",
    math.RoundEvenOp: "rint",
    math.SqrtOp: "sqrt",
    math.TruncOp: "trunc",
}
# These take doubles, and floats with an `f` after the name.
C_FUNCTIONS: dict[type[Operation], str] = {
    **LIBRARY_FUNCTIONS,
    **EXACT_FUNCTIONS,
    # Each engine has code of its own for the rest.
    arith.RemfOp: "fmod",
    math.AbsFOp: "fabs",
    math.CopySignOp: "copysign",
    math.FmaOp: "fma",
    math.RoundOp: "round",
}
# LLVM's name for the function, if it has an intrinsic for it.
INTRINSICS: dict[type[Operation], str] = {
    **C_FUNCTIONS,
    math.RoundEvenOp: "roundeven",
    arith.MaximumfOp: "maximum",
    arith.MaxnumfOp: "maxnum",
    arith.MaxSIOp: "smax",
    arith.MaxUIOp: "umax",
    arith.MinimumfOp: "minimum",
    arith.MinnumfOp: "minnum",
    arith.MinSIOp: "smin",
    arith.MinUIOp: "umin",
    math.AbsIOp: "abs",
    math.CountLeadingZerosOp: "ctlz",
    math.CountTrailingZerosOp: "cttz",
    math.CtPopOp: "ctpop",
}
