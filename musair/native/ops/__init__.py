"""The ops that only compute. Each is written once, for a thread and for the lanes of a gang."""

from musair.native.ops import floats, integers, library, vectors  # noqa: F401  They fill the tables.
from musair.native.ops.table import PRECONDITIONS, compute

__all__ = ["PRECONDITIONS", "compute"]
