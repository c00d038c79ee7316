"""Programs with many right and wrong kernels: just the lines that are marked get a report."""

import re

import pytest

from support.cpp import build, run
from support.paths import DATA

# The native engine looks for neither.
ONLY_CHECKED = ("race", "async-hazard")


def marked(source, *, warp_size):
    marks = re.compile(r"  // ([a-z-]+)( where a warp has 32 lanes)?$")
    lines = enumerate(source.read_text().splitlines(), 1)
    found = ((number, marks.search(line)) for number, line in lines)
    return {(n, mark[1]) for n, mark in found if mark and (warp_size == 32 or not mark[2])}


@pytest.mark.parametrize(
    ("name", "target", "warp_size", "engines"),
    [
        ("orders", "mp_31", 32, ["interpreter", "native"]),
        ("orders", "mp_22", 128, ["interpreter"]),
        ("thread_copies", "mp_31", 32, ["interpreter", "native"]),
    ],
)
def test_just_the_marked_lines_are_reported(tmp_path, name, target, warp_size, engines):
    source = DATA / f"cpp/{name}.mu"
    build(source, f"--offload-arch={target}", "-o", tmp_path / "program")
    for engine in engines:
        done = run(tmp_path / "program", options=f"--keep-going --engine {engine}")
        errors = re.findall(
            r"\.mu:(\d+):\d+: (?:error|warning): .* \[([a-z-]+)\]$", done.stderr, re.M
        )
        wanted = marked(source, warp_size=warp_size)
        if engine == "native":
            wanted = {(line, kind) for line, kind in wanted if kind not in ONLY_CHECKED}
        assert {(int(line), kind) for line, kind in errors} == wanted, done.stderr
        assert (done.stdout, done.returncode) == ("", 3), engine
