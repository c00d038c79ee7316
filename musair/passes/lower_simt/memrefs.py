"""Replaces the memrefs of one device function by pointers."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    FunctionType,
    MemRefType,
    UnrankedMemRefType,
    VectorType,
)
from xdsl.ir import Attribute, Block, BlockArgument, Operation, SSAValue
from xdsl.rewriter import Rewriter
from xdsl.utils.exceptions import VerifyException

from musair.analysis.strided import allocated_elements, stated_alignment
from musair.analysis.views import VIEW_OPS
from musair.dialects import musa, ref, simt
from musair.dialects.base import Mixed, constant_int, memref_type
from musair.passes.lower_simt.views import (
    PointerView,
    cast_pointer,
    declared,
    part_names,
    part_types,
    pointer_type,
)
from musair.rewrite.builder import INDEX, Builder, verified
from musair.upstream import arith, cf, func, memref, vector
from musair.upstream.checks import require

_Lowered = SSAValue | PointerView
_MEMREFS = frozenset({MemRefType, UnrankedMemRefType})

_WAYS_OUT: dict[type[Operation], str] = {
    memref.AllocOp: "; use memref.alloca, simt.shared or musa.malloc",
    memref.GetGlobalOp: "; declare the data with musa.symbol",
}


def _expanded(types: Iterable[Attribute]) -> list[Attribute]:
    return [part for type in types for part in part_types(type)]


def _expanded_attributes(
    types: Iterable[Attribute], attributes: Iterable[Attribute]
) -> ArrayAttr[Attribute]:
    """A memref's attributes, such as `musa.restrict`, go to its pointer."""
    return ArrayAttr(
        each
        for type, own in zip(types, attributes, strict=True)
        for each in (own, *[DictionaryAttr({})] * (len(part_types(type)) - 1))
    )


def _label(op: Operation, default: str) -> str:
    label = getattr(op, "label", None)
    return label.data if label is not None else op.results[0].name_hint or default


