"""The `main` of `musa-translate --driver`: the files that it reads and those that it writes."""

import struct
import warnings

import numpy as np
import pytest

from musair.tools import translate

from support.cpp import build, run

pytestmark = pytest.mark.cpp

PROGRAM = """
  func.func @main(%x: memref<?x?xi8>, %flags: memref<2xi1>, %out: memref<1xi8>)
      -> (memref<?x?xi8>, i8, memref<2xi1>) {
    %c0 = arith.constant 0 : index
    %first = memref.load %out[%c0] : memref<1xi8>
    %twice = arith.addi %first, %first : i8
    %more = arith.addi %twice, %first : i8
    memref.store %more, %out[%c0] : memref<1xi8>
    return %x, %twice, %flags : memref<?x?xi8>, i8, memref<2xi1>
  }"""
DATA = bytes(range(6))


def npy(header, version=1, data=DATA):
    length = struct.pack("<H" if version == 1 else "<I", len(header))
    return b"\x93NUMPY" + bytes([version, 0]) + length + header.encode() + data


def translated(folder, text, *flags):
    (folder / "p.mlir").write_text(text)
    words = ["--emit-musa", "--driver", *flags, folder / "p.mlir", "-o", folder / "p.mu"]
    return translate.main(list(map(str, words)))


def built(folder, *flags):
    assert translated(folder, PROGRAM, *flags) == 0
    build(folder / "p.mu", "-o", folder / "p")
    return folder / "p"


@pytest.fixture(scope="module")
def binary(tmp_path_factory):
    return built(tmp_path_factory.mktemp("driver"))


@pytest.fixture
def paths(tmp_path):
    """Three to read, three for the results and one for `%out`."""
    paths = [tmp_path / f"{number}.npy" for number in range(7)]
    inputs = np.int8([[1]]), np.uint8([2, 0]).view(bool), np.int8([50])
    for path, array in zip(paths, inputs, strict=False):
        np.save(path, array)
    return paths


PLAIN = "{'descr': '|i1', 'fortran_order': False, 'shape': (2, 3), }"


@pytest.mark.parametrize(
    "contents",
    [
        npy("{'descr':'<i1','fortran_order':True,'shape':(2,3)}"),
        npy('{ "shape" : ( 3 , 2 , ) ,\n\t"fortran_order" :  True , "descr" : "i1" , }  \n', 2),
        npy(PLAIN, 3),
        npy("{u'descr': u'=i1', u'fortran_order': False, u'shape': (2L, 3L)}"),
        npy(PLAIN.replace("False", "True, 'fortran_order': False")),
        npy(PLAIN.replace("(2, 3)", "(0, 3)")),
    ],
    ids=["tight", "loose", "version 3", "Python 2", "a key twice", "empty"],
)
def test_it_reads_what_numpy_does(binary, paths, contents):
    paths[0].write_bytes(contents)
    assert run(binary, *paths).returncode == 0
    with warnings.catch_warnings(action="ignore"):
        expected = np.load(paths[0])
    np.testing.assert_array_equal(np.load(paths[3]), expected, strict=True)
    assert np.load(paths[5]).tobytes() == b"\1\0"


@pytest.mark.parametrize(
    "contents",
    [
        npy(PLAIN.replace("'fortran_order': False,", "")),
        npy(PLAIN.replace("False", "Falsey")),
        npy(PLAIN.replace("(2, 3)", "(2 3)")),
        npy(PLAIN.replace("(2, 3)", "(-2, 3)")),
        npy(PLAIN.replace("(2, 3)", f"({2**40}, {2**40})")),
        npy(PLAIN.replace("'|i1'", "[('a', '|i1')]")),
        npy(PLAIN.replace("i1", "i16")),
        npy(PLAIN + " 1"),
        npy(PLAIN[:-1]),
        npy(PLAIN, 4),
        npy(PLAIN)[:30],
        npy(PLAIN)[:-1],
    ],
    ids=range(12),
)
def test_it_refuses_a_damaged_file(binary, paths, contents):
    paths[0].write_bytes(contents)
    done = run(binary, *paths)
    assert done.returncode == 1 and done.stderr.startswith(f"{paths[0]}: error: ")
    assert not paths[3].exists()


