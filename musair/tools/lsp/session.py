"""The open files and the settings, and when each file is checked."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from pathlib import PurePosixPath
from typing import TypeVar
from urllib.parse import unquote

from pygls.exceptions import JsonRpcContentModified

from musair.tools.lsp.completion import op_names
from musair.tools.lsp.documents import Document
from musair.tools.lsp.problems import Problem, problems
from musair.tools.lsp.settings import Settings
from musair.tools.lsp.syntax import first_token
from musair.tools.lsp.worker import JobFailed, Worker

_T = TypeVar("_T")
# Seconds. A file is checked once the typing pauses.
_PAUSE = 0.15
_BETWEEN_LOOKS_AT_PLUGINS = 0.5


class Session:
    def __init__(
        self,
        settings: Settings,
        publish: Callable[[Document, list[Problem]], None],
        complain: Callable[[str], None],
    ) -> None:
        self.documents: dict[str, Document] = {}
        self._settings = settings
        self._publish, self._complain = publish, complain
        self._worker = Worker(settings.plugins, complain)
        self._checks: dict[str, asyncio.Task[None]] = {}
        self._op_names: dict[str | None, dict[str, str]] = {}
        # The event loop does not keep a task alive.
        self._tasks: set[asyncio.Task[None]] = set()
        self._start(self._watch_plugins())
        self._start(self._worker.start())

    def update(self, document: Document) -> None:
        pause = _PAUSE if document.uri in self.documents else 0
        self.documents[document.uri] = document
        self._cancel_check(document.uri)
        self._checks[document.uri] = asyncio.create_task(self._check(document, pause))

    def close(self, uri: str) -> None:
        self._cancel_check(uri)
        if document := self.documents.pop(uri, None):
            self._publish(document, [])

    def configure(self, settings: Settings) -> None:
        before, self._settings = self._settings, settings
        if settings.plugins != before.plugins:
            self._replace_worker()
        elif settings != before:
            self._check_all()

    async def ask(self, job: Callable[[], _T], about: Document | None = None) -> _T | None:
        """Refuses if the document has changed while the worker was busy. None if the job fails."""
        while True:
            worker = self._worker
            async with worker.turn():
                if about and self.documents.get(about.uri) is not about:
                    raise JsonRpcContentModified
                with suppress(JobFailed):
                    return await worker.run(job)
            if worker is self._worker:
                return None

    async def op_names(self, dialect: str | None) -> dict[str, str]:
        """Kept, so that a completion need not wait for the check of a large file."""
        known = self._op_names
        if dialect not in known and (found := await self.ask(partial(op_names, dialect))):
            known[dialect] = found
        return known.get(dialect, {})

    def _start(self, work: Coroutine[None, None, None]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)

    def _cancel_check(self, uri: str) -> None:
        if check := self._checks.pop(uri, None):
            check.cancel()

    def _check_all(self) -> None:
        for document in list(self.documents.values()):
            self.update(document)

    async def _check(self, document: Document, pause: float) -> None:
        await asyncio.sleep(pause)
        name = PurePosixPath(unquote(document.uri)).name
        worker = self._worker
        async with worker.turn():
            try:
                found = await worker.run(partial(problems, document.code, name, self._settings))
            except JobFailed as error:
                message = f"cannot check this file: {error}"
                found = [Problem(first_token(document.code), "error", message, [])]
        self._publish(document, found)

    def _replace_worker(self) -> None:
        self._worker.stop()
        self._worker, self._op_names = Worker(self._settings.plugins, self._complain), {}
        self._start(self._worker.start())
        self._check_all()

    async def _watch_plugins(self) -> None:
        """It is cancelled as the server ends."""
        try:
            while True:
                await asyncio.sleep(_BETWEEN_LOOKS_AT_PLUGINS)
                if self._worker.is_outdated():
                    self._replace_worker()
        finally:
            self._worker.stop()
