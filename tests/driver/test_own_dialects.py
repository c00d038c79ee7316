"""A user's dialect in the standard pipeline."""

import sys
from dataclasses import dataclass, replace
from importlib.metadata import EntryPoint
from inspect import getsource

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from xdsl.dialects import test as xdsl_test
from xdsl.dialects.builtin import IntegerAttr, MemRefType, f32, i32
from xdsl.ir import Dialect
from xdsl.irdl import irdl_op_definition
from xdsl.passes import ModulePass
from xdsl.transforms.reconcile_unrealized_casts import ReconcileUnrealizedCastsPass

import musair
from musair.diagnostics import InputError, UsageError
from musair.dialects import simt
from musair.dialects.lowering import Lowering
from musair.driver import plugins
from musair.driver.device import Device
from musair.driver.pass_hooks import Hook
from musair.driver.passes import PassManager
from musair.driver.source import load_module
from musair.passes.pipeline import make_stage
from musair.passes.table import pass_type
from musair.testing import transform
from musair.tools import opt, run, translate
from musair.upstream import arith, memref
from musair.verify.levels import ANCHORS, STAGES
from musair.verify.unlowered import UnloweredOp

from support import toy as toy_module
from support.paths import ROOT
from support.toy import (
    OUTER,
    TOY,
    DoubleOp,
    LowerToy,
    QuadrupleOp,
    RealType,
    Replace,
    Unary,
    outer,
    toy,
)

X = np.arange(32, dtype=np.float32)
PLUGIN = ["--load-pass-plugin", toy_module.__file__]
DOUBLED_TOO = "  %more = toy.double %s : f32 -> f32\n  memref.store %more"
PLAIN = "func.func @main(%x: f32) -> f32 { return %x : f32 }"
HOST = """
func.func @main(%x: memref<32xf32>) -> memref<32xf32> {{
  %d = musa.malloc() : memref<32xf32, 1>
  musa.memcpy host_to_device %d, %x : memref<32xf32, 1>, memref<32xf32>
  musa.launch @k grid [1] {block} args(%d : memref<32xf32, 1>)
  musa.memcpy device_to_host %x, %d : memref<32xf32>, memref<32xf32, 1>
  return %x : memref<32xf32>
}}"""


def on_values(type, name="toy.double"):
    return f"""func.func @main(%x: {type}) -> {type} {{
  %c = arith.constant 0 : index
  %y = {name} %x : {type} -> {type}
  return %y : {type}
}}"""


def on_tensors(name="toy.double"):
    return on_values("tensor<32xf32>", name)


def on_tiles(name="toy.double"):
    return f"""tile.kernel @k(%x: memref<32xf32, 1>) {{
  %t = tile.load %x[0] : memref<32xf32, 1> -> tensor<32xf32>
  %s = {name} %t : tensor<32xf32> -> tensor<32xf32>
  tile.store %s, %x[0] : tensor<32xf32>, memref<32xf32, 1>
  tile.return
}}{HOST.format(block="")}"""


def on_threads(name="toy.double"):
    return f"""simt.kernel @k(%x: memref<32xf32, 1>) {{
  %t = simt.thread_id x : index  %v = memref.load %x[%t] : memref<32xf32, 1>
  %s = {name} %v : f32 -> f32
  memref.store %s, %x[%t] : memref<32xf32, 1>
  simt.return
}}{HOST.format(block="block [32]")}"""


LEVELS = [on_tensors, on_tiles, on_threads]


@dataclass(frozen=True)
class Nothing(ModulePass):
    name = "nothing"

    def apply(self, ctx, op):
        pass


@dataclass(frozen=True)
class MakeToy(ModulePass):
    name = "make-toy"

    def apply(self, ctx, op):
        end = op.body.block.first_op.get_return_op()
        end.parent.insert_op_before(made := DoubleOp(end.operands[0]), end)
        end.operands = [made.y]