def test_it_reports_a_failed_write(binary, paths):
    done = run(binary, *paths[:6], "/dev/full")
    assert (done.returncode, done.stderr) == (1, "/dev/full: error: cannot write the file\n")


def test_a_written_argument_is_saved_with_its_sign_if_it_has_a_file(binary, paths):
    assert run(binary, *paths[:6]).returncode == 0
    assert run(binary, *paths[:5]).returncode == 2
    for dtype, expected in ((np.int8, 150 - 256), (np.uint8, 150)):
        np.save(paths[2], dtype([50]))
        assert run(binary, *paths).returncode == 0
        np.testing.assert_array_equal(np.load(paths[6]), dtype([expected]), strict=True)


def test_it_does_not_guess_a_sign(binary, paths, tmp_path):
    np.save(paths[2], np.uint8([100]))
    done = run(binary, *paths)
    assert done.returncode == 1 and "--signed 1 or --unsigned 1" in done.stderr
    assert not paths[3].exists()
    for flag, expected in (("--unsigned", np.uint8(200)), ("--signed", np.int8(-56))):
        assert run(built(tmp_path, flag, "1"), *paths).returncode == 0
        np.testing.assert_array_equal(np.load(paths[4]), expected, strict=True)


@pytest.mark.parametrize(
    ("declaration", "use", "message"),
    [
        ("func.func private @f()", "func.call @f() : () -> ()", "has no body"),
        ("memref.global @g : memref<i8>", "%g = memref.get_global @g : memref<i8>", "has no value"),
        (
            "memref.global @g : memref<2xi8, strided<[0]>> = dense<[1, 2]>",
            "",
            "must have one initial value",
        ),
    ],
)
def test_a_symbol_with_no_meaning_is_refused(declaration, use, message, tmp_path, capsys):
    assert translated(tmp_path, f"{declaration}\nfunc.func @main() {{\n{use}\nreturn\n}}") == 1
    assert message in capsys.readouterr().err


def test_it_reads_big_endian_files(tmp_path):
    types = "memref<2xi16>, memref<2xbf16>, f64"
    text = f"""func.func @main(%a: memref<2xi16>, %b: memref<2xbf16>, %c: f64) -> ({types}) {{
      return %a, %b, %c : {types} }}"""
    assert translated(tmp_path, text) == 0
    build(tmp_path / "p.mu", "-o", tmp_path / "p")
    arrays = np.array([258, -2], ">i2"), np.array([1.5, -3], ">f4"), np.array(0.1, ">f8")
    paths = [tmp_path / f"{number}.npy" for number in range(6)]
    for path, array in zip(paths, arrays, strict=False):
        np.save(path, array)
    assert run(tmp_path / "p", *paths).returncode == 0
    assert [np.load(path).tolist() for path in paths[3:]] == [each.tolist() for each in arrays]


def test_a_long_splat_takes_one_element(tmp_path):
    count = 2**22
    host, device = f"memref<{count}xf32>", f"memref<{count}xf32, 1>"
    text = f"""
      memref.global @zeros : {host} = dense<0.0>
      memref.global constant @negative : {host} = dense<-0.0>
      memref.global @others : {host} = dense<1.5>
      musa.symbol @far : {device} init dense<0.0> : tensor<{count}xf32>
      func.func @main() -> (f32, f32, f32) {{
        %last = arith.constant {count - 1} : index
        %a = memref.get_global @zeros : {host}
        %b = memref.get_global @negative : {host}
        %c = memref.get_global @others : {host}
        %x = memref.load %a[%last] : {host}
        %y = memref.load %b[%last] : {host}
        %z = memref.load %c[%last] : {host}
        return %x, %y, %z : f32, f32, f32
      }}"""
    assert translated(tmp_path, text) == 0
    assert (tmp_path / "p.mu").stat().st_size < 20_000
    build(tmp_path / "p.mu", "-o", tmp_path / "p")
    paths = [tmp_path / f"{number}.npy" for number in range(3)]
    assert run(tmp_path / "p", *paths).returncode == 0
    assert [str(np.load(path)) for path in paths] == ["0.0", "-0.0", "1.5"]
    assert translated(tmp_path, text.replace("init dense<0.0>", "init dense<1.0>")) == 1
