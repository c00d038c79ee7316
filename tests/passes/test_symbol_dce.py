"""--symbol-dce, against mlir-opt's."""

import random
import re

import pytest
from xdsl.dialects.builtin import StringAttr
from xdsl.irdl import IRDLOperation, irdl_op_definition, prop_def

import musair
from musair.driver.context import make_context
from musair.driver.passes import run_passes
from musair.driver.source import load_module, load_text
from musair.passes.symbol_dce import SymbolDce
from musair.upstream.printer import print_module

from support.mlir import mlir_opt, needs_mlir_opt


def random_symbols(rng, path, paths):
    """Functions, globals and modules with holes for their references."""
    lines = []
    for _ in range(rng.randint(2, 6)):
        paths.append(own := [*path, f"@s{len(paths)}"])
        visibility = rng.choice(["public", "nested", "private", "private", "private"])
        kind = rng.random()
        if kind < 0.25 and len(path) < 2:
            body = random_symbols(rng, own, paths)
            lines.append(
                f'module {own[-1]} attributes {{sym_visibility = "{visibility}"}} {{ {body} }}'
            )
        elif kind < 0.4:
            lines.append(f'memref.global "{visibility}" {own[-1]} : memref<i32> = dense<1>')
        else:
            use = f'"x.use"() {{deep = [{{k = [<{"::".join(path)}>]}}]}} : () -> ()'
            lines.append(f"func.func {visibility} {own[-1]}() {{ {use}\n return }}")
    return "\n".join(lines)


def random_module(seed):
    rng, paths = random.Random(seed), []
    text = random_symbols(rng, [], paths)

    def references(hole):
        table = hole[1].split("::") if hole[1] else []
        inside = [p[len(table) :] for p in paths if p[: len(table)] == table and p != table]
        return ", ".join("::".join(each) for each in rng.choices(inside, k=rng.randint(0, 2)))

    return "module { " + re.sub(r"<([@\w:]*)>\]", lambda hole: references(hole) + "]", text) + " }"


def defined(text):
    return re.findall(r'(?:module|func\.func|memref\.global) (?:"?\w+"? )*@(\w+)', text)


@needs_mlir_opt
def test_the_same_symbols_stay_as_with_mlir_opt():
    texts = [random_module(seed) for seed in range(40)]
    flags = "--symbol-dce", "--allow-unregistered-dialect", "--split-input-file"
    theirs = mlir_opt("\n// -----\n".join(texts), *flags).split("// -----")
    assert len(defined("".join(theirs))) < len(defined("".join(texts))) / 2
    for text, wanted in zip(texts, theirs, strict=True):
        module = load_text(make_context(allow_unregistered=True), text, "random.mlir")
        run_passes(module, [SymbolDce()])
        assert defined(print_module(module)) == defined(wanted), text


@irdl_op_definition
class ByStringOp(IRDLOperation):
    name = "mine.by_string"
    target = prop_def(StringAttr)


def test_a_plugins_op_may_name_a_symbol_by_a_string():
    module = load_module("func.func private @used()\nfunc.func private @unused()")
    module.body.block.add_op(ByStringOp(properties={"target": StringAttr("used")}))
    run_passes(module, [SymbolDce()])
    assert defined(print_module(module)) == ["used"]


@pytest.mark.both_engines
def test_the_program_still_runs():
    module = load_module("""
    memref.global "private" constant @kept : memref<i32> = dense<7>
    memref.global "private" constant @lost : memref<i32> = dense<8>
    func.func private @main() -> i32 {
      %m = memref.get_global @kept : memref<i32>
      %x = memref.load %m[] : memref<i32>
      return %x : i32
    }""")
    run_passes(module, [SymbolDce()])
    assert defined(print_module(module)) == ["kept", "main"]
    assert musair.compile(module)() == 7
