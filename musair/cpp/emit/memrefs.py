"""Memrefs: a plain pointer where the type says everything, and else a `musair::Memref`."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, NoneAttr, VectorType
from xdsl.dialects.utils import get_dynamic_index_list
from xdsl.ir import Attribute, Operation, SSAValue

from musair.analysis import views
from musair.analysis.stack_cells import outlives_iteration
from musair.analysis.strided import allocated_elements, filled_in, is_static, stated_alignment
from musair.cpp.emit.expressions import TERMS, Term, grouped, product, total, walk
from musair.cpp.emit.numbers import bits_of, converted, is_integer
from musair.cpp.emit.unit import declaration, pointer_to
from musair.cpp.emit.writer import EACH, Writer, count_of, rule, shape_of
from musair.dialects import musa
from musair.dialects.base import memref_type
from musair.dialects.traits import runs_on_device
from musair.upstream import memref, vector
from musair.upstream.checks import require


@dataclass(frozen=True)
class CppView(views.Strided[str]):
    """`base` is a pointer to the element type."""

    base: str

    @staticmethod
    def dense(base: str, sizes: Sequence[Term]) -> "CppView":
        return CppView(0, tuple(sizes), views.row_major(sizes, TERMS), base)

    def element(self, indices: Sequence[Term], further: Term = 0) -> str:
        return f"{grouped(self.base)}[{total((self.position(indices, TERMS), further))}]"

    def address(self, indices: Sequence[Term] = ()) -> str:
        return self.base if self.position(indices, TERMS) == 0 else f"&{self.element(indices)}"


def view_in(name: str, type: MemRefType[Any]) -> CppView:
    """The memref that the C++ expression `name` holds."""
    axes = range(type.get_num_dims())
    fields = ["offset", *(f"sizes[{i}]" for i in axes), *(f"strides[{i}]" for i in axes)]
    numbers = filled_in(type, (f"{name}.{field}" for field in fields))
    return CppView(*numbers, name if is_static(type) else f"{name}.base")


def view_of(w: Writer, value: SSAValue) -> CppView:
    return view_in(w[value], memref_type(value))


def members(view: CppView) -> str:
    """Those of a `musair::Memref`."""
    sizes, strides = (", ".join(map(str, each)) for each in (view.sizes, view.strides))
    return f"{view.base}, {view.offset}, {{{sizes}}}, {{{strides}}}"


def define_view(w: Writer, value: SSAValue, view: CppView) -> None:
    w.define(value, view.base if is_static(memref_type(value)) else w.initializer(members(view)))


def element_pointer(w: Writer, value: SSAValue, address: str) -> str:
    """`address`, cast to point to the elements of the memref `value`."""
    return f"({pointer_to(w.unit.type(memref_type(value).element_type))}){grouped(address)}"


def address_of(w: Writer, reference: SSAValue) -> str:
    """The start of a pointer or memref."""
    return (
        view_of(w, reference).address() if isinstance(reference.type, MemRefType) else w[reference]
    )


def sizes_of(w: Writer, value: SSAValue, dynamic: Sequence[SSAValue]) -> list[Term]:
    return w.terms(get_dynamic_index_list(memref_type(value).get_shape(), dynamic, DYNAMIC_INDEX))


def bytes_of(value: SSAValue, sizes: Sequence[Term]) -> Term:
    return product([*sizes, musa.size_of(memref_type(value).element_type)])


def bytes_to_allocate(value: SSAValue, sizes: Sequence[Term]) -> Term:
    count = bytes_of(value, [size for size in sizes if isinstance(size, int)])
    for size in sizes:
        if not isinstance(size, int):
            count = f"musair::capped_product({size}, {count})"
    return count


def declare_buffer(w: Writer, op: Operation, qualifier: str, alignment: int | None) -> None:
    """Declares the array that `op` allocates."""
    (result,) = op.results
    element = memref_type(result).element_type
    count = max(allocated_elements(memref_type(result)), 1)
    label = getattr(op, "label", None)
    name = w.names.fresh(result.name_hint or (label.data if label is not None else "buffer"))
    aligned = f"alignas({alignment}) " if (alignment or 1) > musa.alignment_of(element) else ""
    array = declaration(w.unit.type(element), f"{name}[{count}]")
    w.storage.append(f"{aligned}{qualifier}{array};")
    w.bind(result, name)


@rule(memref.AllocOp, memref.AllocaOp)
def _allocate(w: Writer, op: memref.AllocOp | memref.AllocaOp) -> None:
    type = memref_type(op.memref)
    spaces = (
        (musa.Space.HOST, musa.Space.LOCAL) if runs_on_device(w.function) else (musa.Space.HOST,)
    )
    require(
        musa.space_of(type) in spaces,
        f"'{op.name}' cannot make a {type} here; use simt.shared or musa.malloc",
    )
    if isinstance(op, memref.AllocaOp) and is_static(type) and not outlives_iteration(op):
        declare_buffer(w, op, "", stated_alignment(op))
        return
    require(
        not runs_on_device(w.function),
        "device code needs memref.alloca with a static shape, simt.shared or musa.malloc",
    )
    sizes = sizes_of(w, op.memref, op.dynamic_sizes)
    size = bytes_to_allocate(
        op.memref, sizes if isinstance(type.layout, NoneAttr) else [allocated_elements(type)]
    )
    alignment = max(stated_alignment(op) or 1, musa.alignment_of(type.element_type))
    memory = f"musair::allocate({size}, {alignment})"
    if isinstance(op, memref.AllocaOp):
        room = f"(uintptr_t)__builtin_alloca({total((size, alignment))})"
        memory = f"({room} + {alignment - 1}) & ~uintptr_t({alignment - 1})"
    define_view(w, op.memref, CppView.dense(element_pointer(w, op.memref, memory), sizes))


@rule(memref.DeallocOp)
def _deallocate(w: Writer, op: memref.DeallocOp) -> None:
    require(not runs_on_device(w.function), "device code frees its memory with musa.free")
    w.line(f"free({view_of(w, op.memref).base});")


@rule(memref.GetGlobalOp)
def _get_global(w: Writer, op: memref.GetGlobalOp) -> None:
    require(
        not runs_on_device(w.function),
        "device code cannot read a memref.global; declare the data with musa.symbol",
    )
    require(
        "initial_value" in w.unit.symbol(op.name_).properties,
        f"'{op.name_}' is declared, but has no value here",
    )
    w.define(op.memref, element_pointer(w, op.memref, w.unit.global_name(op.name_)))


def _loaded(element: str, type: Attribute) -> str:
    """Memory may hold anything in the spare bits of an integer of an odd width."""
    is_odd = is_integer(type) and 1 < bits_of(type) != 8 * musa.size_of(type)
    return converted(element, type) if is_odd else element


@rule(memref.LoadOp)
def _load(w: Writer, op: memref.LoadOp) -> None:
    w.define(op.res, _loaded(view_of(w, op.memref).element(w.terms(op.indices)), op.res.type))


@rule(memref.StoreOp)
def _store(w: Writer, op: memref.StoreOp) -> None:
    w.line(f"{view_of(w, op.memref).element(w.terms(op.indices))} = {w.bare(op.value)};")


def _vector_element(w: Writer, op: Any, value: SSAValue) -> str:
    """Where element `EACH` of a vector over the memref's last dimensions lies."""
    view, shape = view_of(w, op.base), shape_of(value)
    element = memref_type(op.base).element_type
    if isinstance(element, VectorType):
        return f"{view.element(w.terms(op.indices))}.x[{EACH}]"
    strides = view.vector_strides(len(shape))
    return view.element(w.terms(op.indices), walk(EACH, shape, strides))


