"""The flags that show what passes do, against mlir-opt where it has them."""

import json
import re
import subprocess
import sysconfig
from collections import Counter
from pathlib import Path

import pytest

from musair.tools import opt, run, translate

from support import cpp
from support.mlir import MLIR_OPT, needs_mlir_opt
from support.paths import EXAMPLES

PROGRAM = """
memref.global "private" constant @table : memref<4xf32> = dense<[1.0, 2.0, 3.0, 4.0]>
func.func @f() -> (tensor<4xi32>, tensor<8xi32>, tensor<2xi32>, tensor<4xi32>) {
  %long = arith.constant dense<[1, 2, 3, 4]> : tensor<4xi32>
  %splat = arith.constant dense<1> : tensor<8xi32>
  %short = arith.constant dense<[1, 2]> : tensor<2xi32>
  %same = arith.constant dense<[1, 2]> : tensor<2xi32>
  %blob = arith.constant dense_resource<r> : tensor<4xi32>
  return %long, %splat, %same, %blob : tensor<4xi32>, tensor<8xi32>, tensor<2xi32>, tensor<4xi32>
}
{-# dialect_resources: { builtin: { r: "0x0400000001000000020000000300000004000000" } } #-}
"""
PLUGIN = """
from dataclasses import dataclass
from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Dialect
from xdsl.passes import ModulePass
from musair.passes import add_statistic

MINE = Dialect("mine", [])

@dataclass(frozen=True)
class Stamp(ModulePass):
    name = "stamp"
    text: str | None = None
    sizes: tuple[int, ...] = ()
    loud: bool = False
    def apply(self, ctx, op):
        add_statistic("stamps", 2, "Stamps made")
        op.attributes[f"x.stamp{len(op.attributes)}"] = StringAttr(repr(vars(self)))

class Spoil(ModulePass):
    name = "spoil"
    def apply(self, ctx, op):
        block = op.ops.last.body.block
        block.erase_op(block.last_op)

class Behead(ModulePass):
    name = "behead"
    def apply(self, ctx, op):
        op.body.block.erase_op(op.ops.first)

class Tag(ModulePass):
    name = "tag"
    def apply(self, ctx, op):
        op.attributes["x.count"] = 3
"""
GEMM = str(EXAMPLES / "tile_gemm.mlir")
LOAD = "--load-pass-plugin=plugin.py"
ALL = "--mlir-print-ir-after-all"


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("in.mlir").write_text(PROGRAM)
    Path("plugin.py").write_text(PLUGIN)

    def call(*words, status=0, tool=opt):
        code = tool.main(words)
        printed = capsys.readouterr()
        assert code == status, printed.err
        return printed

    return call


def theirs(*words):
    return subprocess.run([MLIR_OPT, *words], capture_output=True, text=True, check=True)


def dumps(folder="tree"):
    return sorted(str(file.relative_to(folder)) for file in Path(folder).rglob("*.mlir"))


@needs_mlir_opt
@pytest.mark.parametrize(
    "words",
    [
        ["-print-op-stats"],
        ["--print-op-stats=json"],
        ["--cse", "--print-op-stats=json=false"],
        ["-p", "builtin.module(func.func(print-op-stats))"],
        ["-dump-pass-pipeline=1"],
        ["--dump-pass-pipeline", "-p", "builtin.module(cse,func.func(cse,cse),print-op-stats)"],
        ["--dump-pass-pipeline=false", "--cse", "--mlir-timing=0"],
    ],
    ids=" ".join,
)
def test_standard_error_is_as_mlir_opts(command, words):
    unreachable = 'func.func @g() {\n "bare"() : () -> ()\n return\n^dead:\n return\n}'
    Path("in.mlir").write_text(PROGRAM if "cse" in str(words) else unreachable + PROGRAM)
    words = ["in.mlir", "--allow-unregistered-dialect", "--mlir-disable-threading", *words]
    assert command(*words).err == theirs(*words).stderr


def test_a_switch_takes_only_a_truth_value(command):
    assert "is true, false, 1 or 0, got 'no'" in command("--verify-each=no", status=2).err
    assert not command("in.mlir", "--cse", ALL, f"{ALL}=False").err


def test_the_dialects_include_those_of_plugins(command):
    heading, names = command("--show-dialects", LOAD).out.split(": ")
    assert heading == "Available Dialects"
    assert {"arith", "builtin", "mine", "simt"} <= set(names.strip().split(","))


@pytest.mark.parametrize(
    "words",
    [
        ["in.mlir", "--stamp=text='a }, \"b' sizes=1,2 loud", "--stamp", "-p", "any(any(cse),cse)"],
        [GEMM, "--lower-to=simt", "--insert-before", "lower-vf", "stamp{text=none}"],
        [GEMM, "--lower-tile=stages=2", "--insert-after", "pack-shared", "simt.kernel(cse)"],
        ["in.mlir", "--lower-to=tile", "--allow-tf32", "--symbol-dce"],
    ],
    ids=lambda words: words[1],
)
def test_a_dumped_pipeline_does_the_same(command, words):
    first = command(*words, LOAD, "--dump-pass-pipeline")
    assert command(words[0], LOAD, "-p", first.err, "--dump-pass-pipeline") == first


