"""Writes LLVM's text with Python's operators and `with` blocks.

`llvmlite.ir` cannot splat, call vector intrinsics or structure loops, and is several times slower.
"""

from musair.native.llvm.functions import Function, Module, Variable
from musair.native.llvm.types import (
    F16,
    F32,
    F64,
    I1,
    I8,
    I16,
    I32,
    I64,
    POINTER,
    VOID,
    Type,
    integer,
)
from musair.native.llvm.values import Value

__all__ = [
    "F16",
    "F32",
    "F64",
    "I1",
    "I8",
    "I16",
    "I32",
    "I64",
    "POINTER",
    "VOID",
    "Function",
    "Module",
    "Type",
    "Value",
    "Variable",
    "integer",
]
