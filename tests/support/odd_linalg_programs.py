"""Writes random tensor programs at the edges: empty and half-dynamic sizes, odd maps, faults that
are guarded. Results are computed alongside, by NumPy and by running each body step by step.
"""

from dataclasses import dataclass
from itertools import pairwise, product
from math import prod

import numpy as np

SIZES = (0, 1, 1, 2, 2, 3, 3, 4, 5, 6, 9, 12)
_MOST_ELEMENTS = 600


@dataclass(eq=False)
class Value:
    name: str
    dims: list
    """Each size as its type spells it."""
    array: np.ndarray
    kind: str = "tensor"

    @property
    def shape(self):
        return self.array.shape

    @property
    def type(self):
        return f"{self.kind}<{''.join(f'{dim}x' for dim in self.dims)}i32>"


def _listed(items):
    return ", ".join(map(str, items))


def _typed(values):
    return f"{_listed(v.name for v in values)} : {_listed(v.type for v in values)}"


def _wrapped(number):
    return ((number + 2**31) % 2**32) - 2**31


def _divided(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


class OddProgram:
    """With `kind="memref"`, it is a series of `linalg.generic` that write to their arguments."""

    def __init__(self, seed, steps, kind="tensor"):
        self.rng, self.kind = np.random.default_rng(seed), kind
        self.lines, self.parameters, self.inputs, self.values = [], [], [], []
        self.openness = self.pick([0, 0.3, 0.6, 1])
        self.sizes = self.pick([SIZES, SIZES[1:], SIZES[1:]])
        self.argument([self.pick(self.sizes) for _ in range(self.pick([1, 2, 2, 3]))])
        moves = [getattr(self, name) for name in dir(self) if name.startswith("add_")]
        moves = [*(moves if kind == "tensor" else ()), *[self.add_generic] * 6]
        for _ in range(steps):
            x = self.values[-1] if self.chance(0.75) else self.pick(self.values)
            if x.array.size <= _MOST_ELEMENTS and x.array.ndim < 5:
                self.pick(moves)(x)
        results = [*dict.fromkeys([*self.values[-self.pick([1, 2]) :], self.pick(self.values)])]
        self.expected = [value.array for value in results]
        self.text = "\n".join(
            [
                f"func.func @main({_listed(self.parameters)})",
                f"-> ({_listed(value.type for value in results)}) {{",
                *self.lines,
                f"return {_typed(results)} }}",
            ]
        )

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def chance(self, odds):
        return self.rng.random() < odds

    def line(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def parameter(self, type, array):
        self.inputs.append(array.copy())
        self.parameters.append(f"%a{len(self.inputs)}: {type}")
        return f"%a{len(self.inputs)}"

    def index(self, number):
        """A constant, an argument, or a size of an earlier tensor."""
        places = [(v, d) for v in self.values for d, size in enumerate(v.shape) if size == number]
        if self.chance(0.2):
            return self.line(f"arith.constant {number} : index")
        if not places or self.chance(0.3):
            return self.parameter("index", np.array(number, np.int64))
        value, dim = self.pick(places)
        dim = self.line(f"arith.constant {dim} : index")
        return self.line(f"{self.kind}.dim {value.name}, {dim} : {value.type}")

    def mixed(self, numbers):
        return [self.index(n) if self.chance(self.openness) else n for n in numbers]

    def spelt(self, mixed):
        return ["?" if isinstance(each, str) else each for each in mixed]

    def dims(self, shape):
        return ["?" if self.chance(self.openness) else size for size in shape]

    def argument(self, shape, array=None):
        array = self.rng.integers(-9, 10, shape, np.int32) if array is None else array
        value = Value("", self.dims(shape), array, self.kind)
        value.name = self.parameter(value.type, array)
        self.values.append(value)
        return value

    def like(self, shape):
        earlier = [value for value in self.values if value.shape == tuple(shape)]
        reuse = earlier and self.kind == "tensor" and self.chance(0.7)
        return self.pick(earlier) if reuse else self.argument(shape)

    def result(self, text, dims, array):
        value = Value("", list(dims), np.array(array, np.int32))
        value.name = self.line(text.replace("RESULT", value.type))
        self.values.append(value)
        return value

    def cast(self, x, dims):
        if x.dims == list(dims):
            return x
        return self.result(f"tensor.cast {x.name} : {x.type} to RESULT", dims, x.array)

    # linalg.generic

    def _map(self, extents):
        """Index expressions that MLIR and Python spell nearly alike, and the sizes they need."""
        loops = [f"d{loop}" for loop in self.rng.permutation(len(extents)) if self.chance(0.75)]
        sizes = dict(zip((f"d{loop}" for loop in range(9)), extents, strict=False))
        exprs, shape = [], []
        for a in loops:
            b = self.pick([*sizes])
            n, m = sizes[a], sizes[b]
            odd = [
                (f"{a} + {b}", n + m),
                (f"{a} * 2 + 1", 2 * n + 1),
                (f"{n} - {a}", n + 1),
                (f"{a} - {b} + {m}", n + m),
                (f"{a} mod 3", min(n, 3)),
                (f"{a} floordiv 2", (n + 1) // 2),
                (b, m),
                ("1", 2),
                ("0", 1),
            ]
            expr, size = self.pick(odd) if self.chance(0.25) else (a, n)
            exprs.append(expr)
            shape.append(size)
        return exprs, shape

    def _statement(self, number, names, extents):
        """Text that defines `%s<number>`, and the same as a function of values and loops."""
        a, b, r = self.pick(names), self.pick(names), f"%s{number}"
        table = self.pick([v for v in self.values if v.array.ndim == 1] or [None])
        choices = [
            (f"{r} = arith.addi {a}, {b} : i32", lambda v, at: v[a] + v[b]),
            (f"{r} = arith.subi {a}, {b} : i32", lambda v, at: v[a] - v[b]),
            (f"{r} = arith.muli {a}, {b} : i32", lambda v, at: v[a] * v[b]),
            (f"{r} = arith.maxsi {a}, {b} : i32", lambda v, at: max(v[a], v[b])),
            (
                f"""{r}z = arith.constant 0 : i32 {r}c = arith.cmpi sgt, {b}, {r}z : i32
                {r} = scf.if {r}c -> i32 {{ {r}q = arith.divsi {a}, {b} : i32
                  scf.yield {r}q : i32 }} else {{ scf.yield {a} : i32 }}""",
                lambda v, at: _divided(v[a], v[b]) if v[b] > 0 else v[a],
            ),
        ]
        if extents:
            loop = self.pick(range(len(extents)))
            choices += [
                (
                    f"""{r}i = linalg.index {loop} : index
                    {r} = arith.index_cast {r}i : index to i32""",
                    lambda v, at: at[loop],
                ),
                (
                    f"""{r}n = arith.index_cast EXTENT{loop} : index to i32
                    {r}h = arith.constant 100 : i32 {r} = arith.divsi {r}h, {r}n : i32""",
                    lambda v, at: 100 // extents[loop],
                ),
            ]
        if table and self.kind == "tensor":
            measure = f"""{r}z = arith.constant 0 : index
                {r}n = tensor.dim {table.name}, {r}z : {table.type}"""
            size = len(table.array)
            choices += [
                (
                    f"""{measure} {r}i = arith.index_cast {a} : i32 to index
                    {r}c = arith.cmpi ult, {r}i, {r}n : index
                    {r} = scf.if {r}c -> i32 {{
                      {r}e = tensor.extract {table.name}[{r}i] : {table.type}
                      scf.yield {r}e : i32 }} else {{ scf.yield {b} : i32 }}""",
                    lambda v, at: table.array[v[a]] if 0 <= v[a] < size else v[b],
                ),
                (
                    f"""{measure} {r}o = arith.constant 1 : index
                    {r} = scf.for {r}i = {r}z to {r}n step {r}o iter_args({r}t = {a}) -> i32 {{
                      {r}e = tensor.extract {table.name}[{r}i] : {table.type}
                      {r}u = arith.addi {r}t, {r}e : i32 scf.yield {r}u : i32 }}""",
                    lambda v, at: v[a] + int(table.array.sum()),
                ),
            ]
            if size or 0 in extents:
                choices.append(
                    (
                        f"{measure} {r} = tensor.extract {table.name}[{r}z] : {table.type}",
                        lambda v, at: table.array[0],
                    )
                )
        text, function = self.pick(choices)
        if extents and "EXTENT" in text:
            text = text.replace(f"EXTENT{loop}", self.index(extents[loop]))
        return r, text, function

    def add_generic(self, x):
        extents = [*x.shape, *(self.pick(self.sizes) for _ in range(self.pick([0, 0, 1])))]
        loops = [f"d{loop}" for loop in range(len(extents))]
        maps, operands = [loops[: x.array.ndim]], [x]
        if len(extents) > x.array.ndim:
            maps.append(loops[-1:])
            operands.append(self.like(extents[-1:]))
        count = self.pick([1, 1, 1, 2])
        for _ in range(self.pick([0, 1]) + count):
            exprs, shape = self._map(extents)
            maps.append(exprs)
            operands.append(self.like(shape))
        arguments = [f"%x{number}" for number in range(len(operands))]
        names = arguments[: len(arguments) - self.pick([0, count])]
        statements = []
        for number in range(self.pick([1, 2, 3])):
            statements.append(self._statement(number, names, extents))
            names = [*names, *[statements[-1][0]] * 2]
        yielded = [names[-1], self.pick(names)][:count]
        for number, old in enumerate(arguments[-count:]):
            if self.chance(0.5):
                new, yielded[number] = yielded[number], f"%y{number}"
                text = f"%y{number} = arith.addi {old}, {new} : i32"
                statements.append((yielded[number], text, lambda v, _, p=old, q=new: v[p] + v[q]))

        outputs = [operand.array.copy() for operand in operands[-count:]]
        arrays = [*(operand.array for operand in operands[:-count]), *outputs]
        spelt = ("".join(f"{e}, " for e in exprs) for exprs in maps)
        python = (each.replace("mod", "%").replace("floordiv", "//") for each in spelt)
        places = [eval(f"lambda {_listed(loops)}: ({each})") for each in python]
        for at in product(*map(range, extents)):
            reads = (int(array[place(*at)]) for array, place in zip(arrays, places, strict=True))
            values = dict(zip(arguments, reads, strict=True))
            for name, _, function in statements:
                values[name] = _wrapped(int(function(values, at)))
            for output, place, name in zip(outputs, places[-count:], yielded, strict=True):
                output[place(*at)] = values[name]

        affine = (f"affine_map<({_listed(loops)}) -> ({_listed(exprs)})>" for exprs in maps)
        kinds = (
            '"parallel"' if all(loop in exprs for exprs in maps[-count:]) else '"reduction"'
            for loop in loops
        )
        outs, name = operands[-count:], f"%v{len(self.lines)}"
        text = f"""linalg.generic {{indexing_maps = [{_listed(affine)}],
            iterator_types = [{_listed(kinds)}]}} ins({_typed(operands[:-count])})
            outs({_typed(outs)}) {{ ^bb0({_listed(f"{each}: i32" for each in arguments)}):
            {" ".join(text for _, text, _ in statements)}
            linalg.yield {_listed(yielded)} : {_listed(["i32"] * count)} }}"""
        if self.kind == "memref":
            self.lines.append(text)
            for out, array in zip(outs, outputs, strict=True):
                out.array = array
            return
        self.lines.append(f"{name}:{count} = {text} -> ({_listed(out.type for out in outs)})")
        for number, (out, array) in enumerate(zip(outs, outputs, strict=True)):
            self.values.append(Value(f"{name}#{number}", out.dims, array))

    # Named ops

    def add_matmul(self, x):
        if x.array.ndim != 2:
            return self.add_reshape(x, 2)
        y = self.like([x.shape[1], self.pick(self.sizes)])
        out = self.like([x.shape[0], y.shape[1]])
        text = f"linalg.matmul ins({_typed([x, y])}) outs({_typed([out])}) -> RESULT"
        return self.result(text, out.dims, out.array + x.array @ y.array)

    def add_convolution(self, x):
        if x.array.ndim != 4:
            x = self.argument([self.pick([1, 2]), 4, self.pick([3, 5]), self.pick([1, 2, 16])])
        n, height, width, channels = x.shape
        if not height * width:
            return x
        taps = [self.pick(range(1, min(size, 3) + 1)) for size in (height, width)]
        filters = self.like([self.pick(self.sizes), *taps, channels])
        windows = np.lib.stride_tricks.sliding_window_view(x.array, taps, (1, 2))
        out = self.like([n, *windows.shape[1:3], filters.shape[0]])
        text = f"linalg.conv_2d_nhwc_fhwc ins({_typed([x, filters])}) outs({_typed([out])})"
        sums = np.einsum("nhwcrs,frsc->nhwf", windows, filters.array)
        return self.result(f"{text} -> RESULT", out.dims, out.array + sums)

    def add_elementwise(self, x):
        y = self.cast(self.like(x.shape), x.dims)
        return self.result(f"arith.subi {x.name}, {y.name} : RESULT", x.dims, x.array - y.array)

    def add_centring(self, x):
        """Divides by a count that is zero if there is nothing to divide."""
        if not x.array.ndim:
            return x
        loops = [f"d{loop}" for loop in range(x.array.ndim)]
        whole, row = (
            f"affine_map<({_listed(loops)}) -> ({_listed(e)})>" for e in (loops, loops[:-1])
        )
        first, count = self.like(x.shape[:-1]), self.index(x.shape[-1])
        total = self.result(
            f"""linalg.reduce {{ arith.addi }} ins({_typed([x])}) outs({_typed([first])})
            dimensions = [{len(loops) - 1}]""",
            first.dims,
            first.array + x.array.sum(-1, np.int32),
        )
        mean = total.array.astype(np.uint32)[..., None] // np.uint32(max(x.shape[-1], 1))
        return self.result(
            f"""linalg.generic {{indexing_maps = [{row}, {whole}],
            iterator_types = [{_listed(['"parallel"'] * len(loops))}]}}
            ins({_typed([total])}) outs({_typed([x])}) {{ ^bb0(%total: i32, %x: i32):
              %n = arith.index_cast {count} : index to i32 %mean = arith.divui %total, %n : i32
              %r = arith.subi %x, %mean : i32 linalg.yield %r : i32 }} -> RESULT""",
            x.dims,
            x.array - mean.astype(np.int32),
        )

    def add_pack(self, x):
        if not x.array.ndim:
            return x
        tile, (*others, size) = self.pick([1, 2, 4]), x.shape
        padded = np.pad(x.array, [*[(0, 0)] * len(others), (0, -size % tile)], constant_values=5)
        array = padded.reshape(*others, padded.shape[-1] // tile, tile)
        tiles, five = self.mixed([tile]), self.line("arith.constant 5 : i32")
        outer = "?" if "?" in (x.dims[-1], *self.spelt(tiles)) else array.shape[-2]
        out = self.cast(self.like(array.shape), [*x.dims[:-1], outer, *self.spelt(tiles)])
        layout = f"inner_dims_pos = [{len(others)}] inner_tiles = [{tiles[0]}]"
        text = f"linalg.pack {x.name} padding_value({five} : i32) {layout} into {out.name}"
        packed = self.result(f"{text} : {x.type} -> RESULT", out.dims, array)
        if self.chance(0.5):
            text = f"linalg.unpack {packed.name} {layout} into {x.name} : {packed.type} -> RESULT"
            self.result(text, x.dims, x.array)
        return packed

    # The tensor dialect

    def add_cast(self, x):
        return self.cast(x, self.dims(x.shape))

    def _factors(self, number, count):
        sizes = []
        for _ in range(count - 1):
            sizes.append(
                self.pick([n for n in range(1, 13) if number % n == 0][: 12 if number else 3])
            )
            number //= sizes[-1]
        return self.rng.permutation([*sizes, number]).tolist()

    def add_reshape(self, x, rank=None):
        shape = self._factors(x.array.size, rank or self.pick([1, 2, 3]))
        listed = f"tensor<{len(shape)}xindex>"
        sizes = self.line(f"tensor.from_elements {_listed(map(self.index, shape))} : {listed}")
        text = f"tensor.reshape {x.name}({sizes}) : ({x.type}, {listed}) -> RESULT"
        return self.result(text, self.dims(shape), x.array.reshape(shape))

    def add_collapse(self, x):
        if x.array.ndim < 2:
            return self.add_expand(x)
        starts = [0, *(dim for dim in range(1, x.array.ndim) if self.chance(0.3)), x.array.ndim]
        groups = [slice(*pair) for pair in pairwise(starts)]
        dims = ["?" if "?" in x.dims[group] else prod(x.dims[group]) for group in groups]
        listed = [list(range(x.array.ndim))[group] for group in groups]
        text = f"tensor.collapse_shape {x.name} {listed} : {x.type} into RESULT"
        return self.result(text, dims, x.array.reshape([prod(x.shape[g]) for g in groups]))

    def add_expand(self, x):
        groups, shape, sizes = [], [], []
        for size, dim in zip(x.shape, x.dims, strict=True):
            parts = self._factors(size, self.pick([1, 2]))
            groups.append(list(range(len(shape), len(shape) + len(parts))))
            shape += parts
            sizes += [*self.mixed(parts[:-1]), self.index(parts[-1])] if dim == "?" else parts
        if not groups:
            shape = sizes = [1, 1]
        text = f"tensor.expand_shape {x.name} {groups} output_shape [{_listed(sizes)}]"
        return self.result(
            f"{text} : {x.type} into RESULT", self.spelt(sizes), x.array.reshape(shape)
        )

    def _slice(self, x):
        """Positions for `np.ix_`, the text of the slice, and the sizes of its type."""
        ranges = []
        for size in x.shape:
            step, start = self.pick([1, 1, 1, 2, -1]), self.pick(range(size or 1))
            whole = range(start, size if step > 0 or not size else -1, step)[: size and None]
            ranges.append(whole[: self.pick([None, None, None, 2, 1, self.sizes[0]])])
        lists = [self.mixed(each) for each in ([r.start for r in ranges], map(len, ranges))]
        strides = [self.index(r.step) if r.step < 0 else self.mixed([r.step])[0] for r in ranges]
        text = " ".join(f"[{_listed(each)}]" for each in (*lists, strides))
        return np.ix_(*ranges), text, self.spelt(lists[1])

    def add_slice(self, x):
        where, text, dims = self._slice(x)
        array = x.array[where]
        if 1 in dims and self.chance(0.5):
            array = array.squeeze(dims.index(1))
            dims.remove(1)
        return self.result(f"tensor.extract_slice {x.name}{text} : {x.type} to RESULT", dims, array)

    def add_insert_slice(self, x):
        where, text, dims = self._slice(x)
        part, array = self.cast(self.like(x.array[where].shape), dims), x.array.copy()
        array[where] = part.array
        text = f"tensor.insert_slice {part.name} into {x.name}{text} : {part.type} into RESULT"
        return self.result(text, x.dims, array)

    def add_pad(self, x):
        """The padding is computed, by a division that would fault inside the source."""
        if not x.array.ndim:
            return x
        amounts = self.rng.choice([0, 0, 1, 2], (2, x.array.ndim)).tolist()
        low, high = map(self.mixed, amounts)
        array = np.pad(x.array, list(zip(*amounts, strict=True)), constant_values=7)
        parts = zip(x.dims, self.spelt(low), self.spelt(high), self.dims(array.shape), strict=True)
        dims = [loose if "?" in sizes else sum(sizes) for *sizes, loose in parts]
        one = self.index(int(array.size > x.array.size))
        return self.result(
            f"""tensor.pad {x.name} low[{_listed(low)}] high[{_listed(high)}] {{
            ^bb0({_listed(f"%i{dim}: index" for dim in range(x.array.ndim))}):
              %seven = arith.constant 7 : i32 %one = arith.index_cast {one} : index to i32
              %r = arith.divsi %seven, %one : i32 tensor.yield %r : i32 }} : {x.type} to RESULT""",
            dims,
            array,
        )

    def add_concat(self, x):
        if not x.array.ndim:
            return x
        dim = self.pick(range(x.array.ndim))
        y = self.like([*x.shape[:dim], self.pick(self.sizes), *x.shape[dim + 1 :]])
        array = np.concatenate([x.array, y.array], dim)
        text = f"tensor.concat dim({dim}) {x.name}, {y.name} : ({x.type}, {y.type}) -> RESULT"
        return self.result(text, self.dims(array.shape), array)

    def _rows(self, x):
        """Different positions along the first dimension of `x`."""
        at = self.rng.permutation(len(x.array))[: self.pick(self.sizes)].astype(np.int32)
        indices = self.argument([len(at), 1], at[:, None])
        return at, self.cast(indices, [indices.dims[0], 1])

    def add_gather(self, x):
        if not x.array.ndim:
            return x
        at, indices = self._rows(x)
        text = f"tensor.gather {x.name}[{indices.name}] gather_dims([0])"
        dims = [indices.dims[0], *x.dims[1:]]
        return self.result(f"{text} : ({x.type}, {indices.type}) -> RESULT", dims, x.array[at])

    def add_scatter(self, x):
        if not x.array.ndim:
            return x
        at, indices = self._rows(x)
        rows = self.cast(self.like([len(at), *x.shape[1:]]), [indices.dims[0], *x.dims[1:]])
        array = x.array.copy()
        array[at] = rows.array
        text = f"tensor.scatter {rows.name} into {x.name}[{indices.name}] scatter_dims([0]) unique"
        return self.result(
            f"{text} : ({rows.type}, {x.type}, {indices.type}) -> RESULT", x.dims, array
        )

    def add_moved_element(self, x):
        if not x.array.size:
            return x
        source, to = (tuple(self.pick(range(size)) for size in x.shape) for _ in range(2))
        read = self.line(f"tensor.extract {x.name}[{_listed(map(self.index, source))}] : {x.type}")
        array = x.array.copy()
        array[to] = x.array[source]
        text = f"tensor.insert {read} into {x.name}[{_listed(map(self.index, to))}] : RESULT"
        return self.result(text, x.dims, array)

    def add_splat(self, x):
        sizes, three = self.mixed(x.shape), self.line("arith.constant 3 : i32")
        dynamic = [size for size in sizes if isinstance(size, str)]
        text = f"tensor.splat {three}{f'[{_listed(dynamic)}]' if dynamic else ''} : RESULT"
        return self.result(text, self.spelt(sizes), np.full(x.shape, 3))

    def add_loop(self, x):
        trips = self.pick([0, 1, 2])
        zero, one, end = map(self.index, (0, 1, trips))
        return self.result(
            f"""scf.for %t = {zero} to {end} step {one} iter_args(%p = {x.name}) -> RESULT {{
              %sum = arith.addi %p, {x.name} : RESULT scf.yield %sum : RESULT }}""",
            x.dims,
            x.array * (trips + 1),
        )
