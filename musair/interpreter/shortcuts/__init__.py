"""Quick ways to run the usual cases of common ops.

A shortcut never finds a fault. Before it has changed anything, it leaves each case that it is not
sure of to the op's semantics, so those alone say what is wrong.
"""

from musair.interpreter.shortcuts import accesses, floats, ids, integers, vectors
from musair.interpreter.shortcuts.table import SHORTCUTS, Step, general_step

__all__ = ["SHORTCUTS", "Step", "accesses", "floats", "general_step", "ids", "integers", "vectors"]
