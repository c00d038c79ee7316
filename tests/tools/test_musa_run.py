"""musa-run and musair.compile, as their users call them."""

import json
import pickle
import signal
import subprocess
import sysconfig
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import musair
from musair.passes.cse import Cse
from musair.tools.run import main

from support.kernels import source, zeros
from support.paths import EXAMPLES

pytestmark = pytest.mark.both_engines

ADD = EXAMPLES / "vector_add.mlir"
X, Y = np.arange(300, dtype=np.float32), np.full(300, 0.5, np.float32)


def identity(*types):
    names = [f"%a{n}" for n in range(len(types))]
    arguments = ", ".join(f"{name}: {type}" for name, type in zip(names, types, strict=True))
    listed = ", ".join(types)
    return f"func.func @f({arguments}) -> ({listed}) {{ return {', '.join(names)} : {listed} }}"


@pytest.fixture
def musa_run(tmp_path, monkeypatch, capfd):
    """Runs the command in a folder that holds x.npy and y.npy, and gives its status and output."""
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", X)
    np.save("y.npy", Y)

    def run(*words, text=None):
        if text is not None:
            Path("程序 1.mlir").write_text(text, "utf-8")
        status = main([str(ADD) if text is None else "程序 1.mlir", *words])
        return status, "".join(capfd.readouterr())

    return run


BOTH = ("--input", "x.npy", "--input", "y.npy")


def test_results_and_statistics(musa_run):
    assert musa_run(*BOTH, "--output", "sum.npy", "--stats", "stats.json") == (0, "")
    np.testing.assert_array_equal(np.load("sum.npy"), X + Y, strict=True)
    (launch,) = json.loads(Path("stats.json").read_text())["launches"]
    assert launch.keys() >= {"kernel", "shared_bytes", "cpu_seconds", "tme_bytes", "sqmma_ops"}
    assert np.prod(launch["grid"]) * np.prod(launch["block"]) >= len(X)


def test_a_difference_exits_4_and_leaves_the_output_alone(musa_run):
    np.save("wanted.npy", X + Y + (X == 7))
    Path("sum.npy").write_text("precious")
    status, said = musa_run(*BOTH, "--expect", "wanted.npy", "--output", "sum.npy")
    assert (status, Path("sum.npy").read_text()) == (4, "precious")
    assert "differs in 1 of 300 elements" in said and "at [7]: got 7.5, expected 8.5" in said
    assert musa_run(*BOTH, "--expect", "wanted.npy", "--atol", "1") == (0, "")


def test_large_integers_are_compared_exactly(musa_run):
    np.save("a.npy", np.int64(2**60))
    np.save("b.npy", np.int64(2**60 + 1))
    assert musa_run("--input", "a.npy", "--expect", "b.npy", text=identity("i64"))[0] == 4


def test_printed_results(musa_run):
    np.save("a.npy", np.asfortranarray(np.array([[1, 0.1], [np.nan, -2]], ">f4")))
    np.save("b.npy", np.uint8(255))
    np.save("c.npy", np.array([True, False]))
    files = [word for name in "abc" for word in ("--input", f"{name}.npy")]
    files += ["--signed", "1"]
    assert musa_run(*files, text=identity("memref<2x?xf32>", "i8", "memref<2xi1>")) == (
        0,
        "result 0: 2x2xf32\n[1.0, 0.1]\n[nan, -2.0]\nresult 1: i8\n-1\n"
        "result 2: 2xi1\n[true, false]\n",
    )


def test_bf16_travels_as_float32(musa_run):
    np.save("a.npy", np.float32([1.5, 1 + 2**-10]))
    assert (
        musa_run("--input", "a.npy", "--output", "a.npy", text=identity("memref<2xbf16>"))[0] == 0
    )
    np.testing.assert_array_equal(np.load("a.npy"), np.float32([1.5, 1]), strict=True)


def test_a_seed_gives_the_same_arguments_each_time(musa_run):
    assert musa_run("--seed", "1") == musa_run("--seed", "1") != musa_run("--seed", "2")


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (
            Y.astype(np.float64),
            "argument 1 is memref<?xf32> and needs float32 of shape (?,), got float64",
        ),
        (Y.reshape(2, -1), "got float32 of shape (2, 150)"),
        (np.array(["text"]), "argument 1 is memref<?xf32>"),
        (np.array([{}]), "y.npy is not a .npy file of numbers: Object arrays cannot be loaded"),
        (b"", "y.npy is not a .npy file of numbers: EOF: reading magic string"),
        (b"\x93NUMPY\x01\x00\x10\x00{'descr': (     ", "y.npy is not a .npy file of numbers: "),
        (None, "cannot read y.npy"),
    ],
)
def test_bad_arguments(musa_run, second, message):
    Path("y.npy").unlink()
    if isinstance(second, bytes):
        Path("y.npy").write_bytes(second)
    elif second is not None:
        np.save("y.npy", second)
    status, said = musa_run(*BOTH)
    assert status == 1 and message in said


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (BOTH[:2], 1, "'@main' has 2 arguments (memref<?xf32>, memref<?xf32>), got 1 --input"),
        ((*BOTH, "--output", "a", "--output", "b"), 1, "has 1 result (memref<?xf32>), got 2"),
        ((*BOTH, "--entry", "other"), 1, "no host function '@other'; choose the entry from main"),
        ((*BOTH, "--seed", "1"), 2, "either --input or --seed"),
        (("--sead", "1"), 2, "did you mean '--seed'?"),
        (("--timeout", "soon"), 2, "needs a number"),
    ],
)
def test_bad_command_lines(musa_run, words, status, message):
    found, said = musa_run(*words)
    assert found == status and message in said


