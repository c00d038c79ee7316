"""Room on Python's stack for deeply nested IR."""

import sys

from musair.support.settings import SharedSetting

# xDSL spends up to a dozen Python frames on each level of nesting that the parser allows.
_LIMIT = 10_000

deep_recursion = SharedSetting(sys.getrecursionlimit, sys.setrecursionlimit, _LIMIT).raised
