"""A name in the table of scalar functions means the same function to C and to NumPy."""

import ctypes
import ctypes.util
import math

import numpy as np
import pytest

from musair.analysis.scalar_ops import EXACT_FUNCTIONS, LIBRARY_FUNCTIONS

ROWS = LIBRARY_FUNCTIONS | EXACT_FUNCTIONS
LIBM = ctypes.CDLL(ctypes.util.find_library("m"))


@pytest.mark.parametrize("op_class", ROWS, ids=lambda op_class: op_class.name)
def test_the_c_library_agrees_with_numpy(op_class):
    name, count = ROWS[op_class], len(op_class.get_irdl_definition().operands)
    in_c = getattr(LIBM, name)
    in_c.restype, in_c.argtypes = ctypes.c_double, [ctypes.c_double] * count
    in_python = getattr(np, name, None) or getattr(math, name)
    for x in (-2.5, -0.7, 0.3, 0.5, 1.5, 2.5):
        operands = (x, 3.0)[:count]
        with np.errstate(invalid="ignore"):
            np.testing.assert_allclose(in_python(*operands), in_c(*operands), rtol=1e-14)
