"""The rules on builtin types that xDSL leaves out."""

from typing import Any

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AffineMapAttr,
    AnyFloat,
    ComplexType,
    FunctionType,
    IndexType,
    IntegerAttr,
    IntegerType,
    MemRefType,
    NoneAttr,
    NoneType,
    StridedLayoutAttr,
    TensorType,
    TupleType,
    UnrankedMemRefType,
    UnrankedTensorType,
    VectorType,
)
from xdsl.ir import TypeAttribute
from xdsl.ir.affine import AffineMap
from xdsl.utils.exceptions import VerifyException

MAX_INTEGER_BITS = 1 << 12
INT64 = range(-(2**63), 2**63)

_SCALARS = IntegerType | IndexType | AnyFloat
_IN_TENSORS = _SCALARS | ComplexType | VectorType
_IN_MEMREFS = _IN_TENSORS | MemRefType | UnrankedMemRefType
_BUILTIN_TYPES = _IN_MEMREFS | TensorType | UnrankedTensorType | FunctionType | TupleType | NoneType
# The builtin types that each container may hold. It may hold those of any other dialect.
_ELEMENTS: dict[type, Any] = {
    VectorType: _SCALARS,
    TensorType: _IN_TENSORS,
    UnrankedTensorType: _IN_TENSORS,
    MemRefType: _IN_MEMREFS,
    UnrankedMemRefType: _IN_MEMREFS,
}


def _layout_problem(type: MemRefType[Any]) -> str | None:
    layout, rank = type.layout, len(type.shape)
    if isinstance(layout, AffineMapAttr) and layout.data.num_dims != rank:
        return f"the layout must have {rank} dimensions, got {layout.data.num_dims}"
    if isinstance(layout, StridedLayoutAttr):
        if len(layout.strides) != rank:
            return f"{type} must have one stride for each dimension"
        # The least number marks what is dynamic.
        if any(n and n not in INT64[1:] for n in (layout.get_offset(), *layout.get_strides())):
            return "a stride or offset must fit in 64 bits"
    return None


def problem_with(type: Any) -> str | None:
    """Why no program may have this type."""
    if isinstance(type, IntegerType) and not 0 < type.bitwidth <= MAX_INTEGER_BITS:
        return f"an integer type has 1 to {MAX_INTEGER_BITS} bits, got {type.bitwidth}"
    if (allowed := _ELEMENTS.get(type.__class__)) is None:
        return None
    element = type.element_type
    if isinstance(element, _BUILTIN_TYPES) and not isinstance(element, allowed):
        return f"{type} cannot hold elements of type {element}"
    shape = type.get_shape() if isinstance(type, VectorType | TensorType | MemRefType) else ()
    if any(size not in INT64 for size in shape):
        return "a size must fit in 64 bits"
    if isinstance(type, VectorType) and 0 in shape:
        return f"the sizes of a vector must be positive, got {type}"
    return _layout_problem(type) if isinstance(type, MemRefType) else None


def without_defaults(type: TypeAttribute) -> TypeAttribute:
    """As in MLIR, an identity layout is the same as none, and so is memory space 0."""
    if not isinstance(type, MemRefType):
        return type
    layout, space = type.layout, type.memory_space
    if isinstance(layout, AffineMapAttr) and layout.data == AffineMap.identity(len(type.shape)):
        layout = NoneAttr()
    if isinstance(space, IntegerAttr) and space.value.data == 0:
        space = NoneAttr()
    if layout is type.layout and space is type.memory_space:
        return type
    return MemRefType(type.element_type, type.shape, layout, space)


def verify_offset(offset: int, extent: int) -> None:
    """Checks where a slice starts, whatever its size. An empty one may start at the end."""
    if offset != DYNAMIC_INDEX and (offset < 0 or (extent != DYNAMIC_INDEX and offset > extent)):
        raise VerifyException(f"a slice cannot start at {offset}, outside its dimension")
