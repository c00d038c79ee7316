"""The changes to xDSL are recorded, have reasons, and do not depend on the input."""

import importlib
import inspect
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from xdsl.dialects import arith as stock_arith
from xdsl.dialects.builtin import ModuleOp, TensorType, f16, f32
from xdsl.ir import Block, Region

from musair.driver.context import make_context
from musair.driver.source import load_module
from musair.upstream import DIALECTS, func, linalg, patch_all_dialects
from musair.upstream.patches.ops import patch_op
from musair.upstream.patches.patch import PATCHES, patch
from musair.upstream.printer import print_module

from support.paths import DATA, ROOT
from support.sampling import sweep_only

UPSTREAM = ROOT / "musair" / "upstream"
PLUGIN = DATA / "plugins" / "vector_comparison.py"
SCRIPTS = Path(sysconfig.get_path("scripts"))


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_setattr_occurs_in_one_file():
    # A key of a patch's members, in quotes, is no use of it.
    use = re.compile(r'setattr(?!__")')
    found = [file for file in UPSTREAM.rglob("*.py") if use.search(file.read_text("utf-8"))]
    assert found == [UPSTREAM / "patches" / "patch.py"]


def test_importing_musair_changes_nothing_but_what_the_patches_record():
    assert output_of(sys.executable, DATA / "upstream" / "unrecorded_changes.py") == ""


def test_every_patch_has_a_reason():
    patch_all_dialects()
    assert [each for each in PATCHES if not re.fullmatch(r"\S+( \S+){2,}\.", each.reason)] == []


def test_patches_to_the_core_and_for_speed_are_kept_apart():
    """The one late patch to `builtin` is for notebooks, and changes no result."""
    script = f"""
import musair.upstream.patches.core
from musair.upstream.patches.patch import PATCHES
core = len(PATCHES)
import musair.driver.source, musair.upstream.printer
musair.upstream.patch_all_dialects()
late = {{each.owner.__module__.split(".")[2] for each in PATCHES[core:]}}
print(late == {{"builtin", *{DIALECTS}}})
"""
    assert output_of(sys.executable, "-c", script) == "True\n"
    patch_all_dialects()
    for each in PATCHES:
        for name in each.names:
            function = inspect.unwrap(inspect.getattr_static(each.owner, name))
            if function not in (object.__eq__, object.__hash__) and name != "__class__":
                function = function.fget if isinstance(function, property) else function
                home = getattr(function, "__module__", "")
                assert bool(re.search(r"\.speed\.|\.definitions$", home)) == each.for_speed


def test_a_patch_to_what_xdsl_lacks_is_refused():
    with pytest.raises(ImportError, match=r"has no AddiOp\.renamed"):
        patch(stock_arith.AddiOp, "A test.", {"renamed": None})
    with pytest.raises(ImportError, match="has no value named 'renamed'"):
        patch_op(stock_arith.AddiOp, "A test.", types={"renamed": f32})


@pytest.mark.parametrize("name", DIALECTS)
def test_a_dialects_module_has_all_its_op_classes(name):
    members = vars(importlib.import_module(f"musair.upstream.{name}"))
    ops = make_context().get_dialect(name).operations
    assert [op.name for op in ops if members.get(op.__name__) is not op] == []


def test_a_named_op_that_xdsl_lacks_is_built_as_it_is_parsed():
    types = [TensorType(f16, [2, 4, 8]), TensorType(f16, [2, 8, 3]), TensorType(f32, [2, 4, 3])]
    block = Block(arg_types=types)
    block.add_ops([linalg.BatchMatmulOp(block.args[:2], block.args[2:]), func.ReturnOp()])
    built = load_module(ModuleOp([func.FuncOp("f", (types, []), Region(block))]))
    parsed = load_module(f"""func.func @f(%0: {types[0]}, %1: {types[1]}, %2: {types[2]}) {{
        %3 = linalg.batch_matmul ins(%0, %1 : {types[0]}, {types[1]})
                                 outs(%2 : {types[2]}) -> {types[2]}
        return
    }}""")
    assert print_module(built, generic=True) == print_module(parsed, generic=True)


KERNEL = "simt.kernel @k() { simt.return }\nfunc.func @main() { return }\n"
ARITH = "func.func private @f() { %c = arith.constant 1 : i32\n return }"
WITH_PLUGIN = f"import runpy, sys; Pass = runpy.run_path({str(PLUGIN)!r})['CompareVectors']\n"
FLAGS = ("-", "--load-pass-plugin", PLUGIN)
WAYS_TO_RUN_A_PASS = {
    "musa-opt": (SCRIPTS / "musa-opt", *FLAGS, "--compare-vectors"),
    "compile": "import musair\n"
    "musair.compile(sys.stdin.read(), entry='main', before={'lower-tile': [Pass()]})",
    "transform": "from musair.testing import transform\ntransform(sys.stdin.read(), Pass())",
    "xdsl-opt": """from xdsl.xdsl_opt_main import xDSLOptMain
class Main(xDSLOptMain):
    def register_all_passes(self):
        self.register_pass(Pass.name, lambda: Pass)
Main(args=["-p", Pass.name]).run()""",
}


@pytest.mark.parametrize(
    "text", [KERNEL, sweep_only(KERNEL + ARITH)], ids=["without-arith", "with-arith"]
)
@pytest.mark.parametrize("way", WAYS_TO_RUN_A_PASS)
def test_what_a_plugin_builds_does_not_depend_on_the_input(way, text):
    command = WAYS_TO_RUN_A_PASS[way]
    if isinstance(command, str):
        command = sys.executable, "-c", WITH_PLUGIN + command
    assert output_of(*command, input=text).startswith("built vector<4xi1>\n")


def test_xdsl_opt_keeps_stock_ops_for_a_file_that_uses_none_of_ours():
    # With the patches, it would print this memory space as `3`.
    text = "func.func private @f(memref<f32, 3>)"
    assert "memref<f32, 3 : i64>" in output_of(SCRIPTS / "xdsl-opt", input=text)


def test_xdsl_opt_keeps_the_ops_that_it_read_before_the_patches():
    text = "func.func @f(%x: i32) { %y = arith.trunci %x : i32 to i8\n return }\n" + KERNEL
    assert "arith.trunci %x : i32 to i8" in output_of(SCRIPTS / "xdsl-opt", input=text)
