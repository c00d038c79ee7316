"""A device's printf faults where its arguments do not fit its format, and nowhere else."""

import re

import pytest

import musair
from musair.runtime.printf import Argument, FormatError, format_text

from support.cpp import build, run

pytestmark = [pytest.mark.both_engines, pytest.mark.cpp]

INT, LONG, REAL = Argument(-7, 32), Argument(5, 64), Argument(1.5, 64)


def packed(format, *arguments):
    return format_text(format.encode(), arguments, lambda *_: b"text", are_packed=True)[0].decode()


@pytest.mark.parametrize(
    ("format", "arguments", "message"),
    [
        ("%d", [REAL], "'%d' takes argument 1 as an integer, but it is a float"),
        ("%d %g", [INT, LONG], "'%g' takes argument 2 as a float, but it is an integer"),
        ("%*d", [REAL, INT], "as an integer"),
        ("%zu", [INT], "as 64 bits, but it has 32"),
        ("%s", [INT], "as 64 bits, but it has 32"),
        ("%d %d", [LONG, INT], "argument 1 as 32 bits, but it has 64"),
        ("%d %d", [INT, LONG], "argument 2 as 32 bits, but it has 64"),
        ("%u", [Argument(2**32, 64)], "4294967296 does not fit"),
        ("%d", [Argument(2**31, 64)], "2147483648 does not fit"),
        ("%d %d", [INT], "more than the 1 arguments"),
        ("%y", [INT], "'%y' is no known conversion"),
        ("%ls", [LONG], "'%ls' is no known conversion"),
    ],
)
def test_mismatch(format, arguments, message):
    with pytest.raises(FormatError, match=re.escape(message)):
        packed(format, *arguments)


@pytest.mark.parametrize(
    ("format", "arguments", "text"),
    [
        ("%u %x %hhd", [INT, INT, Argument(200, 32)], "4294967289 fffffff9 -56"),
        ("%d", [LONG], "5"),
        ("%d %lf", [LONG, REAL], "5 1.500000"),
        ("%d", [INT, REAL], "-7"),
        ("%d at 100%\n", [INT], "-7 at 100%\n"),
        ("%c %p %lx", [Argument(65, 32), LONG, LONG], "A 0x5 5"),
    ],
)
def test_harmless_use(format, arguments, text):
    assert packed(format, *arguments) == text


def launch(format, value, type):
    musair.compile(f"""
      simt.kernel @show() {{
        %x = arith.constant {value} : {type}
        %n = simt.printf "{format}", %x, %x : {type}, {type}
        simt.return
      }}
      func.func @main() {{
        musa.launch @show grid [1] block [1]
        return
      }}""")()


def test_the_op_converts_an_integer_whose_value_fits(capfd):
    launch("%u %lld;", -1, "i8")
    launch("%d %d", 9, "index")
    assert capfd.readouterr().out == "255 -1;9 9"


@pytest.mark.parametrize(("value", "type"), [(2**40, "index"), (1.5, "f32")])
def test_the_op_faults_on_what_it_cannot_print(value, type):
    with pytest.raises(musair.Fault, match="in printf, '%d' takes argument 1"):
        launch("%d %d", value, type)


def test_cpp_widths_are_checked(tmp_path):
    (tmp_path / "k.mu").write_text("""__global__ void show(int n) {
          char letters[2] = {'o', 'k'};
          printf("%.*s %d\\n", n, letters, n);
          printf("%.2s %d\\n", letters, sizeof n);
          printf("%ld", n);
        }
        int main() { show<<<1, 1>>>(2); }""")
    build(tmp_path / "k.mu", "-w", "-o", tmp_path / "k")
    done = run(tmp_path / "k")
    assert (done.stdout, done.returncode) == ("ok 2\nok 4\n", 3)
    assert re.search(r"k.mu:5:\d+: error: in printf, '%ld' takes argument 1 as 64", done.stderr)
