"""A second compile skips the work, and never gives a stale answer."""

import os
import signal
import subprocess
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from xdsl.dialects.builtin import ArrayAttr, FloatAttr, StringAttr, f32
from xdsl.ir import Block
from xdsl.passes import ModulePass

import musair
from musair.dialects.hints import INLINE
from musair.driver import loading, pipeline_run, plugins
from musair.driver.source import load_module
from musair.support import cache as store
from musair.tools import run
from musair.upstream import arith

from support.paths import ROOT

X = np.arange(8, dtype=np.float32)


def scaling(factor):
    return f"""
func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {{
  %y = linalg.map ins(%x : tensor<8xf32>) outs(%x : tensor<8xf32>) (%v: f32, %out: f32) {{
    %factor = arith.constant {factor:.1f} : f32
    %product = arith.mulf %v, %factor : f32
    linalg.yield %product : f32
  }}
  return %y : tensor<8xf32>
}}"""


@pytest.fixture
def work(cache, monkeypatch):
    """Names each parse and each pass that is run."""
    done, parse, transform = [], loading.load_text, pipeline_run.PipelineRun._transform
    monkeypatch.setattr(plugins, "_dialects_in_use", {})
    monkeypatch.setattr(plugins, "_file_dialects", {})
    monkeypatch.setattr(
        loading, "load_text", lambda *a, **k: done.append("parse") or parse(*a, **k)
    )
    monkeypatch.setattr(
        pipeline_run.PipelineRun,
        "_transform",
        lambda self, step: done.append(step.name) or transform(self, step),
    )
    return done


@pytest.mark.parametrize("form", ["text", "file", "module"])
def test_a_second_compile_does_no_work_until_the_input_changes(work, tmp_path, form):
    def compiled(factor):
        work.clear()
        (file := tmp_path / "scale.mlir").write_text(text := scaling(factor))
        os.utime(file, (0, 0))
        return musair.compile({"text": text, "file": file, "module": load_module(text)}[form])

    for factor, is_known in [(3, False), (3, True), (5, False), (3, True)]:
        assert_array_equal(compiled(factor)(X), factor * X)
        assert (work == []) == is_known


@pytest.mark.parametrize("option", [{"target": "mp_22"}, {"allow_tf32": True}, {"entry": "main"}])
def test_another_option_compiles_anew(work, option):
    musair.compile(scaling(3))
    musair.compile(scaling(3), **option)
    assert work.count("parse") == 2


def test_other_code_of_musair_compiles_anew(work, monkeypatch):
    musair.compile(scaling(3))
    monkeypatch.setattr(store, "code_version", lambda: "another")
    musair.compile(scaling(3))
    assert work.count("parse") == 2


def test_the_version_follows_each_file_of_the_package(monkeypatch, tmp_path):
    (tmp_path / "support").mkdir()
    (header := tmp_path / "support" / "deep.h").write_text("1")
    monkeypatch.setattr(store, "__file__", str(tmp_path / "support" / "cache.py"))
    version = store.code_version.__wrapped__
    # The file is newer than the code that is running.
    assert version() != version()
    monkeypatch.setattr(store, "IMPORTED_AT", float("inf"))
    assert (first := version()) == version()
    header.write_text("22")
    assert version() != first


def test_the_signature_is_that_of_the_input(work):
    text = """
    func.func @main(%b: tensor<2xbf16>, %i: i8, %m: memref<1xi8>) -> (tensor<2xbf16>, i8) {
      %c0 = arith.constant 0 : index
      memref.store %i, %m[%c0] : memref<1xi8>
      return %b, %i : tensor<2xbf16>, i8
    }"""
    for signs, expected in [({"unsigned": [1]}, 255), ({"signed": [1]}, -1)] * 2:
        cell = np.zeros(1, np.int8)
        halves, number = musair.compile(text, **signs)(X[:2], -1, cell)
        assert (halves.dtype, number, cell[0]) == (ml_dtypes.bfloat16, expected, -1)
    assert work.count("parse") == 2


def test_a_fault_reads_the_same_on_a_hit(work):
    text = """func.func @main(%m: memref<4xf32>, %i: index) -> f32 {
      %v = memref.load %m[%i] : memref<4xf32>
      return %v : f32
    }"""
    said = []
    for _ in range(2):
        with pytest.raises(musair.Fault, match=r"%v = memref\.load") as raised:
            musair.compile(text)(X[:4], 4)
        said.append(str(raised.value))
    assert (said[0], work.count("parse")) == (said[1], 1)


@dataclass(frozen=True)
class SetFactor(ModulePass):
    """Takes its factor from where no key can see it."""

    name = "set-factor"

    def apply(self, ctx, op):
        for each in op.walk():
            if isinstance(each, arith.ConstantOp) and each.value == FloatAttr(3.0, f32):
                each.value = FloatAttr(float(os.environ["FACTOR"]), f32)


