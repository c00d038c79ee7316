"""Random tile kernels, with the results that NumPy gives."""

import numpy as np

from support.tiles import scattered, tensor

ARITHMETIC = {
    "arith.addi": np.add,
    "arith.muli": np.multiply,
    "arith.maxsi": np.maximum,
    "arith.xori": np.bitwise_xor,
}


class RandomKernel:
    """Writes a kernel on i32 tiles, and computes each tile with NumPy on the way."""

    def __init__(self, rng):
        self.rng, self.lines, self.arrays, self.expected = rng, [], {}, {}
        self.tiles, self.count = [], 0

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def define(self, text, value, element="i32"):
        """`text` has TYPE for the result's type."""
        self.count += 1
        type = tensor(value.shape, element) if value.ndim else element
        self.lines.append(f"%v{self.count} = {text.replace('TYPE', type)}")
        return f"%v{self.count}", value, type

    def shape(self):
        while True:
            shape = tuple(1 << int(n) for n in self.rng.integers(0, 8, self.rng.integers(1, 4)))
            if np.prod(shape) <= 16384:
                return shape

    def box(self, shape):
        """A new array, a place for a tile in it, and the parts of both that meet."""
        dims = self.rng.permutation(len(shape)).tolist()
        sizes = [self.pick([n, n, n + 3, max(n - 3, 1)]) for n in shape]
        at = [self.pick([0, 0, 0, 2, -1]) for _ in shape]
        seen = self.rng.integers(-9, 10, sizes, dtype=np.int32)
        array = scattered(self.rng, seen.transpose(np.argsort(dims)))
        self.arrays[name := f"m{len(self.arrays)}"] = array
        places = [np.arange(n) + first for n, first in zip(shape, at, strict=True)]
        inside = [(p >= 0) & (p < size) for p, size in zip(places, sizes, strict=True)]
        in_array = np.ix_(*(p[ok] for p, ok in zip(places, inside, strict=True)))
        place = f"%{name}{[at[dims.index(dim)] for dim in range(len(dims))]} dims {dims}"
        return name, place, seen, in_array, np.ix_(*inside), dims

    def load(self, shape):
        name, place, seen, in_array, in_tile, _ = self.box(shape)
        pad = self.pick([0, 5])
        value = np.full(shape, pad, np.int32)
        value[in_tile] = seen[in_array]
        return self.define(
            f"tile.load {place} {'pad(%five : i32)' * bool(pad)} : !{name} -> TYPE", value
        )

    def store(self, tile):
        name, place, seen, in_array, in_tile, dims = self.box(tile[1].shape)
        seen[in_array] = tile[1][in_tile]
        self.expected[name] = seen.transpose(np.argsort(dims))
        self.lines.append(f"tile.store {tile[0]}, {place} : {tile[2]}, !{name}")

    def iota(self, shape):
        axis = self.rng.integers(len(shape))
        name, value, type = self.define(
            f"tile.iota axis {axis} : TYPE", np.indices(shape)[axis], "index"
        )
        return self.define(f"arith.index_cast {name} : {type} to TYPE", value.astype(np.int32))

    def like(self, shape):
        old = [tile for tile in self.tiles if tile[1].shape == shape]
        return (
            self.pick(old)
            if old and self.rng.random() < 0.6
            else self.pick([self.load, self.iota])(shape)
        )

    def arithmetic(self, tile):
        op, other = self.pick(list(ARITHMETIC)), self.like(tile[1].shape)
        return self.define(f"{op} {other[0]}, {tile[0]} : TYPE", ARITHMETIC[op](tile[1], other[1]))

    def transpose(self, tile):
        dims = self.rng.permutation(tile[1].ndim).tolist()
        return self.define(
            f"tile.transpose {tile[0]} dims {dims} : {tile[2]} -> TYPE", tile[1].transpose(dims)
        )

    def reshape(self, tile):
        rows = 1 << self.rng.integers(tile[1].size.bit_length())
        return self.define(f"tile.reshape {tile[0]} : {tile[2]} -> TYPE", tile[1].reshape(rows, -1))

    def widen(self, tile, axis, extent):
        name, value, type = tile
        dims = [each for each in range(value.ndim + 1) if each != axis]
        wide = np.repeat(np.expand_dims(value, axis), extent, axis)
        return self.define(
            f"tile.broadcast {name} {f'dims {dims}' * bool(dims)} : {type} -> TYPE", wide
        )

    def reduce(self, tile):
        op, axis = self.pick(list(ARITHMETIC)), self.rng.integers(tile[1].ndim)
        body = f"{{ %c = {op} %a, %b : i32\n tile.yield %c : i32 }}"
        value = np.asarray(ARITHMETIC[op].reduce(tile[1], axis, np.int32))
        result = self.define(
            f"tile.reduce (%a, %b = {tile[0]}) axis {axis} : {tile[2]} -> TYPE {body}", value
        )
        if value.ndim and self.rng.random() < 0.4:
            return result
        if self.rng.random() < 0.5:
            return self.arithmetic(self.widen(result, axis, tile[1].shape[axis]))
        return self.widen(result, self.rng.integers(value.ndim + 1), 4 if value.size < 4096 else 1)

    def dot(self, tile):
        if tile[1].ndim != 2 or tile[1].size > 4096 or max(tile[1].shape) > 128:
            return self.reshape(tile)
        rows, columns = tile[1].shape[0], self.pick([2, 16, 32, 64])
        a, b = (
            self.define(f"arith.trunci {name} : {type} to TYPE", value.astype(np.int8), "i8")
            for name, value, type in (tile, self.like((tile[1].shape[1], columns)))
        )
        c = self.like((rows, columns))
        value = a[1].astype(np.int32) @ b[1].astype(np.int32) + c[1]
        return self.define(f"tile.dot {a[0]}, {b[0]}, {c[0]} : {a[2]}, {b[2]} -> TYPE", value)

    def loop(self, tile):
        """Adds the sums along an axis, twice."""
        name, value, _ = tile
        axis = int(self.rng.integers(value.ndim))
        dims = [each for each in range(value.ndim) if each != axis]
        sums = tensor([value.shape[each] for each in dims], "i32") if dims else "i32"
        for _ in range(2):
            value = value + value.sum(axis, np.int32, keepdims=True)
        text = f"""scf.for %i = %c0 to %c2 step %c1 iter_args(%t = {name}) -> TYPE {{
          %s = tile.reduce (%a, %b = %t) axis {axis} : TYPE -> {sums} {{
            %c = arith.addi %a, %b : i32
            tile.yield %c : i32
          }}
          %w = tile.broadcast %s {f"dims {dims}" * bool(dims)} : {sums} -> TYPE
          %n = arith.addi %w, %t : TYPE
          scf.yield %n : TYPE
        }}"""
        return self.define(text, value)

    def branch(self, tile):
        other, taken = self.like(tile[1].shape), self.pick([0, 1])
        arms = [f"{{ scf.yield {each[0]} : TYPE }}" for each in (tile, other)]
        text = f"scf.if %is{taken} -> TYPE {arms[0]} else {arms[1]}"
        return self.define(text, other[1] if taken else tile[1])

    def body(self):
        steps = [self.arithmetic, self.transpose, self.reshape, self.reduce, self.reduce]
        steps += [self.dot, self.dot, self.loop, self.branch]
        self.tiles.append(self.load(self.shape()))
        for _ in range(6):
            self.tiles.append(self.pick(steps)(self.pick(self.tiles[-2:])))
        for tile in self.tiles[-2:]:
            self.store(tile)
        return """
          %five = arith.constant 5 : i32
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %c2 = arith.constant 2 : index
          %block = tile.block_id x
          %is0 = arith.cmpi eq, %block, %c0 : index
          %is1 = arith.cmpi eq, %block, %c1 : index
        """ + "\n".join(self.lines)
