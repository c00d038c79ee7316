"""Ops and types that the module's target lacks."""

from collections.abc import Iterator

from xdsl.dialects.builtin import ShapedType, TensorType, bf16, f64
from xdsl.ir import Attribute, Operation

from musair.analysis.symbols import ModuleIndex
from musair.diagnostics import InputError
from musair.dialects.traits import Needs, NoArithmetic, runs_on_device
from musair.dialects.upstream_traits import trait_of
from musair.hardware.targets import DEFAULT_TARGET, Feature, Target
from musair.upstream.locations import error_at
from musair.verify.refusal import way_out

_TYPE_FEATURES: dict[Attribute, Feature] = {f64: Feature.F64, bf16: Feature.BF16}
_CONTROL_FLOW = ("func", "cf", "scf")


def _element(type: Attribute) -> Attribute:
    return getattr(type, "element_type", type) if isinstance(type, ShapedType) else type


def _types(op: Operation) -> Iterator[Attribute]:
    """The types of an op's values. A function's parameters count as its own."""
    yield from op.operand_types
    yield from op.result_types
    if op.regions and "function_type" in op.properties and (entry := op.regions[0].first_block):
        yield from entry.arg_types


def _only_carries(op: Operation) -> bool:
    """Models write their f32 constants as truncated f64 ones, and C promotes what it prints.

    Neither takes an f64 unit, so every target may make, convert, pass on and print a scalar.
    """
    is_function = "function_type" in op.properties
    return is_function or bool(trait_of(op, NoArithmetic)) or op.dialect_name() in _CONTROL_FLOW


def _refusal(op: Operation, what: str, need: Feature, target: Target) -> InputError:
    takers = way_out(lambda other: other.has(need))
    return error_at(op, f"'{op.name}' {what}, but {target.name} has no {need}; {takers}")


def _check_types(index: ModuleIndex, target: Target) -> None:
    lacking = {type: need for type, need in _TYPE_FEATURES.items() if not target.has(need)}
    for member, ops in index.ops.items() if lacking else ():
        on_device = runs_on_device(member)
        for op in ops:
            for type in _types(op):
                if (need := lacking.get(_element(type))) is None:
                    continue
                computes = on_device and not (type == f64 and _only_carries(op))
                # Tensors are computed on the device, wherever they are written.
                if computes or isinstance(type, TensorType):
                    raise _refusal(op, f"uses {type}", need, target)


def check(index: ModuleIndex) -> None:
    target = DEFAULT_TARGET
    if index.module.attributes or index.module.parent:
        # Importing the dialect takes time, and a module without attributes has nothing to read.
        from musair.dialects.musa.module import device_count_of, target_of, ubuf_bytes_of

        target = target_of(index.module)
        device_count_of(index.module)
        ubuf_bytes_of(index.module)
    for _, first in (pairs[0] for pairs in index.by_type.values()):
        for trait in first.get_traits_of_type(Needs):
            if not target.has(trait.feature):
                raise _refusal(first, f"needs {trait.feature}", trait.feature, target)
    _check_types(index, target)
