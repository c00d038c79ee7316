"""The ops that threads do together. Each moves the threads that may go on to the next row."""

from musair.native.stops import copies, matrices, meetings, phases  # noqa: F401  They fill the table.
from musair.native.stops.site import STOPS, Site

__all__ = ["STOPS", "Site"]
