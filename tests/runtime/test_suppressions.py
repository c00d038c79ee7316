"""Files of suppressions: their format, what they match, and which entries go unused."""

import warnings

import pytest

import musair
from musair.diagnostics import Fault, InputError
from musair.runtime.suppressions import read_suppressions
from musair.tools import opt, run

from support.faulty import PROGRAMS, SEVERAL

ALL = "race:library\nuninitialized:unset\nbarrier-divergence:early\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "several.mlir").write_text(SEVERAL)
    return tmp_path


@pytest.fixture
def known(folder):
    def write(text):
        (folder / "known").write_bytes(text if isinstance(text, bytes) else text.encode())
        return "known"

    return write


@pytest.mark.parametrize(
    ("pattern", "matched", "unmatched"),
    [
        ("foo", ["foo", "a_foo_b"], ["fo", "Foo"]),
        ("^foo", ["foo", "foobar"], ["barfoo"]),
        ("foo$", ["foo", "barfoo"], ["foobar"]),
        ("^foo$", ["foo"], ["foofoo"]),
        ("foo*bar*baz", ["foobarbaz", "_foo_bar_baz_"], ["foobazbar", "foobaz"]),
        ("^*foo*$", ["a_foo_b"], ["bar"]),
        ("^a*b$", ["ab", "abab"], ["aba", "bab"]),
        ("foo$^bar", ["foo"], ["foobar"]),
        ("a^b", ["a^b"], ["ab"]),
        ("ns::f<int[2]>(x?).cu", ["ns::f<int[2]>(x?).cu"], ["ns::f<int2>(xx).cu"]),
        ("*a" * 40 + "b", ["a" * 40 + "b"], ["a" * 200]),
        ("*", ["anything"], []),
    ],
)
def test_patterns_are_the_sanitizers(pattern, matched, unmatched, known):
    (entry,) = read_suppressions(known(f"race:{pattern}")).entries
    assert [name for name in matched + unmatched if entry.matches([name])] == matched


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_comments_blanks_and_line_ends(encoding, known):
    text = "# 已知的竞争\r\n\r\n \t# more\r\n\trace:归约 \r\nleak:a#b"
    entries = read_suppressions(known(text.encode(encoding))).entries
    found = [(str(each), str(each.position)) for each in entries]
    assert found == [("race:归约", "known:4:2"), ("leak:a#b", "known:5:1")]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("library", "expected KIND:PATTERN"),
        ("race_top:library", "there is no kind of fault 'race_top'; there are out-of-bounds, "),
        ("race:", "expected a kernel, function or file after 'race:'"),
    ],
)
def test_a_bad_line_is_refused_at_its_position(line, message, known, capsys):
    assert run.main(["several.mlir", "--suppressions", known(f"# fine\n  {line}")]) == 1
    assert capsys.readouterr().err.startswith(f"known:2:3: error: {message}")


def test_a_missing_file_is_refused_before_any_call():
    with pytest.raises(InputError, match="cannot read the suppressions none: No such file"):
        musair.compile(SEVERAL, suppressions="none")


@pytest.mark.parametrize("flags", [[], ["--strict"], ["--keep-going"]])
def test_faults_and_warnings_are_silenced(flags, known, capsys):
    assert run.main(["several.mlir", "--suppressions", known(ALL), *flags]) == 0
    said = capsys.readouterr()
    assert said.out and not said.err


@pytest.mark.parametrize(
    ("entry", "kind"),
    [
        ("race:^library$", "uninitialized"),
        ("race:^put$", "uninitialized"),
        ("race:several.mlir", "uninitialized"),
        ("race:unset", "race"),
        ("race:main", "race"),
        ("async-hazard:library", "race"),
    ],
)
def test_an_entry_needs_the_kind_and_a_kernel_function_or_file(entry, kind, known, folder):
    with pytest.raises(Fault) as raised, warnings.catch_warnings(action="ignore"):
        musair.compile(folder / "several.mlir", suppressions=known(entry))()
    assert raised.value.kind == kind
    assert ("unused suppression" in str(raised.value)) == (kind == "race")


def test_unused_entries_are_named(known, capsys):
    assert run.main(["several.mlir", "--suppressions", known(f"{ALL}race:gone\nrace:lib*")]) == 0
    said = capsys.readouterr().err.splitlines()
    assert said == ["known:4:1: warning: unused suppression 'race:gone'", "race:gone", "^"]


@pytest.mark.parametrize("keep_going", [False, True])
def test_a_fault_that_cuts_a_launch_short_is_not_silenced(keep_going, known):
    options = {"suppressions": known("out-of-bounds:test"), "keep_going": keep_going}
    with pytest.raises(Fault, match=r"known:1:1: note: 'out-of-bounds:test' cannot suppress"):
        musair.compile(PROGRAMS["out-of-bounds"], **options)()


def test_check_each_takes_them(known, capsys):
    words = ["several.mlir", "--cse", "--check-each", "-o", "out.mlir"]
    assert opt.main([*words, "--suppressions", known(f"{ALL}race:gone")]) == 0
    assert capsys.readouterr().err == ""
    assert opt.main(words) != 0