@pytest.fixture(autouse=True)
def no_plugins(monkeypatch):
    monkeypatch.setattr(plugins, "_dialects_in_use", {})
    monkeypatch.setattr(plugins, "_file_dialects", {})
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.fixture
def command(tmp_path, capsys):
    def call(tool, text, *words):
        (file := tmp_path / "in.mlir").write_text(text)
        return tool.main([str(file), *map(str, words)]), *capsys.readouterr()

    return call


def passes_run(text, dialects, pipeline=("ref",), **options):
    names = []

    class Names(Hook):
        def around_pass(self, run):
            names.append((run.sequence or run.module_pass).name)
            return super().around_pass(run)

    module = load_module(text, dialects=dialects)
    PassManager(hooks=[Names()], dialects=dialects, **options).run(module, pipeline)
    return list(dict.fromkeys(names))


def declare(*lists):
    transform("", dialects=[Dialect("toy", *lists)])


def refusal(text, *dialects, kind=UnloweredOp, **options):
    with pytest.raises(kind) as caught:
        musair.compile(text, dialects=dialects, **options)
    return caught.value


def test_the_table_has_the_steps_of_each_sequence():
    for stage in STAGES:
        steps = getattr(make_stage(stage), "steps", list)()
        assert tuple(step.name for step in steps) == stage.steps


@pytest.mark.parametrize("program", LEVELS)
def test_an_op_runs_at_each_level(program):
    assert_array_equal(musair.compile(program(), dialects=[TOY])(X.copy()), 2 * X)


def test_a_scan_of_tiles_lowers_to_tile_ops():
    dialect = toy(Lowering(LowerToy(), before="lower-tile"))
    scan = musair.compile(on_tiles("toy.scan"), dialects=[dialect])
    assert_array_equal(scan(X.copy()), np.cumsum(X))


@pytest.mark.parametrize("side", ["before", "after"])
@pytest.mark.parametrize("anchor", ANCHORS)
def test_a_lowering_stands_anywhere(side, anchor):
    dialect = toy(Lowering(LowerToy(), **{side: anchor}))
    assert musair.compile(on_values("f32"), dialects=[dialect])(3.0) == 6.0


def test_lowerings_stand_around_inserted_passes():
    dialect = toy(Lowering(LowerToy(), before="lower-simt"))
    before = {"lower-simt": pass_type("cse")(), "lower-toy": Nothing()}
    after = {"lower-toy": pass_type("dce")()}
    found = passes_run(on_threads(), [dialect], before=before, after=after)
    assert found == ["nothing", "lower-toy", "dce", "cse", "lower-simt"]


def test_a_lowering_with_nothing_to_do_is_left_out_but_not_its_neighbours():
    text = "func.func @main() { return }"
    assert passes_run(text, [TOY], after={"lower-toy": Nothing()}) == ["nothing"]


def test_a_pass_next_to_a_lowering_that_is_never_reached_is_refused():
    late = toy(Lowering(LowerToy(), after="lower-tile"))
    with pytest.raises(UsageError, match="ends before it comes to 'lower-toy'"):
        passes_run(on_threads(), [late], ["tile"], after={"lower-toy": Nothing()})


@pytest.mark.parametrize(
    ("program", "level", "last", "following"),
    [
        (on_tiles, "tile", "convert-linalg-to-tile", "lower-tile"),
        (on_threads, "simt", "lower-vf", "lower-tme"),
        (on_threads, "simt", "lower-vf", "lower-simt"),
    ],
)
def test_a_level_ends_alike_for_lowerings_and_inserted_passes(program, level, last, following):
    for side, anchor, stays in [("before", following, True), ("after", last, False)]:
        dialects = [toy(Lowering(LowerToy(), **{side: anchor}))]
        declared = musair.compile(program(), dialects=dialects)
        inserted = musair.compile(program(), dialects=[toy()], **{side: {anchor: LowerToy()}})
        printed = transform(program(), lower_to=level, dialects=dialects)
        for module in (declared.ir(level), inserted.ir(level), printed):
            assert ("toy.double" in str(module)) == stays
            assert_array_equal(musair.compile(module, dialects=dialects)(X.copy()), 2 * X)


