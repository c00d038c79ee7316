"""musa-opt: runs passes on IR."""

import gc
import sys
from collections.abc import Sequence

from musair.tools._command import run_command


def _run(words: Sequence[str]) -> int:
    # Imported here so that Ctrl-C during start-up is handled like any other.
    from musair.tools._opt_arguments import parse_options
    from musair.tools._opt_session import Session

    options = parse_options(words)
    if isinstance(options, str):
        print(options)
        return 0
    return Session(options).run()


def main(words: Sequence[str] | None = None) -> int:
    """Runs musa-opt on `words`, or on the command line, and returns its exit status."""
    if words is not None:
        return run_command(lambda: _run(words))
    # Nearly all that is allocated lives until exit, so collecting is time lost.
    gc.set_threshold(1_000_000)
    status = run_command(lambda: _run(sys.argv[1:]))
    gc.freeze()
    return status


if __name__ == "__main__":
    sys.exit(main())
