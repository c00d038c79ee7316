"""Each row of a table from C++ names to ops names a lit test that holds those ops and is run."""

import re
from pathlib import Path

import pytest

from musair.dialects import musa, simt, vf

ROOT = Path(__file__).parent.parent
ROW = re.compile(r"^\| (.+) \| (.+) \| \[.+\]\(\.\./(lit_tests/.+\.mlir)\) \|$", re.MULTILINE)
ROWS = ROW.findall((ROOT / "docs" / "cpp-names.md").read_text())
# No C++ name stands for these, or they are in the table of the engines that use them.
UNNAMED = re.compile(r"\.(return|gather|scatter|pointer_of|ptr_is|encode_\w+)$")


@pytest.mark.parametrize(("name", "ir", "test"), ROWS, ids=[row[0] for row in ROWS])
def test_row(name, ir, test):
    text = (ROOT / test).read_text()
    assert re.search(r"RUN: .*musa-run", text)
    code = re.sub(r"//.*", "", text)
    spellings = re.findall(r"`([^`]+)`", ir)
    assert spellings
    for spelling in spellings:
        assert re.search(rf"{re.escape(spelling)}(?!\w)", code), f"{test} has no {spelling}"


def test_every_row_is_read_and_every_op_has_one():
    page = (ROOT / "docs" / "cpp-names.md").read_text()
    assert len(ROWS) == len(re.findall(r"^\| (?!C\+\+ )", page, re.MULTILINE))
    named = set(re.findall(r"\w+\.\w+", " ".join(ir for _, ir, _ in ROWS)))
    ops = {op.name for dialect in (musa, simt, vf) for op in dialect.DIALECT.operations}
    assert {name for name in ops - named if not UNNAMED.search(name)} == set()
