"""What an entry gives besides plain results: written arguments, and integers with no sign."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import musair
from musair.analysis.written_arguments import written_arguments
from musair.diagnostics import UsageError
from musair.driver.foreign_arrays import type_code
from musair.driver.signature import find_entry
from musair.driver.source import load_module
from musair.tools import run

pytestmark = pytest.mark.both_engines

BUFFER = "memref<4xf32>"
DEVICE = "memref<4xf32, 1>"


def entry(body, results=""):
    return f"""
    func.func private @peek(%m: {BUFFER}) -> {BUFFER} {{
      %c = arith.constant 0 : index
      %v = memref.load %m[%c] : {BUFFER}
      return %m : {BUFFER}
    }}
    func.func private @move(%from: {BUFFER}, %to: {BUFFER}) {{
      memref.copy %from, %to : {BUFFER} to {BUFFER}
      return
    }}
    func.func private @release(%m: {BUFFER}) {{
      memref.dealloc %m : {BUFFER}
      return
    }}
    func.func @main(%a: {BUFFER}, %b: {BUFFER}) -> ({results}) {{
      %i = arith.constant 1 : index
      %seven = arith.constant 7.0 : f32
      %true = arith.constant true
      {body}
      {"" if results else "return"}
    }}"""


def store(name):
    return f"memref.store %seven, %{name}[%i] : {BUFFER}\n"


COPY = entry(f"memref.copy %a, %b : {BUFFER} to {BUFFER}")


@pytest.mark.parametrize(
    ("text", "written"),
    [
        (entry(f"%v = memref.load %a[%i] : {BUFFER}"), []),
        (entry(store("a")), [0]),
        (COPY, [1]),
        (entry(store("a") + store("b") + f"return %a : {BUFFER}", BUFFER), [1]),
        (entry(store("a") + f"memref.dealloc %a : {BUFFER}"), []),
        (entry(store("a") + f"func.call @release(%a) : ({BUFFER}) -> ()"), []),
        (entry(f"func.call @move(%b, %a) : ({BUFFER}, {BUFFER}) -> ()"), [0]),
        (entry(f"%r = func.call @peek(%a) : ({BUFFER}) -> {BUFFER}"), []),
        (entry(f"%r = func.call @peek(%a) : ({BUFFER}) -> {BUFFER}\n" + store("r")), [0]),
        (entry(f"%r = arith.select %true, %a, %b : {BUFFER}\n" + store("r")), [0, 1]),
        (entry(f"cf.br ^next(%b : {BUFFER})\n^next(%r: {BUFFER}):\n" + store("r")), [1]),
        (
            entry(
                f"%r = scf.for %n = %i to %i step %i iter_args(%m = %b) -> {BUFFER} {{"
                f"scf.yield %m : {BUFFER} }}\n" + store("r")
            ),
            [1],
        ),
        (
            entry(
                f"%v = memref.subview %b[1] [1] [1] : {BUFFER} to memref<f32, strided<[], "
                "offset: 1>>\nmemref.store %seven, %v[] : memref<f32, strided<[], offset: 1>>"
            ),
            [1],
        ),
        (
            entry(
                f"%d = musa.malloc() : {DEVICE}\n"
                f"musa.memcpy host_to_device %d, %a : {DEVICE}, {BUFFER}\n"
                f"musa.memcpy device_to_host %b, %d : {BUFFER}, {DEVICE}"
            ),
            [1],
        ),
    ],
)
def test_which_arguments_are_written(text, written):
    assert written_arguments(find_entry(load_module(text), None)) == written


@pytest.mark.parametrize(
    "target", [np.zeros(4, "<f4"), np.zeros(4, ">f4"), np.zeros(8, np.float32)[::-2]]
)
def test_python_gets_the_writes(target):
    assert musair.compile(COPY)(np.float32([1, 2, 3, 4]), target) is None
    assert target.tolist() == [1, 2, 3, 4]


def test_a_returned_argument_comes_back_as_the_result_alone():
    a, b = np.zeros((2, 4), np.float32)
    result = musair.compile(entry(store("a") + store("b") + f"return %a : {BUFFER}", BUFFER))(a, b)
    assert (result.tolist(), a.tolist(), b.tolist()) == ([0, 7, 0, 0], [0] * 4, [0, 7, 0, 0])


def test_only_written_elements_lose_precision():
    target = np.full(4, 0.1, np.float32)
    musair.compile(entry(store("a")).replace("f32", "bf16"))(target, target.copy())
    assert (target == np.float32([0.1, 7, 0.1, 0.1])).all()


def test_writes_that_cannot_be_delivered_are_refused_whole():
    program = musair.compile(entry(store("a") + store("b")))
    first, frozen = np.zeros(4, np.float32), np.zeros(4, np.float32)
    frozen.flags.writeable = False
    repeated = np.lib.stride_tricks.as_strided(np.zeros(1, np.float32), (4,), (0,))
    for second, words in ((frozen, "writable"), (repeated, "writable"), (first, "share memory")):
        with pytest.raises(musair.InputError, match=words):
            program(first, second)
        assert not first.any()
    musair.compile(COPY)(frozen, first)


def test_undefined_bits_in_an_argument_are_a_fault():
    text = entry(f"%m = memref.alloc() : {BUFFER}\nmemref.copy %m, %b : {BUFFER} to {BUFFER}")
    with pytest.raises(musair.Fault, match="argument 1 are uninitialized"):
        musair.compile(text)(*np.zeros((2, 4), np.float32))


@pytest.fixture
def musa_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def start(text, *words):
        Path("p.mlir").write_text(text)
        return run.main(["p.mlir", *words]), "".join(capsys.readouterr())

    return start


def test_musa_run_shows_saves_and_compares_written_arguments(musa_run):
    text = entry(store("b") + "return %seven : f32", "f32")
    for name, array in {"a": [1, 2, 3, 4], "seven": 7, "b": [1, 7, 3, 4]}.items():
        np.save(name, np.float32(array))
    given = [text, "--input=a.npy", "--input=a.npy"]
    shown = "argument 1: 4xf32\n[1.0, 7.0, 3.0, 4.0]\n"
    assert musa_run(*given) == (0, f"result 0: f32\n7.0\n{shown}")
    assert musa_run(*given, "--expect=seven.npy") == (0, shown)
    assert musa_run(*given, "--expect=seven.npy", "--expect=b.npy") == (0, "")
    status, message = musa_run(*given, "--expect=seven.npy", "--expect=a.npy")
    assert status == 4
    assert "argument 1 differs in 1 of 4" in message
    assert musa_run(*given, "--output=r.npy", "--output=w.npy") == (0, "")
    assert np.load("w.npy").tolist() == [1, 7, 3, 4]
    assert "gives result 0, argument 1, got 3" in musa_run(*given, *["--output=r.npy"] * 3)[1]


ADD = """func.func @main(%x: i8) -> (i8, i32) {
  %c = arith.constant 100 : i8
  %minus = arith.constant -1 : i32
  %y = arith.addi %x, %c : i8
  return %y, %minus : i8, i32
}"""


@pytest.mark.parametrize(
    ("given", "options", "want"),
    [
        (np.int8(100), {}, (-56, -1)),
        (np.uint8(1), {}, (101, -1)),
        (np.uint8(100), {"signed": [0]}, (-56, -1)),
        (np.uint8(100), {"unsigned": [0, 1]}, (200, 2**32 - 1)),
    ],
)
def test_signs_of_results(given, options, want):
    assert tuple(each.item() for each in musair.compile(ADD, **options)(given)) == want


@pytest.mark.parametrize("given", [np.uint8(100), 150])
def test_a_doubtful_sign_is_not_guessed(given):
    with pytest.raises(musair.InputError, match=r"result 0 holds -\d+ if it is signed, and 2"):
        musair.compile(ADD)(given)


@pytest.mark.parametrize("options", [{"unsigned": [2]}, {"signed": [0], "unsigned": [0]}])
def test_signs_must_name_results(options):
    with pytest.raises(UsageError):
        musair.compile(ADD, **options)


def test_signs_in_musa_run(musa_run):
    for name, array in {"x": np.uint8(100), "y": np.uint8(200), "minus": np.int32(-1)}.items():
        np.save(name, array)
    given = [ADD, "--input=x.npy"]
    assert musa_run(*given)[0] == 1
    assert musa_run(*given, "--unsigned=0") == (0, "result 0: i8\n200\nresult 1: i32\n-1\n")
    files = ["--expect=y.npy", "--expect=minus.npy", "--output=r.npy", "--output=s.npy"]
    assert musa_run(*given, *files) == (0, "")
    assert np.load("r.npy") == 200


class Tensor:
    """Exports an array's bits under a DLPack type code, as PyTorch and JAX do for narrow floats."""

    def __init__(self, array, code, *, negated=False, versioned=True):
        self.array, self.code, self.negated, self.versioned = array, code, negated, versioned

    def __dlpack__(self, **options):
        bits = self.array.view(f"u{self.array.itemsize}")
        capsule = bits.__dlpack__(**options) if self.versioned else bits.__dlpack__()
        assert type_code(capsule).value == 1
        type_code(capsule).value = self.code
        return capsule

    def is_neg(self):
        return self.negated

    def resolve_neg(self):
        return Tensor(-self.array, self.code)


