"""musa-update-checks writes checks that pass, and that fail once the output changes."""

import re
import signal
import subprocess
import sysconfig
import time
from pathlib import Path

import pytest

from musair.driver.source import load_module
from musair.tools.update_checks.__main__ import main
from musair.tools.update_checks.layout import CheckPlacement
from musair.tools.update_checks.patterns import checks_for
from musair.tools.update_checks.run_lines import with_plugin
from musair.upstream.printer import print_module

from support import toy
from support.filecheck_cases import LLVM, our_verdict
from support.paths import DATA
from support.sampling import sweep_only

SAMPLES = DATA / "upstream"
SCRIPTS = Path(sysconfig.get_path("scripts"))
CONFIG = "import musair.testing\nmusair.testing.configure_lit(config, lit_config)\n"
SQUARE = "func.func @f(%x: i32) {\n  %y = arith.muli %x, %x : i32\n}\n"
DOUBLE = "func.func @g(%x: i32) {\n  %y = arith.addi %x, %x : i32\n}\n"
# Prints the code of the test, as musa-opt would, in a fraction of the time.
PRINT = "grep -av -e // -e '^$' \"%s\""
RUN = f'// RUN: {PRINT} | FileCheck "%s"\n'


@pytest.fixture(params=["ours", *([sweep_only("llvm")] if LLVM else [])])
def accepts(request, tmp_path):
    """Whether the checks that are written for one output accept another."""

    def run(recorded, output):
        layout = CheckPlacement([""])
        groups = checks_for(recorded.encode().decode("latin-1"), ["/my tests"], ["CHECK"])
        layout.add_checks("CHECK", groups)
        checks = layout.text().encode("latin-1")
        if request.param == "ours":
            return our_verdict(checks.decode(), output, []) == "passes"
        (file := tmp_path / "checks").write_bytes(checks)
        return subprocess.run([LLVM, file], input=output.encode(), check=False).returncode == 0

    return run


def test_checks_follow_values_but_not_their_names(accepts):
    text = "".join((SAMPLES / f"{n}.mlir").read_text("utf-8") for n in ("control_flow", "memref"))
    output = print_module(load_module(text))
    assert accepts(output, output.replace("%sum", "%total").replace("^done", "^end"))
    assert not accepts(output, output.replace("copy %d, %b", "copy %b, %d"))


def test_any_change_to_any_line_is_caught(accepts):
    output = f"module {{\n{SQUARE}\n{DOUBLE}}}\n"
    lines = output.splitlines(keepends=True)
    assert accepts(output, output)
    for index, line in enumerate([*lines, ""]):
        changes = {f"x\n{line}", f"\n{line}", f"x{line}", line.replace("\n", "x\n"), line * 2, ""}
        for changed in changes - {line}:
            assert not accepts(output, "".join([*lines[:index], changed, *lines[index + 1 :]]))


REGIONS = "scf.if %c {\n  %t = a\n  use %t\n} else {\n  %t = b\n  use %t\n}\n"
MANY = ", ".join(f"%v{n}" for n in range(12))
LONG = "0123456789 é" * 300
ERROR = "/my tests/t.mlir:3:5: error: '%d' is odd\n  %r = op %a\n  ^\n"