def test_a_fault_exits_3(musa_run):
    text = source("memref.store %tid, %out[%t] : $out", {"out": zeros(31)})
    status, said = musa_run("--seed", "0", text=text)
    line = text.splitlines().index("memref.store %tid, %out[%t] : memref<31xi32, 1>") + 1
    assert status == 3 and said.startswith(
        f"程序 1.mlir:{line}:1: error: write of 4 bytes at element 31"
    )
    assert said.splitlines()[0].endswith("[out-of-bounds]") and "thread (31, 0, 0)" in said


ENDLESS = source(
    """%n = simt.printf "started%9000d", %tid : i32
  scf.for %k = %c0 to %c1000000000000 step %c1 {
    %old = simt.atomic add %out_ptr, %i1 : !musa.ptr<global>, i32
  }""",
    {"out": zeros(1)},
)


def test_a_timeout_says_what_was_running(musa_run):
    status, said = musa_run("--seed", "0", "--timeout", "0.5", text=ENDLESS)
    assert status == 124 and "error: timed out after 0.5 s in kernel 'kernel'" in said


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_is_shown_on_a_terminal_only(musa_run, monkeypatch, is_terminal):
    monkeypatch.setattr("musair.support.progress.DELAY_SECONDS", 0)
    monkeypatch.setattr("sys.stderr.isatty", lambda: is_terminal)
    status, said = musa_run(*BOTH, "--output", "sum.npy")
    assert (status, "add:" in said and "block/s" in said) == (0, is_terminal)


def test_ctrl_c_says_what_was_running(tmp_path):
    (tmp_path / "endless.mlir").write_text(ENDLESS)
    command = [Path(sysconfig.get_path("scripts"), "musa-run"), "endless.mlir", "--seed", "0"]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        # A shell starts background jobs with the signal ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stdout.read(7) == b"started"
        process.send_signal(signal.SIGINT)
        said = process.communicate()[1].decode()
    assert process.returncode == 130
    assert "endless.mlir:" in said and "kernel 'kernel' was running" in said


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_python_arguments_and_results():
    program = musair.compile(
        identity("memref<?xbf16>", "memref<0x2xi32>", "f32", "i8", "memref<f32>")
    )
    halves = np.array([1, 2], ml_dtypes.bfloat16)
    results = program(halves, np.zeros((0, 2), np.uint32), 2, -3, OnlyDLPack(np.array(4, "f4")))
    wanted = [halves, np.zeros((0, 2), np.int32), np.float32(2), np.int8(-3), np.float32(4)]
    assert [(r.dtype, r.shape, r.tolist()) for r in results] == [
        (each.dtype, each.shape, each.tolist()) for each in wanted
    ]
    with pytest.raises(musair.InputError, match=r"argument 3 is i8 .* got 256"):
        program(halves, np.zeros((0, 2), np.int32), 2, 256, np.float32(4))
    assert musair.compile("func.func @main() { return }")() is None


def test_a_fault_can_be_sent_to_another_process():
    program = musair.compile(source("memref.store %tid, %out[%t] : $out", {"out": zeros(31)}))
    with pytest.raises(musair.Fault) as caught:
        program(zeros(31))
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.kind, copy.element, str(copy)) == ("out-of-bounds", 31, str(caught.value))


@pytest.mark.parametrize(("second", "status"), [("no/b.npy", 1), (".", 1), ("./a.npy", 2)])
def test_outputs_are_written_all_or_none(musa_run, second, status):
    for name in ("a.npy", "s.json"):
        Path(name).write_text("precious")
    words = ("--seed", "1", "--stats", "s.json", "--output", "a.npy", "--output", second)
    assert musa_run(*words, text=identity("f32", "f32"))[0] == status
    assert Path("a.npy").read_text() == Path("s.json").read_text() == "precious"
    assert not list(Path().glob("*.tmp"))


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ("1x" * 70, "has rank 70; the limit is 32"),
        (f"{2**40}x" * 2, "--seed makes at most"),
        (f"0x{2**40}x{2**40}x", "--seed makes at most"),
        ("?x" * 8, "--seed makes at most"),
    ],
)
def test_arrays_that_numpy_cannot_make_are_refused(musa_run, shape, message):
    status, said = musa_run("--seed", "1", text=identity(f"memref<{shape}f32>"))
    assert status == 1 and message in said


def test_the_entry_may_be_spelled_as_in_the_ir(musa_run):
    assert musa_run(*BOTH, "--entry", "@main", "--output", "sum.npy") == (0, "")


@pytest.mark.parametrize(
    "after", [{"lower-simt": [Cse]}, {"lower-simt": Cse}, {"lower-simt": [None]}, [Cse()]]
)
def test_what_is_no_pass_is_refused_with_an_example(after):
    with pytest.raises(musair.MusairError, match=r"as in .*MyPass\(\)"):
        musair.compile(ADD, after=after)


def test_a_boolean_is_true_whenever_numpy_says_so():
    flags = np.uint8([0, 1, 2, 254]).view(bool)
    assert musair.compile(identity("memref<4xi1>"))(flags).tolist() == [False, True, True, True]
