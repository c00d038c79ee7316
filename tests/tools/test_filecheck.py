"""Our FileCheck gives LLVM's verdict or refuses, and lit runs the right one."""

import subprocess
import sysconfig
from pathlib import Path

import pytest

from musair.tools.filecheck.installed import OWN_COMMAND, find_filecheck

from support.filecheck_cases import LLVM, compare, our_verdict

SCRIPTS = Path(sysconfig.get_path("scripts"))
needs_llvm = pytest.mark.skipif(LLVM is None, reason="needs LLVM's FileCheck")

# Checks with `;` between lines, input, flags, and the verdict of LLVM's FileCheck 22.
CASES = [
    ("CHECK: a;CHECK-NEXT: b", "a\nb\n", "", "passes"),
    ("CHECK: a;CHECK-NEXT: b", "a b\nb\n", "", "fails"),
    ("CHECK: a;CHECK-SAME: b", "a\nb", "", "fails"),
    ("CHECK: a;CHECK-EMPTY:;CHECK-EMPTY:", "a\n", "", "fails"),
    ("CHECK-NEXT: a", "a\n", "", "fails"),
    ("CHECK: a;CHECK-NOT: b", "a b", "", "fails"),
    ("CHECK: a;CHECK-NOT: b;CHECK: bc", "a bc\n", "", "passes"),
    ("CHECK: a;CHECK-NEXT-NOT: b", "a\n", "", "fails"),
    ("CHECK: a;CHECK_NEXT: b", "a\nb\n", "", "fails"),
    ("CHECK: a;CHECK-COUNT-0: b", "a\n", "", "fails"),
    ("CHECK-COUNT-3: a", "a a\n", "", "fails"),
    ("CHECK: a;RUNS COMPARE CHECK: b", "a\n", "", "fails"),
    ("CHECK: a;COM: CHECK: b;1CHECK: c", "a\n", "", "passes"),
    ("CHECK: a;B: b", "a\n", "--check-prefixes=CHECK,BB", "fails"),
    ("CHECK: a", "a\n", "--check-prefixes=CHECK,B --allow-unused-prefixes", "passes"),
    ("CHECK: a;B: b", "a\n", "--check-prefixes=B --check-prefixes=CHECK", "fails"),
    ("CHECK: [[X:a]];CHECK-LABEL: b;CHECK: [[X]]", "a b a\n", "--enable-var-scope", "fails"),
    ("CHECK: [[$X:a]];CHECK-LABEL: b;CHECK: [[$X]]", "a b a\n", "--enable-var-scope", "passes"),
    ("CHECK-LABEL: [[X:a]]", "a\n", "", "fails"),
    ("CHECK: c;CHECK-LABEL: b", "b c b\n", "", "fails"),
    ("CHECK: a;CHECK-NOT: [[X]]", "a\n", "", "fails"),
    (r"CHECK: {{\d}}", "1\n", "", "fails"),
    ("CHECK: {{a+?}}", "a\n", "", "fails"),
    ("CHECK: {{a|ab}};CHECK: b", "ab\n", "", "fails"),
    ("CHECK: [[X:a|ab]][[Y:b*]];CHECK: <[[X]]>", "abb <ab>\n", "", "passes"),
    ("CHECK: {{(a)(b)}} [[X:c]] [[X]]", "ab c c\n", "", "passes"),
    ("CHECK: {{([a-z]+ ?)*!}}", "a" * 60 + "\n", "", "fails"),
    ("CHECK: a{{..}}b", "a  b\n", "", "fails"),
    ("CHECK: a{{[^x]}}b", "a\nb\n", "", "fails"),
    ("CHECK: dense<[[1, 2]]>", "dense<[[1, 2]]>\n", "", "fails"),
    ("CHECK{LITERAL}: dense<[[1, 2]]>", "dense<[[1, 2]]>\n", "", "passes"),
    ("CHECK-DAG: ab;CHECK-DAG: b", "ab\n", "", "fails"),
    ("CHECK-DAG: b;CHECK-DAG: a", "a b\n", "", "passes"),
    ("CHECK-DAG: a;CHECK-NOT: x;CHECK-DAG: b", "b a\n", "", "fails"),
    ("CHECK: A", "a\n", "--ignore-case", "passes"),
    ("CHECK: a", "a b\n", "--match-full-lines", "fails"),
    ("CHECK: a b", "a  b\n", "--strict-whitespace", "fails"),
    ("CHECK: [[@LINE+1]] [[X]]", "2 a\n", "-DX=a", "passes"),
    ("CHECK-NOT: a", "", "", "fails"),
]


