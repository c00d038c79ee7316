"""The folder that --save-buffers writes."""

import json
import re

import ml_dtypes
import numpy as np
import pytest

import musair
from musair.diagnostics import Fault, InputError, MusairWarning
from musair.driver.program import run_program
from musair.tools import run

from support import cpp
from support.kernels import source

COUNTING = """
simt.kernel @count(%total: memref<2xi32, 1>) {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i32
  %old = memref.load %total[%c0] : memref<2xi32, 1>
  %new = arith.addi %old, %one : i32
  memref.store %new, %total[%c0] : memref<2xi32, 1>
  simt.return
}
func.func @main(%start: memref<2xi32>, %launches: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %d = musa.malloc() : memref<2xi32, 1>
  musa.memcpy host_to_device %d, %start : memref<2xi32, 1>, memref<2xi32>
  scf.for %i = %c0 to %launches step %c1 {
    musa.launch @count grid [1] block [1] args(%d : memref<2xi32, 1>)
  }
  return
}
"""


def count(folder, launches, text=COUNTING):
    musair.compile(text, save_buffers=folder)(np.int32([10, -1]), launches)


def files_in(folder):
    return sorted(str(each.relative_to(folder)) for each in folder.rglob("*") if each.is_file())


def index_of(folder):
    return [json.loads(line) for line in (folder / "launches.jsonl").read_text().splitlines()]


@pytest.mark.both_engines
def test_each_launch_is_saved_in_order_also_when_it_is_a_replay(tmp_path):
    count(tmp_path / "a" / "b", 12)
    launches = sorted((tmp_path / "a" / "b").glob("*-count"))
    for moment, first in (("before", 10), ("after", 11)):
        found = [np.load(each / moment / "total.npy").tolist() for each in launches]
        assert found == [[first + number, -1] for number in range(12)]
    file = "000001-count/after/total.npy"
    assert index_of(tmp_path / "a" / "b")[3] == {
        "launch": 1,
        "moment": "after",
        "kernel": "count",
        "line": 16,
        "buffers": [{"name": "total", "allocation": "d", "type": "2xi32", "file": file}],
    }


def test_a_run_replaces_the_earlier_one_and_leaves_the_users_files(tmp_path):
    count(tmp_path, 3)
    own = ["000002-count/notes.txt", "mine.npy"]
    for name in own:
        (tmp_path / name).write_text("mine")
    with (tmp_path / "launches.jsonl").open("a") as index:
        index.write('{"launch": 3, "mom')
    count(tmp_path, 1)
    saved = ["000000-count/after/total.npy", "000000-count/before/total.npy", "launches.jsonl"]
    assert files_in(tmp_path) == sorted(own + saved)
    assert not (tmp_path / "000001-count").exists()


@pytest.mark.parametrize(
    ("name", "text"),
    [("000000-count/after/mine.npy", ""), ("launches.jsonl", "[1]\n"), ("launches.jsonl", "x")],
)
def test_a_file_that_could_pass_for_the_runs_is_refused(tmp_path, name, text):
    count(tmp_path, 1)
    (tmp_path / name).write_text(text)
    before = files_in(tmp_path)
    with pytest.raises(InputError, match=f"{name} is not from --save-buffers"):
        count(tmp_path, 1)
    assert files_in(tmp_path) == before and (tmp_path / name).read_text() == text


def test_an_index_cannot_name_other_files_for_removal(tmp_path):
    (folder := tmp_path / "saved").mkdir()
    (tmp_path / "mine.npy").touch()
    (folder / "launches.jsonl").write_text('{"buffers": [{"file": "../mine.npy"}]}\n')
    count(folder, 0)
    assert files_in(tmp_path) == ["mine.npy", "saved/launches.jsonl"]


def test_names_become_safe_and_distinct_files(tmp_path):
    text = re.sub(r"@count\b", f'@"../你 {"k" * 300}"', COUNTING)
    text = text.replace("(%total: ", "(%Total: memref<2xi32, 1>, %total: ")
    count(tmp_path, 1, text.replace("(%d : ", "(%d, %d : memref<2xi32, 1>, "))
    (launch,) = tmp_path.glob("000000-*")
    assert launch.name.startswith("000000-_你_kkk")
    assert files_in(launch / "after") == ["Total.npy", "total.2.npy"]


@pytest.mark.both_engines
def test_narrow_floats_are_saved_as_f32(tmp_path):
    x = np.float32([0.5, -448, 3])
    text = source("", {"x": x}).replace("f32", "f8E4M3FN")
    musair.compile(text, save_buffers=tmp_path)(x.astype(ml_dtypes.float8_e4m3fn))
    np.testing.assert_array_equal(np.load(tmp_path / "000000-kernel/after/x.npy"), x, strict=True)
    assert index_of(tmp_path)[0]["buffers"][0]["type"] == "3xf8E4M3FN"


