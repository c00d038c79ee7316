"""The files that the options `stats` and `sarif` name. The second is kept however a run ends."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from musair.diagnostics import MusairError
from musair.driver.outputs import is_replaceable, write_output
from musair.runtime.findings import Finding
from musair.runtime.options import RunOptions


def statistics_text(launches: Sequence[object]) -> str:
    return json.dumps({"launches": launches}, indent=2) + "\n"


@contextmanager
def logged(
    options: RunOptions, write: Callable[[Path, str], None] = write_output
) -> Iterator[RunOptions]:
    """Gives options with which to run, so that the run's findings reach the file.

    A regular file is kept up to date from the start, since the process may be killed, and an
    earlier run's log must not then pass for this one's.
    """
    if (path := options.sarif) is None:
        yield options
        return
    from musair.driver.sarif import Log

    log = Log(options.suppressions.entries if options.suppressions else ())
    if is_kept_current := is_replaceable(path):
        path = path.absolute()
        write(path, log.text_so_far())

    def on_finding(finding: Finding) -> None:
        options.on_finding(finding)
        log.add(finding)
        if is_kept_current:
            write(path, log.text_so_far())

    try:
        yield replace(options, on_finding=on_finding)
    except MusairError as error:
        write(path, log.final_text(error))
        raise
    except BaseException:
        if not is_kept_current:
            with suppress(MusairError, OSError):
                write(path, log.text_so_far())
        raise
    write(path, log.final_text(None))
