"""Every op is in each table that its level needs, or is listed here with the reason why not."""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from xdsl.irdl import IRDLOperation, irdl_op_definition, traits_def

from musair.analysis.scalar_ops import C_FUNCTIONS, INTRINSICS, LIBRARY_FUNCTIONS
from musair.cpp.emit import writer
from musair.cpp.importer import basics, engines, promises, threads
from musair.dialects.traits import DeviceOnly, HostOnly
from musair.driver.universe import OUR_DIALECTS, load_dialect
from musair.interpreter.semantics.table import FACTORIES
from musair.native.accesses import ACCESSES
from musair.native.collectives import COLLECTIVES
from musair.native.ops.table import PRECONDITIONS, WITHOUT_EFFECT, WRITERS
from musair.native.planning.values import THREAD_IDS
from musair.native.scope import GIVEN
from musair.passes import lower_tme
from musair.passes.distribute_tiles import body
from musair.passes.lower_simt import expansions, memrefs
from musair.passes.lower_simt.threads import THREAD_LOWERINGS
from musair.passes.lower_tce import ops as lower_tce
from musair.rewrite import scf_to_cf
from musair.tensor_graph import movement
from musair.upstream import DIALECTS
from musair.upstream.linalg import LinalgStructuredOperation as Structured
from musair.verify.last_level import _is_allowed

from support.paths import ROOT

OPS = [
    op
    for dialect in (
        *(load() for load in OUR_DIALECTS.values()),
        *(load_dialect(f"musair.upstream.{name}") for name in DIALECTS),
    )
    for op in dialect.operations
]


class Place(NamedTuple):
    """The ops that `needs` accepts must be among `present` or `exempt`, which hold names."""

    what: str
    where: str
    needs: Callable[[type[IRDLOperation]], bool]
    present: set[str]
    exempt: dict[str, str]


def names(*tables):
    return {op.name for table in tables for op in table}


def because(reason, listed):
    return dict.fromkeys(listed.split(), reason)


def of(*dialects):
    return lambda op: op.dialect_name() in dialects


def runs_on_device(op):
    return _is_allowed(op, on_device=True) and not op.has_trait(HostOnly)


def runs(op):
    return runs_on_device(op) or _is_allowed(op, on_device=False)


def is_device_api(op):
    """The host code of a C++ program is not imported: it calls libmusart."""
    return op.dialect_name() in ("simt", "tme", "tce", "musa") and not op.has_trait(HostOnly)


def named_in_headers():
    files = (path for path in (ROOT / "musair/cpp/include").rglob("*") if path.is_file())
    text = "".join(path.read_text("utf-8") for path in files)
    functions = {f"math.{name}" for name in re.findall(r"MUSAIR_MATH\((\w+)\)", text)}
    return {*re.findall(r'[":](\w+\.[\w.]+)[ "]', text), *functions}


ONLY_PARSED = because(
    "It parses, and is then refused.",
    "memref.dma_start memref.dma_wait vector.print vector.transfer_read vector.transfer_write",
)
PARALLEL_LOOPS = because(
    "rewrite/parallel_loops.py makes an scf.for of it first.",
    "scf.parallel scf.reduce scf.reduce.return",
)
CONTROL_FLOW = because(
    "flat/functions.py makes edges between blocks of it.",
    "cf.br cf.cond_br cf.switch func.call ref.return",
)
PARENT = "The op around it handles it."
NO_CALL_IN_CPP = {
    **because(
        "It comes from a declaration, or from one of LLVM's own instructions.",
        """musa.extract musa.insert musa.pack musa.pointer_of musa.ptr_add musa.ptr_cast
        musa.end_lifetime musa.symbol musa.symbol_address simt.dynamic_shared simt.kernel
        simt.load simt.local simt.return simt.shared simt.store simt.undef""",
    ),
    **because(
        "The builder of a load, a store or a multiply makes it.",
        """tce.accumulator_at tce.conv.desc tce.conv.mma tce.sqmma.desc tce.sqmma.mma
        tce.wmma.from_vector tce.wmma.to_vector""",
    ),
    **because(
        "In C++ a fragment is an array, which plain code declares, reads and writes.",
        "tce.accumulator tce.read tce.write tce.wmma.fill",
    ),
    **because("No published C++ name stands for it.", "simt.gather simt.scatter tme.prefetch"),
    **because("In C++ it is a constant.", "simt.warp_size"),
}

