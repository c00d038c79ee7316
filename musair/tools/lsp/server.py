"""The protocol's messages, each turned into a job and its result into an answer."""

import logging
import sys
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from lsprotocol import types
from pygls.exceptions import JsonRpcContentModified
from pygls.lsp.server import LanguageServer
from pygls.protocol import JsonRPCProtocol, LanguageServerProtocol, lsp_method

from musair.diagnostics import UsageError
from musair.tools.lsp import navigation
from musair.tools.lsp.completion import op_name_at
from musair.tools.lsp.documents import Document
from musair.tools.lsp.problems import Problem
from musair.tools.lsp.session import Session
from musair.tools.lsp.settings import SECTION, Settings

_F = TypeVar("_F", bound=Callable[..., Any])
_T = TypeVar("_T")
_NAME = "musa-lsp"
_SEVERITIES = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "remark": types.DiagnosticSeverity.Information,
}
_SYMBOL_KINDS = {
    "module": types.SymbolKind.Module,
    "function": types.SymbolKind.Function,
    "variable": types.SymbolKind.Variable,
}
_HANDLERS: list[tuple[str, object, Callable[..., Any]]] = []


def _handles(method: str, options: object = None) -> Callable[[_F], _F]:
    def register(handler: _F) -> _F:
        _HANDLERS.append((method, options, handler))
        return handler

    return register


class _Protocol(LanguageServerProtocol):
    @lsp_method(types.TEXT_DOCUMENT_DID_CHANGE)
    def lsp_text_document__did_change(self, params: types.DidChangeTextDocumentParams) -> None:
        """The text is kept in a `Document`. pygls would keep a future for each change, for ever."""
        self.fm.features[types.TEXT_DOCUMENT_DID_CHANGE](params)


class _Server(LanguageServer):
    """`initial` holds the flags and, once they have come, the options of `initialize`."""

    session: Session

    def __init__(self, flags: Settings) -> None:
        super().__init__(_NAME, version("musair"), protocol_cls=_Protocol)
        self.initial = flags
        self.was_shut_down = False
        for method, options, handler in _HANDLERS:
            self.feature(method, options)(handler)

    def complain(self, message: str) -> None:
        shown = types.ShowMessageParams(types.MessageType.Error, f"{_NAME}: {message}")
        self.window_show_message(shown)

    def publish(self, document: Document, problems: list[Problem]) -> None:
        found = [_diagnostic(document, problem) for problem in problems]
        self.text_document_publish_diagnostics(
            types.PublishDiagnosticsParams(document.uri, found, document.version)
        )

    def settings_with(self, section: object) -> Settings:
        try:
            return self.initial.updated(section, Path(self.workspace.root_path or "").absolute())
        except UsageError as error:
            self.complain(error.message)
            return self.initial

    async def ask(
        self, params: Any, job: Callable[..., _T | None], *more: object
    ) -> tuple[Document, _T] | None:
        """Runs `job` on the text and the offset that `params` name. None if it finds nothing."""
        if (document := self.session.documents.get(params.text_document.uri)) is None:
            return None
        offset = document.offset(params.position)
        found = await self.session.ask(partial(job, document.code, offset, *more), document)
        return (document, found) if found else None


def _diagnostic(document: Document, problem: Problem) -> types.Diagnostic:
    notes = [
        types.DiagnosticRelatedInformation(document.location(span), message)
        for span, message in problem.notes
    ]
    return types.Diagnostic(
        document.range(problem.span),
        problem.message,
        _SEVERITIES[problem.severity],
        source="musair",
        related_information=notes or None,
    )


def _markdown(text: str) -> types.MarkupContent:
    return types.MarkupContent(types.MarkupKind.Markdown, text)


def _document_symbol(document: Document, symbol: navigation.Symbol) -> types.DocumentSymbol:
    return types.DocumentSymbol(
        name=symbol.name,
        kind=_SYMBOL_KINDS[symbol.kind],
        range=document.range(symbol.whole),
        selection_range=document.range(symbol.name_span),
        detail=symbol.detail,
        children=[_document_symbol(document, each) for each in symbol.children],
    )