@pytest.mark.parametrize(
    ("recorded", "same", "different"),
    [
        ("1\n", "1\n", "-217\n"),
        ("no newline", "no newline", "no newline!"),
        ("\n\nblank\n\n", "\n\nblank\n\n", "\nblank\n\n"),
        ("50 %d\n", "50 %d\n", "50 %s\n"),
        (f'"{LONG}"\n', f'"{LONG}"\n', f'"{LONG[:2000]}x{LONG[2000:]}"\n'),
        (REGIONS, REGIONS.replace("%t", "%u", 2), REGIONS.replace("use %t", "use %c", 1)),
        (f"{MANY} = op %v11\n", f"{MANY} = op %v11\n".replace("v", "w"), f"{MANY} = op %v1\n"),
        (ERROR, ERROR.replace("my tests/t.mlir:3:5", "b/u.mlir:40:1"), ERROR.replace("%d", "%s")),
        ('op loc("a.mlir":1:2)\n', 'op loc("/b.mlir":30:4)\n', "op loc(unknown)\n"),
        ("in /my tests/x.npy\n", "in /other/x.npy\n", "in /other/y.npy\n"),
        ("{{a}} [[[b]]] {[[{\n", "{{a}} [[[b]]] {[[{\n", "a [[[b]]] {[[{\n"),
    ],
    ids=range(11),
)
def test_shapes_of_output(accepts, recorded, same, different):
    assert accepts(recorded, same)
    assert not accepts(recorded, different)


def test_output_is_never_taken_for_a_directive():
    output = "%run, %dry_run, %fold = op // RUN: a FOLD-NOT: b expected-error {{c}}\n// -----\n"
    groups = checks_for(output, ["/t"], ["CHECK", "FOLD"])
    patterns = "\n".join(check.pattern for group in groups for check in group.checks)
    assert not re.search("RUN:|FOLD:|FOLD-NOT:|expected-|// -----", patterns)


@pytest.fixture
def test(tmp_path):
    (folder := tmp_path / "my tests").mkdir()
    (folder / "lit.cfg.py").write_text(CONFIG)
    return folder / "a test.mlir"


def update(test, text):
    test.write_bytes(text.encode("latin-1"))
    assert main([str(test)]) == 0
    assert not list(test.parent.glob(".musair*"))
    return test.read_bytes().decode("latin-1")


def refusal(test, text, capsys):
    test.write_text(text)
    assert main([str(test)]) == 1
    assert test.read_text() == text
    assert not list(test.parent.glob(".musair*"))
    return capsys.readouterr().err


def passes(test, text, *flags):
    test.write_bytes(text.encode("latin-1"))
    return subprocess.run([SCRIPTS / "lit", *flags, test], check=False).returncode == 0


def test_a_diagnostic_passes_from_another_folder(test, tmp_path):
    updated = update(
        test,
        '// RUN: not musa-opt "%s" 2>&1 | FileCheck "%s"\n'
        "func.func @f(%a: i32) {\n  %r = arith.extsi %a : i32 to i16\n  return\n}\n",
    )
    assert "the result must be wider" in updated
    (tmp_path / "lit.cfg.py").write_text(CONFIG)
    assert passes(tmp_path / "moved.mlir", updated, "-DFILECHECK=filecheck")


RACY = """// RUN: not musa-run "%s" 2>&1 | FileCheck "%s"
simt.kernel @k() {
  %t = simt.thread_id x : index
  %cell = simt.shared : memref<index, 3>
  memref.store %t, %cell[] : memref<index, 3>
  simt.return
}
func.func @main() {
  musa.launch @k grid [1] block [64]
  return
}
"""


def test_a_race_and_its_notes_pass_from_other_lines(test, tmp_path):
    updated = update(test, RACY)
    assert "[race]" in updated and "note:" in updated and str(tmp_path) not in updated
    (tmp_path / "lit.cfg.py").write_text(CONFIG)
    assert passes(tmp_path / "moved.mlir", "\n" + updated)


def test_a_plugin_is_written_into_the_commands_that_lack_it():
    flag = '--load-pass-plugin "%S/../100%%/my.py"'
    text = """// musa-opt is tested here.
// RUN: musa-opt{0} %s | not musa-run{0} --load-pass-plugin not_my.py - 2>&1 | FileCheck %s
// RUN: musa-opt %s \\\r
// RUN:   --load-pass-plugin=%S/my.py -o musa-opt.out && musa-translate{0} %s
"""
    updated = with_plugin(text.format(""), Path("test/a.mlir"), Path("100%/my.py"))
    assert updated == text.format(f" {flag}")