PLACES = [
    Place(
        "a rule for its elements",
        "tensor_graph/movement.py",
        lambda op: of("linalg", "tensor")(op) and not issubclass(op, Structured),
        names(movement.RULES),
        {
            **because(PARENT, "linalg.index linalg.yield tensor.yield"),
            **because("--fuse-linalg writes it as other ops.", "linalg.softmax tensor.reshape"),
            **because("It gives a scalar.", "tensor.dim tensor.extract tensor.rank"),
            **because(
                "It keeps the order of the elements.",
                "tensor.cast tensor.collapse_shape tensor.expand_shape",
            ),
        },
    ),
    Place(
        "a lowering",
        "passes/distribute_tiles/body.py",
        of("tile"),
        names(body._LOWERINGS),
        {
            **because(PARENT, "tile.yield"),
            **because("It involves no tile.", "tile.kernel tile.block_id tile.return"),
        },
    ),
    Place(
        "a lowering",
        "passes/lower_vf",
        of("vf"),
        set(),
        because(
            "The pass rewrites whole kernels, and has no table.",
            "vf.kernel vf.func vf.call vf.return vf.load_struct",
        ),
    ),
    Place(
        "a lowering",
        "passes/lower_tme.py",
        of("tme"),
        names(lower_tme._SIMPLE, lower_tme._COPIES),
        {},
    ),
    Place(
        "a lowering",
        "passes/lower_tce/ops.py",
        of("tce"),
        names(lower_tce.lower.registry.keys() - {object}),
        {},
    ),
    Place(
        "a lowering",
        "passes/lower_simt/threads.py",
        of("simt"),
        names(THREAD_LOWERINGS, memrefs._LOWERINGS),
        because("The pass replaces it once its body is lowered.", "simt.kernel"),
    ),
    Place(
        "a lowering",
        "rewrite/scf_to_cf.py",
        of("scf"),
        names(scf_to_cf._LOWERINGS),
        PARALLEL_LOOPS | because(PARENT, "scf.condition scf.yield"),
    ),
    Place(
        "a lowering for device code",
        "passes/lower_simt/memrefs.py or expansions.py",
        lambda op: of("affine", "memref", "vector")(op) and not runs_on_device(op),
        names(expansions.EXPANSIONS, expansions.LOOP_EXPANSIONS)
        | names(memrefs._LOWERINGS, scf_to_cf._LOWERINGS),
        {
            **ONLY_PARSED,
            **because(PARENT, "memref.alloca_scope.return"),
            **because(
                "It is for host memory.",
                "memref.alloc memref.dealloc memref.global memref.get_global",
            ),
        },
    ),
    Place(
        "semantics",
        "interpreter/semantics",
        runs,
        names(FACTORIES),
        CONTROL_FLOW | because("Its value is made once, before the run.", "arith.constant"),
    ),
    Place(
        "native code",
        "native/ops, native/collectives or native/accesses.py",
        runs_on_device,
        names(WRITERS, PRECONDITIONS, ACCESSES, COLLECTIVES, GIVEN, THREAD_IDS, WITHOUT_EFFECT),
        CONTROL_FLOW | because("Device code has no memrefs at this level.", "musa.pointer_of"),
    ),
    Place(
        "a C++ form",
        "cpp/emit",
        lambda op: not of("linalg", "tensor", "tile", "vf", "ref")(op),
        names(writer.RULES),
        {
            **ONLY_PARSED,
            **PARALLEL_LOOPS,
            **because(PARENT, "memref.alloca_scope.return scf.condition"),
            **because(
                "It is a declaration, and no statement.",
                "func.func simt.kernel memref.global musa.symbol",
            ),
        },
    ),
    Place(
        "a row of BUILDERS",
        "cpp/importer/threads.py, basics.py or engines.py",
        is_device_api,
        {*basics.BUILDERS, *promises.BUILDERS, *threads.BUILDERS, *engines.BUILDERS},
        NO_CALL_IN_CPP,
    ),
    Place(
        "a C++ function that stands for it",
        "cpp/include",
        lambda op: is_device_api(op) or of("math")(op),
        named_in_headers() | names(INTRINSICS.keys() - LIBRARY_FUNCTIONS.keys()),
        {
            **NO_CALL_IN_CPP,
            **because(
                "The importer adds it for a rule of the language.",
                "musa.assume musa.in_bounds musa.no_overlap musa.poison",
            ),
            **because("It comes from a cast.", "musa.int_to_ptr musa.ptr_to_int"),
            **because("It comes from clang's call of vprintf.", "simt.printf"),
            **because(
                "It comes from llvm.is.fpclass.",
                "math.isfinite math.isinf math.isnan math.isnormal",
            ),
            **because(
                "C++ code computes it with other ops.",
                "math.clampf math.fpowi math.ipowi math.sincos",
            ),
        },
    ),
]


def gaps(ops):
    """For each op that lacks something, a line for each file to edit."""
    found = defaultdict(list)
    for place in PLACES:
        for op in filter(place.needs, ops):
            if op.name not in place.present and op.name not in place.exempt:
                found[op.name].append(f"{place.what}, in musair/{place.where}")
    for name in found:
        if name.startswith("math.") and name not in names(C_FUNCTIONS):
            found[name].insert(0, "first of all a row in musair/analysis/scalar_ops.py")
    return found


def test_every_op_is_in_each_table():
    lines = [f"'{name}' needs {gap}" for name, own in gaps(OPS).items() for gap in own]
    assert not lines, "\n".join(["Add each of these, or exempt it in this file:", *lines])


def test_every_exemption_is_needed():
    stale = [
        f"'{name}' need not be exempt from {place.what} in musair/{place.where}"
        for place in PLACES
        for name in place.exempt.keys() - (names(filter(place.needs, OPS)) - place.present)
    ]
    assert not stale, "\n".join(stale)


def test_every_op_class_is_in_its_dialect():
    def descendants(parent):
        return {each for child in parent.__subclasses__() for each in (child, *descendants(child))}

    defined = {
        op.name
        for op in descendants(IRDLOperation)
        if op.__module__.startswith("musair.dialects.") and "name" in vars(op)
    }
    assert len(defined) > 100
    missing = sorted(defined - names(OPS))
    assert not missing, f"import each of {missing} in the __init__.py of its dialect"


def test_a_new_op_is_asked_for_in_each_place():
    def new_op(op_name):
        @irdl_op_definition
        class NewOp(IRDLOperation):
            name = op_name
            traits = traits_def(DeviceOnly())

        return NewOp

    found = gaps([new_op("simt.no_such_op"), new_op("ref.no_such_op")])
    folders = {
        name: [re.search(r"musair/(\w+/\w+)", gap)[1] for gap in own] for name, own in found.items()
    }
    assert folders == {
        "simt.no_such_op": ["passes/lower_simt", "cpp/emit", "cpp/importer", "cpp/include"],
        "ref.no_such_op": ["interpreter/semantics", "native/ops"],
    }
