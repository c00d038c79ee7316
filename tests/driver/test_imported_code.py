"""Device code is imported once, by the build, and runs take it from the cache."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from musair.cpp.bundle import compress
from musair.cpp.compilation import Compiler, Flags
from musair.diagnostics import InputError
from musair.driver.imported_code import ImportedCode
from musair.hardware.targets import DEFAULT_TARGET
from musair.support.cache import caching
from musair.tools import cc
from musair.upstream.snapshot import take_snapshot

from support.cpp import run

pytestmark = pytest.mark.cpp

SOURCE = """
__device__ int total, scale = 3;
__shared__ int common[10000];
__device__ __attribute__((noinline)) int peek(int at) { return common[at] * scale; }
__global__ void first() { total = 1, common[0] = 2, total += peek(0); }
__global__ void second() { common[1] = scale; printf("%d\\n", common[1] + total + MORE); }
int main() { first<<<1, 1>>>(), second<<<1, 1>>>(); }
"""


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    source = tmp_path_factory.mktemp("imported") / "k.mu"
    source.write_text(SOURCE)
    text = source.with_suffix(".ll")
    with Compiler(Flags([["-DMORE=0"]])).device(source, DEFAULT_TARGET, text, []) as job:
        job.finish()
    return compress(text.read_text())


def contents(code):
    modules = [*map(code.kernel, code.outline.kernels), code.variables()]
    return code.outline, list(map(take_snapshot, modules))


def test_a_run_gets_from_the_cache_what_it_would_import(text, cache, monkeypatch):
    with caching(False):
        wanted = contents(ImportedCode([text], "mp_31"))
    ImportedCode([text], "mp_31").import_all()
    monkeypatch.setattr("musair.cpp.importer.Importer", None)
    assert contents(ImportedCode([text], "mp_31")) == wanted


def test_damaged_entries_are_made_again(text, cache):
    ImportedCode([text], "mp_31").import_all()
    wanted, entries = contents(ImportedCode([text], "mp_31")), list(cache.glob("imported/*"))
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:-9])
    assert entries and contents(ImportedCode([text], "mp_31")) == wanted


def test_a_refusal_comes_each_time_and_only_for_its_target(text, cache):
    ImportedCode([text], "mp_31").import_all()
    for _ in range(2):
        with pytest.raises(InputError, match="40000"):
            ImportedCode([text], "mp_21").import_all()


def test_each_command_loads_only_what_it_needs(tmp_path, monkeypatch):
    def build(*flags):
        command = [Path(sys.executable).with_name("musa-cc"), tmp_path / "k.mu", *flags]
        return subprocess.run(command, capture_output=True, text=True, check=True).stderr

    def ran(options=""):
        done = run("./a.out", options=options)
        return done.stdout, "musair.cpp.importer" in done.stderr, "lower_simt" in done.stderr

    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MUSAIR_CACHE", raising=False)
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    # No earlier run of this test has left the same code in the cache.
    Path("k.mu").write_text(f"{SOURCE}__device__ char u{os.urandom(8).hex()};\n#warning mind\n")
    assert "xdsl" in build("-DMORE=0")
    assert "xdsl" not in (again := build("-DMORE=0")) and "warning: mind" in again
    assert [ran(), ran()] == [("10\n", False, True), ("10\n", False, False)]
    assert ran("--no-cache") == ("10\n", True, True)
    assert "xdsl" in build("-DMORE=0", "-c", "--no-cache")
    build("-DMORE=1")
    assert ran()[0] == "11\n"
    Path("k.mu").write_text("int main() {}")
    assert "xdsl" not in build()


def test_a_wrong_guess_about_shared_memory_repeats_only_host_code(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("pin.h").write_text("#define PIN(p) musaMallocHost(&p, 4)\n#warning mind\n")
    Path("k.mu").write_text('#include "pin.h"\nint main() { int* p; return PIN(p); }')
    assert cc.main(["-v", "k.mu"]) == 0
    shown = capsys.readouterr().err
    counted = "--cuda-device-only", "--cuda-host-only", "-fsanitize=thread", "warning: mind"
    assert list(map(shown.count, counted)) == [1, 2, 1, 1]
