"""A name in the table of scalar functions means the same function to C and to NumPy."""

import ctypes
import ctypes.util
import math

import numpy as np
import pytest

from musair.analysis.scalar_ops import EXACT_FUNCTIONS, LIBRARY_FUNCTIONS
from musair.interpreter.semantics.floats import named_function

ROWS = LIBRARY_FUNCTIONS | EXACT_FUNCTIONS
LIBM = ctypes.CDLL(ctypes.util.find_library("m"))


@pytest.mark.parametrize("op_class", ROWS, ids=lambda op_class: op_class.name)
def test_the_c_library_agrees_with_numpy(op_class):
    name, count = ROWS[op_class], len(op_class.get_irdl_definition().operands)
    in_c = getattr(LIBM, name)
    in_c.restype, in_c.argtypes = ctypes.c_double, [ctypes.c_double] * count
    in_python = named_function(name, count)
    for x in (-2.5, -0.7, 0.3, 0.5, 1.5, 2.5):
        operands = (x, 3.0)[:count]
        with np.errstate(invalid="ignore"):
            np.testing.assert_allclose(
                in_python(*np.array(operands)[:, None]), in_c(*operands), rtol=1e-14
            )


def test_a_function_that_numpy_lacks_has_the_special_values_of_c():
    with np.errstate(all="ignore"):
        found = named_function("tgamma", 1)(np.array([5.0, 0.0, -1.0, 200.0]))
    np.testing.assert_array_equal(found, [24, math.inf, math.nan, math.inf])
    np.testing.assert_array_equal(named_function("fdim", 2)(np.array([5.0, 1.0]), 3.0), [2, 0])
