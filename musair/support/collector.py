"""Keeps Python's cycle collector from searching IR again and again while it is built."""

import gc

from musair.support.settings import SharedSetting

RARELY = 100_000
"""New objects between two collections. Erased IR is cyclic, so the collector cannot be off."""

collecting_rarely = SharedSetting(lambda: gc.get_threshold()[0], gc.set_threshold, RARELY).raised
