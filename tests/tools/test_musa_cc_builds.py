"""musa-cc inside a build system: its flags, dependency files, cache and leftovers."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from musair.cpp.toolchain import Toolchain
from musair.support.cache import cached
from musair.tools import cc

from support.cpp import build, run
from support.sampling import sweep_only

pytestmark = pytest.mark.cpp


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_both_sides_agree_and_both_have_their_headers_listed():
    Path("-a b.mu").write_text("""
#ifdef __MUSA_ARCH__
#include "device.h"
#else
#include "host side.h"
#endif
struct Bits { char low : 3; int high : 5; };
#define SHOW printf("%d %d %d\\n", (int)sizeof(wchar_t), (int)sizeof(Bits), FROM_FILE)
__global__ void show() { SHOW; }
int main() { show<<<1, 1>>>(), musaDeviceSynchronize(), SHOW; }
""")
    Path("plain.c").write_text('#include "plain.h"\n')
    for name in ("device.h", "host side.h", "plain.h"):
        Path(name).touch()
    Path("flags").write_text("-fshort-wchar\r\n'-DFROM_FILE=1 + 2' -mms-bitfields -mcmodel=small")
    build("-c", "-MMD", "-MP", "@flags", "./-a b.mu", "plain.c")
    build("./-a b.o", "plain.o", "-o", "./-program")
    assert run("./-program").stdout == "2 8 3\n" * 2

    rule, *phony = Path("-a b.d").read_text().replace(" \\\n ", "").splitlines()
    assert rule.startswith(r"-a\ b.o: -a\ b.mu ")
    assert " device.h" in rule.replace("./", "") and r"host\ side.h" in rule
    assert {"device.h:", r"host\ side.h:"} <= {line.removeprefix("./") for line in phony}
    assert Path("plain.d").read_text().split() == [
        *("plain.o:", "\\", "plain.c", "\\", "plain.h", "plain.h:")
    ]


@pytest.mark.parametrize("flag", ["-fshort-enums", "-fpack-struct=2", "-m32"])
def test_flags_that_break_the_runtime_are_refused(flag, capsys):
    assert cc.main(["a.mu", flag]) == 2
    assert f"'{flag}' would lay out" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("__shared__ int tile[10000]; *out = tile[*out];", "but mp_21 allows 28672"),
        ("\n#if __MUSA_ARCH__ == 210\n#error too old\n#endif\n", "for mp_21"),
    ],
)
def test_device_code_must_suit_every_target(body, words, capsys):
    Path("k.mu").write_text(f"__global__ void k(int* out) {{ {body} }}")
    assert cc.main(["-c", "k.mu", "--offload-arch=mp_21", "--offload-arch=mp_31"]) == 1
    assert words in capsys.readouterr().err
    assert not Path("k.o").exists()


def test_an_object_is_whole_or_the_old_one(monkeypatch):
    Path("a.c").write_text("int a;")
    Path("a.o").write_text("old")

    class Full:
        def __init__(self, descriptor, mode):
            os.write(descriptor, b"cut")
            os.close(descriptor)
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fdopen", Full)
    assert cc.main(["-c", "a.c"]) == 1
    assert {path.name: path.read_text() for path in Path().iterdir()} == {
        "a.c": "int a;",
        "a.o": "old",
    }
    assert cc.main(["a.o", "-o", "./a.o"]) == 2


@pytest.mark.parametrize("damage", [b"", b"who", b"wh0le"])
def test_a_damaged_cache_entry_is_built_again(damage):
    entry, made = Path("cache/entry").absolute(), []

    def make(path):
        made.append(path.write_bytes(b"whole"))

    cached(entry, make), cached(entry, make)
    entry.write_bytes(damage)
    assert (cached(entry, make).read_bytes(), len(made)) == (b"whole", 2)


def test_a_precompiled_header_that_clang_refuses_is_dropped(monkeypatch):
    Path("first").mkdir()
    header = Path("first/stdio.h")
    header.write_text("#include_next <stdio.h>\n")
    monkeypatch.setenv("CPATH", str(header.parent.absolute()))
    Path("k.mu").write_text("__global__ void k() {}")
    home = Toolchain.find().home
    before = set(home.glob("*.pch"))
    build("-c", "k.mu")
    assert set(home.glob("*.pch")) - before
    header.write_text("#include_next <stdio.h>\n#define CHANGED\n")
    build("-c", "k.mu")


def test_a_cache_that_the_loader_cannot_name_is_refused(monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "job-10:30"))
    assert cc.main(["--print-musa-path"]) == 1
    assert "set XDG_CACHE_HOME" in capsys.readouterr().err


def test_sigterm_leaves_no_scratch_folder(tmp_path):
    # Reading a pipe that nobody writes keeps clang busy until the signal comes.
    os.mkfifo("never.h")
    Path("a.c").write_text('#include "never.h"')
    Path("scratch").mkdir()
    command = [Path(sys.executable).with_name("musa-cc"), "-v", "-c", "a.c"]
    environment = os.environ | {"TMPDIR": str(tmp_path / "scratch")}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE) as process:
        process.stderr.readline()
        with Path("never.h").open("w"):
            assert list(Path("scratch").glob("musair-*"))
            process.terminate()
            assert process.wait() == -signal.SIGTERM
    assert not list(Path("scratch").glob("musair-*"))


@pytest.mark.parametrize("standard", ["-std=c++17", sweep_only("-std=c++20")])
def test_warnings_are_not_about_our_headers(standard, capsys):
    Path("k.mu").write_text("""#include <musa_fp16.h>
