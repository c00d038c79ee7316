"""The host's side of TME: descriptors, and copies of the tensors that it cannot read.

TME needs contiguous rows that start at multiples of 16 bytes. Any other tensor is first copied, by
a small tile kernel, into a buffer with padded rows. Where only the running program knows, it tests.
"""

from collections.abc import Sequence
from functools import partial, reduce

from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, ModuleOp, i1
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import InsertPoint

from musair.analysis.symbols import SymbolNames
from musair.analysis.tiles.kernels import block_level_ops
from musair.analysis.tiles.memrefs import allocation_offset
from musair.analysis.tiles.tme import FARTHEST, descriptors_given, descriptors_needed
from musair.dialects import musa, tile
from musair.dialects.base import Mixed, memref_type
from musair.dialects.tile.engines import DESCRIBES, Descriptor
from musair.hardware.descriptors import SAFE_GLOBAL_ALIGNMENT
from musair.hardware.targets import Target
from musair.passes.assign_layouts.kernel import lay_out
from musair.rewrite.builder import Builder
from musair.rewrite.launches import add_parameter
from musair.rewrite.memrefs import sizes_of, start_of, strides_of
from musair.rewrite.remarks import remark
from musair.upstream import arith, cf

_COPY_ELEMENTS, _COPY_COLUMNS = 2048, 64
# Something that is known to hold or not, or an i1 that says so.
_Condition = bool | SSAValue


def _is_multiple(code: Builder, number: Mixed, of: int) -> _Condition:
    rest = code.divide(number, of)[1]
    return rest == 0 if isinstance(rest, int) else code.compare("eq", rest, 0)


def _is_positive(code: Builder, number: Mixed) -> _Condition:
    return number > 0 if isinstance(number, int) else code.compare("sgt", number, 0)


def _starts_aligned(code: Builder, memory: SSAValue) -> _Condition:
    if (offset := allocation_offset(memory)) is not None:
        return offset % SAFE_GLOBAL_ALIGNMENT == 0
    address = code.once(musa.PtrToIntOp, start_of(code, memory))
    return _is_multiple(code, address, SAFE_GLOBAL_ALIGNMENT)


def _suits_tme(code: Builder, memory: SSAValue, order: Sequence[int]) -> _Condition:
    granule = SAFE_GLOBAL_ALIGNMENT // musa.size_of(memref_type(memory).element_type)
    sizes, strides = sizes_of(code, memory), strides_of(code, memory)
    conditions = [_starts_aligned(code, memory), *(_is_positive(code, s) for s in sizes)]
    for dim in order:
        stride = strides[dim]
        if sizes[dim] == 1:
            continue
        if dim != order[0]:
            conditions += [_is_positive(code, stride), _is_multiple(code, stride, granule)]
        else:
            conditions.append(
                stride == 1 if isinstance(stride, int) else code.compare("eq", stride, 1)
            )
    if False in conditions:
        return False
    unknown = [each for each in dict.fromkeys(conditions) if not isinstance(each, bool)]
    return reduce(lambda a, b: code.binary(arith.AndIOp, a, b), unknown) if unknown else True


def _encode(
    code: Builder, memory: SSAValue, order: Sequence[int], dims: Sequence[Mixed]
) -> SSAValue:
    element, strides = memref_type(memory).element_type, strides_of(code, memory)
    # The stride of a dimension of size 1 never matters, but must be one that TME takes.
    in_bytes = [
        SAFE_GLOBAL_ALIGNMENT if size == 1 else code.mul(strides[dim], musa.size_of(element))
        for dim, size in zip(order[1:], dims[1:], strict=True)
    ]
    return code.insert(musa.EncodeTensorOp(element, memory, dims, in_bytes)).result