class MemrefLowering:
    """Give it each block after those that dominate it, and then call `erase_originals`."""

    def __init__(self, builder: Builder) -> None:
        self.builder = builder
        self.views: dict[SSAValue, PointerView] = {}
        self._old_ops: list[Operation] = []
        self._old_arguments: list[BlockArgument] = []

    @staticmethod
    def expand_signature(function: Any) -> None:
        signature = function.function_type
        inputs, outputs = _expanded(signature.inputs), _expanded(signature.outputs)
        function.function_type = FunctionType.from_lists(inputs, outputs)
        for key, types in (("arg_attrs", signature.inputs), ("res_attrs", signature.outputs)):
            if key in function.properties:
                function.properties[key] = _expanded_attributes(types, function.properties[key])

    def expand_arguments(self, block: Block) -> None:
        for argument in block.args:
            if not isinstance(type := argument.type, MemRefType):
                continue
            types = part_types(type)
            parts = [block.insert_arg(t, argument.index + 1 + i) for i, t in enumerate(types)]
            if argument.name_hint:
                for part, name in zip(parts, part_names(type, argument.name_hint), strict=True):
                    part.name_hint = name
            self.views[argument] = PointerView.from_parts(self.builder, type, iter(parts))
            self._old_arguments.append(argument)

    def lower(self, op: Operation) -> bool:
        """Lowers the op at the cursor if it concerns a memref, and says whether it did."""
        require(not op.regions, "the only regions that device code may have are those of scf")
        types = (*op.operand_types, *op.result_types)
        concerned = not _MEMREFS.isdisjoint(map(type, types))
        if not concerned and not isinstance(op, simt.DynamicSharedOp):
            return False
        for result, lowered in zip(op.results, self._dispatch(op, types), strict=True):
            if isinstance(lowered, PointerView):
                self.views[result] = lowered
                lowered.base.name_hint = lowered.base.name_hint or result.name_hint
            else:
                lowered.name_hint = lowered.name_hint or result.name_hint
                result.replace_all_uses_with(lowered)
        self._old_ops.append(op)
        return True

    def _dispatch(self, op: Operation, types: Sequence[Attribute]) -> Sequence[_Lowered]:
        for type_ in types:
            if isinstance(type_, UnrankedMemRefType):
                raise VerifyException(f"device code needs memrefs of known rank, got {type_}")
        if lowering := _LOWERINGS.get(type(op)):
            return lowering(self, op)
        raise VerifyException(
            f"device code cannot use this op on memrefs{_WAYS_OUT.get(type(op), '')}"
        )

    def erase_originals(self) -> None:
        for op in reversed(self._old_ops):
            Rewriter.erase_op(op)
        for argument in self._old_arguments:
            argument.block.erase_arg(argument)

    def parts(self, values: Iterable[SSAValue]) -> list[SSAValue]:
        return [
            part
            for value in values
            for part in (self.views[value].parts(self.builder) if value in self.views else [value])
        ]

    def _assembled(self, types: Iterable[Attribute], parts: Iterable[SSAValue]) -> list[_Lowered]:
        rest = iter(parts)
        return [
            PointerView.from_parts(self.builder, t, rest)
            if isinstance(t, MemRefType)
            else next(rest)
            for t in types
        ]

    def _emit(self, op: Operation) -> Sequence[SSAValue]:
        return self.builder.insert(verified(op)).results

    def allocate(self, op: simt.SharedOp | simt.LocalOp | memref.AllocaOp) -> Sequence[_Lowered]:
        type = memref_type(op.results[0])
        space, element = musa.space_of(type), type.element_type
        align, offset = stated_alignment(op) or musa.alignment_of(element), None
        if isinstance(op, simt.SharedOp):
            align, offset = op.alignment, None if op.offset is None else op.offset.value.data
        else:
            require(
                space in (musa.Space.HOST, musa.Space.LOCAL),
                f"a thread's array must be in local memory (space 5), got {type}; "
                "for shared memory use simt.shared",
            )
            space = musa.Space.LOCAL
        require(
            None not in declared(type), f"device code needs a static shape and layout, got {type}"
        )
        count = allocated_elements(type)
        buffer = ref.AllocOp(
            _label(op, space.value), space, count, element, align=align, offset=offset
        )
        return self._assembled([type], self._emit(buffer))

    def dynamic_shared(self, op: simt.DynamicSharedOp) -> Sequence[_Lowered]:
        start, bytes = self._emit(ref.DynamicSharedOp(_label(op, "dynamic"), align=op.alignment))
        if not isinstance(type := op.result.type, MemRefType):
            return [start]
        size = musa.size_of(type.element_type)
        count = bytes if size == 1 else self.builder.binary(arith.DivUIOp, bytes, size)
        return [PointerView.of(self.builder, type, start, [0, count])]

    def symbol_address(self, op: musa.SymbolAddressOp) -> Sequence[_Lowered]:
        type = memref_type(op.result)
        address = musa.SymbolAddressOp(op.symbol.root_reference.data, pointer_type(type))
        return self._assembled([type], self._emit(address))

    def view(self, op: Operation) -> Sequence[_Lowered]:
        return [self.views[op.operands[0]].seen_through(self.builder, op)]

    def _address(self, source: SSAValue, indices: Sequence[SSAValue]) -> SSAValue:
        return self.views[source].address(self.builder, indices)

    def pointer_of(self, op: musa.PointerOfOp) -> Sequence[_Lowered]:
        return [cast_pointer(self.builder, self._address(op.memref, op.indices), op.result.type)]

    def load(self, op: memref.LoadOp) -> Sequence[_Lowered]:
        address = self._address(op.memref, op.indices)
        return self._emit(ref.LoadOp(address, op.res.type, align=stated_alignment(op)))

    def store(self, op: memref.StoreOp) -> Sequence[_Lowered]:
        address = self._address(op.memref, op.indices)
        return self._emit(ref.StoreOp(op.value, address, align=stated_alignment(op)))

    def _vector_access(self, op: Any, type: Attribute) -> tuple[SSAValue, SSAValue | None, Any]:
        """The address, the offsets unless one run of memory serves, and the alignment."""
        view, masked = self.views[op.base], hasattr(op, "mask")
        element = view.type.element_type
        address, align = self._address(op.base, op.indices), musa.alignment_of(element)
        assert isinstance(type, VectorType)
        require(
            element == type.element_type or (element == type and not masked),
            f"{type} does not have the elements of {view.type}",
        )
        shape = type.get_shape()
        if not masked and (element == type or view.is_contiguous(shape)):
            return address, None, stated_alignment(op) or align
        return address, view.vector_offsets(self.builder, shape), None

    def load_vector(self, op: vector.LoadOp | vector.MaskedLoadOp) -> Sequence[_Lowered]:
        type = op.result.type
        assert isinstance(type, VectorType)
        address, offsets, align = self._vector_access(op, type)
        if offsets is None:
            return self._emit(ref.LoadOp(address, type, align=align))
        mask, otherwise = getattr(op, "mask", None), getattr(op, "pass_thru", None)
        return self._emit(ref.GatherOp(address, offsets, type, mask=mask, otherwise=otherwise))

    def store_vector(self, op: vector.StoreOp | vector.MaskedStoreOp) -> Sequence[_Lowered]:
        value = op.vector if isinstance(op, vector.StoreOp) else op.value_to_store
        address, offsets, align = self._vector_access(op, value.type)
        if offsets is None:
            return self._emit(ref.StoreOp(value, address, align=align))
        return self._emit(ref.ScatterOp(value, address, offsets, mask=getattr(op, "mask", None)))

    def dim(self, op: memref.DimOp) -> Sequence[_Lowered]:
        sizes, axis = self.views[op.source].sizes, constant_int(op.index)
        require(
            sizes and (axis is None or 0 <= axis < len(sizes)),
            f"{op.source.type} has {len(sizes)} dimensions, so there is no dimension {axis or 0}",
        )
        size: Mixed = sizes[axis or 0]
        for other in range(1, len(sizes)) if axis is None else ():
            is_other = self.builder.compare("eq", op.index, other)
            size = self.builder.select(is_other, sizes[other], size)
        return [self.builder.value(size)]

    def rank(self, op: memref.RankOp) -> Sequence[_Lowered]:
        return [self.builder.value(len(self.views[op.source].sizes))]

    def metadata(self, op: memref.ExtractStridedMetaDataOp) -> Sequence[_Lowered]:
        view, type = self.views[op.source], memref_type(op.base_buffer)
        return [PointerView(0, (), (), type, view.base), *map(self.builder.value, view.numbers)]

    def base_address(self, op: memref.ExtractAlignedPointerAsIndexOp) -> Sequence[_Lowered]:
        (address,) = self._emit(musa.PtrToIntOp(self.views[op.source].base))
        return self._emit(arith.IndexCastOp(address, INDEX))

    def free(self, op: musa.FreeOp) -> Sequence[_Lowered]:
        return self._emit(musa.FreeOp(self._address(op.memory, ())))

    def select(self, op: arith.SelectOp) -> Sequence[_Lowered]:
        paired = zip(self.parts([op.lhs]), self.parts([op.rhs]), strict=True)
        parts = [a if a is b else self.builder.select(op.cond, a, b) for a, b in paired]
        return self._assembled(op.result_types, parts)

    def pass_on(self, op: func.CallOp | func.ReturnOp | cf.BranchOp) -> Sequence[_Lowered]:
        expanded = type(op).create(
            operands=self.parts(op.operands),
            result_types=_expanded(op.result_types),
            properties=op.properties,
            attributes=op.attributes,
            successors=op.successors,
        )
        return self._assembled(op.result_types, self.builder.insert(expanded).results)

    def branch(self, op: cf.ConditionalBranchOp) -> Sequence[_Lowered]:
        taken, other = self.parts(op.then_arguments), self.parts(op.else_arguments)
        expanded = cf.ConditionalBranchOp(op.cond, op.then_block, taken, op.else_block, other)
        return self.builder.insert(expanded).results

    def switch(self, op: cf.SwitchOp) -> Sequence[_Lowered]:
        default, cases = self.parts(op.default_operands), list(map(self.parts, op.case_operand))
        expanded = cf.SwitchOp(
            op.flag, op.default_block, default, op.case_values, op.case_blocks, cases
        )
        return self.builder.insert(expanded).results