def figures(report):
    """The rows under each heading."""
    parts = re.split(r"^ *([\w-]+)\n", report, flags=re.M)
    rows = [re.findall(r"\(S\) +(\d+) +(\S+) +- (.*)", part) for part in parts[2::2]]
    return list(zip(parts[1::2], rows, strict=True))


def test_statistics_account_for_each_op(command):
    words = ["--print-op-stats=json", "--lower-to=simt", "--print-op-stats=json"]
    said = command(GEMM, *words, "--pass-statistics-by-op").err
    before, after = (Counter(json.loads(text)) for text in re.findall(r"\{.*?\}", said, re.S))
    assert before != after
    for _, rows in figures(said):
        for number, name, verb in rows:
            before[name] += int(number) * {"added": 1, "removed": -1}.get(verb, 0)
    assert +before == after
    assert "\nlower-tile\n  assign-layouts\n    (S) " in said


def test_statistics_are_brief_unless_asked_for_by_op(command):
    brief, full = (
        figures(command(GEMM, "--lower-tile", flag).err)
        for flag in ("--mlir-pass-statistics", "--pass-statistics-by-op")
    )
    assert max(len(rows) for _, rows in brief) == 2
    added = [(-int(n), name) for n, name, verb in dict(full)["distribute-tiles"] if verb == "added"]
    commonest = ", ".join(f"{-n} {name}" for n, name in sorted(added)[:3])
    total = str(-sum(n for n, _ in added))
    assert dict(brief)["distribute-tiles"][0] == (
        total,
        "ops-added",
        f"Ops added: {commonest}, ...",
    )


def test_statistics_have_a_plugins_counters(command):
    words = ["in.mlir", LOAD, "--stamp", "--cse", "--stamp", "--mlir-pass-statistics"]
    stamp, cse, again = figures(command(*words).err)
    assert stamp == again and ("2", "stamps", "Stamps made") in stamp[1]
    assert ("1", "ops-removed", "Ops removed: 1 arith.constant") in cse[1]
    listed = figures(command(*words, "--mlir-pass-statistics-display=list").err)
    assert [name for name, _ in listed] == ["cse", "stamp"]
    assert ("4", "stamps", "Stamps made") in listed[1][1]


@needs_mlir_opt
@pytest.mark.parametrize("limit", ["0", "2", "4"])
def test_the_same_constants_are_elided_as_by_mlir_opt(command, limit):
    words = ["in.mlir", "--mlir-elide-elementsattrs-if-larger", limit]
    texts = command(*words).out, command(*words, "--mlir-print-op-generic").out
    for text in (*texts, theirs(*words).stdout):
        assert text.count("dense_resource<__elided__>") == {"0": 4, "2": 2, "4": 0}[limit]
        assert "dense_resource<r>" in text and "dense<1>" in text
    assert ("0x04000000" in texts[0]) == (limit == "4")


@needs_mlir_opt
@pytest.mark.parametrize("limit", [43, 44])
def test_the_same_resources_are_elided_as_by_mlir_opt(command, limit):
    words = ["in.mlir", f"--mlir-elide-resource-strings-if-larger={limit}"]
    assert ("0x04" in command(*words).out) == ("0x04" in theirs(*words).stdout) == (limit == 44)


def test_dumps_are_elided(command):
    said = command("in.mlir", "--cse", ALL, "--mlir-elide-elementsattrs-if-larger=2").err
    assert "__elided__" in said and "[1, 2, 3, 4]" not in said and "0x04" not in said


@pytest.mark.parametrize(
    "text",
    [
        """func.func @main() -> tensor<2xf32> {
          %c = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
          return %c : tensor<2xf32>
        }""",
        """musa.symbol @s : memref<2xf32, 4> init dense<[1.0, 2.0]> : tensor<2xf32>
        func.func @main() { return }""",
        """simt.kernel @k(%out: memref<2xindex, 1>) {
          %c = arith.constant dense<[1, 0]> : vector<2xindex>
          %t = simt.thread_id x : index
          %i = vector.extract %c[1] : index from vector<2xindex>
          vector.store %c, %out[%i] : memref<2xindex, 1>, vector<2xindex>
          simt.return
        }
        func.func @main() { return }""",
    ],
    ids=["tensor", "symbol", "vector"],
)
def test_elided_constants_parse_but_do_not_run(command, text):
    Path("in.mlir").write_text(text)
    command("in.mlir", "--mlir-elide-elementsattrs-if-larger=1", "-o", "elided.mlir")
    command("elided.mlir", "--canonicalize", "--verify-roundtrip")
    for tool, words in ((run, []), (translate, ["--emit-musa"])):
        said = command("elided.mlir", *words, tool=tool, status=1).err
        assert re.match(r"elided.mlir:\d+:\d+: error: the file holds no data", said)


