"""Every scalar and vector op against exact arithmetic, on each way there is to run it.

MUSAIR_SWEEP=full, which takes minutes, has every integer width.
"""

import re

import numpy as np
import pytest

import musair
from musair.dialects.musa import AtomicKind
from musair.driver.passes import run_passes
from musair.driver.source import load_module
from musair.passes.canonicalize import Canonicalize
from musair.upstream import affine, arith, math, memref, vector
from musair.upstream.constants import constant_array

from support import kernels, op_cases
from support.case_choice import COUNTS, IS_FULL, choice, families, known_cases
from support.case_programs import Batch, Body, differences
from support.edge_values import ROWS, seeded, spelled
from support.emitted import built, built_by_nvcc, execute, needs_nvcc
from support.exact_numbers import FLOATS

pytestmark = pytest.mark.sweep

NOT_IN_CPP = {
    FLOATS[name] for name in FLOATS.keys() - {"f64", "f32", "f16", "bf16", "f8E4M3FN", "f8E5M2"}
}
EXEMPT = {
    **dict.fromkeys(
        ("vector.load", "vector.store", "vector.maskedload", "vector.maskedstore"),
        "It computes nothing; test_device_memrefs.py has the accesses.",
    ),
    **dict.fromkeys(
        ("vector.print", "vector.transfer_read", "vector.transfer_write"),
        "It parses, but nothing runs it.",
    ),
}
# The time that LLVM takes grows faster than a kernel.
_MOST_NATIVE_CASES = 60
PARTS = 16 if IS_FULL else 1
each_part = pytest.mark.parametrize("part", range(PARTS))


def _is_in_cpp(case):
    return not NOT_IN_CPP & case.types


