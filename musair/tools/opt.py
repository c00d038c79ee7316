"""musa-opt: runs passes on IR."""

import sys
from collections.abc import Sequence

from musair.tools.command import run_command
from musair.tools.start_up import hasten_imports, hasten_xdsl


def _run(words: Sequence[str]) -> int:
    hasten_xdsl()
    # Imported here so that Ctrl-C during start-up is handled like any other.
    from musair.tools.opt_arguments import parse_options
    from musair.tools.opt_session import OptSession

    options = parse_options(words)
    if isinstance(options, str):
        print(options)
        return 0
    return OptSession(options).run()


def main(words: Sequence[str] | None = None) -> int:
    """Runs musa-opt on `words`, or on the command line, and returns its exit status."""
    if words is not None:
        return run_command(lambda: _run(words))
    hasten_imports()
    return run_command(lambda: _run(sys.argv[1:]))


if __name__ == "__main__":
    sys.exit(main())