@needs_mlir_opt
def test_the_tree_is_laid_out_as_mlir_opts(command):
    words = ["in.mlir", "--cse", "--symbol-dce", ALL, "--mlir-print-ir-before=cse"]
    done = command(*words, "--mlir-print-ir-tree-dir=tree")
    theirs(*words, "--mlir-print-ir-tree-dir=their")
    assert dumps() == dumps("their") and len(dumps()) == 3 and not done.err
    assert command(f"tree/{dumps()[-1]}").out == done.out


def test_the_tree_loses_stale_dumps_and_nothing_else(command):
    words = [ALL, "--mlir-print-ir-tree-dir", "tree"]
    command("in.mlir", "--cse", "--dce", "--cse", *words)
    folder = Path("tree/builtin_module_no-symbol-name")
    (folder / "9_mine.mlir").write_text("// mine")
    command("in.mlir", "--dce", *words)
    assert [Path(name).name for name in dumps()] == ["0_dce.mlir", "9_mine.mlir"]

    dump = folder / "0_dce.mlir"
    assert "overwrite the input" in command(str(dump), "--cse", *words, status=2).err
    dump.write_text(edited := dump.read_text().replace("@f", "@g"))
    assert "is not as musair wrote it" in command("in.mlir", "--cse", *words, status=1).err
    assert dump.read_text() == edited
    dump.write_text("// mine")
    assert "is not as musair wrote it" in command("in.mlir", "--dce", *words, status=1).err
    assert dump.read_text() == "// mine"


def test_a_modules_name_stays_inside_the_tree(command):
    Path("in.mlir").write_text('module @"../../核" {}\n// -----\nmodule {}')
    command("in.mlir", "--split-input-file", "--cse", ALL, "--mlir-print-ir-tree-dir=tree")
    assert dumps() == [
        "builtin_module_.._.._核/0_cse.mlir",
        "builtin_module_no-symbol-name/1_cse.mlir",
    ]


def test_a_tree_with_nothing_to_dump_is_pointed_out(command):
    assert "add a flag such as" in command("in.mlir", "--mlir-print-ir-tree-dir=tree").err


def test_invalid_ir_is_printed_in_generic_form_if_it_is_not_verified(command):
    assert "left invalid IR" in command("in.mlir", LOAD, "--spoil", "-verify-each", status=1).err
    out, said = command("in.mlir", LOAD, "--stamp", "--spoil", "-verify-each=0", ALL)
    assert out.startswith('"builtin.module"()') and "func.return" not in out
    _, valid, invalid = said.split("// -----// IR Dump")
    assert "func.func @f" in valid and out in invalid


def test_a_launch_of_no_kernel_is_invalid_too(command):
    assert command(GEMM, LOAD, "--behead", "--verify-each=false").out.startswith('"builtin.module"')
    said = command("in.mlir", LOAD, "--tag", "--verify-each=false", status=1).err
    assert "holds the Python int 3" in said and "cannot be printed" in said


def test_symbols_are_not_erased_from_inside_a_function(command):
    said = command("in.mlir", "-p", "func.func(symbol-dce)", status=2).err
    assert "cannot be nested in 'func.func'" in said


def test_musa_run_prints_the_same_with_a_warm_cache(command, cache):
    words = [str(EXAMPLES / "vector_add.mlir"), "--seed=1"]
    watch = [ALL, "--mlir-print-debuginfo", "--mlir-pass-statistics", "--remarks"]
    cold = command(*words, *watch, tool=run)
    assert command(*words, tool=run) == (cold.out, "")
    assert command(*words, *watch, tool=run) == cold
    assert command(words[0], "--lower-to=ref", *watch).err == cold.err != ""
    assert "%)  lower-simt" in command(*words, "--mlir-timing", tool=run).err


def test_the_flags_reach_a_cpp_program(command):
    words = [ALL, "-mlir-print-op-generic=1", "--mlir-pass-statistics", "--mlir-timing=false"]
    words.append("--pass-statistics-by-op")
    script = Path(sysconfig.get_path("scripts"), "musa-run")
    done = cpp.run(script, EXAMPLES / "accumulate_probe.mu", *words, check=True)
    assert re.findall(r"IR Dump After (\S+)", done.stderr) == ["lower-tce", "lower-simt"]
    assert '"ref.kernel"()' in done.stderr and "Execution time" not in done.stderr
    assert ("1", "simt.kernel", "removed") in dict(figures(done.stderr))["lower-simt"]
