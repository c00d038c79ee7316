"""What only saves time changes no result."""

import gc
import subprocess
import sys
import typing
from functools import partial

import pytest
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.irdl import IRDLOperation, irdl_op_definition

import musair
from musair.diagnostics import InputError
from musair.driver.passes import VERIFY_VARIABLE
from musair.driver.source import load_module
from musair.passes.dce import Dce
from musair.support.collector import RARELY, collecting_rarely
from musair.verify.incremental import OpVerifier

from support.paths import DATA

PROGRAM = "simt.kernel @k() { simt.return }\nfunc.func @main() { return }"


def test_edits_and_walks_give_what_stock_xdsl_gives():
    command = [sys.executable, DATA / "upstream" / "random_edits.py"]
    stock, ours = (subprocess.check_output(command + more, text=True) for more in ([], ["patch"]))
    assert "passed Sequence to non-variadic" in stock
    assert ours.splitlines() == stock.splitlines()


def test_an_op_that_is_defined_late_is_the_same(monkeypatch):
    monkeypatch.setenv("PYTHONHASHSEED", "0")
    command = [sys.executable, DATA / "upstream" / "definitions.py"]
    early, late = (
        subprocess.check_output(command + more, text=True).splitlines() for more in ([], ["late"])
    )
    assert (early[0], late[0]) == ("False", "True")
    assert late[1:] == early[1:]


def test_an_op_may_derive_from_a_protocol():
    class Named(typing.Protocol):
        def title(self): ...

    class Both(IRDLOperation, Named):
        name = "test.both"

    assert issubclass(Both, Operation)
    assert not isinstance(irdl_op_definition(type("Op", (IRDLOperation,), {"name": "a.b"}))(), Both)


@pytest.mark.parametrize("way", ["register", "hook"])
def test_an_abstract_op_may_claim_other_ops(way):
    class Registered(Operation):
        pass

    class Hooked(Operation):
        @classmethod
        def __subclasshook__(cls, other):
            return other is ModuleOp

    Registered.register(ModuleOp)
    claimer, module = Registered if way == "register" else Hooked, load_module(PROGRAM)
    assert isinstance(module, claimer)
    assert not isinstance(module.body.block.first_op, claimer)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("({ ^a(%y: i32): scf.yield }, {})", "arguments must have types"),
        ("({ scf.yield ^b: scf.yield }, {})", "single"),
    ],
)
def test_an_op_is_not_taken_for_one_with_other_regions(second, message):
    text = f"""func.func @f(%c: i1) {{
        "scf.if"(%c) ({{ scf.yield }}, {{}}) : (i1) -> ()
        "scf.if"(%c) {second} : (i1) -> ()
        return
    }}"""
    with pytest.raises(InputError, match=message):
        load_module(text)


def test_the_collector_is_left_as_it_was(request):
    request.addfinalizer(partial(gc.set_threshold, *gc.get_threshold()))
    gc.set_threshold(*(before := (700, 9, 8)))
    with collecting_rarely():
        musair.compile(PROGRAM)
        assert gc.get_threshold() == (RARELY, *before[1:])
    with pytest.raises(InputError):
        musair.compile("wrong")
    assert gc.get_threshold() == before


@pytest.mark.parametrize(
    ("variable", "added", "count"),
    [("", None, 0), ("1", None, 1), ("", {"lower-simt": Dce()}, 2)],
)
def test_when_a_run_verifies_after_each_pass(variable, added, count, monkeypatch):
    calls = []
    monkeypatch.setenv(VERIFY_VARIABLE, variable)
    monkeypatch.setenv("MUSAIR_CACHE", "off")
    monkeypatch.setattr(OpVerifier, "verify", lambda self: calls.append(self))
    musair.compile(PROGRAM, after=added)
    assert len(calls) == count


@pytest.mark.parametrize("variable", ["", "1"])
def test_a_limit_that_only_lowering_shows_is_refused_and_names_its_pass(variable, monkeypatch):
    monkeypatch.setenv(VERIFY_VARIABLE, variable)
    tile, memory = "tensor<32x32xf32>", "memref<32x32xf32, 1>"
    text = f"""tile.kernel @k(%m: {memory}) {{
        %a = tile.load %m[0, 0] : {memory} -> {tile}
        %d = tile.dot %a, %a, %a : {tile}, {tile} -> {tile}
        tile.store %d, %m[0, 0] : {tile}, {memory}
        tile.return
    }}
    func.func @main() {{ return }}
    func.func private @launch(%m: {memory}) {{
        %bytes = arith.constant 28000 : index
        musa.launch @k grid [1] shared %bytes args(%m : {memory})
        return
    }}"""
    load_module(text, target="mp_10")
    with pytest.raises(InputError, match="28000 of them dynamic") as refusal:
        musair.compile(text, target="mp_10")
    assert refusal.value.failed_pass == "pack-shared"


def test_each_launch_of_a_kernel_is_held_to_the_limits():
    text = """simt.kernel @k() { simt.return }
    func.func @main() {
        musa.launch @k grid [1] block [32]
        musa.launch @k grid [1] block [32]
        musa.launch @k grid [1] block [2048]
        return
    }"""
    with pytest.raises(InputError, match=r":5:9: error: the block has 2048 threads"):
        load_module(text)