FAULTING = source(
    "memref.store %i7, %x[%c1] : $x\nmemref.store %i7, %x[%c9] : $x",
    {"x": np.zeros(2, np.int32)},
    block=1,
)


def test_a_fault_leaves_the_buffers_as_they_were_then(tmp_path):
    (tmp_path / "in.mlir").write_text(re.sub("musa.memcpy host_to_device.*", "", FAULTING))
    words = [str(tmp_path / "in.mlir"), "--seed=0", f"--save-buffers={tmp_path}"]
    assert run.main(words) == 3
    launch = tmp_path / "000000-kernel"
    assert np.load(launch / "fault/x.npy")[1] == 7 and not (launch / "after").exists()
    assert np.load(launch / "before/undefined/x.npy").tolist() == [True, True]
    assert np.load(launch / "fault/undefined/x.npy").tolist() == [True, False]


@pytest.mark.both_engines
def test_a_failure_to_write_does_not_hide_a_fault(tmp_path):
    def block_the_folder(event):
        if event.moment == "fault":
            (tmp_path / "000000-kernel/fault").touch()

    program = musair.compile(FAULTING, save_buffers=tmp_path)
    with pytest.warns(MusairWarning, match="cannot write"), pytest.raises(Fault):
        run_program(program, [np.int32([0, 0])], on_launch=block_the_folder)


def test_bad_folders(tmp_path, capsys):
    (program := tmp_path / "in.mlir").write_text(COUNTING)
    count(tmp_path, 1)
    saved = tmp_path / "000000-count/after/total.npy"
    for status, words, message in [
        (1, ["--seed=0", f"--save-buffers={program}"], "which is not a folder"),
        (1, ["--seed=0", f"--save-buffers={program}/x"], "cannot write"),
        (2, ["--seed=0", "--save-buffers=-"], "needs the name of a folder"),
        (2, [f"--input={saved}", f"--save-buffers={tmp_path}"], "would replace the input"),
        (2, [f"--output={saved}", f"--save-buffers={tmp_path}"], "would replace the output"),
        (2, [f"--stats={tmp_path}/launches.jsonl", f"--save-buffers={tmp_path}"], "the output"),
    ]:
        assert run.main([str(program), *words]) == status
        assert message in capsys.readouterr().err
    assert saved.exists() and program.read_text() == COUNTING


def test_the_reruns_that_measure_noise_save_nothing(tmp_path):
    (tmp_path / "in.mlir").write_text(source("", {"x": (x := np.float32([1, 2]))}))
    np.save(tmp_path / "x.npy", x)
    np.save(tmp_path / "wrong.npy", x + 1)
    words = [f"{tmp_path}/in.mlir", f"--input={tmp_path}/x.npy", f"--expect={tmp_path}/wrong.npy"]
    assert run.main([*words, f"--save-buffers={tmp_path}"]) == 4
    np.testing.assert_array_equal(np.load(tmp_path / "000000-kernel/before/x.npy"), x)


CPP = """
#include <musa_runtime.h>
struct Pair { short *inner; int count; };
__device__ int calls;
template <class T> __global__ void fill(T *values, char *unused, Pair pair) {
  values[threadIdx.x] = threadIdx.x + 0.5;
  pair.inner[threadIdx.x] = 1;
  atomicAdd(&calls, 1);
}
int main() {
  float *managed;
  short *d_shorts;
  musaMallocManaged(&managed, 12);
  musaMalloc(&d_shorts, 4);
  managed[0] = managed[1] = managed[2] = 9;
  for (int i = 0; i < 3; i++) fill<<<1, 2>>>(managed + 1, nullptr, Pair{d_shorts, 2});
  musaDeviceSynchronize();
}
"""


@pytest.mark.cpp
def test_a_cpp_program(tmp_path):
    (tmp_path / "fill.mu").write_text(CPP)
    cpp.build(tmp_path / "fill.mu", "-o", tmp_path / "fill")
    done = cpp.run(tmp_path / "fill", options="--save-buffers saved", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    first, _, last = sorted(tmp_path.glob("saved/*-fill*"))
    assert np.load(first / "before/values.npy").tolist() == [9, 9]
    found = {each.stem: np.load(each).tolist() for each in last.glob("after/*.npy")}
    assert found == {"values": [0.5, 1.5], "d_shorts": [1, 0, 1, 0], "calls": 6}
