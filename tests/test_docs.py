"""Runs the samples of README.md and docs/, each page in a folder of its own.

| Fence     | What is done                                                                        |
|-----------|-------------------------------------------------------------------------------------|
| `mlir`    | Loaded. A fragment, which holds no function, need only parse.                       |
| `python`  | Executed, with one namespace for the page.                                          |
| `sh`      | Run, but for commands that set up, test or time the project, which CI runs itself.  |
| `console` | Each `$ command` is run and must print the lines below it, with `...` for any text. |

A block whose first line is `// file: NAME` or `# file: NAME` is saved under that name instead, for
the page's commands to use.
"""

import os
import re
import runpy
import subprocess
import sysconfig
import textwrap
from pathlib import Path

import pytest

from musair.diagnostics import InputError
from musair.driver.context import make_context
from musair.driver.source import load_module
from musair.upstream.parser import parse_module

from support.paths import ROOT

pytestmark = pytest.mark.cpp

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
FILE = re.compile(r"(?://|#) file: (\S+)\n")
FUNCTION = re.compile(r"^(\w+\.(kernel|func)|(builtin\.)?module)\b.*\{$", re.MULTILINE)
NOT_RUN = re.compile(r"(make|pip|git|cd|source|\.ci/\w+|python3? (-m venv|benchmarks\S*))(\s|$)")


def shell(command):
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    return subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", command],
        env=os.environ | {"PATH": path},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )


def run_script(text):
    lines = text.replace("\\\n", " ").splitlines()
    done = shell("\n".join(line for line in lines if not NOT_RUN.match(line)))
    assert done.returncode == 0, f"{text}\n{done.stdout[-2000:]}"


def run_transcript(text):
    for entry in re.split(r"^\$ ", text.replace("\\\n", " "), flags=re.MULTILINE)[1:]:
        command, _, shown = entry.partition("\n")
        if NOT_RUN.match(command):
            continue
        done = shell(command)
        assert (done.returncode != 0) == ("error:" in shown), f"{command}\n{done.stdout}"
        rest = " ".join(done.stdout.split())
        for piece in filter(str.strip, re.split(r"\.\.\.|\n", shown)):
            _, found, rest = rest.partition(" ".join(piece.split()))
            assert found, f"{command} does not print '{piece}':\n{done.stdout}"


def load_ir(text):
    if FUNCTION.search(text):
        load_module(text)
        return
    try:
        parse_module(make_context(), f"func.func @fragment() {{ {text} }}", "<fragment>")
    except InputError as error:
        # This is reported last, once all the rest has parsed.
        if not error.message.startswith("use of undefined value"):
            raise


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_samples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    for folder in ("examples", "lit_tests", "tests"):
        Path(folder).symlink_to(ROOT / folder)
    namespace = {"__name__": "__main__"}
    runners = {
        "mlir": load_ir,
        "python": lambda text: exec(compile(text, page.name, "exec"), namespace),
        "sh": run_script,
        "console": run_transcript,
    }
    for _, language, body in BLOCK.findall(page.read_text("utf-8")):
        text = textwrap.dedent(body)
        if saved := FILE.match(text):
            Path(saved[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(saved[1]).write_text(text, "utf-8")
        elif language in runners:
            runners[language](text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text("utf-8")))
    links = re.findall(r"\]\((?!https?:)([^)#\s]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_reference_is_current():
    generator = runpy.run_path(str(ROOT / "docs" / "generate_reference.py"))
    written = {page.name: page.read_text("utf-8") for page in generator["FOLDER"].iterdir()}
    wanted = generator["pages"]()
    stale = sorted(name for name in {*written, *wanted} if written.get(name) != wanted.get(name))
    assert not stale, "run `make docs`"