def test_a_test_that_was_given_a_plugin_passes_by_itself(test, tmp_path):
    test.write_text("""// RUN: musa-opt "%s" --lower-toy | FileCheck "%s"
func.func @f(%x: f32) -> f32 {
  %y = toy.double %x : f32 -> f32
  return %y : f32
}
""")
    assert main([str(test), "--load-pass-plugin", toy.__file__]) == 0
    assert "arith.mulf" in (updated := test.read_text())
    (test.parent / "lit.cfg.py").write_text(CONFIG)
    assert passes(test, updated)


def test_every_other_byte_is_kept(test):
    text = f"\xef\xbb\xbf{RUN}// J\xfcrgen\xe2\x80\xa8\x85 // OTHER: x\n{SQUARE}".strip()
    text = text.replace("\n", "\r\n")
    updated = update(test, text)
    assert re.sub("// CHECK.*\r\n", "", updated) == text != updated
    assert update(test, updated) == updated


def test_run_lines_mean_what_they_do_to_lit(test):
    local = "config.substitutions.append(('%greet', 'echo hello'))\n"
    test.with_name("lit.local.cfg").write_text(local)
    test.with_name("near").write_text("one\n")
    test.with_name(f"{test.name}.in").write_text("two\n")
    updated = update(
        test,
        '// RUN: %greet > "%t" && \\\n// RUN:   FileCheck "%s" --check-prefix A < "%t"\n'
        '// RUN: FileCheck "%s" --check-prefixes=A,B --input-file="%t"\n'
        '// RUN: cat "%S/near" near "%p/../my tests/near" "%s.in" | filecheck "%s"\n'
        '// RUN: %if absent %{ false | FileCheck "%s" --check-prefix=C %}\n// C: kept\n',
    )
    assert re.findall(r"// (\w+)\S+ {{\^}}(\w+){{\$}}", updated) == [
        ("A", "hello"),
        *[("CHECK", "one")] * 3,
        ("CHECK", "two"),
    ]
    assert "// C: kept\n" in updated
    assert passes(test, updated)


def test_offsets_keep_their_targets(test):
    below = f"// expected-error @+2 {{{{a}}}}\n{SQUARE}"
    above = f"more\n{DOUBLE}// expected-note @-4 {{{{b}}}}\n"
    assert re.search(
        f"(?s){re.escape(below)}.+{re.escape(above)}", update(test, f"{RUN}\n{below}{above}")
    )


def test_unanchored_and_stale_checks_are_replaced(test, capsys):
    unanchored = (
        "// CHECK:       builtin.module {\n// CHECK-LABEL: func.func @f(\n"
        "// CHECK-SAME:      %[[X:[-.$0-9A-Z_a-z]+]]: i64) {\n// CHECK-NEXT:  }\n"
    )
    fresh = update(test, f"{RUN}\n// Kept.\n{SQUARE}")
    assert re.search(r"// Kept.\n// CHECK-SAME: .*func.func @f\(%\[\[X:", fresh)
    assert update(test, f"{RUN}\n// Kept.\n{unanchored}{SQUARE}") == fresh
    stale = "// CHECK{LITERAL}: [[9]]\n// CHECK-NEXT{LITERAL}: gone\n"
    assert update(test, f"{RUN}\n// Kept.\n{stale}{SQUARE}") == fresh
    assert "mlir:4:4: warning: this check does not match" in capsys.readouterr().err


@pytest.mark.parametrize(
    "by_hand",
    [
        "// CHECK: arith.addi\n",
        "// CHECK{LITERAL}: arith.addi\n// CHECK: return\n",
        "// CHECK:       arith.addi\n// CHECK-NEXT:  func.return\n",
        "// CHECK:       builtin.module attributes {\n// CHECK-LABEL: func.func @f\n",
    ],
)
def test_a_plain_check_that_fails_is_not_replaced(test, capsys, by_hand):
    assert "mlir:2:4: error: " in refusal(test, RUN + by_hand + SQUARE, capsys)


