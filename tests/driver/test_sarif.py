"""The log that `sarif` writes, however the run ends."""

import warnings
from pathlib import Path

import pytest

import musair
from musair.diagnostics import Fault, FaultKind
from musair.driver.device import Device
from musair.tools import run

from support.faulty import PROGRAMS, SEVERAL, kernel, line_of
from support.sarif import place, read_run


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")


def logged(text, *flags, name="k.mlir"):
    Path(name).write_text(text)
    status = run.main([name, "--sarif=log", *flags])
    log = read_run(Path("log").read_text())
    assert log["invocations"][0]["exitCode"] == status
    return log


def test_a_clean_run_has_rules_and_no_results():
    log = logged(kernel(""))
    assert log["results"] == []
    assert log["invocations"][0]["executionSuccessful"]
    assert [rule["id"] for rule in log["tool"]["driver"]["rules"]] == list(FaultKind)


def test_faults_warnings_and_suppressions():
    Path("known").write_text("uninitialized:unset\nleak:gone")
    log = logged(SEVERAL, "--keep-going", "--suppressions=known")
    race, warning, unset = results = log["results"]
    assert [(each["ruleId"], each["level"], place(each["locations"][0])) for each in results] == [
        ("race", "error", ("k.mlir", line_of("race"), 3)),
        ("barrier-divergence", "warning", ("k.mlir", line_of("warning"), 5)),
        ("uninitialized", "error", ("k.mlir", line_of("uninitialized"), 3)),
    ]
    rules = log["tool"]["driver"]["rules"]
    assert all(rules[each["ruleIndex"]]["id"] == each["ruleId"] for each in results)
    assert race["suppressions"] == warning["suppressions"] == []
    assert [place(each["location"]) for each in unset["suppressions"]] == [("known", 1, 1)]
    (invocation,) = log["invocations"]
    assert (invocation["executionSuccessful"], invocation["exitCode"]) == (True, 3)
    (unused,) = invocation["toolConfigurationNotifications"]
    assert place(unused["locations"][0]) == ("known", 2, 1)


def test_each_party_has_its_stack():
    (race,) = logged(SEVERAL)["results"]
    assert "is by thread" in race["relatedLocations"][0]["message"]["text"]
    names = [
        [frame["location"]["logicalLocations"][0]["name"] for frame in stack["frames"]]
        for stack in race["stacks"]
    ]
    assert names == [["put", "library"]] * 2


def test_a_fingerprint_outlasts_an_edit_elsewhere():
    def fingerprints(text):
        return [each["partialFingerprints"] for each in logged(text, "--keep-going")["results"]]

    before = fingerprints(SEVERAL)
    assert before == fingerprints("\n\n" + SEVERAL.replace("  ", "\t").replace("[2]", "[3]"))
    assert len(set(map(str, before))) == 3


def test_paths_are_uris():
    log = logged(SEVERAL, name="核 #1:%.mlir")
    artifact = log["results"][0]["locations"][0]["physicalLocation"]["artifactLocation"]
    assert artifact["uri"] == "%E6%A0%B8%20%231%3A%25.mlir"
    assert log["originalUriBaseIds"][artifact["uriBaseId"]]["uri"] == Path.cwd().as_uri() + "/"
    (race,) = logged(SEVERAL, name="../outside.mlir")["results"]
    assert place(race["locations"][0])[0] == (Path.cwd().parent / "outside.mlir").as_uri()


@pytest.mark.parametrize(("encoding", "column"), [("utf-8", 12), ("gbk", 10)])
def test_another_compiler_s_columns_are_counted_in_characters(encoding, column):
    Path("k.cc").write_bytes('f("汉字", x);'.encode(encoding))
    text = SEVERAL.replace("// race", f'loc("k.cc":1:{column + 1})')
    log = logged(text)
    assert log["columnKind"] == "unicodeCodePoints"
    assert place(log["results"][0]["locations"][0]) == ("k.cc", 1, len('f("汉字", x'))


def test_braces_are_no_placeholders():
    (result,) = logged(PROGRAMS["assert"].replace('"few"', '"{0}"'))["results"]
    assert result["message"]["text"] == "assertion failed: {{0}}"


@pytest.mark.parametrize(
    ("text", "flags", "status"), [(SEVERAL, ["--timeout=0"], 124), ("no.such", [], 1)]
)
def test_a_run_without_a_verdict_is_unsuccessful(text, flags, status):
    (invocation,) = logged(text, *flags)["invocations"]
    assert (invocation["executionSuccessful"], invocation["exitCode"]) == (False, status)
    assert invocation["toolExecutionNotifications"][0]["level"] == "error"


def test_an_interrupted_run_leaves_no_older_log(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    logged(kernel(""))
    monkeypatch.setattr(Device, "call", interrupt)
    assert run.main(["k.mlir", "--sarif=log"]) == 130
    assert not read_run(Path("log").read_text())["invocations"][0]["executionSuccessful"]


def test_standard_output_gets_one_log(capsys):
    Path("k.mlir").write_text(SEVERAL)
    assert run.main(["k.mlir", "--sarif=-", "--keep-going"]) == 3
    assert len(read_run(capsys.readouterr().out)["results"]) == 3


def test_each_call_from_python_writes_its_own():
    program = musair.compile(SEVERAL, sarif="log", keep_going=True)
    for _ in range(2):
        with pytest.raises(Fault), warnings.catch_warnings(action="ignore"):
            program()
    assert len(read_run(Path("log").read_text())["results"]) == 3


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--sarif=k.mlir"], 2, "would overwrite the input"),
        (["--sarif=known", "--suppressions=known"], 2, "would overwrite the input"),
        (["--sarif=log", "--stats=log"], 2, "is given for two outputs"),
        (["--sarif=log", "--output=log"], 2, "is given for two outputs"),
        (["--sarif=none/log"], 1, "cannot write"),
    ],
)
def test_a_bad_file_is_refused_before_the_run(flags, status, message, capsys):
    Path("k.mlir").write_text(SEVERAL)
    Path("known").write_text("race:none")
    assert run.main(["k.mlir", *flags]) == status
    assert message in (said := capsys.readouterr().err) and "[race]" not in said
    assert (Path("k.mlir").read_text(), Path("known").read_text()) == (SEVERAL, "race:none")
