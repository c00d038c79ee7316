"""What each scalar function is called in C, in NumPy and in LLVM.

A row in one of the first two tables is all that the engines, the C++ emitter and the importer need.
"""

from typing import NamedTuple

from xdsl.ir import Operation

from musair.upstream import arith, math


class Names(NamedTuple):
    """`c` takes doubles, and floats with an `f` after it. `llvm` is an intrinsic.

    For a function that NumPy lacks, the interpreter takes `c` from Python's `math`.
    """

    c: str = ""
    numpy: str = ""
    llvm: str = ""


# Engines compute these in f64 and round, so they hardly depend on the machine's math library.
LIBRARY_FUNCTIONS: dict[type[Operation], Names] = {
    math.AcosOp: Names("acos", "arccos", "acos"),
    math.AcoshOp: Names("acosh", "arccosh"),
    math.AsinOp: Names("asin", "arcsin", "asin"),
    math.AsinhOp: Names("asinh", "arcsinh"),
    math.AtanOp: Names("atan", "arctan", "atan"),
    math.Atan2Op: Names("atan2", "arctan2", "atan2"),
    math.AtanhOp: Names("atanh", "arctanh"),
    math.CbrtOp: Names("cbrt", "cbrt"),
    math.CosOp: Names("cos", "cos", "cos"),
    math.CoshOp: Names("cosh", "cosh", "cosh"),
    math.ErfOp: Names("erf"),
    math.ErfcOp: Names("erfc"),
    math.ExpOp: Names("exp", "exp", "exp"),
    math.Exp2Op: Names("exp2", "exp2", "exp2"),
    math.ExpM1Op: Names("expm1", "expm1"),
    math.LogOp: Names("log", "log", "log"),
    math.Log10Op: Names("log10", "log10", "log10"),
    math.Log1pOp: Names("log1p", "log1p"),
    math.Log2Op: Names("log2", "log2", "log2"),
    math.PowFOp: Names("pow", "float_power", "pow"),
    math.SinOp: Names("sin", "sin", "sin"),
    math.SinhOp: Names("sinh", "sinh", "sinh"),
    math.TanOp: Names("tan", "tan", "tan"),
    math.TanhOp: Names("tanh", "tanh", "tanh"),
}
# These give the correctly rounded result in every type, and need all three names.
EXACT_FUNCTIONS: dict[type[Operation], Names] = {
    math.CeilOp: Names("ceil", "ceil", "ceil"),
    math.FloorOp: Names("floor", "floor", "floor"),
    math.RoundEvenOp: Names("rint", "rint", "roundeven"),
    math.SqrtOp: Names("sqrt", "sqrt", "sqrt"),
    math.TruncOp: Names("trunc", "trunc", "trunc"),
}
FUNCTIONS: dict[type[Operation], Names] = {
    **LIBRARY_FUNCTIONS,
    **EXACT_FUNCTIONS,
    # Each engine has code of its own for the rest, and so has the emitter where C has no name.
    arith.RemfOp: Names("fmod"),
    math.AbsFOp: Names("fabs", llvm="fabs"),
    math.CopySignOp: Names("copysign", llvm="copysign"),
    math.FmaOp: Names("fma", llvm="fma"),
    math.RoundOp: Names("round", llvm="round"),
    arith.MaximumfOp: Names(llvm="maximum"),
    arith.MaxnumfOp: Names(llvm="maxnum"),
    arith.MaxSIOp: Names(llvm="smax"),
    arith.MaxUIOp: Names(llvm="umax"),
    arith.MinimumfOp: Names(llvm="minimum"),
    arith.MinnumfOp: Names(llvm="minnum"),
    arith.MinSIOp: Names(llvm="smin"),
    arith.MinUIOp: Names(llvm="umin"),
    math.AbsIOp: Names(llvm="abs"),
    math.CountLeadingZerosOp: Names(llvm="ctlz"),
    math.CountTrailingZerosOp: Names(llvm="cttz"),
    math.CtPopOp: Names(llvm="ctpop"),
}