def _copy_tile(padded: Attribute) -> tuple[int, int]:
    def covering(extent: int, most: int) -> int:
        return most if extent == DYNAMIC_INDEX else min(most, 1 << (extent - 1).bit_length())

    assert isinstance(padded, MemRefType)
    *_, rows, columns = padded.get_shape()
    columns = covering(columns, _COPY_COLUMNS)
    return covering(rows, _COPY_ELEMENTS // columns), columns


def _copy_kernel(
    name: str, origin: Operation, types: Sequence[Attribute], order: Sequence[int]
) -> tile.KernelOp:
    kernel = tile.KernelOp(name, types)
    kernel.location = origin.location
    code = Builder(origin, InsertPoint.at_end(kernel.body.block))
    source, padded = kernel.body.block.args
    x, y, z = (code.once(tile.BlockIdOp, axis) for axis in musa.Axis)
    outer, shape = sizes_of(code, padded)[:-2], _copy_tile(padded.type)
    at = code.delinearize(z, outer[1:]) if outer else []
    at += [code.mul(y, shape[0]), code.mul(x, shape[1])]
    source_at = [at[len(order) - 1 - order.index(dim)] for dim in range(len(order))]
    rows = code.insert(tile.LoadOp(source, source_at, shape, dims=[order[1], order[0]]))
    code.insert(tile.StoreOp(rows, padded, at))
    code.insert(tile.ReturnOp())
    return kernel


class DescriptorEncoder:
    """Rewrites the launches of one module. This may add tile kernels to it."""

    def __init__(self, module: ModuleOp, target: Target) -> None:
        self._module, self._names, self._target = module, SymbolNames(module), target
        self._copy_kernels: dict[tuple[Attribute, tuple[int, ...]], tile.KernelOp] = {}

    def _padded_copy(
        self, code: Builder, launch: musa.LaunchOp, memory: SSAValue, order: tuple[int, ...]
    ) -> tuple[SSAValue, SSAValue]:
        """Gives the copy's descriptor and the copy. An empty tensor becomes one of zeros."""
        element, sizes = memref_type(memory).element_type, sizes_of(code, memory)
        dims = [sizes[dim] for dim in order]
        dims = [d if isinstance(d, int) else code.binary(arith.MaxSIOp, d, 1) for d in dims]
        granule = SAFE_GLOBAL_ALIGNMENT // musa.size_of(element)
        extents = [*dims[:0:-1], code.mul(code.ceil_divide(dims[0], granule), granule)]
        shape = [each if isinstance(each, int) else DYNAMIC_INDEX for each in extents]
        type = MemRefType(element, shape, memory_space=musa.Space.GLOBAL.memref_space)
        padded = code.insert(
            musa.MallocOp(type, [e for e in extents if not isinstance(e, int)])
        ).result
        if (memory.type, order) not in self._copy_kernels:
            kernel = _copy_kernel(self._names.fresh("pad_rows"), launch, [memory.type, type], order)
            self._module.body.block.add_op(kernel)
            lay_out(kernel, (), self._target)
            self._copy_kernels[memory.type, order] = kernel
        rows, columns = map(code.ceil_divide, extents[-2:], _copy_tile(type))
        name = self._copy_kernels[memory.type, order].sym_name.data
        grid = [columns, rows, code.product(extents[:-2])]
        code.insert(musa.LaunchOp(name, grid, [], [memory, padded], stream=launch.stream))
        return _encode(code, padded, range(len(order))[::-1], dims), padded

    def _describe(
        self,
        code: Builder,
        after: Builder,
        launch: musa.LaunchOp,
        wanted: Descriptor,
    ) -> SSAValue:
        memory, order = launch.arguments[wanted.parameter], wanted.order
        suits = _suits_tme(code, memory, order)
        dims = [sizes_of(code, memory)[dim] for dim in order]
        for extent in dims:
            if not isinstance(extent, int):
                message = f"TME reaches only {FARTHEST} elements along one dimension"
                code.insert(cf.AssertOp(code.compare("sle", extent, FARTHEST), message))
        if suits is True:
            return _encode(code, memory, order, dims)
        remark(
            launch,
            f"argument {wanted.parameter} is copied for TME {'since' if suits is False else 'if'} "
            f"its rows are not contiguous and aligned to {SAFE_GLOBAL_ALIGNMENT} bytes",
        )
        if suits is False:
            descriptor, padded = self._padded_copy(code, launch, memory, order)
            after.insert(musa.FreeOp(padded))
            return descriptor
        assert not isinstance(suits, bool)

        def direct() -> list[SSAValue]:
            return [_encode(code, memory, order, dims), start_of(code, memory)]

        def copied() -> list[SSAValue]:
            descriptor, padded = self._padded_copy(code, launch, memory, order)
            return [descriptor, start_of(code, padded)]

        descriptor, start = code.if_else(suits, direct, copied)
        with after.when(after.compare("eq", suits, after.value(0, i1))):
            after.insert(musa.FreeOp(start))
        return descriptor

    def add_descriptors(self, kernel: tile.KernelOp, launches: Sequence[musa.LaunchOp]) -> None:
        """Passes the kernel those that its TME loads need and that it does not get yet."""
        needed = (each for op in block_level_ops(kernel) for each in descriptors_needed(op))
        given = descriptors_given(kernel)
        if not (missing := [each for each in dict.fromkeys(needed) if each not in given]):
            return
        builders = {launch: (Builder(launch), Builder.after(launch)) for launch in launches}

        def encode(wanted: Descriptor, launch: musa.LaunchOp) -> SSAValue:
            return self._describe(*builders[launch], launch, wanted)

        for wanted in missing:
            add_parameter(
                kernel,
                musa.TensorDescType(),
                partial(encode, wanted),
                name="desc",
                attributes={DESCRIBES: tile.DescriptorAttr(wanted)},
                launches=launches,
            )
        for code, _ in builders.values():
            code.sweep()