def identity(element):
    type = f"memref<2x{element}>"
    return musair.compile(f"func.func @main(%x: {type}) -> {type} {{ return %x : {type} }}")


@pytest.mark.parametrize("versioned", [False, True])
@pytest.mark.parametrize(
    ("element", "dtype", "code"),
    [
        ("bf16", ml_dtypes.bfloat16, 4),
        ("f8E4M3FN", ml_dtypes.float8_e4m3fn, 10),
        ("f8E5M2", ml_dtypes.float8_e5m2, 12),
    ],
)
def test_narrow_floats_come_through_dlpack(element, dtype, code, versioned):
    tensor = Tensor(np.array([1, 2.5], dtype), code, versioned=versioned)
    assert identity(element)(tensor).astype(float).tolist() == [1, 2.5]


def test_arguments_are_rounded_once_to_their_type():
    assert identity("tf32")(np.float32([1 + 2**-13, 1 + 2**-10])).tolist() == [1, 1 + 2**-10]
    program = musair.compile("func.func @main(%x: bf16) -> bf16 { return %x : bf16 }")
    assert float(program(1 + 2**-8 + 2**-40)) == 1 + 2**-7
    assert musair.compile("func.func @main(%x: tf32) -> tf32 { return %x : tf32 }")(2049) == 2048


def test_an_argument_is_an_output_unless_the_run_has_freed_it(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    freeing = store("a") + f"scf.if %true {{ memref.dealloc %a : {BUFFER} }}"
    keeping = entry(freeing).replace("constant true", "constant false")
    array = np.zeros(4, np.float32)
    musair.compile(keeping)(array, array.copy())
    assert array.tolist() == [0, 7, 0, 0]

    Path("p.mlir").write_text(entry(freeing))
    assert run.main(["p.mlir", "--seed=0"]) == 0 and not capsys.readouterr().out
    assert run.main(["p.mlir", "--seed=0", "--output=a.npy"]) == 1
    assert "argument 0 has been freed" in capsys.readouterr().err


def test_lazy_views_are_not_read_as_their_storage():
    program, array = identity("f32"), np.float32([1, 2])
    assert program(Tensor(array, 2, negated=True)).tolist() == [-1, -2]
    with pytest.raises(musair.InputError, match="mask"):
        program(np.ma.array(array, mask=[True, False]))