def cases_for(way, part=None):
    """All, or one of the parts that keep each test short."""
    is_possible = _is_in_cpp if way.startswith("C++") else bool
    cases = [*filter(is_possible, known_cases()), *choice(way, is_possible)]
    return (
        cases
        if part is None
        else cases[part * len(cases) // PARTS : (part + 1) * len(cases) // PARTS]
    )


def run(batch, program, **options):
    batch.check(musair.compile(program, **options)(*batch.arguments())[1])


@pytest.mark.parametrize("way", sorted(COUNTS.keys() - {"mlir-runner"}))
def test_no_op_is_left_out(way):
    registered = {
        op.name for each in (arith, math, vector, affine) for op in each.DIALECT.operations
    }
    tested = {name for case in cases_for(way) for name in case.op_names}
    assert registered - tested == EXEMPT.keys()


def test_no_atomic_is_left_out():
    for dialect, kinds in (("memref", memref.ATOMIC_KINDS), ("simt", AtomicKind)):
        tested = op_cases.INTEGER_UPDATES[dialect] | op_cases.FLOAT_UPDATES[dialect]
        assert tested.keys() == set(map(str, kinds))


@each_part
def test_interpreter(part):
    batch = Batch(cases_for("interpreter", part))
    run(batch, batch.kernel_program())


@each_part
@pytest.mark.parametrize("few_runs", [-1, float("inf")], ids=["optimized", "quick"])
def test_native(part, few_runs, monkeypatch):
    monkeypatch.setattr("musair.native.planning.stages.FEW_RUNS", few_runs)
    cases = cases_for("native", part)
    # Threads that hold no vectors run as the lanes of one, which is other code.
    for has_vectors in (False, True):
        alike = [case for case in cases if ("vector<" in case.text) == has_vectors]
        for start in range(0, len(alike), _MOST_NATIVE_CASES):
            batch = Batch(alike[start : start + _MOST_NATIVE_CASES])
            run(batch, batch.kernel_program(), engine="native")


@each_part
def test_host(part):
    batch = Batch(cases_for("host", part), seeded("rows", part).sample(range(ROWS), 32))
    run(batch, batch.host_program())


def canonicalized(text):
    module = load_module(text)
    run_passes(module, [Canonicalize()])
    return module


@each_part
def test_canonicalized(part):
    batch = Batch(cases_for("canonicalized", part))
    run(batch, canonicalized(batch.kernel_program()))


def _codes_of(constant, type):
    values = constant_array(constant.value).reshape(1, -1)
    codes = values.view(f"u{values.itemsize}").astype(np.uint64)
    return codes >> 13 if str(type) == "tf32" else codes & ((1 << type.bits) - 1)


@each_part
def test_folded(part):
    """With all operands constant. An op that stays as it is cannot be wrong."""
    body, chance, cases = Body(), seeded("folded", part), []
    for case in cases_for("folded", part):
        count = 8 if case.operands and case.op_names[0].startswith("arith") else 1
        cases += [case.at_rows([row]) for row in chance.sample(range(ROWS), count)]
    for case in cases:
        body.add(case)
    names = ", ".join(name for name, _, _ in body.results)
    types = ", ".join(spelled(type, shape) for _, type, shape in body.results)
    lines = "\n".join(body.lines)
    module = canonicalized(f"func.func @f() -> ({types}) {{\n{lines}\nreturn {names} : {types} }}")
    owners = (value.owner for value in module.ops.first.get_return_op().operands)
    problems, folded = [], 0
    for case in cases:
        for type, expected in zip(case.results, case.expected, strict=True):
            if isinstance(owner := next(owners), arith.ConstantOp):
                wanted, folded = expected[:1].reshape(1, -1), folded + 1
                problems += differences(case, type, [0], _codes_of(owner, type), wanted)
    assert not problems, "\n".join(problems)
    assert folded > len(cases) // 3


def run_built(batch, program):
    batch.check(execute(program, batch.arguments(), 2)[0][1])


@pytest.mark.sweep_only
def test_emitted_kernel(tmp_path):
    batch = Batch(cases_for("C++ kernel"))
    run_built(batch, built(tmp_path, batch.kernel_program()))


@each_part
def test_emitted_host_code_has_no_undefined_behaviour(part, tmp_path):
    batch = Batch(cases_for("C++ host", part))
    flags = "-fsanitize=undefined", "-fsanitize-trap=undefined"
    run_built(batch, built(tmp_path, batch.host_program(), *flags))


def test_emitted_host_code_is_not_contracted(tmp_path):
    """Where the CPU can, the compiler fuses whatever products and sums it may."""
    cases = (case for name in ("scalars", "vectors") for case in families()[name])
    types = {FLOATS[name] for name in ("f64", "f32", "bf16")}
    pattern = r"mulf.*\n|fma|outerproduct %0, %1, %2 :"
    batch = Batch(case for case in cases if case.types <= types and re.search(pattern, case.text))
    flags = "-O2", "-march=native", "-ffp-contract=fast"
    run_built(batch, built(tmp_path, batch.host_program(), *flags))


@needs_nvcc
@pytest.mark.sweep_only
def test_emitted_host_code_by_nvcc(tmp_path):
    batch = Batch(case for case in cases_for("C++ kernel") if "%cells" not in case.text)
    run_built(batch, built_by_nvcc(tmp_path, batch.host_program()))


@pytest.mark.parametrize("engine", ["interpreter", "native"])
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("%f = arith.bitcast %small : i4 to f4E2M1FN", "f4E2M1FN are not supported"),
        ("%f = arith.sitofp %tid : i32 to f8E8M0FNU", "f8E8M0FNU are not supported"),
        ("%f = vector.create_mask %t : vector<[8]xi1>", "a vector must have a fixed size"),
    ],
)
def test_a_type_that_cannot_be_computed_in_is_refused_at_its_line(line, message, engine):
    body = f"""%small = arith.trunci %tid : i32 to i4
        {line}
        simt.store %f, %out_ptr : {line.split()[-1]}, !musa.ptr<global>"""
    text = kernels.source(body, {"out": kernels.zeros(8)}, block=1)
    with pytest.raises(musair.InputError, match=message) as caught:
        musair.compile(text, engine=engine)(kernels.zeros(8))
    assert line.split()[-1] in text.splitlines()[caught.value.position.line - 1]
