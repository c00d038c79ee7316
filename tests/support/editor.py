"""An editor, as far as a language server can tell: pygls's client on a subprocess's streams."""

import asyncio
import sys
from collections import defaultdict
from contextlib import contextmanager

from lsprotocol import types
from pygls.lsp.client import LanguageClient

# Seconds. It is reached only when a message never comes.
PATIENCE = 120
_BYTES_IN_A_UNIT = {"utf-8": 1, "utf-16": 2, "utf-32": 4}


class Editor:
    """A place is given as a piece of the text, with `|` for the cursor."""

    def __init__(self, loop):
        self.wait = lambda work: loop.run_until_complete(asyncio.wait_for(work, PATIENCE))
        self.client = LanguageClient("editor", "1")
        self.texts, self.versions = {}, defaultdict(int)
        self.published, self.messages = defaultdict(asyncio.Queue), asyncio.Queue()
        self.encoding, self.status, self.log = "utf-16", None, ""

        @self.client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def take_diagnostics(params):
            self.published[params.uri].put_nowait(params)

        @self.client.feature(types.WINDOW_SHOW_MESSAGE)
        def take_message(params):
            self.messages.put_nowait(params.message)

    def call(self, method, params):
        async def call():
            return await getattr(self.client, f"{method}_async")(params)

        return self.wait(call())

    def open(self, uri, text):
        self.texts[uri] = text
        self.versions[uri] += 1
        item = types.TextDocumentItem(uri, "mlir", self.versions[uri], text)
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        return self.diagnostics(uri)

    def close(self, uri):
        params = types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(uri))
        self.client.text_document_did_close(params)
        return self.diagnostics(uri)

    def replace(self, uri, old, new):
        start = self.texts[uri].index(old)
        range = types.Range(self._position(uri, start), self._position(uri, start + len(old)))
        self.texts[uri] = self.texts[uri].replace(old, new, 1)
        self.versions[uri] += 1
        self.client.text_document_did_change(
            types.DidChangeTextDocumentParams(
                types.VersionedTextDocumentIdentifier(self.versions[uri], uri),
                [types.TextDocumentContentChangePartial(range, new)],
            )
        )

    def configure(self, **settings):
        params = types.DidChangeConfigurationParams({"musair": settings})
        self.client.workspace_did_change_configuration(params)

    def diagnostics(self, uri):
        """The next that come for the current version."""
        while (found := self.wait(self.published[uri].get())).version != self.versions[uri]:
            pass
        return list(found.diagnostics)

    def message(self):
        return self.wait(self.messages.get())

    def _position(self, uri, offset):
        *above, before = self.texts[uri][:offset].split("\n")
        size = _BYTES_IN_A_UNIT[self.encoding]
        encoded = before.encode(self.encoding + "-le" * (size > 1))
        return types.Position(len(above), len(encoded) // size)

    def at(self, uri, place):
        offset = self.texts[uri].index(place.replace("|", "")) + place.index("|")
        return {
            "text_document": types.TextDocumentIdentifier(uri),
            "position": self._position(uri, offset),
        }

    def range(self, uri, place):
        """That between two `|`."""
        before, inside, after = place.split("|")
        start = self.texts[uri].index(before + inside + after) + len(before)
        return types.Range(self._position(uri, start), self._position(uri, start + len(inside)))

    def hover(self, uri, place):
        return self.call("text_document_hover", types.HoverParams(**self.at(uri, place)))

    def complete(self, uri, place):
        found = self.call("text_document_completion", types.CompletionParams(**self.at(uri, place)))
        return {item.label: item for item in found.items}


@contextmanager
def editing(folder, *flags, encoding=None, options=None, env=None):
    """Starts musa-lsp on a workspace, and shuts it down in the end."""
    with asyncio.Runner() as runner:
        editor = Editor(runner.get_loop())
        client = editor.client
        command = sys.executable, "-P", "-m", "musair.tools.lsp", *map(str, flags)
        editor.wait(client.start_io(*command, cwd=folder, env=env))
        editor.process = process = client._server
        log = runner.get_loop().create_task(process.stderr.read())
        try:
            general = encoding and types.GeneralClientCapabilities(position_encodings=[encoding])
            params = types.InitializeParams(
                types.ClientCapabilities(general=general),
                root_uri=folder.as_uri(),
                initialization_options=options,
            )
            editor.encoding = editor.call("initialize", params).capabilities.position_encoding
            client.initialized(types.InitializedParams())
            yield editor
            editor.call("shutdown", None)
            client.exit(None)
            editor.status = editor.wait(process.wait())
        finally:
            process.stdin.close()
            editor.wait(client.stop())
            editor.log = editor.wait(log).decode()