@pytest.mark.parametrize("anchor", ["lower-tme", "lower-simt"])
def test_musa_translate_runs_what_stands_before_the_passes_to_ref(command, tmp_path, anchor):
    late = f"TOY = toy(Lowering(LowerToy(factor=6.5), before='{anchor}'))"
    (plugin := tmp_path / "late.py").write_text(getsource(toy_module) + late)
    words = [on_threads(), "--load-pass-plugin", plugin, "--emit-musa"]
    status, out, _ = command(translate, *words)
    assert (status, "6.5" in out) == (0, True)
    status, out, _ = command(translate, *words, "--insert-before", anchor, "lower-toy{factor=7.5}")
    assert (status, "6.5" in out, "7.5" in out) == (0, False, True)
    status, _, err = command(translate, *words, "--insert-after", anchor, "cse")
    assert (status, f"has no pass '{anchor}'" in err, "--lower-to" in err) == (2, True, False)


@pytest.mark.parametrize(
    ("made", "seen", "is_lowered"),
    [
        (("after", "lower-tile"), ("before", "lower-vf"), True),
        (("after", "lower-tce"), ("before", "lower-simt"), True),
        (("after", "fuse-linalg"), ("before", "lower-tile"), True),
        (("before", "lower-vf"), ("after", "lower-vf"), True),
        (("before", "lower-vf"), ("before", "lower-vf"), False),
    ],
)
def test_an_inserted_pass_sees_the_same_with_the_cache_on(cache, made, seen, is_lowered):
    sightings = []

    class Look(ModulePass):
        name = "look"

        def apply(self, ctx, op):
            sightings.append([each.name for each in op.walk()])

    places = {"before": {}, "after": {}}
    for (side, anchor), each in [(made, MakeToy()), (seen, Look())]:
        places[side].setdefault(anchor, []).append(each)
    for is_on in (False, True, True):
        assert musair.compile(PLAIN, cache=is_on, **places)(3.0) == 6.0
    assert sightings == [sightings[0]] * 3
    assert ("toy.double" not in sightings[0]) == is_lowered


def test_a_lowering_that_the_user_places_replaces_the_declared_one():
    program = musair.compile(on_threads(), dialects=[TOY], before={"lower-simt": LowerToy(5.0)})
    assert_array_equal(program(X.copy()), 5 * X)


def test_a_standard_pass_brings_lowerings_and_any_other_runs_alone():
    lower_tile, cse, assign = (pass_type(n)() for n in ("lower-tile", "cse", "assign-layouts"))
    assert passes_run(on_tiles(), [TOY], [cse, lower_tile]) == ["cse", "lower-toy", "lower-tile"]
    with pytest.raises(UnloweredOp, match="run --lower-toy first"):
        transform(on_tiles(), assign, dialects=[TOY])


@pytest.mark.parametrize("place", [{}, {"after": "lower-tce"}, {"before": "lower-toy"}])
@pytest.mark.parametrize("order", [1, -1])
def test_one_dialect_lowers_to_another(place, order):
    text = on_threads("outer.quadruple").replace("  memref.store %s", DOUBLED_TOO)
    program = musair.compile(text, dialects=[TOY, outer(**place)][::order])
    assert_array_equal(program(X.copy()), 8 * X)


def test_a_lowering_stands_next_to_another():
    text = on_threads("outer.quadruple").replace("  memref.store %s", DOUBLED_TOO)
    assert passes_run(text, [TOY, outer(before="lower-toy")])[:2] == ["replace", "lower-toy"]
    assert passes_run(text, [outer(after="lower-toy"), TOY])[:2] == ["lower-toy", "replace"]


