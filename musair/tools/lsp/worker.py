"""The server's side of the worker: it starts one, gives it jobs in turn, and replaces it."""

import asyncio
import pickle
import sys
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from subprocess import PIPE, Popen
from typing import Any, TypeVar

from musair.support.cache import stamp
from musair.tools.lsp import worker_process
from musair.tools.lsp.worker_process import Reply, load_plugin

_T = TypeVar("_T")
# -P keeps the working folder, which is the editor's workspace, off the path of imports.
_COMMAND = (sys.executable, "-P", "-c", f"from {worker_process.__name__} import main; main()")


class JobFailed(Exception):
    """The job has raised, or its process has ended."""


def _call(process: Popen[bytes], job: Callable[[], object]) -> Reply | None:
    """None if the process ends."""
    assert process.stdin is not None and process.stdout is not None
    try:
        pickle.dump(job, process.stdin)
        process.stdin.flush()
        reply: Reply = pickle.load(process.stdout)
    except (OSError, EOFError, pickle.UnpicklingError):
        process.communicate()
        return None
    return reply


class Worker:
    """It serves one set of plugins, as their files were when it loaded them."""

    def __init__(self, plugins: Sequence[Path], complain: Callable[[str], None]) -> None:
        self._plugins = list(plugins)
        self._complain = complain
        self._stamps: dict[str, object] = {str(path): stamp(path) for path in plugins}
        self._process: Popen[bytes] | None = None
        self._is_stopped = False
        self._job: asyncio.Task[Any] | None = None
        self._lock = asyncio.Lock()

    def is_outdated(self) -> bool:
        return any(stamp(file) != known for file, known in self._stamps.items())

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """Waits until it is idle. Choose a job only then, since the text may have changed."""
        async with self._lock:
            if self._job is not None:
                await asyncio.wait([self._job])
            yield

    async def run(self, job: Callable[[], _T]) -> _T:
        """Call this in a `turn`. If the caller is cancelled, the reply is still read."""
        self._job = asyncio.create_task(self._start_and_run(job))
        reply: Reply = await asyncio.shield(self._job)
        if reply.error is not None:
            raise JobFailed(reply.error)
        return reply.value  # type: ignore[no-any-return]

    async def start(self) -> None:
        """The first job would do so too, but a plugin that fails is reported sooner."""
        async with self.turn():
            with suppress(JobFailed):
                await self.run(tuple)

    def stop(self) -> None:
        """For good. A job that is running fails."""
        self._is_stopped = True
        if self._process is not None:
            self._process.kill()
            self._process.wait()

    async def _start_and_run(self, job: Callable[[], object]) -> Reply:
        while self._process is None and not self._is_stopped:
            # Not asyncio's own, which hangs if the server ends while a process is starting.
            self._process = Popen(_COMMAND, stdin=PIPE, stdout=PIPE)
            await self._load_plugins()
        return await self._exchange(job)

    async def _load_plugins(self) -> None:
        """One that fails is left out from now on. The process is gone if one has ended it."""
        for path in list(self._plugins):
            reply = await self._exchange(partial(load_plugin, path))
            if self._is_stopped:
                return
            if reply.error is not None:
                self._complain(f"cannot load the plugin {path}: {reply.error}")
            elif reply.value is not None:
                message, file = reply.value
                self._stamps.setdefault(file, stamp(file))
                self._complain(message)
            else:
                continue
            self._plugins.remove(path)
            if self._process is None:
                return

    async def _exchange(self, job: Callable[[], object]) -> Reply:
        if (process := self._process) is None or self._is_stopped:
            return Reply(None, "the settings or the plugins have changed", {})
        if (reply := await asyncio.to_thread(_call, process, job)) is None:
            self._process = None
            return Reply(None, f"Python has ended with status {process.returncode}", {})
        self._stamps = reply.stamps | self._stamps
        return reply