def test_an_anchored_check_of_part_of_a_line_is_by_hand(test, capsys):
    by_hand = "// CHECK: {{^}}\n// CHECK-SAME: {{^}}func.func\n// CHECK-NEXT: {{^}}  gone\n"
    assert "mlir:4:4: error: " in refusal(test, RUN + by_hand + SQUARE, capsys)


def test_chinese_in_flags_is_copied_whole(test):
    flag = "-DOP=加法".encode().decode("latin-1")
    updated = update(test, RUN.replace("\n", f" {flag}\n") + "// CHECK: muli\n" + SQUARE)
    assert updated.count(flag) == 2


def test_checks_by_hand_keep_their_meaning(test, capsys):
    by_hand = "// CHECK-NOT: arith.divsi\n// CHECK-DAG: muli\n// CHECK-DAG: @f\n"
    text = RUN + by_hand + SQUARE.replace("i32\n", "i32\n  // CHECK: }\n")
    updated = update(test, text)
    assert re.sub("// CHECK-ALL.*\n", "", updated) == text
    assert update(test, updated) == updated
    assert not passes(test, updated.replace("muli %x, %x : i32", "muli %x, %x : i64"))
    violated = updated.replace("\nfunc.func", "\narith.divsi\nfunc.func")
    assert "mlir:3:4: error: CHECK-NOT: excluded text found" in refusal(test, violated, capsys)


def test_equal_outputs_are_written_once(test):
    again = RUN.replace("\n", " --check-prefix=GONE\n")
    updated = update(test, f"{RUN}{again}// CHECK: muli\n// GONE-NOT: divsi\n{SQUARE}")
    assert updated.count("--check-prefix=CHECK-ALL") == 2 and "GONE-ALL" not in updated
    assert update(test, updated) == updated


def test_a_check_among_those_of_a_function_stays_with_it(test, capsys):
    end = "// CHECK-NEXT: {{^}}}{{$}}\n"
    head, _, tail = update(test, f"{RUN}\n{SQUARE}{DOUBLE}").rpartition(end)
    updated = update(test, f"{head}// CHECK-NOT: muli\n{end}{tail}")
    assert "// CHECK-LABEL: func.func @g(\n// CHECK-NOT: muli\n" in updated
    assert "excluded text found" in refusal(test, updated.replace("addi %x", "muli %x"), capsys)


def test_flags_do_not_loosen_the_checks(test):
    updated = update(test, RUN.replace("\n", " --ignore-case --match-full-lines\n") + SQUARE)
    assert not passes(test, updated.replace("muli %x", "MULI %x"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            '// RUN: false | FileCheck "%s"\n// CHECK: kept\n',
            "mlir:1:1: error: this command failed",
        ),
        ("// RUN: true\n", "runs no line like"),
        (f'{RUN}// RUN: echo other | FileCheck "%s"\n{SQUARE}', "give each a --check-prefix"),
        (f"{RUN}// CHECK-LABEL: @f\n// CHECK-NEXT: addi\n{SQUARE}", "was written by hand"),
        (f"{RUN}{SQUARE}code // CHECK: gone\n", "was written by hand"),
        ("// RUN: sh -c 'echo $$' | FileCheck \"%s\"\n", "would fail with its new checks"),
    ],
    ids=range(6),
)
def test_refusals(test, capsys, text, message):
    assert message in refusal(test, text, capsys)


def test_an_ended_update_leaves_nothing_behind(test, tmp_path):
    text = f'// RUN: touch "{tmp_path}/started" && sleep 300 | FileCheck "%s"\n'
    test.write_text(text)
    with subprocess.Popen([SCRIPTS / "musa-update-checks", test]) as process:
        while process.poll() is None and not (tmp_path / "started").exists():
            time.sleep(0.05)
        process.terminate()
    assert process.returncode == -signal.SIGTERM
    assert test.read_text() == text
    assert sorted(each.name for each in test.parent.iterdir()) == [test.name, "lit.cfg.py"]
