"""Each row of a table from C++ names to ops names a lit test that holds those ops and is run."""

import re

import pytest

from musair.dialects import musa, simt, tce, tme, vf

from support.paths import ROOT

TABLE = re.compile(r"^\| C\+\+ \| \w+ \| Test \|\n.*\n((?:\|.*\n)+)", re.MULTILINE)
ROWS = [
    [cell.strip() for cell in line.strip("|").split(" | ")]
    for page in ("cpp-names.md", "tme-tce.md")
    for table in TABLE.findall((ROOT / "docs" / page).read_text())
    for line in table.splitlines()
]
# No published C++ name stands for these.
UNNAMED = re.compile(r"\.(return|gather|scatter|pointer_of|ptr_is)$|^tme\.prefetch$")


@pytest.mark.parametrize(("name", "ir", "test"), ROWS, ids=[row[0] for row in ROWS])
def test_row(name, ir, test):
    text = (ROOT / re.search(r"lit_tests/.+\.mlir", test)[0]).read_text()
    assert re.search(r"RUN: .*musa-run", text)
    code = re.sub(r"//.*", "", text)
    spellings = re.findall(r"`([^`]+)`", ir)
    assert spellings
    for spelling in spellings:
        assert re.search(rf"{re.escape(spelling)}(?!\w)", code), f"{test} has no {spelling}"


def test_every_op_has_a_row():
    named = set(re.findall(r"[\w.]+", " ".join(ir for _, ir, _ in ROWS)))
    ops = {op.name for dialect in (musa, simt, tme, tce, vf) for op in dialect.DIALECT.operations}
    assert {name for name in ops - named if not UNNAMED.search(name)} == set()