def test_the_pipeline_goes_back_for_ops_of_a_level_that_it_has_left():
    def in_a_loop(code, x):
        return code.for_loop(0, 2, 1, lambda _, y: code.binary(arith.AddfOp, y, x), [x])[0]

    def from_next_lane(code, x):
        mask, one = (code.constant(n, i32) for n in (-1, 1))
        return code.result(simt.ShuffleOp(simt.ShuffleMode.XOR, mask, x, one))

    for build, expected in [(in_a_loop, 3 * X), (from_next_lane, X[np.arange(32) ^ 1])]:
        late = toy(Lowering(Replace(DoubleOp, build), after="lower-simt"))
        assert_array_equal(musair.compile(on_threads(), dialects=[late])(X.copy()), expected)


def test_the_entry_may_have_the_dialects_types():
    assert musair.compile(on_values("!toy.real"), dialects=[TOY])(3.0) == 6.0
    only_a_type = "func.func @main(%x: !toy.real) -> !toy.real { return %x : !toy.real }"
    late = toy(Lowering(LowerToy(), after="lower-simt"))
    assert musair.compile(only_a_type, dialects=[late])(3.0) == 3.0


def test_a_second_lowering_removes_the_casts_of_the_dialects_type():
    text = """func.func @main(%x: f32) -> f32 {
      %real = builtin.unrealized_conversion_cast %x : f32 to !toy.real
      %y = builtin.unrealized_conversion_cast %real : !toy.real to f32
      return %y : f32
    }"""
    assert "--reconcile-unrealized-casts" in refusal(text, toy()).message
    dialect = toy(Lowering(Nothing()), Lowering(ReconcileUnrealizedCastsPass()))
    assert musair.compile(text, dialects=[dialect])(3.0) == 3.0


def test_a_module_brings_its_dialects_and_the_process_stays_as_it_was():
    module = transform(on_tensors("outer.quadruple"), dialects=[OUTER])
    assert_array_equal(musair.compile(module)(X), 4 * X)
    assert plugins.plugin_dialects_in_use() == []
    assert "unknown operation 'toy.double'" in refusal(on_tensors(), kind=InputError).message


def test_the_device_api_takes_dialects():
    device = Device()
    buffer = device.upload(X)
    kernel = device.load(on_threads(), dialects=[TOY]).kernel("k")
    device.launch_kernel(kernel, 1, 32, [buffer])
    assert_array_equal(device.download(buffer), 2 * X)


@pytest.mark.parametrize("anchor", ["convert-linalg-to-tile", "lower-vf", "lower-simt"])
def test_a_lowering_always_runs_with_the_cache_on(cache, anchor):
    factors = [2.0, 3.0, 4.0, 5.0]
    changing = Replace(DoubleOp, lambda code, x: code.binary(arith.MulfOp, x, factors.pop(0)))
    dialects = [toy(Lowering(changing))]
    assert [musair.compile(on_values("f32"), dialects=dialects)(1.0) for _ in "ab"] == [2, 3]

    assert [musair.compile(PLAIN, after={anchor: MakeToy()})(1.0) for _ in "ab"] == [2, 2]

    # The user's place and options replace the declared ones, as they do without the cache.
    places = {"before": {STAGES[0].name: MakeToy()}, "after": {anchor: LowerToy(factor=5.0)}}
    results = [musair.compile(PLAIN, cache=each, **places)(1.0) for each in (False, True, True)]
    assert results == [5, 5, 5]


@pytest.mark.parametrize("program", LEVELS)
def test_an_op_with_no_lowering_is_named(program):
    error = refusal(program(), toy())
    assert error.message.startswith("nothing has lowered 'toy.double'")
    assert (error.position.line, error.position.column) == (3, 3)


@pytest.mark.parametrize("program", LEVELS)
def test_an_op_that_its_lowering_leaves_is_named(program):
    error = refusal(program(), toy(Lowering(Nothing())))
    assert error.message.startswith("'toy.double' is left after 'nothing'")
    assert (error.position.line, error.failed_pass) == (3, "nothing")