@pytest.mark.parametrize(
    ("side", "anchor", "rerun"),
    [
        ("before", "convert-linalg-to-tile", []),
        ("after", "convert-linalg-to-tile", []),
        ("after", "lower-simt", []),
        ("before", "outline-kernels", ["fuse-linalg", "outline-kernels"]),
    ],
)
def test_a_users_pass_always_runs_and_the_rest_is_kept(work, monkeypatch, side, anchor, rerun):
    for factor in (5, 7, 5):
        work.clear()
        monkeypatch.setenv("FACTOR", str(factor))
        program = musair.compile(scaling(3), **{side: {anchor: [SetFactor()]}})
        assert_array_equal(program(X), factor * X)
    assert sorted(work) == sorted(["set-factor", *rerun])


PLUGIN = """
from xdsl.dialects.builtin import FloatAttr, f32
from xdsl.passes import ModulePass
from musair.upstream import arith
from factors import FACTOR

class Scale(ModulePass):
    name = "scale"

    def apply(self, ctx, op):
        for each in op.walk():
            if isinstance(each, arith.ConstantOp) and each.value == FloatAttr(3.0, f32):
                each.value = FloatAttr(FACTOR + OFFSET, f32)
"""


def test_editing_a_plugin_or_what_it_imports_gives_a_fresh_result(cache, tmp_path):
    (tmp_path / "scale.mlir").write_text(scaling(3))
    np.save(tmp_path / "x.npy", X)
    command = [Path(sys.executable).with_name("musa-run"), "scale.mlir", "--input", "x.npy"]
    command += ["--output", "y.npy", "--load-pass-plugin", "plugin.py"]
    command += ["--insert-after", "convert-linalg-to-tile", "scale"]
    for factor, offset in [(4, 0), (4, 10), (500, 10)]:
        for name, text in [
            ("plugin", f"{PLUGIN}OFFSET = {offset}"),
            ("factors", f"FACTOR = {factor}"),
        ]:
            if not (file := tmp_path / f"{name}.py").exists() or file.read_text() != text:
                file.write_text(text)
        subprocess.run(command, cwd=tmp_path, check=True)
        assert_array_equal(np.load(tmp_path / "y.npy"), (factor + offset) * X)


def test_a_model_with_torch_mlirs_unused_seed_is_kept(work):
    seed = "ml_program.global private mutable @global_seed(dense<0> : tensor<i64>) : tensor<i64>"
    for _ in range(2):
        assert_array_equal(musair.compile(seed + scaling(3))(X), 3 * X)
    assert work.count("parse") == 1


def test_what_a_plugin_imports_is_in_the_key(work, tmp_path, monkeypatch):
    """It may have patched musair."""
    monkeypatch.setattr(plugins, "_stamps", {})
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "plugin.py").write_text(PLUGIN)
    versions = {plugins.plugins_version()}
    for text in ("FACTOR = 1", "FACTOR = 22"):
        plugins._stamps.clear()
        (tmp_path / "factors.py").write_text(text)
        plugins.Registry().load_file(tmp_path / "plugin.py")
        del sys.modules["factors"]
        versions.add(plugins.plugins_version())
        musair.compile(scaling(3))
    assert (len(versions), work.count("parse")) == (3, 2)


def test_nothing_is_kept_of_ir_that_needs_a_plugins_dialect(work, cache, tmp_path):
    (tmp_path / "toy.py").write_text("""
from xdsl.ir import Dialect, ParametrizedAttribute
from xdsl.irdl import irdl_attr_definition

@irdl_attr_definition
class Mark(ParametrizedAttribute):
    name = "toy.mark"

Toy = Dialect("toy", [], [Mark])
""")
    plugins.Registry().load_file(tmp_path / "toy.py")
    marked = f"module attributes {{toy.mark = #toy.mark}} {{ {scaling(3)} }}"
    assert_array_equal(musair.compile(marked)(X), 3 * X)
    assert not list(cache.glob("lowered/*"))
    # That says nothing about the next program of the process.
    for is_known in (False, True):
        work.clear()
        assert_array_equal(musair.compile(scaling(3))(X), 3 * X)
        assert (work == []) == is_known


def test_remarks_come_out_the_same_on_a_hit(work, tmp_path, capsys):
    (file := tmp_path / "product.mlir").write_text("""
    func.func @main(%a: tensor<16x16xf32>) -> tensor<16x16xf32> {
      %c = linalg.matmul ins(%a, %a : tensor<16x16xf32>, tensor<16x16xf32>)
                         outs(%a : tensor<16x16xf32>) -> tensor<16x16xf32>
      return %c : tensor<16x16xf32>
    }""")
    said = []
    for flags in ([], ["--remarks"], ["--remarks"], []):
        assert run.main([str(file), "--seed", "1", *flags]) == 0
        said.append(capsys.readouterr().err)
    assert "remark: " in said[1]
    assert (said, work.count("parse")) == (["", said[1], said[1], ""], 2)


