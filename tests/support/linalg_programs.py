"""Writes random tensor programs, and computes their results with NumPy as it goes.

Elements are i32, so results must be equal whatever the order of a sum.
"""

from dataclasses import dataclass
from math import prod

import numpy as np

SIZES = (1, 2, 3, 4, 5, 6, 7, 12, 17, 33)
_MOST_ELEMENTS = 4000


@dataclass(eq=False)
class Value:
    name: str
    type: str
    array: np.ndarray

    @property
    def shape(self):
        return self.array.shape


def _listed(items):
    return ", ".join(map(str, items))


def _affine_map(loops, results):
    return f"affine_map<({_listed(f'd{i}' for i in range(loops))}) -> ({_listed(results)})>"


class RandomProgram:
    """With `dynamic`, every size in every type is `?`."""

    def __init__(self, seed, steps, dynamic):
        self.rng = np.random.default_rng(seed)
        self.dynamic = dynamic
        self.lines, self.arguments, self.values, self.sizes = [], [], [], {}
        self.argument(
            [self.pick(SIZES[:-2]) for _ in range(self.pick([1, 2, 2, 3]))] + [self.pick(SIZES)]
        )
        moves = [getattr(self, name) for name in dir(self) if name.startswith("add_")]
        for _ in range(steps):
            recent = self.values[-1] if self.rng.random() < 0.7 else self.pick(self.values)
            if recent.array.ndim and recent.array.size <= _MOST_ELEMENTS:
                self.values.append(self.pick(moves)(recent))
        results = [self.values[-1], self.pick(self.values)]
        self.expected = [value.array for value in results]
        self.inputs = [value.array for value in self.arguments]
        types = _listed(value.type for value in results)
        self.text = "\n".join(
            [
                f"func.func @main({_listed(f'{v.name}: {v.type}' for v in self.arguments)})",
                f"-> ({types}) {{",
                *self.lines,
                f"return {_listed(value.name for value in results)} : {types}",
                "}",
            ]
        )

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def type(self, shape):
        return f"tensor<{''.join('?x' if self.dynamic else f'{size}x' for size in shape)}i32>"

    def line(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def size(self, number):
        """A literal, or in a dynamic program a value that the compiler cannot know."""
        if self.dynamic and number not in self.sizes:
            self.sizes[number] = f"%a{len(self.arguments)}"
            self.arguments.append(Value(self.sizes[number], "index", np.array(number, np.int64)))
        return self.sizes.get(number, number)

    def mixed(self, numbers):
        return f"[{_listed(map(self.size, numbers))}]"

    def argument(self, shape):
        array = self.rng.integers(-9, 10, shape, np.int32)
        value = Value(f"%a{len(self.arguments)}", self.type(shape), array)
        self.arguments.append(value)
        self.values.append(value)
        for dim, size in enumerate(shape if self.dynamic else ()):
            if size not in self.sizes:
                index = self.line(f"arith.constant {dim} : index")
                self.sizes[size] = self.line(f"tensor.dim {value.name}, {index} : {value.type}")
        return value

    def like(self, shape):
        """An earlier value of this shape if there is one, so that the program has diamonds."""
        earlier = [value for value in self.values if value.shape == tuple(shape)]
        return self.pick(earlier) if earlier else self.argument(shape)

    def result(self, text, array):
        type = self.type(array.shape)
        return Value(self.line(text.replace("RESULT", type)), type, np.asarray(array, np.int32))

    def empty(self, shape):
        sizes = _listed(map(self.size, shape)) if self.dynamic else ""
        return self.result(f"tensor.empty({sizes}) : RESULT", np.zeros(shape))

    def generic(self, operands, maps, body, array):
        """`maps` gives a string of loop letters per operand. The last operand is the output."""
        loops = sorted({*"".join(maps)})
        affine = (_affine_map(len(loops), [f"d{loops.index(c)}" for c in m]) for m in maps)
        kinds = ('"parallel"' if loop in maps[-1] else '"reduction"' for loop in loops)
        *inputs, out = operands
        names = [*("%x", "%y")[: len(inputs)], "%out"]
        return self.result(
            f"linalg.generic {{indexing_maps = [{_listed(affine)}], "
            f"iterator_types = [{_listed(kinds)}]}} "
            f"ins({_listed(v.name for v in inputs)} : {_listed(v.type for v in inputs)}) "
            f"outs({out.name} : {out.type}) {{ ^bb0({_listed(f'{n}: i32' for n in names)}): "
            f"{body} linalg.yield %r : i32 }} -> RESULT",
            array,
        )

    def letters(self, x):
        return "abcdefghijklmnop"[: x.array.ndim]

    def subset(self, x):
        return [dim for dim in range(x.array.ndim) if self.rng.random() < 0.6]

    def add_elementwise(self, x):
        kept, letters = self.subset(x), self.letters(x)
        y = self.like([x.shape[dim] for dim in kept])
        wide = y.array.reshape([size if dim in kept else 1 for dim, size in enumerate(x.shape)])
        op, function = self.pick(
            [("subi", np.subtract), ("muli", np.multiply), ("maxsi", np.maximum)]
        )
        maps = [letters, "".join(letters[dim] for dim in kept), letters]
        body = f"%r = arith.{op} %x, %y : i32"
        return self.generic([x, y, self.like(x.shape)], maps, body, function(x.array, wide))

    def add_index(self, x):
        dim = self.rng.integers(x.array.ndim)
        body = (
            f"%i = linalg.index {dim} : index %j = arith.index_cast %i : index to i32 "
            "%one = arith.constant 1 : i32 %odd = arith.ori %x, %one : i32 "
            "%q = arith.remsi %j, %odd : i32 %r = arith.addi %q, %x : i32"
        )
        array = np.fmod(np.indices(x.shape, np.int32)[dim], x.array | 1) + x.array
        return self.generic([x, self.empty(x.shape)], [self.letters(x)] * 2, body, array)

    def add_reduction(self, x):
        kept, letters = self.subset(x), self.letters(x)
        first = self.like([x.shape[dim] for dim in kept])
        reduced = tuple(dim for dim in range(x.array.ndim) if dim not in kept)
        op, finish, function = self.pick(
            [
                ("addi", np.add, np.add),
                ("minsi", np.minimum, np.minimum),
                ("subi", np.subtract, np.add),
            ]
        )
        array = finish(first.array, function.reduce(x.array, reduced, np.int32))
        maps = [letters, "".join(letters[dim] for dim in kept)]
        total = self.generic([x, first], maps, f"%r = arith.{op} %out, %x : i32", array)
        if self.rng.random() < 0.5:
            return total
        self.values.append(total)
        body = "%r = arith.subi %x, %y : i32"
        centred = x.array - np.expand_dims(array, reduced)
        return self.generic([x, total, self.empty(x.shape)], [*maps, letters], body, centred)

    def add_einsum(self, x):
        letters = self.letters(x)
        extents = dict(zip(letters, x.shape, strict=True)) | {"z": self.pick(SIZES)}
        shared = [letters[dim] for dim in self.subset(x)]
        right = "".join(self.rng.permutation([*shared, "z"]))
        kept = [c for c in extents if c not in shared or self.rng.random() < 0.3]
        out = "".join(self.rng.permutation(kept))
        y, first = (self.like([extents[c] for c in each]) for each in (right, out))
        array = first.array + np.einsum(f"{letters},{right}->{out}", x.array, y.array)
        body = "%p = arith.muli %x, %y : i32 %r = arith.addi %out, %p : i32"
        return self.generic([x, y, first], [letters, right, out], body, array)

    def add_transpose(self, x):
        order = self.rng.permutation(x.array.ndim).tolist()
        out = self.empty(x.array.transpose(order).shape)
        return self.result(
            f"linalg.transpose ins({x.name} : {x.type}) outs({out.name} : RESULT) "
            f"permutation = {order}",
            x.array.transpose(order),
        )

    def _groups(self, rank, dim):
        return [*([d] for d in range(dim)), [dim, dim + 1], *([d] for d in range(dim + 2, rank))]

    def add_collapse(self, x):
        if x.array.ndim < 2:
            return self.add_expand(x)
        dim = int(self.rng.integers(x.array.ndim - 1))
        shape = [*x.shape[:dim], prod(x.shape[dim : dim + 2]), *x.shape[dim + 2 :]]
        groups = self._groups(x.array.ndim, dim)
        text = f"tensor.collapse_shape {x.name} {groups} : {x.type} into RESULT"
        return self.result(text, x.array.reshape(shape))

    def add_expand(self, x):
        dim = int(self.rng.integers(x.array.ndim))
        outer = self.pick([n for n in range(1, x.shape[dim] + 1) if x.shape[dim] % n == 0])
        shape = [*x.shape[:dim], outer, x.shape[dim] // outer, *x.shape[dim + 1 :]]
        return self.result(
            f"tensor.expand_shape {x.name} {self._groups(len(shape), dim)} "
            f"output_shape {self.mixed(shape)} : {x.type} into RESULT",
            x.array.reshape(shape),
        )

    def _slice(self, x):
        starts = [int(self.rng.integers((size + 1) // 2)) for size in x.shape]
        steps = [self.pick([1, 1, 2, 3]) for _ in x.shape]
        where = tuple(slice(start, None, step) for start, step in zip(starts, steps, strict=True))
        return where, " ".join(map(self.mixed, (starts, x.array[where].shape, steps)))

    def add_slice(self, x):
        where, text = self._slice(x)
        text = f"tensor.extract_slice {x.name}{text} : {x.type} to RESULT"
        return self.result(text, x.array[where])

    def add_insert(self, x):
        where, text = self._slice(x)
        part, array = self.like(x.array[where].shape), x.array.copy()
        array[where] = part.array
        text = f"tensor.insert_slice {part.name} into {x.name}{text} : {part.type} into RESULT"
        return self.result(text, array)

    def add_pad(self, x):
        low, high = self.rng.choice([0, 0, 1, 2], (2, x.array.ndim)).tolist()
        fill = self.pick([0, 7])
        value = self.line(f"arith.constant {fill} : i32")
        return self.result(
            f"tensor.pad {x.name} low{self.mixed(low)} high{self.mixed(high)} {{ "
            f"^bb0({_listed(f'%{c}: index' for c in self.letters(x))}): "
            f"tensor.yield {value} : i32 }} : {x.type} to RESULT",
            np.pad(x.array, list(zip(low, high, strict=True)), constant_values=fill),
        )

    def add_concat(self, x):
        dim = int(self.rng.integers(x.array.ndim))
        y = self.like([*x.shape[:dim], self.pick([1, 3, x.shape[dim]]), *x.shape[dim + 1 :]])
        text = f"tensor.concat dim({dim}) {y.name}, {x.name} : ({y.type}, {x.type}) -> RESULT"
        return self.result(text, np.concatenate([y.array, x.array], dim))

    def add_loop(self, x):
        """Carries two tensors that change places, so that each buffer changes hands."""
        y = self.like(x.shape)
        zero, one, three = (self.line(f"arith.constant {n} : index") for n in (0, 1, 3))
        a, b = x.array, y.array
        for _ in range(3):
            a, b = b, a + x.array
        name = f"%v{len(self.lines)}"
        self.lines.append(
            f"{name}:2 = scf.for %t = {zero} to {three} step {one} "
            f"iter_args(%p = {x.name}, %q = {y.name}) -> ({x.type}, {x.type}) {{ "
            f"%sum = arith.addi %p, {x.name} : {x.type} scf.yield %q, %sum : {x.type}, {x.type} }}"
        )
        return Value(f"{name}#1", x.type, b)
