"""What the last level may hold. The engines run this and nothing else."""

from xdsl.dialects.builtin import (
    AnyFloat,
    IndexType,
    IntegerType,
    MemRefType,
    ModuleOp,
    UnrankedMemRefType,
    UnrealizedConversionCastOp,
    VectorType,
)
from xdsl.ir import Attribute, Operation
from xdsl.utils.hints import isa

from musair.dialects.traits import runs_on_device
from musair.upstream.constants import require_data
from musair.upstream.locations import error_at, position_of
from musair.verify.levels import STAGES
from musair.verify.unlowered import UnloweredOp, refuse_foreign_ops


def _named(dialect: str, names: str) -> frozenset[str]:
    return frozenset(f"{dialect}.{name}" for name in names.split())


_WHOLE_DIALECTS = frozenset({"ref", "musa", "func", "arith", "math", "cf"})
_VECTOR_OPS = _named(
    "vector",
    """broadcast extract insert shape_cast step fma reduction multi_reduction transpose shuffle
    extract_strided_slice insert_strided_slice bitcast from_elements outerproduct""",
)
_HOST_OPS = _named(
    "memref",
    """alloc alloca dealloc load store dim rank copy cast memory_space_cast assume_alignment
    get_global reinterpret_cast subview view collapse_shape expand_shape extract_strided_metadata
    extract_aligned_pointer_as_index""",
) | _named("vector", "load store maskedload maskedstore")
_DEFINITIONS = frozenset({"func.func", "ref.kernel", "musa.symbol", "memref.global"})
_MAX_BITS = 64
MAX_RANK = 32  # NumPy's limit is 64, but some of its functions stop at this.
_MAX_VECTOR_ELEMENTS = 2**24


def check_last_level(module: ModuleOp) -> None:
    """Raises `InputError` at the first op or type that the engines do not run."""
    refuse_foreign_ops(module)
    for member in module.ops:
        if member.name not in _DEFINITIONS:
            _refuse(member, "outside a function")
        on_device = runs_on_device(member)
        fine: set[Attribute] = set()
        for op in member.walk():
            if op is not member and not _is_allowed(op, on_device):
                _refuse(op, "in device code" if on_device else "in host code")
            require_data(op)
            arguments = (t for region in op.regions for b in region.blocks for t in b.arg_types)
            for type in (*op.result_types, *arguments):
                if type not in fine and (reason := _objection(type, on_device)):
                    raise error_at(op, f"'{op.name}' has a value of type {type}; {reason}")
                fine.add(type)


def _is_allowed(op: Operation, on_device: bool) -> bool:
    if op.name in _HOST_OPS:
        return not on_device
    in_dialect = op.dialect_name() in _WHOLE_DIALECTS and op.name not in _DEFINITIONS
    return in_dialect or op.name in _VECTOR_OPS


def _refuse(op: Operation, where: str) -> None:
    name = op.name
    kinds = {name, "simt" if name in _HOST_OPS else op.dialect_name()}
    lowering = next((stage.name for stage in STAGES if stage.lowers & kinds), None)
    way_out = f"; lower it with --{lowering}" if lowering else ""
    if isinstance(op, UnrealizedConversionCastOp):
        way_out = "; --reconcile-unrealized-casts removes those that cancel"
    raise UnloweredOp(f"'{name}' cannot run {where}{way_out}", position_of(op))


def _objection(type: Attribute, on_device: bool) -> str | None:
    if isinstance(type, MemRefType | UnrankedMemRefType) and on_device:
        return "device code at the last level has pointers only, which --lower-simt makes"
    if isinstance(type, VectorType) and type.get_num_scalable_dims():
        return "a vector must have a fixed size"
    if isinstance(type, VectorType) and type.element_count() > _MAX_VECTOR_ELEMENTS:
        return f"a vector has at most {_MAX_VECTOR_ELEMENTS} elements"
    if isinstance(getattr(type, "element_type", None), MemRefType | UnrankedMemRefType):
        return "a memref cannot hold memrefs"
    if isinstance(type, UnrankedMemRefType):
        return _objection(type.element_type, on_device=True)
    if isinstance(type, MemRefType | VectorType):
        if type.get_num_dims() > MAX_RANK:
            return f"the rank is at most {MAX_RANK}"
        return _objection(type.element_type, on_device=True)
    if isinstance(type, IntegerType) or isa(type, AnyFloat):
        return None if 0 < type.bitwidth <= _MAX_BITS else f"numbers have 1 to {_MAX_BITS} bits"
    if isinstance(type, IndexType) or type.name.startswith("musa."):
        return None
    return "the last level has numbers, vectors, the types of the musa dialect and host memrefs"