@pytest.mark.parametrize(("checks", "text", "flags", "verdict"), CASES)
def test_verdict(tmp_path, checks, text, flags, verdict):
    checks = checks.replace(";", "\n") + "\n"
    assert our_verdict(checks, text, flags.split()) == verdict
    if LLVM:
        (file := tmp_path / "checks").write_text(checks)
        done = subprocess.run([LLVM, file, *flags.split()], input=text.encode(), check=False)
        assert (done.returncode == 0) == (verdict == "passes")


@pytest.mark.parametrize(
    "pattern",
    ["[[#N:]]", "[[X:b{0}]]a", "{{b*|1}}a", "[[X:^]]a[[X]]", "{{(a)\\1}}", "[[X:a|b]] [[X]]"],
)
def test_what_cannot_be_exact_is_refused(pattern):
    assert our_verdict(f"CHECK: {pattern}\n", "aa a a 1\n", []) == "refused"


@needs_llvm
def test_random_cases_get_llvms_verdict(tmp_path):
    tally, differences = compare(range(300), tmp_path)
    assert differences == []
    assert min(tally["passes", "passes"], tally["fails", "fails"]) > 50


def tool(path, version):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\necho '{version}'\n")
    path.chmod(0o755)
    return (str(path),)


def test_llvms_is_found_under_its_usual_names(tmp_path):
    def found(named=None):
        return find_filecheck(f"{tmp_path}/venv:{tmp_path}/bin", named, tmp_path)

    [from_pypi] = tool(tmp_path / "venv/FileCheck", "filecheck version 1.0.6")
    assert found() == OWN_COMMAND
    for better in (
        "usr/lib/llvm-9/bin/FileCheck",
        "usr/lib/llvm-18/bin/FileCheck",
        "opt/homebrew/opt/llvm/bin/FileCheck",
        "bin/FileCheck-9",
        "bin/FileCheck-14",
        "bin/FileCheck",
    ):
        assert tool(tmp_path / better, "LLVM version 18") == found()
    assert found("FileCheck-9") == (f"{tmp_path}/bin/FileCheck-9",)
    assert found(from_pypi) == found("filecheck") == OWN_COMMAND


def test_naming_pypis_filecheck_gives_no_false_pass(tmp_path):
    refused = {
        "numeric": "RUN: echo 1 | FileCheck %s\nCHECK: [[#N:]]",
        "implicit": "RUN: echo a | FileCheck %s --implicit-check-not=b\nCHECK: a",
        "negated": "RUN: echo 1 | not FileCheck %s\nCHECK: [[#N:]]",
    }
    others = {
        "lower_case": "RUN: printf 'a b\\nb\\n' | filecheck %s\nCHECK: a\nCHECK-NEXT: b",
        "right": "RUN: echo a | filecheck %s\nCHECK: a",
    }
    for name, text in (refused | others).items():
        (tmp_path / f"{name}.mlir").write_text(f"{text}\n")
    config = "import musair.testing\nmusair.testing.configure_lit(config, lit_config)\n"
    (tmp_path / "lit.cfg.py").write_text(config)
    command = [SCRIPTS / "lit", "-v", "-j1", f"-DFILECHECK={SCRIPTS / 'filecheck'}", tmp_path]
    log = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    verdicts = [line.split() for line in log.splitlines() if line.startswith(("PASS:", "FAIL:"))]
    assert len(verdicts) == 5
    assert [words[-4] for words in verdicts if words[0] == "PASS:"] == ["right.mlir"]
    assert log.count("apt install llvm") == len(refused)
    assert "lower_case.mlir:3:1: error: CHECK-NEXT: the first match is not on the next" in log
