"""The ops that threads do together. Each moves the threads that may go on to the next row."""

from musair.native.collectives import copies, matrices, meetings, phases  # noqa: F401  They fill the table.
from musair.native.collectives.site import COLLECTIVES, CollectiveSite

__all__ = ["COLLECTIVES", "CollectiveSite"]