def doubtful_module():
    module = load_module((ROOT / "lit_tests/frozen/vf.mlir").read_text())
    next(op for op in module.ops if op.name == "vf.func").attributes[INLINE] = StringAttr("always")
    return module


def test_a_warning_that_is_made_an_error_is_raised_as_it_is_on_a_miss_and_on_a_hit(work):
    for _ in range(2):
        with warnings.catch_warnings(action="error"), pytest.raises(musair.MusairWarning):
            musair.compile(doubtful_module())
        with warnings.catch_warnings(action="ignore"):
            musair.compile(doubtful_module())


SPOILERS = {
    "got 2 blocks": lambda module: module.body.add_block(Block()),
    "got 0 blocks": lambda module: module.body.detach_block(module.body.block),
    "should be a string": lambda module: module.body.block.first_op.properties.update(
        sym_name=ArrayAttr([StringAttr("main")])
    ),
}


@pytest.mark.parametrize("message", SPOILERS)
def test_a_module_that_is_malformed_is_refused_before_it_has_a_key(work, message):
    musair.compile(module := load_module(scaling(3)))
    SPOILERS[message](module)
    with pytest.raises(musair.InputError, match=message):
        musair.compile(module)


def test_a_warning_comes_again_on_a_hit_though_it_was_filtered(work):
    module = doubtful_module()
    with warnings.catch_warnings(action="ignore"):
        musair.compile(module)
    work.clear()
    with pytest.warns(musair.MusairWarning, match="is ignored on a VF function"):
        musair.compile(module)
    assert work == []


def test_passes_warn_only_in_the_way_that_the_cache_hears():
    folders = ["passes", "tensor_graph", "analysis", "verify", "dialects", "upstream", "cpp"]
    files = [file for folder in folders for file in (ROOT / "musair" / folder).rglob("*.py")]
    assert [file for file in files if "warnings.warn" in file.read_text()] == []


DAMAGES = {
    "empty": lambda data, other: b"",
    "cut short": lambda data, other: data[:-1],
    "one byte": lambda data, other: data.replace(b"main", b"mein", 1),
    "another's": lambda data, other: other,
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_entry_is_rebuilt(work, cache, damage):
    musair.compile(scaling(3))
    (entry,) = cache.glob("lowered/*")
    musair.compile(scaling(5))
    (other,) = set(cache.glob("lowered/*")) - {entry}
    entry.write_bytes(DAMAGES[damage](entry.read_bytes(), other.read_bytes()))
    for _ in range(2):
        assert_array_equal(musair.compile(scaling(3))(X), 3 * X)
    assert work.count("parse") == 3


@pytest.mark.parametrize("way", ["keyword", "flag", "variable"])
def test_it_can_be_turned_off(cache, tmp_path, monkeypatch, way):
    if way == "variable":
        monkeypatch.setenv("MUSAIR_CACHE", "off")
    if way == "flag":
        (file := tmp_path / "scale.mlir").write_text(scaling(3))
        assert run.main([str(file), "--seed", "1", "--engine", "native", "--no-cache"]) == 0
    else:
        program = musair.compile(scaling(3), engine="native", cache=way != "keyword")
        assert_array_equal(program(X), 3 * X)
    assert not list(cache.glob("*/*"))


def test_clearing_keeps_only_libmusart(cache):
    store.write_entry("kind", "key", b"data")
    store.cached(cache / "home" / "a.pch", Path.touch)
    library = store.cached(cache / "home" / "lib" / "libmusart.so", Path.touch)
    with pytest.raises(SystemExit, match="0"):
        run.main(["--clear-cache"])
    assert [each for each in cache.glob("*/*") if each.is_file()] == []
    assert library.exists()


def test_it_stays_within_its_limit_and_keeps_what_is_used(cache, monkeypatch):
    monkeypatch.setattr(store, "MOST_BYTES", limit := 4 << 20)
    store.write_entry("kind", "favourite", b"kept")
    for number in range(60):
        store.write_entry("kind", str(number), bytes(number * 9000))
        assert sum(each.stat().st_size for each in cache.glob("*/*")) <= limit
        assert store.read_entry("kind", "favourite") == b"kept"
    assert store.read_entry("kind", "0") is None
    assert store.read_entry("kind", "59") == bytes(59 * 9000)


def test_it_is_private(cache):
    cache.mkdir(parents=True)
    cache.chmod(0o777)
    store.write_entry("kind", "key", b"weights")
    assert {each.stat().st_mode & 0o077 for each in (cache, *cache.glob("kind/**/*"))} == {0}


def test_a_killed_writer_leaves_the_old_entry_and_its_draft_is_swept_up(cache):
    store.write_entry("kind", "key", b"old")
    script = """if True:
        import os, pathlib, signal
        from musair.support import cache
        pathlib.Path.replace = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
        cache.write_entry("kind", "key", b"new")"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    assert (store.read_entry("kind", "key"), len(list(cache.glob("kind/*")))) == (b"old", 2)
    store.clear()
    assert list(cache.glob("kind/*")) == []