@pytest.mark.parametrize("name", ["bufferization.to_buffer", "builtin.unrealized_conversion_cast"])
def test_one_who_asks_for_a_tensors_buffer_is_told_the_way_out(name):
    text = f"""func.func @main(%x: tensor<4xf32>) -> memref<4xf32> {{
      %m = {name} %x : tensor<4xf32> to memref<4xf32>
      return %m : memref<4xf32>
    }}"""
    error = refusal(text, kind=InputError)
    assert (error.position.line, "in functions of its own" in error.message) == (2, True)


def test_a_dialect_may_have_a_lowering_for_each_level():
    dialect = toy(Lowering(Nothing()), Lowering(LowerToy(), before="lower-tile"))
    assert_array_equal(musair.compile(on_tiles(), dialects=[dialect])(X.copy()), 2 * X)


def test_a_lowering_that_comes_too_late_is_told_where_to_stand():
    late = toy(Lowering(LowerToy(), after="distribute-tiles"))
    assert 'before="convert-linalg-to-tile"' in refusal(on_tensors(), late).message
    error = refusal(on_tiles("toy.scan"), late)
    assert 'before="lower-tile"' in error.message
    assert "if it needs threads, use it in a simt.kernel" in error.notes[0].message


@pytest.mark.parametrize(
    ("place", "message"),
    [
        ({"before": "lower-tiles"}, "before 'lower-tiles', which the pipeline does not have"),
        ({"after": "lower-toy"}, "whose place depends on that of 'lower-toy'"),
    ],
)
def test_a_bad_anchor_is_refused(place, message):
    dialect = toy(Lowering(LowerToy(), **place))
    assert message in refusal(on_threads(), dialect, kind=InputError).message


def test_lowerings_that_undo_each_other_end():
    @dataclass(frozen=True)
    class Undo(Replace):
        name = "undo"

    back = toy(Lowering(Undo(DoubleOp, lambda code, x: code.result(QuadrupleOp(x)))))
    forth = Replace(QuadrupleOp, lambda code, x: code.result(DoubleOp(x)))
    dialects = back, Dialect("outer", [QuadrupleOp], [], [Lowering(forth)])
    assert "must not go round" in refusal(on_threads(), *dialects, kind=InputError).message


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Lowering(LowerToy), "an instance of a ModulePass"),
        (lambda: Lowering(LowerToy(), before="a", after="b"), "either 'before' or 'after'"),
        (lambda: Lowering(LowerToy(), before=LowerToy()), "one pass's name"),
        (lambda: transform("", dialects=TOY), "as a list"),
        (lambda: transform("", dialects=[DoubleOp]), "instance of xdsl.ir.Dialect"),
        (lambda: transform("", dialects=[TOY, toy()]), "two dialects are named 'toy'"),
        (lambda: transform("", dialects=[replace(TOY, _name="tile")]), "of its own; rename"),
        (lambda: declare([QuadrupleOp]), "'outer.quadruple' must start with 'toy.'"),
        (lambda: declare([DoubleOp, DoubleOp]), "two ops that are named 'toy.double'"),
        (lambda: declare([Unary]), "Unary, which needs the decorator @irdl_op_definition"),
        (lambda: declare([RealType]), "has RealType among the classes of its ops"),
        (lambda: declare([], [Lowering(LowerToy())]), "a Lowering among the classes of its attr"),
        (lambda: declare([], [], [LowerToy()]), "among its interfaces; write Dialect"),
    ],
)
def test_a_wrong_declaration_is_refused(make, message):
    with pytest.raises(musair.MusairError, match=message):
        make()


def test_an_op_whose_class_has_been_defined_again_is_told_so():
    @irdl_op_definition
    class Earlier(Unary):
        name = "toy.double"

    module = transform(on_threads(), dialects=[Dialect("toy", [Earlier])])
    assert "its class is not among the ops" in refusal(module, TOY).message


