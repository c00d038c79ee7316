"""Diagnostics have clang's colours on a terminal, and nowhere else."""

from contextlib import redirect_stderr
from pathlib import Path

import pytest

import musair
from musair.diagnostics import Fault
from musair.tools import cc, opt, run, translate

from support.faulty import PROGRAMS, SEVERAL, line_of
from support.terminal import BOLD, CYAN, GREEN, MAGENTA, RED, RESET, on_terminal, uncoloured


@pytest.fixture(autouse=True)
def surroundings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)


def shown(command, text, *flags, name="k.mlir"):
    def write(terminal):
        with (
            open(terminal, "w", encoding="utf-8", closefd=False) as errors,
            redirect_stderr(errors),
        ):
            command.main([name, *flags])

    Path(name).write_text(text)
    return on_terminal(write)


def test_each_part_has_its_colour(capsys):
    said = shown(run, SEVERAL, "--keep-going")
    place = f"{BOLD}k.mlir:{line_of('race')}:3: {RESET}"
    assert said.startswith(f"{place}{RED}error: {RESET}{BOLD}write of ")
    assert f"\n{GREEN}  ^{RESET}\n{place}{CYAN}note: {RESET}this write is by " in said
    assert f"{MAGENTA}warning: {RESET}{BOLD}threads 32-63 " in said
    run.main(["k.mlir", "--keep-going"])
    assert uncoloured(said) == capsys.readouterr().err


@pytest.mark.parametrize(
    ("variable", "value", "is_coloured"),
    [
        ("NO_COLOR", "1", False),
        ("NO_COLOR", "0", False),
        ("NO_COLOR", "", True),
        ("TERM", "dumb", False),
    ],
)
def test_the_environment_may_forbid_it(variable, value, is_coloured, monkeypatch):
    monkeypatch.setenv(variable, value)
    said = shown(opt, "no.such")
    assert "error: " in said and ("\x1b" in said) == is_coloured


def test_errors_without_a_position():
    assert shown(translate, "", "--no-such").startswith(f"{RED}error: {RESET}{BOLD}unknown flag")


@pytest.mark.cpp
def test_clang_s_own_diagnostics():
    said = shown(cc, "int main() { return x; }", "-c", name="k.mu")
    assert f"{BOLD}k.mu:1:21: {RESET}{RED}error: {RESET}{BOLD}use of undeclared" in said


def test_quoted_source_is_not_taken_for_a_diagnostic():
    line = "no.such // k.mlir:1:1: error: expected"
    assert f"\n{line}\n" in shown(opt, line)


def test_the_user_s_text_holds_no_escape_codes(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    text = PROGRAMS["assert"].replace('"few"', '"\\1B[2J" // \x1b[2J\x9b\u202e')
    said = shown(run, text, name="\x1b[2J.mlir")
    assert said.startswith("<U+001B>[2J.mlir:") and "failed: <U+001B>[2J [assert]" in said
    assert "// <U+001B>[2J<U+009B><U+202E>\n" in said and "\x1b" not in said
    with pytest.raises(Fault) as raised:
        musair.compile(text)()
    assert "\x1b" not in str(raised.value)


def test_the_caret_stands_below_its_column():
    said = uncoloured(shown(opt, 'module attributes {a.b = "汉字\x7f"} { no.such }'))
    _, line, caret = said.splitlines()
    assert caret == " " * (line.index("no.such") + len("汉字")) + "^"
