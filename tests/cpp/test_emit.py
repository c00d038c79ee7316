"""Emitted C++ must do what the IR does: built by musa-cc, and by nvcc where there is one."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import musair
from musair.cpp.emit import emit as cpp_of
from musair.driver.source import load_module
from musair.tools import translate

from support.emitted import MUSA_CC, built, built_by_nvcc, command, emit, execute, needs_nvcc
from support.golden import instructions
from support.linalg import MODELS
from support.paths import EXAMPLES, ROOT
from support.sampling import sampled, sweep_only
from support.tce_cases import sqmma_options_case, wmma_case
from support.tme_cases import swizzle_case

pytestmark = pytest.mark.cpp

DATA = ROOT / "tests" / "data" / "emit"


NUMBERS = np.random.default_rng(0).integers(-999, 999, (4, 6), np.int32)


@needs_nvcc
@pytest.mark.both_engines
def test_structures_by_nvcc(tmp_path):
    text = (DATA / "structures.mlir").read_text()
    on_host = re.sub(r"^simt.kernel.*", "", text, flags=re.S | re.M).replace(", 1>", ">")
    on_host = re.sub(r"attributes {musa.device.*?}", "", on_host)
    on_host += """
      func.func @main(%in: memref<4x6xi32>, %out: !out) -> !out {
        %one = arith.constant 1 : index
        func.call @all(%in, %out, %one) : (memref<4x6xi32>, !out, index) -> ()
        return %out : !out
      }"""
    inputs = [np.asfortranarray(NUMBERS), np.zeros(512, np.int32)]
    (found,), _ = execute(built_by_nvcc(tmp_path, on_host), inputs, 1)
    np.testing.assert_array_equal(found, musair.compile(text)(NUMBERS), strict=True)


@pytest.mark.both_engines
@pytest.mark.parametrize(
    ("path", "inputs"),
    [
        ("tests/data/emit/structures.mlir", [NUMBERS]),
        ("tests/data/emit/runtime.mlir", [np.int64(6)]),
        ("lit_tests/run/tme.mlir", []),
        ("lit_tests/run/tce.mlir", []),
    ],
)
def test_a_program_gives_and_prints_what_its_ir_does(path, inputs, tmp_path, capfd):
    text = (ROOT / path).read_text("utf-8")
    expected = musair.compile(text)(*inputs)
    if not isinstance(expected, tuple):
        expected = [] if expected is None else [expected]
    found, printed = execute(built(tmp_path, text), inputs, len(expected))
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)
    assert printed == capfd.readouterr().out


@pytest.mark.both_engines
@pytest.mark.parametrize(
    "name",
    sampled(
        sorted(path.stem for path in EXAMPLES.glob("*.mlir")),
        ("im2col_conv", "reduction"),
    ),
)
def test_an_example_survives_the_round_trip(name, tmp_path):
    path = EXAMPLES / f"{name}.mlir"
    text = path.read_text("utf-8")
    if "vf." in text:
        assert translate.main(["--emit-musa", str(path)]) == 1
        return
    program = musair.compile(text)
    inputs = program._signature.random_arguments(0)
    expected = program(*inputs)
    (found,), _ = execute(built(tmp_path, text), inputs, 1)
    np.testing.assert_allclose(found, expected, 1e-3, 1e-3, strict=True)


def some_wmmas(a, b):
    return [each[2:] for each in instructions("wmma", "mp_31") if each[:2] == (a, b)][-1:]


ENGINE_CASES = {
    "run-time swizzles": lambda: swizzle_case("tile", at_run_time=True),
    "wmma": lambda: wmma_case("s4", "bf16", some_wmmas("s4", "bf16")),
    "sqmma": lambda: sqmma_options_case("s8"),
}


@pytest.mark.parametrize("name", sampled(ENGINE_CASES, ["sqmma"]))
def test_tme_and_tce(name, tmp_path):
    text, inputs, expected = ENGINE_CASES[name]()
    expected = expected if isinstance(expected, tuple) else [expected]
    found, _ = execute(built(tmp_path, text), inputs, len(expected))
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_array_equal(ours.view(theirs.dtype), theirs.ravel())


def test_a_model(tmp_path):
    folder = MODELS / "matmul_f16_ragged"
    case = json.loads((folder / "case.json").read_text())
    inputs = [np.load(folder / f"arg{index}.npy") for index in range(len(case["arg_dtypes"]))]
    program = built(tmp_path, (folder / "model.mlir").read_text())
    (found,), _ = execute(program, inputs, 1)
    expected = np.load(folder / "expected0.npy")
    np.testing.assert_allclose(found, expected, case["rtol"], case["atol"], strict=True)


@needs_nvcc
@pytest.mark.parametrize(
    "path",
    [DATA / "runtime.mlir", sweep_only(MODELS / "rmsnorm_f16" / "model.mlir")],
    ids=["runtime", "model"],
)
def test_nvcc_takes_device_code(path, tmp_path):
    source = emit(tmp_path, path.read_text("utf-8"), "--emit-cuda", "--driver", "--target", "mp_21")
    command("nvcc", "-c", source, "-o", tmp_path / "program.o")


def test_the_probe_finds_the_mode_that_musair_assumes(tmp_path):
    command(MUSA_CC, EXAMPLES / "accumulate_probe.mu", "-lmusart", "-o", tmp_path / "probe")
    assert command(tmp_path / "probe").stdout.splitlines() == [
        "init_none gives 116, and init_zero gives 16",
        "compile with -DMUSAIR_ACCUMULATE=init_none",
    ]


def test_no_name_from_the_ir_captures_one_of_c(tmp_path):
    """Each word of an emitted file names a function, and a parameter that is in scope for all."""
    text = (DATA / "runtime.mlir").read_text("utf-8")
    words = set(
        re.findall(r"\b[A-Za-z_]\w*", emit(tmp_path, text, "--emit-musa").read_text(), re.A)
    )
    words |= {"EOF", "NULL", "I", "errno", "stdin", "linux", "unix", "class", "isnan", "y1", "expf"}
    words = sorted(words - set(re.findall(r"[%@](\w+)", text)))
    parameters = "".join(f"%{word}: i8, " for word in words)
    functions = "".join(f"func.func private @{word}() {{ return }}\n" for word in words)
    text = text.replace("@put(%out: ", f"@named({parameters}%out: ", 1)
    put = "(%out: memref<?x64xi32, 1>, %row: index, %x: i32) attributes {musa.device} {"
    text += f"""{functions} func.func private @put{put}
      %zero = arith.constant 0 : i8
      func.call @named({"%zero, " * len(words)}%out, %row, %x)
          : ({"i8, " * len(words)}memref<?x64xi32, 1>, index, i32) -> ()
      return
    }}"""
    (found, *_), _ = execute(built(tmp_path, text), [np.int64(6)], 3)
    assert found[0, :4].tolist() == [1, -30, 40, 4]


IDENTITY = """
  func.func @same(%x: memref<?x2xbf16>, %flag: i1, %y: memref<2xf8E4M3FN>, %n: ui8)
      -> (memref<2x?xbf16, strided<[1, 2]>>, i1, memref<2xf8E4M3FN>, ui8) {
    %c0 = arith.constant 0 : index
    %rows = memref.dim %x, %c0 : memref<?x2xbf16>
    %turned = memref.reinterpret_cast %x to offset: [0], sizes: [2, %rows], strides: [1, 2]
        : memref<?x2xbf16> to memref<2x?xbf16, strided<[1, 2]>>
    return %turned, %flag, %y, %n : memref<2x?xbf16, strided<[1, 2]>>, i1, memref<2xf8E4M3FN>, ui8
  }"""
MATRIX = np.float32([[1, 2], [3, 1 + 2**-9], [5, -np.inf]])
OTHERS = [np.True_, np.float32([0.3, 1000]), np.int8(-1)]


@pytest.fixture(scope="module")
def identity(tmp_path_factory):
    return built(tmp_path_factory.mktemp("identity"), IDENTITY)


@pytest.mark.parametrize("rows", [0, 3])
def test_the_driver_converts_as_the_types_say(identity, rows):
    found, _ = execute(identity, [MATRIX[:rows], *OTHERS], 4)
    turned = np.float32([[1, 3, 5], [2, 1, -np.inf]])[:, :rows]
    expected = turned, np.True_, np.float32([0.3125, np.nan]), np.uint8(255)
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: np.save(path, MATRIX.astype(float)), "expected the type '<f4', got"),
        (lambda path: np.save(path, MATRIX.T), "expected 2 in dimension 1, got 'shape': (2, 3)"),
        (lambda path: np.save(path, MATRIX[0]), "expected 2 dimensions, got 'shape': (2,)"),
        (lambda path: np.save(path, MATRIX[..., None]), "expected 2 dimensions"),
        (lambda path: path.write_bytes(path.read_bytes()[:-1]), "the file is cut short"),
        (lambda path: path.write_text("1, 2"), "not a .npy file"),
        (Path.unlink, "cannot read the file"),
    ],
)
def test_the_driver_refuses_a_bad_file(identity, spoil, message, tmp_path):
    paths = [tmp_path / f"{index}.npy" for index in range(8)]
    for path, array in zip(paths, [MATRIX, *OTHERS], strict=False):
        np.save(path, array)
    spoil(paths[0])
    done = subprocess.run([identity, *paths], capture_output=True, text=True)
    assert (done.returncode, done.stderr.partition(": error: ")[0]) == (1, str(paths[0]))
    assert message in done.stderr


def test_the_driver_counts_its_files(identity):
    done = subprocess.run([identity], capture_output=True, text=True)
    assert done.returncode == 2
    assert "takes 4 .npy files to read and then 4 to write, got 0" in done.stderr


@pytest.mark.parametrize(
    ("flag", "statement", "message"),
    [
        ("cuda", "tme.store_commit", "CUDA has nothing like 'tme.store_commit'; use --emit-musa"),
        ("musa", "ref.meet 32", "'ref.meet' is below the level of C++"),
        ("musa", "simt.barrier first %n", "no barrier for a part of a block"),
        ("musa", "%b = simt.shared : memref<4xi8, 6>", "MUSA has no unified buffer"),
        ("musa", '"vector.print"(%n) : (i32) -> ()', "'vector.print' cannot be written as C++"),
        ("musa", '%r = simt.printf "%d %d", %n : i32', "needs more than the 1 values given"),
        ("musa", '%r = simt.printf "%s", %n : i32', "'%s' cannot print a i32"),
        ("musa", "%t = simt.undef : f8E4M3FNUZ", "C++ has no type for f8E4M3FNUZ"),
    ],
)
def test_what_cannot_be_written_is_refused_at_its_line(flag, statement, message, tmp_path, capsys):
    source, output = tmp_path / "bad.mlir", tmp_path / "out"
    source.write_text(f"simt.kernel @k(%n: i32) {{\n  {statement}\n  simt.return\n}}")
    assert translate.main([f"--emit-{flag}", str(source), "-o", str(output)]) == 1
    headline = capsys.readouterr().err.splitlines()[0]
    assert headline.startswith(f"{source}:2:3: error: ")
    assert message in headline
    assert not output.exists()


def test_a_kernel_that_lacks_its_barriers_is_refused():
    module = load_module(
        '\nsimt.kernel @k() attributes {musa.from_tiles = "packed"} { simt.return }'
    )
    with pytest.raises(musair.InputError, match="run --place-barriers first") as caught:
        cpp_of(module)
    assert caught.value.position.line == 2


@pytest.mark.parametrize(
    "words",
    [[], ["--emit-musa", "--emit-cuda"], ["--emit-musa", "--entry=f"], ["--emit-musa", "-DX"]],
)
def test_wrong_usage(words):
    assert translate.main([*words, "missing.mlir"]) == 2