@pytest.mark.parametrize("flags", [[], ["--no-cache"]])
def test_a_plugin_that_is_only_loaded_changes_no_verdict(command, cache, tmp_path, flags):
    (plugin := tmp_path / "renaming.py").write_text("""
from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Dialect
from xdsl.passes import ModulePass

class Rename(ModulePass):
    name = "rename"

    def apply(self, ctx, op):
        op.ops.first.sym_name = StringAttr("main")

UNUSED = Dialect("unused")""")
    flags = [*flags, "--load-pass-plugin", plugin, "--insert-before", "lower-simt", "rename"]
    status, _, err = command(run, "func.func private @f() { return }", *flags)
    assert (status, "there is no '@main'" in err) == (1, True)


def test_an_op_that_its_dialect_does_not_list_is_told_so():
    error = refusal(on_threads("toy.unlisted"), TOY, kind=InputError)
    assert "it is not among the ops of the dialect 'toy'" in error.message


def test_a_dialect_of_xdsls_can_be_given_a_lowering():
    @dataclass(frozen=True)
    class Erase(ModulePass):
        name = "erase"

        def apply(self, ctx, op):
            op.body.block.erase_op(op.body.block.first_op)

    text = '"test.op"() : () -> ()\nfunc.func @main(%x: f32) -> f32 { return %x : f32 }'
    assert "nothing has lowered 'test.op'" in refusal(text).message
    dialect = Dialect("test", [xdsl_test.TestOp], [], [Lowering(Erase())])
    assert musair.compile(text, dialects=[dialect])(3.0) == 3.0


def test_the_commands_lower_a_plugins_dialect(command, tmp_path):
    np.save(x := tmp_path / "x.npy", X)
    np.save(y := tmp_path / "y.npy", 4 * X)
    text, data = on_tiles("outer.quadruple"), ["--input", x, "--expect", y]
    assert command(run, text, *PLUGIN, *data) == (0, "", "")
    for flags in (["--lower-tile"], ["--lower-to=ref", "--check-each", *data]):
        status, out, err = command(opt, text, *PLUGIN, *flags)
        assert (status, err, out.count("arith.mulf")) == (0, "", 2)
    for mode in ("--emit-musa", "--emit-cuda"):
        inserted = ["--insert-before", "lower-tile", "lower-toy{factor=7.5}"]
        status, out, _ = command(translate, text, *PLUGIN, mode, "--driver", *inserted)
        assert (status, "7.5" in out) == (0, True)


def test_the_commands_name_an_op_with_no_lowering(command, tmp_path):
    (plugin := tmp_path / "bare.py").write_text("""
from xdsl.ir import Dialect
from xdsl.irdl import irdl_op_definition
from support.toy import Unary

@irdl_op_definition
class Op(Unary):
    name = "bare.op"

BARE = Dialect("bare", [Op])""")
    for tool, flag, status, severity in [
        (run, "--seed=1", 1, "error"),
        (translate, "--emit-musa", 1, "error"),
        (translate, "--emit-cuda", 1, "error"),
        (opt, "--lower-to=ref", 0, "warning"),
    ]:
        found, _, err = command(tool, on_threads("bare.op"), "--load-pass-plugin", plugin, flag)
        assert found == status
        assert f"in.mlir:3:3: {severity}: nothing has lowered 'bare.op'" in err


@pytest.mark.parametrize("order", [1, -1])
def test_a_plugin_that_another_imports_is_run_once(command, tmp_path, order, monkeypatch):
    monkeypatch.setitem(sys.modules, "lower_one", None)
    del sys.modules["lower_one"]
    (tmp_path / "lower_one.py").write_text(getsource(toy_module) + "print('run')\n")
    (tmp_path / "upper_one.py").write_text("from lower_one import OUTER, TOY\n")
    flags = [f"--load-pass-plugin={tmp_path / n}_one.py" for n in ("lower", "upper")[::order]]
    status, out, _ = command(opt, on_threads("outer.quadruple"), *flags, "--lower-to=simt")
    assert (status, out.count("run"), out.count("arith.mulf")) == (0, 1, 2)