@rule(vector.LoadOp, vector.MaskedLoadOp)
def _load_vector(w: Writer, op: vector.LoadOp | vector.MaskedLoadOp) -> None:
    element = _loaded(_vector_element(w, op, op.result), memref_type(op.base).element_type)
    if isinstance(op, vector.MaskedLoadOp):
        element = f"{w.number(op.mask)} ? {element} : {w.number(op.pass_thru)}"
    w.compute(op.result, element)


@rule(vector.StoreOp, vector.MaskedStoreOp)
def _store_vector(w: Writer, op: vector.StoreOp | vector.MaskedStoreOp) -> None:
    value = op.vector if isinstance(op, vector.StoreOp) else op.value_to_store
    guard = f"if ({w.number(op.mask)}) " if isinstance(op, vector.MaskedStoreOp) else ""
    w.each(count_of(value), f"{guard}{_vector_element(w, op, value)} = {w.number(value)}")


@rule(memref.CopyOp)
def _copy(w: Writer, op: memref.CopyOp) -> None:
    source, destination = view_of(w, op.source), view_of(w, op.destination)
    counters = [w.names.fresh("i") for _ in source.sizes]
    with ExitStack() as loops:
        for i, size in zip(counters, source.sizes, strict=True):
            loops.enter_context(w.braces(f"for (int64_t {i} = 0; {i} < {size}; ++{i})"))
        w.line(f"{destination.element(counters)} = {source.element(counters)};")


@rule(memref.DimOp)
def _dim(w: Writer, op: memref.DimOp) -> None:
    sizes, axis = view_of(w, op.source).sizes, w.term(op.index)
    if isinstance(axis, int):
        require(0 <= axis < len(sizes), f"{op.source.type} has no dimension {axis}")
        w.define(op.result, str(sizes[axis]))
    else:
        choices = "".join(f"{axis} == {i} ? {size} : " for i, size in enumerate(sizes))
        w.define(op.result, f"{choices}0")


@rule(memref.RankOp)
def _rank(w: Writer, op: memref.RankOp) -> None:
    w.define(op.rank, str(len(view_of(w, op.source).sizes)))


@rule(memref.ExtractStridedMetaDataOp)
def _metadata(w: Writer, op: memref.ExtractStridedMetaDataOp) -> None:
    view = view_of(w, op.source)
    for result, part in zip(op.results, (view.base, *view.numbers), strict=True):
        if result.uses:
            w.define(result, str(part))


@rule(memref.ExtractAlignedPointerAsIndexOp)
def _base_address(w: Writer, op: memref.ExtractAlignedPointerAsIndexOp) -> None:
    w.define(op.aligned_pointer, f"(int64_t){view_of(w, op.source).base}")


@rule(musa.PointerOfOp)
def _pointer_of(w: Writer, op: musa.PointerOfOp) -> None:
    w.nest(op.result, f"(char *){view_of(w, op.memref).address(w.terms(op.indices))}")


@rule(*views.VIEW_OPS)
def _view(w: Writer, op: Operation) -> None:
    source = view_of(w, op.operands[0])
    base = source.base
    if isinstance(op, memref.ViewOp):
        base = element_pointer(w, op.result, source.address([w.term(op.byte_shift)]))
    define_view(w, op.results[0], replace(source.apply(op, TERMS, w.term), base=base))
