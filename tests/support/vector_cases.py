"""Cases for the `vector` ops. In a model, the first axis of each array runs over the rows."""

from functools import partial, reduce
from math import gcd

import numpy as np

from support import exact_ops as exact
from support.edge_values import (
    ROWS,
    Operand,
    constant,
    edges,
    fused_sides,
    side,
    spelled,
    vector_of,
)
from support.exact_numbers import FLOATS, I1, INDEX, Float, Open, integer
from support.op_cases import Case, each_element

_INTEGER_KINDS = ("add", "mul", "and", "or", "xor", "minsi", "maxsi", "minui", "maxui")
_FLOAT_KINDS = ("add", "mul", "minnumf", "maxnumf", "minimumf", "maximumf")
_EACH_ROW = np.arange(ROWS)


def _places(extent, start=0):
    return Operand(INDEX, np.array([start + row // 3 % extent for row in range(ROWS)], object))


_PLACES = {2: _places(2), 3: _places(3)}


def _inserted(part, whole, *position):
    result = np.array(whole)
    result[(_EACH_ROW, *(np.asarray(each, int) for each in position))] = part
    return result


def _extracted(whole, *position):
    return whole[(_EACH_ROW, *(np.asarray(each, int) for each in position))]


def _with_slice(part, whole):
    result = np.array(whole)
    result[:, 1, 1:] = part
    return result


def _movement_cases(type):
    x, y, two, three = side(type, 0), side(type, 1), _PLACES[2], _PLACES[3]
    point, pair, row, column = (vector_of(y, shape) for shape in ((), (2,), (3,), (2, 1)))
    matrix, cube = vector_of(x, (2, 3)), vector_of(x, (2, 1, 2))
    v0, v2, v3, m, c = (each.spelling for each in (point, pair, row, matrix, cube))
    splat = vector_of(constant(type, edges(type)[-1]), (2,))
    listed = Operand(type, np.array([edges(type)[-2:]], object), True, True)

    def to(*shape):
        return spelled(type, shape)

    def spread(*shape):
        return lambda v: np.broadcast_to(v.T, (*shape[::-1], len(v))).T

    scalars = {
        f"extract %0[] : {type} from {v0}": ([point], lambda v: v),
        f"extract %0[1, 2] : {type} from {m}": ([matrix], lambda v: v[:, 1, 2]),
        f"extract %0[%1, %2] : {type} from {m}": ([matrix, two, three], _extracted),
        f"extract %0[1] : {type} from {v2}": ([splat], lambda v: v[:, 1]),
        f"extract %0[%1] : {type} from {v2}": ([listed, two], lambda v, k: v[0, k.astype(int)]),
    }
    vectors = {
        f"broadcast %0 : {type} to {v2}": ([x], spread(2)),
        f"broadcast %0 : {type} to {v0}": ([x], spread()),
        f"broadcast %0 : {v0} to {v2}": ([point], spread(2)),
        f"broadcast %0 : {v2} to {to(2, 2)}": ([pair], lambda v: np.stack([v, v], 1)),
        f"broadcast %0 : {column.spelling} to {to(2, 2)}": ([column], spread(2, 2)),
        f"shape_cast %0 : {c} to {to(4)}": ([cube], lambda v: v.reshape(-1, 4)),
        f"shape_cast %0 : {v0} to {to(1)}": ([point], lambda v: v.reshape(-1, 1)),
        f"transpose %0, [1, 0] : {m} to {to(3, 2)}": ([matrix], lambda v: v.transpose(0, 2, 1)),
        f"transpose %0, [1, 2, 0] : {c} to {to(1, 2, 2)}": (
            [cube],
            lambda v: v.transpose(0, 2, 3, 1),
        ),
        f"extract %0[%1] : {v3} from {m}": ([matrix, two], _extracted),
        f"insert %0, %1[1] : {type} into {v2}": ([x, pair], lambda a, v: _inserted(a, v, 1)),
        f"insert %0, %1[] : {type} into {v0}": ([x, point], _inserted),
        f"insert %0, %1[%2] : {type} into {v3}": ([x, row, three], _inserted),
        f"insert %0, %1[%2] : {v3} into {m}": ([row, matrix, two], _inserted),
        f"from_elements %0, %1 : {v2}": ([x, y], lambda a, b: np.stack([a, b], 1)),
        f"shuffle %0, %1 [4, 0, 2] : {v3}, {v2}": (
            [row, vector_of(x, (2,))],
            lambda a, b: np.hstack([a, b])[:, [4, 0, 2]],
        ),
        f"shuffle %0, %1 [1, 0] : {v0}, {v0}": (
            [point, vector_of(x, ())],
            lambda a, b: np.stack([b, a], 1),
        ),
        f"shuffle %0, %1 [3] : {m}, {m}": ([matrix, vector_of(y, (2, 3))], lambda a, b: b[:, 1:]),
        f"extract_strided_slice %0 {{offsets = [0, 1], sizes = [2, 1], strides = [1, 1]}}"
        f" : {m} to {to(2, 1)}": ([matrix], lambda v: v[:, :, 1:2]),
        f"insert_strided_slice %0, %1 {{offsets = [1, 1], strides = [1]}} : {v2} into {m}": (
            [pair, matrix],
            _with_slice,
        ),
    }
    moving = partial(Case, keeps_nan=True)
    for table in (scalars, vectors):
        for text, (operands, model) in table.items():
            yield moving(f"%y = vector.{text}", operands, [type], model, table is vectors)
    yield moving(f"%y, %z = vector.to_elements %0 : {v2}", [pair], [type] * 2, np.transpose)
    text = f"%y = arith.select %0, %1, %2 : {v2}"
    operands = [side(I1, 2), pair, listed]
    yield moving(text, operands, [type], lambda c, a, b: np.where(c[:, None], a, b), True)
    for position in (0, 1):
        text = f"""%u = vector.insert %0, %1[1] : {type} into {v2}
            %y = vector.extract %u[{position}] : {type} from {v2}"""
        yield moving(text, [x, pair], [type], lambda a, v, at=position: a if at else v[:, 0])
    text = f"""%u = vector.broadcast %0 : {type} to {v2}
        %y = vector.extract %u[1] : {type} from {v2}"""
    yield moving(text, [x], [type], lambda a: a)


def _combiner(kind, type):
    name = f"arith.{kind}" if kind.startswith("m") and kind != "mul" else f"arith.{kind}i"
    if isinstance(type, Float):
        model = exact.FLOAT_BINARY[f"arith.{kind.removesuffix('f')}f"]
    else:
        model = exact.INTEGER_BINARY[name]

    def combine(a, b):
        code = model(type, a, b)
        return Open(code) if isinstance(a, Open) else code

    return np.frompyfunc(combine, 2, 1)


def _reduced(combine, axes, vector, *start):
    """In index order, from the accumulator."""
    parts = np.moveaxis(vector, [axis + 1 for axis in axes], range(len(axes)))
    return reduce(combine, [*start, *parts.reshape(-1, *parts.shape[len(axes) :])])


def _outer(multiply, combine, left, right, *start):
    product = multiply(left[:, :, None], right[:, None])
    return combine(product, *start) if start else product


def _combining_cases(type):
    is_float, start = isinstance(type, Float), side(type, 2)
    row, matrix, pair = (
        vector_of(side(type, 1), (3,)),
        vector_of(start, (2, 3)),
        vector_of(start, (2,)),
    )
    left, right = vector_of(side(type, 0), (2,)), vector_of(side(type, 1), (1,))
    v3, m, multiply = row.spelling, matrix.spelling, _combiner("mul", type)
    sides = f"{left.spelling}, {right.spelling}"
    for kind in _FLOAT_KINDS if is_float else _INTEGER_KINDS:
        combine = _combiner(kind, type)
        whole = partial(_reduced, combine, [0])
        text = f"%y = vector.reduction <{kind}>, %0 : {v3} into {type}"
        yield Case(text, [row], [type], whole)
        yield Case(text.replace("%0", "%0, %1"), [row, start], [type], whole)
        text = f"%y = vector.multi_reduction <{kind}>, %0, %1 [1] : {m} to {pair.spelling}"
        yield Case(text, [matrix, left], [type], partial(_reduced, combine, [1]), True)
        if not (is_float and kind == "add"):
            text = f"%y = vector.outerproduct %0, %1, %2 {{kind = #vector.kind<{kind}>}} : {sides}"
            operands = [left, right, vector_of(start, (2, 1))]
            yield Case(text, operands, [type], partial(_outer, multiply, combine), True)
    add = _combiner("add", type)
    text = f"%y = vector.multi_reduction <add>, %0, %1 [1, 0] : {m} to {type}"
    yield Case(text, [matrix, side(type, 0)], [type], partial(_reduced, add, [0, 1]))
    text = f"%y = vector.multi_reduction <add>, %0, %1 [0] : {m} to {v3}"
    yield Case(text, [matrix, row], [type], partial(_reduced, add, [0]), True)
    point = vector_of(side(type, 0), ())
    text = f"%y = vector.reduction <mul>, %0, %1 : {point.spelling} into {type}"
    yield Case(text, [point, start], [type], multiply)
    text = f"%y = vector.outerproduct %0, %1 : {left.spelling}, {v3}"
    yield Case(text, [left, row], [type], partial(_outer, multiply, None), True)
    # The element of a splat is a literal in C++, where it must keep the width of its type.
    splat = vector_of(constant(type, type.encode(30000)), (2,))
    mul = "arith.mulf" if is_float else "arith.muli"
    text = f"""%u = vector.extract %0[0] : {type} from {splat.spelling}
        %v = {mul} %u, %1 : {type}
        %y = {mul} %v, %1 : {type}"""
    operands = [splat, constant(type, type.encode(30000))]
    yield Case(text, operands, [type], lambda v, c: multiply(multiply(v[:, 0], c), c))


def _fused_cases(type):
    fuse, (a, b, c) = each_element(exact.fused, type, count=3), fused_sides(type)
    pairs = [vector_of(each, (2,)) for each in (a, b, c)]
    v2 = pairs[0].spelling
    yield Case(f"%y = vector.fma %0, %1, %2 : {v2}", pairs, [type], fuse, True)
    text, operands = "%y = vector.outerproduct %0, %1, %2", [pairs[0], b, pairs[2]]
    yield Case(
        f"{text} : {v2}, {type}", operands, [type], lambda a, b, c: fuse(a, b[:, None], c), True
    )
    operands = [*pairs[:2], vector_of(c, (2, 2))]
    yield Case(
        f"{text} : {v2}, {v2}",
        operands,
        [type],
        lambda a, b, c: fuse(a[:, :, None], b[:, None], c),
        True,
    )


def _repacked(source, type, codes):
    whole = sum(codes[..., n] << (n * source.bits) for n in range(codes.shape[-1]))
    starts = range(0, codes.shape[-1] * source.bits, type.bits)
    return np.stack([(whole >> start) % (1 << type.bits) for start in starts], -1)


def _bitcast_cases(type):
    """To and from each type that a few elements can be cast to."""
    widths = {1, 8, 32, 64, 2 * type.bits, 3 * type.bits // 2, type.bits // 3}
    others = [integer(bits) for bits in sorted(widths) if 1 <= bits <= 64]
    for other in [*others, FLOATS["f16"]]:
        common = gcd(type.bits, other.bits)
        if other == type or max(type.bits, other.bits) > 8 * common:
            continue
        for source, result in ((type, other), (other, type)):
            rows = (2,) if max(type.bits, other.bits) <= 2 * common else ()
            operand = vector_of(side(source, 1), (*rows, result.bits // common))
            to = spelled(result, (*rows, source.bits // common))
            text = f"%y = vector.bitcast %0 : {operand.spelling} to {to}"
            model = partial(_repacked, source, result)
            yield Case(text, [operand], [result], model, True, keeps_nan=True)


def _mask_cases():
    steps = np.array([[0, 1, 2]], object)
    yield Case("%y = vector.step : vector<3xindex>", [], [INDEX], lambda: steps, True)
    for shape in ((), (3,), (2, 3)):

        def model(*sizes, shape=shape):
            places = np.indices(shape or (1,))
            limits = [np.array([INDEX.decode(code) for code in each]) for each in sizes]
            inside = [np.greater.outer(*each) for each in zip(limits, places, strict=True)]
            return np.all(inside, axis=0).reshape(-1, *shape).astype(int).astype(object)

        operands = [side(INDEX, axis) for axis in range(len(shape) or 1)]
        names = ", ".join(f"%{axis}" for axis in range(len(operands)))
        text = f"%y = vector.create_mask {names} : {spelled(I1, shape)}"
        yield Case(text, operands, [I1], model, True)


def cases(type):
    yield from _movement_cases(type)
    yield from _combining_cases(type)
    yield from _mask_cases() if type == INDEX else _bitcast_cases(type)
    if isinstance(type, Float):
        yield from _fused_cases(type)