def test_an_entry_point_carries_the_lowering(command, monkeypatch):
    entry = EntryPoint("toy", "support.toy:TOY", plugins.DIALECT_GROUP)
    tables = {plugins.DIALECT_GROUP: {"toy": entry.load}, plugins.PASS_GROUP: {}}
    monkeypatch.setattr(plugins, "installed", tables.__getitem__)
    assert_array_equal(musair.compile(on_threads())(X.copy()), 2 * X)
    assert "3.0" in command(opt, on_threads(), "--lower-toy=factor=3")[1]


def test_occupancy_counts_what_a_lowering_allocates(capsys):
    def with_a_buffer(code, x):
        buffer = code.result(simt.SharedOp(MemRefType(f32, [100], memory_space=IntegerAttr(3, 64))))
        code.insert(memref.StoreOp.get(x, buffer, [code.constant(0)]))
        return x

    dialect = toy(Lowering(Replace(DoubleOp, with_a_buffer)))
    module = transform(on_threads(), pass_type("print-occupancy")(), dialects=[dialect])
    assert "shared bytes: 400" in capsys.readouterr().out
    assert any(isinstance(op, DoubleOp) for op in module.walk())


def test_a_crash_on_unverified_ir_is_not_musairs():
    @dataclass(frozen=True)
    class Spoil(ModulePass):
        name = "spoil"

        def apply(self, ctx, op):
            next(each for each in op.walk() if each.name == "tile.load").operands = []

    def run_unverified(*pipeline):
        module = transform(on_tiles(), LowerToy(), dialects=[TOY])
        PassManager(verifies_each=False).run(module, [Spoil(), *pipeline])

    run_unverified()
    with pytest.raises(InputError, match="what pass 'spoil' left, which is not verified"):
        run_unverified("ref")


def test_the_manual_shows_the_dialect_of_the_example():
    example = (ROOT / "examples/out_of_tree/my_passes/blk.py").read_text("utf-8")
    assert example in (ROOT / "docs/writing-a-dialect.md").read_text("utf-8")


ODD = """
from xdsl.ir import Dialect
from xdsl.irdl import IRDLOperation, irdl_op_definition, region_def, traits_def
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.traits import NoTerminator
from musair.dialects.lowering import Lowering

@irdl_op_definition
class ScopeOp(IRDLOperation):
    name = "odd.scope"
    body = region_def()
    traits = traits_def(NoTerminator())

    def print(self, printer):
        raise KeyError("no syntax")

class Inline(ModulePass):
    name = "lower-odd"

    def apply(self, ctx, op):
        for scope in [each for each in op.walk() if isinstance(each, ScopeOp)]:
            Rewriter.inline_block(scope.body.block, InsertPoint.before(scope))
            Rewriter.erase_op(scope)

ODD = Dialect("odd", [ScopeOp], [], [Lowering(Inline())])
"""


def test_an_op_may_hold_tile_ops_and_its_crash_is_its_own(command, tmp_path):
    (plugin := tmp_path / "odd.py").write_text(ODD)
    np.save(x := tmp_path / "x.npy", X)
    np.save(y := tmp_path / "y.npy", 2 * X)
    text = on_tiles().replace("%t = tile", '"odd.scope"() ({ %t = tile')
    text = text.replace("tile.return", "}) : () -> () tile.return")
    flags = [*PLUGIN, "--load-pass-plugin", plugin]
    assert command(run, text, *flags, "--input", x, "--expect", y) == (0, "", "")
    status, _, err = command(opt, text, *flags)
    assert (status, "the dialect 'odd' raised KeyError" in err) == (1, True)


def test_a_kernels_parameter_may_have_the_dialects_type():
    text = "simt.kernel @k(%x: !toy.real) { simt.return }"
    assert "!toy.real" in str(transform(text, dialects=[TOY]))
    with pytest.raises(InputError, match=r"toy\.real"):
        musair.compile(text + "\nfunc.func @main() { return }", dialects=[toy()])
