"""Random chains of views reach what NumPy's do: on the host, on both engines and in C++."""

import random
from math import prod

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

from support.sides import ROUTES, SIDES, X, emitted, on_engine, program

pytestmark = pytest.mark.cpp

COUNT = 5


def _text(numbers):
    return ["?" if each is None else str(each) for each in numbers]


class Chain:
    """`array` is NumPy's view, and `offset`, `sizes` and `strides` are what the type states."""

    def __init__(self, seed):
        self.random, self.lines, self.name = random.Random(seed), [], "%x"
        self.array, self.start = X, 0
        self.offset, self.sizes, self.strides = 0, [X.size], [1]
        self.type = f"memref<{X.size}xi64>"
        self.reinterpret()
        steps = [self.subview] * 3 + [self.cast, self.expand, self.collapse, self.transpose]
        for _ in range(self.random.randint(2, 5)):
            self.random.choice(steps)()

    def steps_of(self, array):
        return [stride // X.itemsize for stride in array.strides]

    def maybe(self, number):
        """A number as an entry of a list, and what a type can know of it."""
        if self.random.random() < 0.5:
            return str(number), number
        return f"%d{number}".replace("-", "m"), None

    def add(self, op, array, offset, sizes, strides, word="to"):
        layout = f"strided<[{', '.join(_text(strides))}], offset: {_text([offset])[0]}>"
        type = f"memref<{''.join(f'{size}x' for size in _text(sizes))}i64, {layout}>"
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = memref.{op} : {self.type} {word} {type}")
        self.name, self.type, self.array = name, type, array
        self.offset, self.sizes, self.strides = offset, list(sizes), list(strides)

    def place(self, start, shape, steps):
        self.start = start
        offset, *rest = (self.maybe(each) for each in (start, *shape, *steps))
        sizes, strides = rest[: len(shape)], rest[len(shape) :]
        lists = [", ".join(text for text, _ in each) for each in ([offset], sizes, strides)]
        op = "reinterpret_cast {} to offset: [{}], sizes: [{}], strides: [{}]"
        array = as_strided(X[start:], shape, [X.itemsize * step for step in steps])
        known = ([number for _, number in each] for each in (sizes, strides))
        self.add(op.format(self.name, *lists), array, offset[1], *known)

    def reinterpret(self):
        shape = self.random.choice([(4, 6), (2, 3, 4), (6, 1, 8), (24,), (1, 4, 1, 6)])
        dense = self.steps_of(np.empty(shape, X.dtype))
        self.place(self.random.randrange(40), shape, dense)

    def transpose(self):
        if self.array.size and self.array.ndim:
            self.place(self.start, self.array.shape[::-1], self.steps_of(self.array)[::-1])

    def subview(self):
        if not self.array.size:
            return
        lists, cut, sizes, strides, offset = ([], [], []), [], [], [], self.offset
        for extent, stated, actual in zip(
            self.array.shape, self.strides, self.steps_of(self.array), strict=True
        ):
            step = self.random.choice([1, 1, 1, 2, -1, -2])
            first = self.random.randrange((extent + 1) // 2)
            first = first if step > 0 else extent - 1 - first
            most = len(range(extent)[first::step])
            count = self.random.choice([most] * 16 + [1] * 5 + [(most + 1) // 2] * 6 + [0])
            texts, (start, size, stride) = zip(*map(self.maybe, (first, count, step)), strict=True)
            for each, text in zip(lists, texts, strict=True):
                each.append(text)
            offset = None if None in (offset, start, stated) else offset + start * stated
            self.start += first * actual
            if size == 1 and self.random.random() < 0.6:
                cut.append(first)
                continue
            end = first + count * step
            cut.append(slice(first, None if end < 0 else end, step))
            sizes.append(size)
            strides.append(None if None in (stated, stride) else stated * stride)
        op = f"subview {self.name}" + " ".join(f"[{', '.join(each)}]" for each in lists)
        self.add(op, self.array[*cut, ...], offset, sizes, strides)

    def cast(self):
        offset, *rest = (
            self.maybe(each)[1]
            for each in (self.start, *self.array.shape, *self.steps_of(self.array))
        )
        sizes, strides = rest[: self.array.ndim], rest[self.array.ndim :]
        # NumPy makes up the strides that reach no element.
        strides = [
            stride if size > 1 and self.array.size else None
            for size, stride in zip(self.array.shape, strides, strict=True)
        ]
        self.add(f"cast {self.name}", self.array, offset, sizes, strides)

    def expand(self):
        if not 0 < self.array.ndim < 4:
            return
        groups, shape, entries, sizes = [], [], [], []
        for extent, stated in zip(self.array.shape, self.sizes, strict=True):
            factor = self.random.choice([n for n in (1, 2, 3) if extent % n == 0])
            parts = self.random.choice([[extent], [extent // factor, factor]])
            groups.append(list(range(len(shape), len(shape) + len(parts))))
            shape += parts
            entries += [f"%d{parts[0]}" if stated is None else str(parts[0]), *map(str, parts[1:])]
            sizes += [None if stated is None else parts[0], *parts[1:]]
        op = f"expand_shape {self.name} {groups} output_shape [{', '.join(entries)}]"
        self.add(op, self.array.reshape(shape), self.offset, sizes, [None] * len(shape), "into")

    def collapse(self):
        if self.array.ndim < 2 or not self.array.size:
            return
        at, shape = self.random.randrange(self.array.ndim - 1), self.array.shape
        array = self.array.reshape(*shape[:at], shape[at] * shape[at + 1], *shape[at + 2 :])
        if not np.shares_memory(array, X):
            return
        groups = [[axis] for axis in range(len(shape))]
        groups[at : at + 2] = [[at, at + 1]]
        stated = ([self.sizes[axis] for axis in group] for group in groups)
        sizes = [None if None in each else prod(each) for each in stated]
        op = f"collapse_shape {self.name} {groups}"
        self.add(op, array, self.offset, sizes, [None] * len(sizes), "into")

    def case(self):
        """A body, and what it puts: the numbers of the view, and its elements in a copy."""
        array, rank, lines = self.array, self.array.ndim, list(self.lines)
        results = ", ".join(["%base", *(f"%n{place}" for place in range(1 + 2 * rank))])
        types = ", ".join(["memref<i64>", *["index"] * (1 + 2 * rank)])
        lines += [
            f"{results} = memref.extract_strided_metadata {self.name} : {self.type} -> {types}",
            f"%rank = memref.rank {self.name} : {self.type}\nput %rank : index\nput %n0 : index",
        ]
        expected = [rank, self.start]
        for axis, (size, stride) in enumerate(zip(array.shape, self.steps_of(array), strict=True)):
            lines.append(f"%s{axis} = memref.dim {self.name}, %d{axis} : {self.type}")
            lines.append(f"put %s{axis} : index")
            expected.append(size)
            if size > 1 and array.size:
                lines.append(f"put %n{1 + rank + axis} : index")
                expected.append(stride)
        # The copy is column-major and backwards.
        strides = [-prod(array.shape[:axis]) for axis in range(rank)]
        layout = f"strided<{strides}, offset: {array.size}>"
        copy = f"memref<{''.join(f'{size}x' for size in array.shape)}i64, {layout}>"
        if array.size:
            lines.append(f"%copy = memref.alloca() : {copy}")
            lines.append(f"memref.copy {self.name}, %copy : {self.type} to {copy}")
        source, type = ("%copy", copy) if array.size else (self.name, self.type)
        lines += [f"scf.for %k{axis} = %c0 to %s{axis} step %c1 {{" for axis in range(rank)]
        indices = ", ".join(f"%k{axis}" for axis in range(rank))
        lines += [f"%e = memref.load {source}[{indices}] : {type}\nput %e : i64", *"}" * rank]
        return "\n".join(lines), expected + array.ravel().tolist()


def chains(seeds):
    bodies, expected = zip(*(Chain(seed).case() for seed in seeds), strict=True)
    return program(bodies), [number for each in expected for number in each]


TEXT, EXPECTED = chains(range(COUNT))


@pytest.mark.parametrize("engine", ["interpreter", "native"])
def test_on_an_engine(engine):
    call = on_engine(TEXT, engine)
    for side in (side for side, each in ROUTES if each == engine):
        assert call(range(COUNT), side) == EXPECTED


def test_in_cpp(tmp_path):
    call = emitted(TEXT, tmp_path)
    for side in SIDES:
        assert call(range(COUNT), side) == EXPECTED
