"""musa-cc's flags and linking, and how a built program and its Python process end."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from musair.cpp.toolchain import Toolchain
from musair.tools import cc

from support.cpp import build, marked_lines, run
from support.paths import DATA

pytestmark = pytest.mark.cpp

MISTAKES = DATA / "cpp/mistakes.mu"


@pytest.fixture(scope="module")
def mistakes(tmp_path_factory):
    program = tmp_path_factory.mktemp("mistakes") / "program"
    build(MISTAKES, "-o", program)
    return program


@pytest.mark.parametrize(
    ("mistake", "kind", "words"),
    [
        ("unset_local", "uninitialized", ""),
        ("local_overrun", "out-of-bounds", "'window'"),
        ("host_pointer", "invalid-access", ""),
        ("long_copy", "out-of-bounds", "'device'"),
        ("direction", "invalid-access", "must be device memory"),
        ("unmapped", "invalid-access", "cannot be read"),
        ("wrong_free", "invalid-free", "'pinned'"),
        ("dereference", "invalid-access", "musaMemcpy"),
        ("stale", "use-after-free", "'pinned'"),
        ("unfetched", "invalid-launch", "2048 threads"),
    ],
)
def test_fault_names_its_line(mistakes, mistake, kind, words):
    done = run(mistakes, mistake)
    (line,) = marked_lines(MISTAKES, mistake)
    has_line = shutil.which("addr2line") or mistake not in ("dereference", "stale")
    place = rf".*mistakes.mu:{line}:\d+: " if has_line else ""
    assert re.match(rf"{place}error: .*{words}.*\[{kind}\]\n", done.stderr), done.stderr
    assert (done.returncode, done.stdout) == (3, "started\n")


def test_options_and_own_status(mistakes, tmp_path):
    done = run(mistakes, "unset_local", options="--no-check --stats 'a b.json'", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (42, "")
    launches = json.loads((tmp_path / "a b.json").read_text())["launches"]
    assert [(each["kernel"], each["grid"][0]) for each in launches] == [("local", 1), ("store", 2)]


@pytest.mark.parametrize(
    ("mistake", "options", "status", "words"),
    [
        ("own_crash", "", -signal.SIGSEGV, ""),
        ("idle", "--timeout 0.5", 124, "0.5 seconds"),
        ("none", "--no-chek", 2, "in MUSAIR_OPTIONS: unknown flag '--no-chek'; did you mean"),
    ],
)
def test_other_endings(mistakes, mistake, options, status, words):
    done = run(mistakes, mistake, options=options)
    assert done.returncode == status
    assert words in done.stderr


@pytest.mark.parametrize(
    ("victim", "number", "status"),
    [
        ("program", signal.SIGKILL, -9),
        ("program", signal.SIGINT, 130),
        ("python", signal.SIGTERM, 70),
    ],
)
def test_neither_process_outlives_the_other(mistakes, victim, number, status):
    with subprocess.Popen([mistakes, "idle"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as it:
        assert it.stdout.readline() == b"started\n"
        os.kill(it.pid if victim == "program" else child_of(it.pid), number)
        # Both hold the pipes, so this returns only when both have gone.
        it.communicate(timeout=100)
    assert it.returncode == status


def child_of(parent):
    for status in Path("/proc").glob("[0-9]*/status"):
        try:
            if f"PPid:\t{parent}\n" in status.read_text():
                return int(status.parent.name)
        except OSError:
            continue
    raise AssertionError("the program has no child")


PART = """
static __device__ int bonus = BONUS;
static __global__ void add(int* x) { *x += bonus; }
extern "C" void NAME(int* x) { add<<<1, 1>>>(x); }
"""
MAIN = """
#include <musa_runtime.h>
#include <stdio.h>
#ifdef __cplusplus
extern "C"
#endif
void first(int*), second(int*);
int main(void) {
  int *x, result = 1;
  musaMalloc((void**)&x, 4);
  musaMemcpy(x, &result, 4, musaMemcpyHostToDevice);
  first(x), second(x);
  musaMemcpy(&result, x, 4, musaMemcpyDeviceToHost);
  printf("%d %s\\n", result, musaGetErrorName(musaFree(x)));
}
"""


def test_objects_libraries_and_another_compiler(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, text in {"part.txt": PART, "main.cpp": MAIN, "main.c": MAIN}.items():
        Path(name).write_text(text)
    build("-c", "-MD", "-DNAME=first", "-DBONUS=20", "-x", "musa", "part.txt", "--musa-path=/none")
    assert Path("part.d").read_text().startswith("part.o:")
    build(
        "-shared", "-fPIC", "-DNAME=second", "-DBONUS=300", "-xmusa", "part.txt", "-olibsecond.so"
    )
    parts = ["part.o", "-L.", "-lsecond", f"-Wl,-rpath,{tmp_path}", "-lmusart"]
    build("main.c", *parts, "-L/usr/local/musa/lib")
    build("--print-musa-path")
    home = capsys.readouterr().out.strip()
    sdk = [f"-I{home}/include", f"-L{home}/lib", f"-Wl,-rpath,{home}/lib"]
    subprocess.run([*Toolchain.find().linker, "main.cpp", *sdk, *parts, "-o", "b.out"], check=True)
    if shutil.which("g++"):
        subprocess.run(["g++", "-std=c++11", "main.cpp", *sdk, *parts, "-o", "b.out"], check=True)
    assert [run(name).stdout for name in ("./a.out", "./b.out")] == ["321 musaSuccess\n"] * 2


def test_device_code_links_across_files(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("a.mu").write_text(
        "__device__ int base = 5; static __device__ int own() { return 100; }\n"
        '__device__ int far(int x) { printf("far "); return x + own(); }'
    )
    Path("b.mu").write_text(
        "extern __device__ int base; __device__ int far(int);\n"
        "static __device__ int own() { return 20; }\n"
        'static __global__ void k() { printf("%d", far(base + own())); }\n'
        "int main() { k<<<1, 1>>>(); }"
    )
    assert cc.main(["a.mu", "b.mu"]) == 1
    assert "b.mu:3:43: error: the device function 'far' is not defined" in capsys.readouterr().err
    build("-fgpu-rdc", "a.mu", "b.mu")
    assert run("./a.out").stdout == "far 125"


def test_musa_run_builds_and_runs(tmp_path):
    source = tmp_path / "说 明.mu"
    source.write_text(
        '__global__ void k() { printf("%d\\n", warpSize); assert(!threadIdx.x); }\n'
        "#if defined(__MUSA_ARCH__) && __MUSA_ARCH__ != 220\n#error\n#endif\n"
        '#include "main.h"',
        encoding="utf-16",
    )
    (tmp_path / "main.h").write_text("int main() { k<<<1, 2>>>(); }  // 入口", encoding="utf-16")
    done = run(Path(sys.executable).with_name("musa-run"), source, "--target", "mp_22")
    assert (done.returncode, done.stdout) == (3, "128\n" * 2)
    assert re.match(
        rf"{source}:1:\d+: error: .*!threadIdx.x.*\[assert\]\n__global__ void", done.stderr
    )


@pytest.mark.parametrize(
    ("words", "status", "printed"),
    [
        (["--version"], 0, "clang version"),
        (["-help"], 0, "--offload-arch"),
        (["--help-hidden"], 0, "--musa-libdevice-path"),
        ([], 2, "no input files"),
        (["x.mu", "-o"], 2, "'-o' needs a value"),
        (["x.mu", "--offload-arch=sm_80"], 2, "unknown target 'sm_80'"),
        (["x.mu", "--ofload-arch=mp_22"], 2, "did you mean '--offload-arch'"),
        (["-c", "x.mu", "y.mu", "-o", "z.o"], 2, "only one"),
        (["missing.mu"], 1, "cannot read missing.mu"),
        ([str(MISTAKES), "-o", str(MISTAKES)], 2, "would overwrite"),
    ],
)
def test_command_line(words, status, printed, capsys):
    assert cc.main(words) == status
    assert printed in "".join(capsys.readouterr())


def test_no_compiler(monkeypatch, capsys):
    monkeypatch.setenv("MUSAIR_CLANG", "true")
    assert cc.main([str(MISTAKES)]) == 1
    assert "no clang 14 or later" in capsys.readouterr().err


def test_start_up_leaves_the_slowest_import_out():
    modules = "musair.musart.server, musair.interpreter.engine, sys"
    done = run(sys.executable, "-c", f"import {modules}; print('ml_dtypes' in sys.modules)")
    assert done.stdout == "False\n"
