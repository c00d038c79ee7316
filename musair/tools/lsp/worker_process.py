"""The worker: it reads pickled jobs from standard input, and writes a `Reply` for each."""

import gc
import os
import pickle
import sys
import traceback
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from musair.diagnostics import MusairError
from musair.driver.plugins import Registry
from musair.support.cache import stamp
from musair.support.recursion import deep_recursion
from musair.tools.pass_flags import load_plugins

_NEVER_EDITED = sys.stdlib_module_names | {"musair", "xdsl", "numpy"}
_REGISTRY = Registry()


class Reply(NamedTuple):
    """`error` says what the job has raised. `stamps` are those of the files that it imported."""

    value: Any
    error: str | None
    stamps: dict[str, object]


def load_plugin(path: Path) -> tuple[str, str] | None:
    """If it fails: the error, and the file to blame, which may be one that the plugin imports."""
    # Python would take its bytecode for that of an edit in the same second.
    sys.dont_write_bytecode = True
    try:
        load_plugins([path], _REGISTRY)
    except MusairError as error:
        return str(error), _last_file(error) or str(path)
    return None


def _last_file(error: BaseException) -> str | None:
    cause = error.__cause__ or error
    if isinstance(cause, SyntaxError):
        return cause.filename
    frames = traceback.extract_tb(cause.__traceback__)
    return frames[-1].filename if frames else None


def _files_of(modules: set[str]) -> Iterator[str]:
    for name in modules:
        file = getattr(sys.modules.get(name), "__file__", None)
        if isinstance(file, str) and name.partition(".")[0] not in _NEVER_EDITED:
            yield file


def _reply(job: Any) -> Reply:
    known, value, failure = set(sys.modules), None, None
    try:
        value = job()
    except Exception as error:
        traceback.print_exc()
        failure = f"{type(error).__name__}: {error}"
    stamps: dict[str, object] = {f: stamp(f) for f in _files_of(sys.modules.keys() - known)}
    return Reply(value, failure, stamps)


@deep_recursion()
def main() -> None:
    # Plugins get other streams, so that they can neither read a job nor write into a reply.
    jobs, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    gc.freeze()
    with suppress(EOFError, BrokenPipeError, KeyboardInterrupt):
        while True:
            pickle.dump(_reply(pickle.load(jobs)), replies)
            replies.flush()
            # IR is cyclic, and each check leaves a whole module behind.
            gc.collect()
