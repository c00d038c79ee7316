"""Writes out the loops of the structured ops whose steps must run in order."""

from collections.abc import Callable, Sequence

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AffineMapAttr,
    DenseArrayBase,
    MemRefType,
    ModuleOp,
    TensorType,
    i64,
)
from xdsl.dialects.utils import split_dynamic_index_list
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineExpr, AffineMap

from musair.dialects.base import Mixed
from musair.rewrite.builder import Builder, replace_results
from musair.rewrite.cloning import copy_block
from musair.tensor_graph.tensor_ops import enclosing_body, is_tensor, maps_of, projection
from musair.upstream import cf, memref, tensor
from musair.upstream.affine import ApplyOp
from musair.upstream.linalg import GenericOp, IndexOp, YieldOp
from musair.upstream.linalg import LinalgStructuredOperation as Structured
from musair.upstream.linalg.structured import element_type, iterators_for, shape

_Values = Sequence[SSAValue]


def _extents(code: Builder, op: Structured) -> list[Mixed]:
    """The number of steps of each loop, after asserting that the operands agree on it."""
    found: dict[int, Mixed] = {}
    for operand, access in zip(op.operands, maps_of(op), strict=True):
        measure = tensor.DimOp if is_tensor(operand) else memref.DimOp
        for dim, (expr, static) in enumerate(zip(access.results, shape(operand.type), strict=True)):
            if not isinstance(expr, AffineDimExpr):
                continue
            is_dynamic = static == DYNAMIC_INDEX
            size = code.once(measure, operand, code.value(dim)) if is_dynamic else static
            if (known := found.setdefault(expr.position, size)) != size:
                message = f"{op.name}: the sizes of the operands must agree"
                code.insert(cf.AssertOp(code.compare("eq", known, size), message))
    return [found[loop] for loop in range(len(found))]


def _nest(
    code: Builder,
    extents: Sequence[Mixed],
    initial: _Values,
    step: Callable[[Sequence[Mixed], _Values], _Values],
    counters: Sequence[Mixed] = (),
) -> _Values:
    if len(counters) == len(extents):
        return step(counters, initial)
    return code.loop(
        (0, extents[len(counters)], 1),
        initial,
        lambda counter, carried: _nest(code, extents, carried, step, [*counters, counter]),
    )


def _index(code: Builder, expr: AffineExpr, at: Sequence[Mixed]) -> SSAValue:
    if isinstance(expr, AffineDimExpr):
        return code.value(at[expr.position])
    function = AffineMapAttr(AffineMap(len(at), 0, (expr,)))
    return code.pure(ApplyOp([*map(code.value, at)], function))


def _indices(code: Builder, access: AffineMap, at: Sequence[Mixed]) -> list[SSAValue]:
    return [_index(code, expr, at) for expr in access.results]


def _run_body(code: Builder, op: Structured, at: Sequence[Mixed], given: _Values) -> _Values:
    """What the body yields when the loops are `at` these counts. `given` are its last arguments."""
    for index in [each for each in op.walk() if isinstance(each, IndexOp)]:
        if enclosing_body(index) is op:
            replace_results(index, [code.value(at[index.dim.value.data])])
    block, elements = op.body.block, []
    to_read = block.args[: len(block.args) - len(given)]
    for argument, operand, access in zip(to_read, op.operands, maps_of(op), strict=False):
        if not argument.uses or operand.type == argument.type:
            elements.append(operand)
        elif is_tensor(operand):
            read = tensor.ExtractOp(operand, _indices(code, access, at), argument.type)
            elements.append(code.insert(read).result)
        else:
            elements.append(code.insert(memref.LoadOp.get(operand, _indices(code, access, at))).res)
    return copy_block(block, [*elements, *given], code.insert)


def _lower_on_memrefs(op: Structured) -> None:
    code = Builder(op)
    outputs = list(zip(op.operands, maps_of(op), strict=True))[len(op.inputs) :]

    def step(at: Sequence[Mixed], _: _Values) -> _Values:
        for value, (output, access) in zip(_run_body(code, op, at, ()), outputs, strict=True):
            code.insert(memref.StoreOp.get(value, output, _indices(code, access, at)))
        return ()

    _nest(code, _extents(code, op), (), step)
    replace_results(op, ())


def lower_ops_on_memrefs(module: ModuleOp) -> None:
    """They become scalar loops where they stand, in host or device code."""
    for op in list(module.walk(region_first=True)):
        if isinstance(op, Structured) and MemRefType in map(type, op.operand_types):
            _lower_on_memrefs(op)


def _slice_op(
    kind: type[tensor.ExtractSliceOp | tensor.InsertSliceOp],
    tensors: _Values,
    corner: Sequence[Mixed],
    sizes: Sequence[Mixed],
    result: Attribute,
) -> Operation:
    lists = {"offsets": corner, "sizes": sizes, "strides": [1] * len(sizes)}
    split = {name: split_dynamic_index_list(each, DYNAMIC_INDEX) for name, each in lists.items()}
    return kind.build(
        operands=[*tensors, *(dynamic for _, dynamic in split.values())],
        properties={
            f"static_{name}": DenseArrayBase.from_list(i64, static)
            for name, (static, _) in split.items()
        },
        result_types=[result],
    )


def run_in_steps(op: Structured) -> None:
    """For outputs that depend on each other: the host counts the loops whose order matters.

    A loop that has a dimension to itself in every output stays in the op, which works on slices.
    """
    code, written = Builder(op), maps_of(op)[len(op.inputs) :]
    extents = _extents(code, op)
    free = [
        loop
        for loop in range(len(extents))
        if all(
            [expr for expr in access.results if loop in expr.used_dims()] == [AffineDimExpr(loop)]
            for access in written
        )
    ]
    ordered = [loop for loop in range(len(extents)) if loop not in free]
    # For each dimension of each output, the free loop that walks it, if any.
    walks = [
        [next((loop for loop in free if expr == AffineDimExpr(loop)), None) for expr in a.results]
        for a in written
    ]
    maps = [projection(len(free), [d if d is None else free.index(d) for d in w]) for w in walks]
    sizes = [[1 if loop is None else extents[loop] for loop in walk] for walk in walks]

    def step(counters: Sequence[Mixed], outputs: _Values) -> _Values:
        counts = dict(zip(ordered, counters, strict=True))
        at = [counts.get(loop, 0) for loop in range(len(extents))]
        corners, parts = [_indices(code, access, at) for access in written], []
        for output, corner, size in zip(outputs, corners, sizes, strict=True):
            static = split_dynamic_index_list(size, DYNAMIC_INDEX)[0]
            type = TensorType(element_type(output.type), static)
            parts.append(code.pure(_slice_op(tensor.ExtractSliceOp, [output], corner, size, type)))
        with code.inside(Block(arg_types=[element_type(part.type) for part in parts])) as body:
            for number, loop in enumerate(free):
                at[loop] = code.insert(IndexOp(number)).result
            code.insert(YieldOp(*_run_body(code, op, at, body.args)))
        types, loops = [part.type for part in parts], iterators_for(maps[0])
        update = GenericOp([], parts, Region(body), [*map(AffineMapAttr, maps)], loops, types)
        update.attributes |= op.attributes
        places = zip(code.insert(update).results, outputs, corners, sizes, strict=True)
        return [
            code.pure(_slice_op(tensor.InsertSliceOp, [part, whole], corner, size, whole.type))
            for part, whole, corner, size in places
        ]

    results = _nest(code, [extents[loop] for loop in ordered], op.outputs, step)
    replace_results(op, results)
