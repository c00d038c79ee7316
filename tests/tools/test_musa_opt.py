"""musa-opt's flags, files and plugins."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from musair.tools.opt import main

from support.paths import EXAMPLES

SCRIPTS = Path(sysconfig.get_path("scripts"))
PROGRAM = """func.func @f(%x: i32) -> i32 { // 注释
  %two = arith.constant 2 : i32
  %four = arith.addi %two, %two : i32
  %y = arith.muli %x, %four : i32
  return %y : i32
}
"""
PLUGIN = '''
from __future__ import annotations
from dataclasses import dataclass
from typing import Literal
from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Dialect
from xdsl.irdl import IRDLOperation, irdl_op_definition
from xdsl.passes import ModulePass
from musair.passes import remark

@irdl_op_definition
class Hello(IRDLOperation):
    name = "greeting.hello"
    assembly_format = "attr-dict"

GREETING = Dialect("greeting", [Hello])

@dataclass(frozen=True)
class Stamp(ModulePass):
    """Records its options."""
    name = "stamp"
    n: int = 1
    tile_sizes: tuple[int, ...] = ()
    loud: bool = False
    mode: Literal["a", "b"] = "a"
    text: str | None = None
    def apply(self, ctx, op):
        remark(op.ops.first, f"stamp {self.n}")
        op.attributes["x.stamp"] = StringAttr(repr(tuple(vars(self).values())))

class Crash(ModulePass):
    name = "crash"
    def apply(self, ctx, op):
        return {}["missing"]

class Quit(ModulePass):
    name = "quit"
    def apply(self, ctx, op):
        raise SystemExit(0)

class Tag(ModulePass):
    name = "tag"
    def apply(self, ctx, op):
        op.ops.first.attributes["count"] = 3

class Spoil(ModulePass):
    name = "spoil"
    def apply(self, ctx, op):
        block = op.ops.first.body.block
        block.insert_op_before(block.detach_op(block.first_op), block.last_op)
'''


@pytest.fixture
def opt(tmp_path, monkeypatch, capsys):
    """Runs musa-opt in a folder that holds in.mlir and plugin.py."""
    monkeypatch.chdir(tmp_path)
    Path("in.mlir").write_text(PROGRAM, "utf-8")
    Path("plugin.py").write_text(PLUGIN)

    def run(*words, status=0):
        code = main(words)
        printed = capsys.readouterr()
        assert code == status, printed.err
        return printed

    return run


def with_plugin(opt, *words, status=0):
    return opt("in.mlir", *words, "--load-pass-plugin", "plugin.py", status=status)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "gbk"])
def test_encodings_line_ends_and_odd_paths(opt, encoding):
    Path("我的 文件.txt").write_bytes(PROGRAM.replace("\n", "\r\n").encode(encoding))
    assert opt("我的 文件.txt").out == opt("in.mlir").out


def test_locations_in_a_chinese_path_parse_back(opt):
    Path("核.mlir").write_text(PROGRAM, "utf-8")
    opt("核.mlir", "--mlir-print-debuginfo", "-o", "located.mlir")
    assert (
        "核.mlir:1:1: remark"
        in opt("located.mlir", "--load-pass-plugin=plugin.py", "--stamp", "--remarks").err
    )


def test_an_empty_file_is_an_empty_module(opt):
    Path("empty.mlir").touch()
    assert opt("empty.mlir", "--lower-to=ref").out.split() == ["builtin.module", "{", "}"]


def test_output_may_name_the_input_or_a_link_to_it(opt):
    expected = opt("in.mlir", "--canonicalize").out
    Path("link").symlink_to("in.mlir")
    Path("in.mlir").chmod(0o640)
    opt("in.mlir", "--canonicalize", "-o", "link")
    assert Path("in.mlir").read_text() == expected
    assert Path("link").is_symlink() and Path("in.mlir").stat().st_mode & 0o777 == 0o640
    assert opt("in.mlir", "-o", os.devnull).out == ""


def test_a_failure_leaves_the_output_alone(opt):
    Path("out.mlir").write_text("precious")
    with_plugin(opt, "--crash", "-o", "out.mlir", status=1)
    assert Path("out.mlir").read_text() == "precious"


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("absent.mlir", 1, "cannot read absent.mlir: No such file"),
        (".", 1, "cannot read .: Is a directory"),
        ("in.mlir -o no/out.mlir", 1, "cannot write no/out.mlir"),
        ("in.mlir in.mlir", 2, "expected one input file"),
        ("in.mlir --canonicalise", 2, "did you mean '--canonicalize'?"),
        ("in.mlir -mlir-print-op-generik", 2, "did you mean '--mlir-print-op-generic'?"),
        ("in.mlir --loop-invariant-code-motion", 2, "did you mean '--licm'?"),
        ("in.mlir --lower-to=asm", 2, "invalid choice: 'asm'"),
        ("in.mlir --target mp_99", 2, "invalid choice: 'mp_99'"),
        ("in.mlir --cse=n=1", 2, "--cse has no option 'n'; it takes none"),
        ("in.mlir -p builtin.module(cse", 2, "lacks a ')'"),
        ("in.mlir -p cse,lcm", 2, "unknown pass 'lcm'; did you mean 'licm'?"),
        ("in.mlir --mlir-print-ir-after=cs", 2, "unknown pass 'cs'"),
        ("in.mlir --insert-after lower-tme cse", 2, "need --lower-to, or a pass to go next to"),
        ("in.mlir --lower-to=tile --insert-after lower-tme cse", 2, "has no pass 'lower-tme'"),
        ("in.mlir --load-pass-plugin absent.py", 1, "no such file"),
        ("in.mlir --load-pass-plugin in.mlir", 1, "must be a Python file"),
        ("in.mlir --load-pass-plugin plugin.py --stamp=n=two", 2, "must be int, got 'two'"),
        ("in.mlir --load-pass-plugin plugin.py --stamp=mode=c", 2, "Literal['a', 'b'], got 'c'"),
    ],
)
def test_refusals(opt, words, status, message):
    assert message in opt(*words.split(), status=status).err


def test_a_target_is_written_unless_it_contradicts(opt):
    opt("in.mlir", "--target=mp_22", "-o", "in.mlir")
    assert 'musa.target = "mp_22"' in Path("in.mlir").read_text()
    assert "the module is for mp_22" in opt("in.mlir", "--target=mp_31", status=1).err


def test_spellings_of_a_pipeline_agree(opt):
    expected = opt("--canonicalize", "--cse", "in.mlir").out
    assert "arith.constant 4" in expected
    assert opt("-canonicalize", "-cse", "in.mlir").out == expected
    nested = "--pass-pipeline=builtin.module(func.func(canonicalize{}), cse)"
    assert opt(nested, "in.mlir").out == expected


def test_dumps_and_timing_go_to_stderr(opt):
    def headings(*flags):
        printed = opt("in.mlir", "--canonicalize", "--cse", *flags)
        assert printed.out.count("builtin.module") == 1
        return [line.split()[4:6] for line in printed.err.splitlines() if "IR Dump" in line]

    assert headings("-mlir-print-ir-after-all") == [["After", "canonicalize"], ["After", "cse"]]
    assert headings("--mlir-print-ir-after-change") == [["After", "canonicalize"]]
    assert headings("--mlir-print-ir-before=cse") == [["Before", "cse"]]
    assert "%)  cse" in opt("in.mlir", "--cse", "--mlir-timing").err


def test_plugin_options_and_help(opt):
    options = "--stamp=n=2 tile-sizes=4,8 loud mode=b text='a b'"
    assert "(2, (4, 8), True, 'b', 'a b')" in with_plugin(opt, options).out
    assert (
        "--stamp\n      Records its options.\n        n=<int> (default 1)"
        in with_plugin(opt, "-h").out
    )


def test_passes_run_in_the_order_given_and_inserted(opt):
    words = ["--stamp=n=1", "--lower-to=ref", "--stamp=n=4", "--remarks"]
    words += [
        "--insert-after",
        "lower-simt",
        "stamp{n=3}",
        "--insert-before",
        "lower-tme",
        "stamp{n=2}",
    ]
    lines = with_plugin(opt, *words).err.splitlines()
    assert [line[-1] for line in lines if "remark" in line] == list("1234")


def test_a_plugin_brings_its_dialect(opt):
    Path("in.mlir").write_text("greeting.hello")
    assert "greeting.hello" in with_plugin(opt).out


def test_a_broken_pass_is_named(opt):
    crashed = with_plugin(opt, "--crash", status=1).err
    assert "pass 'crash' raised KeyError" in crashed and 'return {}["missing"]' in crashed
    assert "driver/passes.py" not in crashed
    spoiled = with_plugin(opt, "--spoil", "--mlir-print-ir-after-failure", status=1).err
    assert "in.mlir:3:3: error: pass 'spoil' left invalid IR" in spoiled
    assert "IR Dump After spoil Failed" in spoiled
    assert "pass 'quit' raised SystemExit" in with_plugin(opt, "--quit", status=1).err
    tagged = with_plugin(opt, "--tag", "--mlir-print-ir-after-failure", status=1).err
    assert "pass 'tag' left invalid IR: 'func.func': 'count' holds the Python int 3" in tagged


def test_a_pass_that_a_flag_would_hide_is_refused(opt):
    Path("plugin.py").write_text(PLUGIN.replace('"crash"', '"remarks"'))
    assert "is named 'remarks', as a flag is" in with_plugin(opt, "--remarks", status=1).err


@pytest.mark.parametrize(
    "source", ["\ndef f(:", "\nimport nothing_of_the_kind", "\nraise SystemExit"]
)
def test_a_broken_plugin_points_at_its_line(opt, source):
    Path("plugin.py").write_text(source)
    assert "plugin.py:2:" in with_plugin(opt, status=1).err


def test_installed_packages_register_passes_and_dialects(opt):
    metadata = Path("greeting-1.0.dist-info")
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: greeting\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text(
        "[musair.passes]\nstamp = plugin:Stamp\n[musair.dialects]\ngreeting = plugin:GREETING\n"
    )
    done = subprocess.run(
        [sys.executable, "-m", "musair.tools.opt", "--stamp=n=7"],
        input="greeting.hello",
        capture_output=True,
        text=True,
    )
    assert "x.stamp" in done.stdout and "greeting.hello" in done.stdout, done.stderr


def test_verify_diagnostics_fails_on_any_difference(opt):
    def problems(text):
        Path("in.mlir").write_text(text)
        return opt("in.mlir", "--verify-diagnostics", status=1).err

    assert 'expected error "gone" was not produced' in problems("// expected-error {{gone}}")
    assert "unexpected error: unknown operation" in problems("no.such")
    assert "was not produced" in problems("no.such // expected-error {{other text}}")
    assert "was not produced" in problems("no.such\n// expected-error {{unknown}}")
    assert "was not produced" in problems("no.such // expected-warning {{unknown}}")
    assert "write an expectation as" in problems("// expected-error unknown")


def test_each_part_of_a_split_file_stands_alone(opt):
    Path("in.mlir").write_text(f"{PROGRAM}// -----\nno.such\n// -----\n{PROGRAM}", "utf-8")
    printed = opt("in.mlir", "--split-input-file", status=1)
    assert printed.out.count("func.func @f") == 2 and "in.mlir:8:1: error" in printed.err


def test_a_stray_byte_in_a_string_is_kept(opt):
    Path("in.mlir").write_bytes(b'func.func private @f() attributes {a = "caf\xe9"}  // \xff')
    assert r'"caf\E9"' in opt("in.mlir").out


def test_the_status_survives_a_closed_standard_error():
    read, write = os.pipe()
    os.close(read)
    done = subprocess.run([sys.executable, "-m", "musair.tools.opt", "--no-such"], stderr=write)
    os.close(write)
    assert done.returncode == 2


def test_start_up_leaves_out_numpy_and_survives_a_closed_pipe(opt):
    read, write = os.pipe()
    os.close(read)
    command = [sys.executable, "-X", "importtime", "-m", "musair.tools.opt"]
    example = EXAMPLES / "tme_copy.mlir"
    done = subprocess.run([*command, example], stdout=write, stderr=subprocess.PIPE, text=True)
    os.close(write)
    assert done.returncode == 141
    assert "xdsl.ir" in done.stderr and "numpy" not in done.stderr
    assert "Traceback" not in done.stderr and "Exception" not in done.stderr


def test_stock_xdsl_opt_loads_our_dialects():
    example = EXAMPLES / "tme_copy.mlir"
    done = subprocess.run([SCRIPTS / "xdsl-opt", example], capture_output=True, text=True)
    assert "tme.load %tile, %from box [32, 32]" in done.stdout, done.stderr


def test_a_lone_carriage_return_ends_a_comment(opt):
    Path("old.mlir").write_bytes(f"// All of it.\n{PROGRAM}".replace("\n", "\r").encode())
    assert opt("old.mlir").out == opt("in.mlir").out


def test_cpp_is_pointed_to_the_importer(opt):
    Path("k.mu").write_text("__global__ void k() {}")
    assert "musa-translate --import-musa" in opt("k.mu", status=1).err


def test_start_up_loads_only_what_the_input_needs(tmp_path):
    (tmp_path / "plain.mlir").write_text("func.func @f() { return }")
    script = (
        "import sys; from musair.tools.opt import main; main(['plain.mlir']); "
        "print(sorted({'numpy', 'musair.dialects.musa'} & set(sys.modules)))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert "func.func @f" in printed and printed.endswith("[]\n")
