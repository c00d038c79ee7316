"""musa-lsp as an editor sees it."""

import asyncio
import os
import subprocess
import sys

import pytest
from lsprotocol import types

from musair.tools.lsp.__main__ import main

from support.editor import PATIENCE, editing

URI = "untitled:Untitled-1"
CALLS = """\
func.func private @"两倍😀"(%x: i32) -> i32 { %y = arith.addi %x, %x : i32 func.return %y : i32 }
// A form feed \f and a line separator \u2028 end no line.
func.func @main(%a: i64) {
  %b = func.call @"两倍😀"(%a) : (i64) -> i32
  func.return
}
"""
LAUNCHES = """\
func.func private @no_kernel()
func.func @main() {
  musa.launch @no_kernel grid [1] block [1]
  func.return
}
"""
PLUGIN = '''\
import os, sys, time, warnings
from xdsl.ir import Dialect
from xdsl.irdl import IRDLOperation, irdl_op_definition
from musair import MusairWarning
from musair.upstream.locations import position_of

print("printed by the plugin")
os.write(1, b"Content-Length: 2\\r\\n\\r\\n")
sys.stdin.read()

@irdl_op_definition
class Ping(IRDLOperation):
    """Sends a ping."""
    name = "NAME.ping"
    assembly_format = "attr-dict"

    def verify_(self):
        print("verified")
        if "warns" in self.attributes:
            warnings.warn(MusairWarning("this is slow", position_of(self)))
        if "raises" in self.attributes:
            raise KeyError("no such key")
        if "exits" in self.attributes:
            os._exit(9)
        if "hangs" in self.attributes:
            open("hanging", "w").close()
            time.sleep(1000)
        if "counts" in self.attributes:
            with open("checks", "a") as file:
                file.write(".")
            while not os.path.exists("go"):
                time.sleep(0.01)

DIALECT = Dialect("NAME", [Ping])
'''


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workspace")
    for name in ("flagged", "optional", "installed", "unasked"):
        (folder / f"{name}.py").write_text(PLUGIN.replace("NAME", name))
    (folder / "site" / "mine-1.dist-info").mkdir(parents=True)
    (folder / "installed.py").rename(folder / "site" / "installed.py")
    (folder / "site" / "mine-1.dist-info" / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (folder / "site" / "mine-1.dist-info" / "entry_points.txt").write_text(
        "[musair.dialects]\ninstalled = installed:DIALECT\n"
    )
    # The workspace's files must not stand in for libraries.
    (folder / "xdsl.py").write_text("raise SystemExit(1)")
    return folder


@pytest.fixture(scope="module")
def editor(workspace):
    flags = "--stdio", "--log=error", "--pretty", "--load-pass-plugin=flagged.py"
    env = os.environ | {"PYTHONPATH": str(workspace / "site")}
    with editing(workspace, *flags, options={"plugins": ["optional.py"]}, env=env) as editor:
        yield editor
    assert editor.status == 0
    assert "printed by the plugin" in editor.log
    assert "Traceback" not in editor.log
    assert editor.messages.empty()


@pytest.fixture
def uri(editor, workspace, request):
    uri = (workspace / "两 个%20" / request.node.name).as_uri()
    yield uri
    assert editor.close(uri) == []


def until_exists(editor, path):
    async def poll():
        while not path.exists():
            await asyncio.sleep(0.01)

    editor.wait(poll())


def check_positions(editor, uri, text):
    (error,) = editor.open(uri, text.replace("i64) -> i32", "i32) -> i32"))
    assert error.range == editor.range(uri, '😀"(|%a|)')
    assert error.severity == types.DiagnosticSeverity.Error
    editor.replace(uri, "%a: i64", "%a: i32")
    assert editor.diagnostics(uri) == []
    hover = editor.hover(uri, "addi |%x")
    assert "%x : i32" in hover.contents.value
    assert hover.range == editor.range(uri, "addi |%x|")
    params = types.DefinitionParams(**editor.at(uri, 'call @"两|倍'))
    (found,) = editor.call("text_document_definition", params)
    assert found == types.Location(uri, editor.range(uri, 'private |@"两倍😀"|'))


@pytest.mark.parametrize(
    "text", [CALLS, "\ufeff" + CALLS.replace("\n", "\r\n")], ids=["lf", "crlf"]
)
def test_positions_count_utf_16(editor, uri, text):
    check_positions(editor, uri, text)


def test_a_note_is_related_information(editor, uri):
    (error,) = editor.open(uri, LAUNCHES)
    assert error.range == editor.range(uri, "|musa.launch|")
    (note,) = error.related_information
    assert note.location == types.Location(uri, editor.range(uri, "|func.func| private"))


def test_references_and_symbols(editor, uri):
    editor.open(uri, CALLS)
    params = types.ReferenceParams(types.ReferenceContext(False), **editor.at(uri, "(%|x: i32"))
    found = [each.range for each in editor.call("text_document_references", params)]
    assert found == [editor.range(uri, "addi |%x|"), editor.range(uri, "|%x| : i32")]
    params = types.DocumentSymbolParams(types.TextDocumentIdentifier(uri))
    first, second = editor.call("text_document_document_symbol", params)
    assert (first.name, second.name) == ("两倍😀", "main")
    assert second.kind == types.SymbolKind.Function
    assert second.selection_range == editor.range(uri, "|@main|")
    assert second.range == types.Range(types.Position(2, 0), types.Position(5, 1))


def test_completion_replaces_the_whole_name(editor, uri):
    editor.open(uri, 'func.func @"😀"() { %t = simt.thr }')
    items = editor.complete(uri, "simt.t|hr")
    assert all(name.startswith("simt.") for name in items)
    assert items["simt.thread_id"].text_edit == types.TextEdit(
        editor.range(uri, "|simt.thr|"), "simt.thread_id"
    )
    assert "```mlir" in items["simt.thread_id"].documentation.value


def test_a_position_past_the_end_finds_nothing(editor, uri):
    editor.open(uri, "")
    params = types.HoverParams(types.TextDocumentIdentifier(uri), types.Position(7, 7))
    assert editor.call("text_document_hover", params) is None


@pytest.mark.parametrize("dialect", ["flagged", "optional", "installed"])
def test_plugins(editor, uri, dialect):
    assert editor.open(uri, f"{dialect}.ping\n") == []
    assert "Sends a ping." in editor.hover(uri, ".p|ing").contents.value
    assert list(editor.complete(uri, ".|ping")) == [f"{dialect}.ping"]
    assert {f"{dialect}.ping", "tile.load", "scf.for"} < editor.complete(uri, "\n|").keys()


def test_a_file_cannot_ask_for_a_plugin(editor, uri):
    (error,) = editor.open(uri, "// RUN: musa-opt --load-pass-plugin unasked.py %s\nunasked.ping")
    assert "unknown operation 'unasked.ping'" in error.message


@pytest.mark.parametrize(
    ("attribute", "severity", "message"),
    [("warns", "Warning", "is slow"), ("raises", "Error", "no such key"), ("exits", "Error", "9")],
)
def test_whatever_a_verifier_does_is_reported(editor, uri, attribute, severity, message):
    (found,) = editor.open(uri, f"// Comment.\nflagged.ping {{{attribute}}}")
    assert message in found.message
    assert found.severity == types.DiagnosticSeverity[severity]
    assert found.range == editor.range(uri, "|flagged.ping|")
    editor.replace(uri, attribute, "")
    assert editor.diagnostics(uri) == []


def test_keys_that_come_during_a_check_cost_one_more(editor, uri, workspace):
    editor.open(uri, "flagged.ping {} // ")
    editor.replace(uri, "{}", "{counts}")
    until_exists(editor, workspace / "checks")

    async def type_and_ask():
        asked = []
        for _ in range(20):
            editor.replace(uri, "// ", "// x")
            params = types.HoverParams(**editor.at(uri, ".p|ing"))
            asked.append(asyncio.create_task(editor.client.text_document_hover_async(params)))
            await asyncio.sleep(0)
        # This needs no worker, so its answer shows that the server has read all before it.
        await editor.client.text_document_completion_async(
            types.CompletionParams(**editor.at(uri, "// x|"))
        )
        (workspace / "go").touch()
        return await asyncio.gather(*asked, return_exceptions=True)

    *overtaken, last = editor.wait(type_and_ask())
    assert {each.code for each in overtaken} == {types.LSPErrorCodes.ContentModified}
    assert "Sends a ping." in last.contents.value
    assert editor.diagnostics(uri) == []
    assert (workspace / "checks").read_text() == ".."


def test_settings_apply_to_open_files(editor, uri):
    text = 'module attributes {musa.target = "mp_31"} {\n  "other.op"() : () -> ()\n}'
    assert "unknown operation" in editor.open(uri, text)[0].message
    editor.configure(allowUnregisteredDialect=True, target="mp_22")
    assert "the target given is mp_22" in editor.diagnostics(uri)[0].message
    editor.configure(allowUnregisteredDialect=True, plugins={})
    assert editor.diagnostics(uri) == []
    editor.configure(target="mp_99")
    assert "the setting 'target' must be one of" in editor.message()
    assert "unknown operation" in editor.diagnostics(uri)[0].message


def test_a_plugin_is_loaded_again_once_it_is_edited(tmp_path):
    (tmp_path / "crashes.py").write_text("import os; os._exit(7)")
    (tmp_path / "plugin.py").write_text("from neighbour import DIALECT")
    (tmp_path / "neighbour.py").write_text("def (")
    flags = "--load-pass-plugin", "crashes.py", "--load-pass-plugin", "plugin.py"
    with editing(tmp_path, *flags, encoding="utf-8") as editor:
        assert editor.encoding == "utf-8"
        check_positions(editor, "file:///calls.mlir", CALLS)
        editor.close("file:///calls.mlir")
        assert "crashes.py: Python has ended with status 7" in editor.message()
        assert "neighbour.py:1:5: error: cannot load the plugin: SyntaxError" in editor.message()
        assert "unknown operation" in editor.open(URI, "mine.ping {hangs}")[0].message
        (tmp_path / "crashes.py").unlink()
        (tmp_path / "neighbour.py").write_text(PLUGIN.replace("NAME", "mine"))
        assert "no such file" in editor.message()
        until_exists(editor, tmp_path / "hanging")
        (tmp_path / "neighbour.py").write_text(PLUGIN.replace("NAME", "mine").replace("1000", "0"))
        assert editor.diagnostics(URI) == []
    assert editor.status == 0


def test_it_ends_with_its_input():
    body = '{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"capabilities": {}}}'
    # This also waits for the worker, which shares the stream for errors.
    done = subprocess.run(
        [sys.executable, "-m", "musair.tools.lsp"],
        input=f"Content-Length: {len(body)}\r\n\r\n{body}".encode(),
        capture_output=True,
        timeout=PATIENCE,
    )
    assert b"hoverProvider" in done.stdout
    assert (done.returncode, done.stderr) == (1, b"")


def test_without_pygls_it_says_what_to_install(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "pygls", None)
    assert main([]) == 1
    assert "pip install 'musair[lsp]'" in capsys.readouterr().err
