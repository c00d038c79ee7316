"""Runs the samples of each page, in a folder of its own, and follows its links and paths.

| Fence     | What is done                                                                        |
|-----------|-------------------------------------------------------------------------------------|
| `mlir`    | Loaded. A fragment, which holds no function, need only parse.                       |
| `python`  | Executed, with one namespace for the page.                                          |
| `sh`      | Run, but for commands that set up, test or time the project, which CI runs itself.  |
| `console` | Each `$ command` is run and must print the lines below it, with `...` for any text. |

A block whose first line is `// file: NAME` or `# file: NAME` is saved under that name instead, for
the page's commands to use. In CONTRIBUTING.md, `python` and `cpp` blocks are quotations: each must
stand in a file that its step names.
"""

import os
import re
import runpy
import subprocess
import sysconfig
import textwrap
import tomllib
from pathlib import Path

import pytest

from musair.diagnostics import InputError
from musair.driver.context import make_context
from musair.driver.source import load_module
from musair.upstream.parser import parse_module

from support.paths import ROOT

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
CONTRIBUTING, ARCHITECTURE = ROOT / "CONTRIBUTING.md", ROOT / "docs" / "architecture.md"
BLOCK = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
FILE = re.compile(r"(?://|#) file: (\S+)\n")
FUNCTION = re.compile(r"^(\w+\.(kernel|func)|(builtin\.)?module)\b.*\{$", re.MULTILINE)
NOT_RUN = re.compile(
    r"(make|pip|git|cd|source|\.ci/\w+|pytest|lit -sv lit_tests\S*"
    r"|python3? (-m venv|benchmarks\S*))(\s|$)"
)
BUILDS_CPP = re.compile(r"musa-cc|import[-_]musa|\.[mc]u\b")
# Each starts many commands, which the lit suite tries as well.
SWEEP_ONLY = {
    "docs/getting-started.md",
    "docs/musa-opt.md",
    "docs/regression-tests.md",
    "docs/tensor-compiler.md",
    "docs/tile.md",
    "docs/tme-tce.md",
    "docs/vf.md",
    "docs/writing-a-dialect.md",
    "docs/writing-a-pass.md",
}
# It has a slash or a known ending, and may name a test after `::`.
PATH = re.compile(r"([\w.-]+/[\w./-]*|[\w-]+\.(?:py|md|toml|txt|h|def|mlir|mu))(?:::(\w+))?")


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


def with_marks(page):
    name = page.relative_to(ROOT).as_posix()
    marks = [pytest.mark.sweep_only] if name in SWEEP_ONLY else []
    if any(BUILDS_CPP.search(body) for *_, body in BLOCK.findall(page.read_text("utf-8"))):
        marks.append(pytest.mark.cpp)
    return pytest.param(page, marks=marks, id=name)


@pytest.mark.parametrize("page", [with_marks(page) for page in PAGES])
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
    if page == CONTRIBUTING:
        del runners["python"]
    for _, language, body in BLOCK.findall(page.read_text("utf-8")):
        text = textwrap.dedent(body)
        if saved := FILE.match(text):
            Path(saved[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(saved[1]).write_text(text, "utf-8")
        elif language in runners:
            runners[language](text)


def anchors_of(text):
    """Those that GitHub gives the headings. It numbers the repeats of one."""
    found = []
    for heading in re.findall(r"^#+ (.*)", BLOCK.sub("", text), re.MULTILINE):
        words = re.sub(r"\[([^]]*)\]\([^)]*\)", r"\1", heading)
        found.append(re.sub(r"[^\w -]", "", words.strip().lower()).replace(" ", "-"))
    return {f"{a}-{n}" if (n := found[:i].count(a)) else a for i, a in enumerate(found)}


def broken_links(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text("utf-8")))
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)", prose):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors_of(target.read_text("utf-8"))):
            yield link


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    assert list(broken_links(page)) == []


def test_a_link_to_a_missing_page_or_heading_is_found(tmp_path):
    good = ["#the---dce-pass", "a.md#musa-c", "#musa-c-1", "a.md"]
    bad = ["#dce", "a.md#musa-c-2", "#a-comment", "b.md", "b.md#musa-c"]
    headings = "# The `--dce` pass\n## MUSA C++\n## MUSA C++\n```sh\n# a comment\n```\n"
    (page := tmp_path / "a.md").write_text(headings + " ".join(f"[x]({to})" for to in good + bad))
    assert list(broken_links(page)) == bad


def paths_in(text):
    """Each path in backticks or in a shell block, with the test that it names, if any."""
    scripts = [body for _, language, body in BLOCK.findall(text) if language == "sh"]
    words = " ".join([*scripts, *re.findall(r"`([^`\n]+)`", BLOCK.sub("", text))]).split()
    return [match.groups() for match in map(PATH.fullmatch, words) if match]


@pytest.mark.parametrize(
    ("page", "folders"),
    [(CONTRIBUTING, [ROOT]), (ARCHITECTURE, [ROOT, ROOT / "musair"])],
    ids=["CONTRIBUTING.md", "architecture.md"],
)
def test_paths(page, folders):
    def exists(name, test):
        if name.startswith(".venv/"):
            return True
        pattern = re.sub("NAME|KIND", "*", name).rstrip("/")
        found = [path for folder in folders for path in folder.glob(pattern)]
        return found and (not test or f"def {test}(" in found[0].read_text("utf-8"))

    paths = paths_in(page.read_text("utf-8"))
    assert len(paths) > 30
    assert [path for path in paths if not exists(*path)] == []


def test_the_recipes_quote_real_code():
    """White space may differ, and a line of `...` stands for any text."""
    quotations = []
    for step in re.split(r"^(?:\d+\.|#+) ", CONTRIBUTING.read_text("utf-8"), flags=re.MULTILINE):
        files = [ROOT / name for name, _ in paths_in(step) if (ROOT / name).is_file()]
        sources = ["".join(file.read_text("utf-8").split()) for file in files]
        for _, language, body in BLOCK.findall(step):
            if language in ("python", "cpp"):
                pieces = re.split(r"^ *\.\.\.$", body, flags=re.MULTILINE)
                pattern = ".*".join(re.escape("".join(piece.split())) for piece in pieces)
                quotations.append((body, any(re.search(pattern, each) for each in sources)))
    assert len(quotations) > 15
    assert [body for body, is_found in quotations if not is_found] == []


def test_the_table_of_folders_follows_the_import_layers():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    layers = settings["tool"]["importlinter"]["contracts"][0]["layers"]
    section = ARCHITECTURE.read_text("utf-8").split("## Folders")[1].split("\n## ")[0]
    rows = re.findall(r"^\| (`[^|]*)", section, re.MULTILINE)
    assert [" | ".join(re.findall(r"`(\w+)(?:/|\.py)`", row)) for row in rows] == layers


def test_the_reference_is_current():
    generator = runpy.run_path(str(ROOT / "docs" / "generate_reference.py"))
    written = {page.name: page.read_text("utf-8") for page in generator["FOLDER"].iterdir()}
    wanted = generator["pages"]()
    stale = sorted(name for name in {*written, *wanted} if written.get(name) != wanted.get(name))
    assert not stale, "run `make docs`"
