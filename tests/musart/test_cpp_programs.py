"""Whole programs. Each checks its own results, or has one fault at a line that it marks."""

import re

import pytest

from support.cpp import build, marked_lines, run
from support.paths import DATA
from support.sampling import sampled

pytestmark = pytest.mark.cpp


def programs(folder):
    sources = sorted(folder.glob("*.mu"))
    return pytest.mark.parametrize("source", sampled(sources, sources[::3]), ids=lambda p: p.stem)


def header(source, key):
    return re.search(rf"^// {key}: (.+)$", source.read_text(), re.MULTILINE)[1]


def outcome(source, folder):
    # Every program that can gets 128-lane warps, since the others all have 32.
    target = "mp_22" if "mp_22" in header(source, "arch") else "mp_31"
    build(source, f"--offload-arch={target}", "-lmusart", "-o", folder / "program")
    return run(folder / "program")


@programs(DATA / "programs/clean")
def test_clean_program(source, tmp_path):
    done = outcome(source, tmp_path)
    assert (done.returncode, done.stderr) == (0, "")


@programs(DATA / "programs/faulty")
def test_faulty_program(source, tmp_path):
    done = outcome(source, tmp_path)
    assert done.returncode == 3
    assert re.search(rf"error: .*\[({header(source, 'expect')})\]$", done.stderr, re.MULTILINE)
    named = re.findall(rf"{source.name}:(\d+):\d+: (?:error|note):", done.stderr)
    assert marked_lines(source, "fault") & set(map(int, named))


@pytest.mark.parametrize(
    ("name", "flags", "printed"),
    [
        ("language", [], ""),
        ("objects", [], ""),
        ("mathematics", [], ""),
        ("small_floats", [], ""),
        ("complex", [], ""),
        ("groups", ["-std=c++20"], ""),
        ("vf", [], ""),
        ("engines", [], ""),
        ("idioms", ["-DN=32", "-D", "T=float"], ""),
        ("runtime", ["--cuda-gpu-arch=mp_21"], f"before\nhello 12 1.5 {2**40}\nafter\n0\n"),
    ],
)
def test_language_and_library(name, flags, printed, tmp_path):
    build(DATA / f"cpp/{name}.mu", *flags, "-o", tmp_path / "program")
    done = run(tmp_path / "program")
    assert (done.stdout, done.returncode) == (printed, 0), done.stderr
    warned = re.findall(r":(\d+):\d+: warning: ", done.stderr)
    assert set(map(int, warned)) == marked_lines(DATA / f"cpp/{name}.mu", "warning")
    assert warned or not done.stderr


def test_lanes_keep_in_step_over_volatile_stores_on_both_engines(tmp_path):
    build(DATA / "cpp/lockstep.mu", "-o", tmp_path / "program")
    for engine in ("interpreter", "native"):
        done = run(tmp_path / "program", options=f"--engine {engine}")
        assert (done.stdout, done.stderr, done.returncode) == ("", "", 0), engine