_LOWERINGS: dict[type[Operation], Callable[[MemrefLowering, Any], Sequence[_Lowered]]] = {
    **dict.fromkeys(VIEW_OPS, MemrefLowering.view),
    simt.SharedOp: MemrefLowering.allocate,
    simt.LocalOp: MemrefLowering.allocate,
    memref.AllocaOp: MemrefLowering.allocate,
    simt.DynamicSharedOp: MemrefLowering.dynamic_shared,
    musa.SymbolAddressOp: MemrefLowering.symbol_address,
    musa.PointerOfOp: MemrefLowering.pointer_of,
    musa.FreeOp: MemrefLowering.free,
    memref.LoadOp: MemrefLowering.load,
    memref.StoreOp: MemrefLowering.store,
    vector.LoadOp: MemrefLowering.load_vector,
    vector.MaskedLoadOp: MemrefLowering.load_vector,
    vector.StoreOp: MemrefLowering.store_vector,
    vector.MaskedStoreOp: MemrefLowering.store_vector,
    memref.DimOp: MemrefLowering.dim,
    memref.RankOp: MemrefLowering.rank,
    memref.ExtractStridedMetaDataOp: MemrefLowering.metadata,
    memref.ExtractAlignedPointerAsIndexOp: MemrefLowering.base_address,
    arith.SelectOp: MemrefLowering.select,
    func.CallOp: MemrefLowering.pass_on,
    func.ReturnOp: MemrefLowering.pass_on,
    cf.BranchOp: MemrefLowering.pass_on,
    cf.ConditionalBranchOp: MemrefLowering.branch,
    cf.SwitchOp: MemrefLowering.switch,
}
