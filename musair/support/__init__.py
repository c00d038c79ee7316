"""Plumbing that knows nothing of IR: text files, graphs and the cache."""

import time

# `import musair` runs this file, so all of musair's code is read after this moment.
IMPORTED_AT = time.time_ns()