__global__ void k(double* x, half* h) { *x = jn(2, *x) + tgamma(*x), *h = hsqrt(*h); }
""")
    build("-c", "k.mu", standard, "-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Werror")
    assert not capsys.readouterr().err


def test_a_cache_that_cannot_be_written_is_refused(monkeypatch, tmp_path, capsys):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    assert cc.main(["--print-musa-path"]) == 1
    assert "cannot write to " in capsys.readouterr().err


def test_each_file_keeps_its_own_forced_inline_function():
    own = "__host__ __device__ __forceinline__ int step(int x) { return x %s; }\n"
    Path("a.mu").write_text(own % "+ 1" + "int b(int); int main() { return step(b(10)); }")
    Path("b.mu").write_text(own % "* 2" + "int b(int x) { return step(x); }")
    build("a.mu", "b.mu")
    assert run("./a.out").returncode == 21


@pytest.mark.parametrize("quick", [["/nonexistent/ld.gold"], ["false"], []])
def test_the_usual_linker_takes_over_from_the_quick_one(quick, monkeypatch, capsys):
    monkeypatch.setattr(Toolchain, "quick_link", lambda *_: quick)
    Path("a.c").write_text("int main(void) { return 7; }")
    build("a.c")
    assert (run("./a.out").returncode, capsys.readouterr().err) == (7, "")


def test_a_missing_function_is_reported_once(capsys):
    Path("a.c").write_text("int absent(void); int main(void) { return absent(); }")
    assert cc.main(["a.c"]) != 0
    assert capsys.readouterr().err.count("undefined reference to") == 1


def test_a_program_runs_the_passes_that_it_was_built_with(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("swap.py").write_text("""
from dataclasses import dataclass
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter
from musair.upstream import arith

@dataclass(frozen=True)
class Swap(ModulePass):
    name = "swap"
    old: str
    new: str

    def apply(self, ctx, op):
        for each in [each for each in op.walk() if each.name == self.old]:
            Rewriter.replace_op(each, ctx.get_op(self.new)(*each.operands))
""")
    Path("add.mu").write_text("""
#include <cstdio>
__global__ void add(float a, float b) { printf("%g\\n", a + b); }
int main() { add<<<1, 1>>>(6, 3); musaDeviceSynchronize(); }
""")
    plugin, swap = "--load-pass-plugin=swap.py", "swap{old=arith.addf new=arith.mulf}"
    assert cc.main(["add.mu", plugin, "--insert-before", "lower-nothing", swap]) == 2
    assert cc.main(["add.mu", plugin, "-o", "swap.py"]) == 2
    assert cc.main(["add.mu", plugin, "--insert-before", "lower-simt", swap]) == 0
    more = "--insert-after lower-simt 'swap{old=arith.mulf new=arith.divf}'"
    for options, printed in [("", "18\n"), (more, "2\n")]:
        environment = os.environ | {"MUSAIR_OPTIONS": options}
        done = subprocess.run(tmp_path / "a.out", cwd="/", env=environment, capture_output=True)
        assert (done.stderr, done.stdout.decode()) == (b"", printed)
    done = run(tmp_path / "a.out", options="--insert-after lower-simt swop")
    assert (done.returncode, done.stdout) == (2, "")
    assert "unknown pass 'swop'; did you mean 'swap'?" in done.stderr


NOTHING = """from xdsl.passes import ModulePass

class Nothing(ModulePass):
    name = "nothing"
"""


def test_sources_with_different_passes_share_dumps_and_reports(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("a.mu").write_text("""
__global__ void first() {}
void other();
int main() { first<<<1, 1>>>(); other(); musaDeviceSynchronize(); }
""")
    Path("b.mu").write_text("__global__ void second() {}\nvoid other() { second<<<1, 1>>>(); }")
    (plugin := tmp_path / "kept.py").write_text(NOTHING)
    passes = [f"--load-pass-plugin={plugin}", "--insert-before", "lower-simt", "cse"]
    assert cc.main(["-c", "b.mu", *passes]) == 0
    assert cc.main(["a.mu", "b.o"]) == 0
    dumping = f"--mlir-print-ir-after-all --mlir-print-ir-tree-dir={tmp_path / 'dumps'}"
    done = run(tmp_path / "a.out", options=f"{dumping} --mlir-timing --mlir-print-ir-after=nothing")
    assert (done.returncode, done.stderr.count("Execution time report")) == (0, 1)
    names = sorted(file.stem for file in Path("dumps").glob("*/*"))
    assert names == ["0_lower-simt", "1_cse", "2_lower-simt"]

    done = run(tmp_path / "a.out", options=f"--load-pass-plugin {plugin} --stats {plugin}")
    assert (done.returncode, "would overwrite" in done.stderr) == (2, True)
    assert plugin.read_text() == NOTHING