@_handles(types.INITIALIZE)
def _initialize(ls: _Server, params: types.InitializeParams) -> None:
    options = params.initialization_options
    is_wrapped = isinstance(options, dict) and SECTION in options
    ls.initial = ls.settings_with(options[SECTION] if options and is_wrapped else options)
    ls.session = Session(ls.initial, ls.publish, ls.complain)


@_handles(types.WORKSPACE_DID_CHANGE_CONFIGURATION)
def _configure(ls: _Server, params: types.DidChangeConfigurationParams) -> None:
    # Some editors send the settings of all their servers, and some send none.
    if isinstance(params.settings, dict) and SECTION in params.settings:
        ls.session.configure(ls.settings_with(params.settings[SECTION]))


@_handles(types.SHUTDOWN)
def _shut_down(ls: _Server, params: None) -> None:
    ls.was_shut_down = True


@_handles(types.TEXT_DOCUMENT_DID_OPEN)
def _open(ls: _Server, params: types.DidOpenTextDocumentParams) -> None:
    item = params.text_document
    ls.session.update(Document.of(item.uri, item.version, item.text, ls.workspace.position_codec))


@_handles(types.TEXT_DOCUMENT_DID_CHANGE)
def _change(ls: _Server, params: types.DidChangeTextDocumentParams) -> None:
    if document := ls.session.documents.get(params.text_document.uri):
        for change in params.content_changes:
            document = document.changed(change, params.text_document.version)
        ls.session.update(document)


@_handles(types.TEXT_DOCUMENT_DID_CLOSE)
def _close(ls: _Server, params: types.DidCloseTextDocumentParams) -> None:
    ls.session.close(params.text_document.uri)


@_handles(types.TEXT_DOCUMENT_HOVER)
async def _hover(ls: _Server, params: types.HoverParams) -> types.Hover | None:
    if (answer := await ls.ask(params, navigation.hover)) is None:
        return None
    document, (span, description) = answer
    return types.Hover(_markdown(description), document.range(span))


@_handles(types.TEXT_DOCUMENT_DEFINITION)
async def _definition(ls: _Server, params: types.DefinitionParams) -> list[types.Location]:
    if (answer := await ls.ask(params, navigation.definition)) is None:
        return []
    document, span = answer
    return [document.location(span)]


@_handles(types.TEXT_DOCUMENT_REFERENCES)
async def _references(ls: _Server, params: types.ReferenceParams) -> list[types.Location]:
    answer = await ls.ask(params, navigation.references, params.context.include_declaration)
    if answer is None:
        return []
    document, spans = answer
    return [document.location(span) for span in spans]


@_handles(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
async def _symbols(ls: _Server, params: types.DocumentSymbolParams) -> list[types.DocumentSymbol]:
    if (document := ls.session.documents.get(params.text_document.uri)) is None:
        return []
    symbols = await ls.session.ask(partial(navigation.outline, document.code), document)
    return [_document_symbol(document, symbol) for symbol in symbols or ()]


@_handles(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=["."]))
async def _complete(ls: _Server, params: types.CompletionParams) -> types.CompletionList | None:
    if (document := ls.session.documents.get(params.text_document.uri)) is None:
        return None
    if (place := op_name_at(document.code, document.offset(params.position))) is None:
        return types.CompletionList(is_incomplete=False, items=[])
    word, dialect = document.range(place[0]), place[1]
    items = [
        types.CompletionItem(
            name,
            kind=types.CompletionItemKind.Function,
            documentation=_markdown(description),
            text_edit=types.TextEdit(word, name),
        )
        for name, description in (await ls.session.op_names(dialect)).items()
    ]
    # Without a dialect, the list leaves out the rest of xDSL's.
    return types.CompletionList(is_incomplete=dialect is None, items=items)


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """pygls takes a request that the typing has overtaken for a failure."""
    return not (record.exc_info and record.exc_info[0] is JsonRpcContentModified)


def serve(flags: Settings) -> int:
    """Runs until the editor leaves. Returns the exit status that the protocol asks for."""
    logging.getLogger(JsonRPCProtocol.__module__).addFilter(_is_worth_logging)
    server = _Server(flags)
    # pygls closes the stream that it is given.
    with open(sys.stdout.fileno(), "wb", closefd=False) as output:
        server.start_io(stdout=output)
    return 0 if server.was_shut_down else 1
