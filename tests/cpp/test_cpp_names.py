"""The ops of each row of docs/cpp-names.md stand in a lit test that is run."""

import re

import pytest

from musair.dialects import musa, simt, tce, tme, vf

from support.paths import ROOT

TABLE = re.compile(r"^\| C\+\+ \| IR \|\n.*\n((?:\|.*\n)+)", re.MULTILINE)
ROWS = [
    [cell.strip() for cell in line.strip("|").split(" | ")]
    for table in TABLE.findall((ROOT / "docs" / "cpp-names.md").read_text())
    for line in table.splitlines()
]
TESTS = ["frozen/musa", "frozen/simt", "frozen/vf", "run/tme", "run/tce"]
# No published C++ name stands for these.
UNNAMED = re.compile(r"\.(return|gather|scatter|pointer_of|ptr_is)$|^tme\.prefetch$")


@pytest.fixture(scope="module")
def code():
    texts = [(ROOT / "lit_tests" / f"{test}.mlir").read_text() for test in TESTS]
    assert all(re.search(r"RUN: .*musa-run", text) for text in texts)
    return re.sub(r"//.*", "", "".join(texts))


@pytest.mark.parametrize(("name", "ir"), ROWS, ids=[row[0] for row in ROWS])
def test_row(name, ir, code):
    spellings = re.findall(r"`([^`]+)`", ir)
    assert spellings
    for spelling in spellings:
        assert re.search(rf"{re.escape(spelling)}(?!\w)", code), f"no test has {spelling}"


def test_every_op_has_a_row():
    named = set(re.findall(r"[\w.]+", " ".join(ir for _, ir in ROWS)))
    ops = {op.name for dialect in (musa, simt, tme, tce, vf) for op in dialect.DIALECT.operations}
    missing = sorted(name for name in ops - named if not UNNAMED.search(name))
    assert not missing, f"give {missing} a row in docs/cpp-names.md, or list them in UNNAMED"
