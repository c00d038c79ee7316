"""Prints a Llama-like decoder in linalg, op by op as torch-mlir gives it. Weights are arguments.

python benchmarks/transformer.py [LAYERS] > model.mlir
"""

import sys
from typing import NamedTuple


class Sizes(NamedTuple):
    """By default, those of a model of 135 million weights."""

    layers: int = 30
    tokens: int = 13
    heads: int = 9
    head_width: int = 64
    hidden: int = 1536
    vocabulary: int = 49152


class Tensor(NamedTuple):
    name: str
    shape: tuple[int, ...]
    element: str = "f32"

    @property
    def type(self):
        return f"tensor<{''.join(f'{extent}x' for extent in self.shape)}{self.element}>"


def operands(*tensors):
    names, types = zip(*((each.name, each.type) for each in tensors), strict=True)
    return f"({', '.join(names)} : {', '.join(types)})"


class Function:
    def __init__(self):
        self.arguments, self.lines = [], []

    def argument(self, *shape, element="f32"):
        self.arguments.append(Tensor(f"%arg{len(self.arguments)}", shape, element))
        return self.arguments[-1]

    def op(self, text, shape):
        """`$` in the text stands for the result's type."""
        result = Tensor(f"%{len(self.lines)}", tuple(shape))
        self.lines.append(f"  {result.name} = {text.replace('$', result.type)}\n")
        return result

    def start(self, shape, value=None):
        empty = self.op("tensor.empty() : $", shape)
        fill = f"linalg.fill ins({value} : f32) outs{operands(empty)} -> $"
        return self.op(fill, shape) if value else empty

    def generic(self, axes, inputs, *steps, start=None, shape=None):
        """`axes` is as for einsum. The steps see `%a`, `%b` and `%out`, and the last gives `%y`."""
        *read, written = axes.replace("->", ",").split(",")
        loops = list(dict.fromkeys(written + "".join(read)))
        sizes = dict(zip("".join(read), sum((each.shape for each in inputs), ()), strict=True))
        out = self.start(shape or [sizes[axis] for axis in written], start)
        maps = (f"affine_map<({', '.join(loops)}) -> ({', '.join(a)})>" for a in (*read, written))
        kinds = ('"parallel"' if axis in written else '"reduction"' for axis in loops)
        names = (f"%{name}: {each.element}" for name, each in zip("ab", inputs, strict=False))
        head = f"indexing_maps = [{', '.join(maps)}], iterator_types = [{', '.join(kinds)}]"
        body = "\n    ".join(
            [f"^bb0({', '.join(names)}, %out: f32):", *steps, "linalg.yield %y : f32"]
        )
        text = f"linalg.generic {{{head}}} ins{operands(*inputs)} outs{operands(out)} {{\n  {body}"
        return self.op(text + "\n  } -> $", out.shape)

    def apply(self, name, *inputs, constant=None):
        """An elementwise op. An input of fewer axes is repeated along the first ones."""
        axes = "ijk"[: len(inputs[0].shape)]
        values = [*["%a", "%b"][: len(inputs)], *filter(None, [constant])]
        spec = ",".join(axes[-len(each.shape) :] for each in inputs) + f"->{axes}"
        return self.generic(spec, inputs, f"%y = {name} {', '.join(values)} : f32")

    def reduce_rows(self, name, x, start):
        axes = "ijk"[: len(x.shape)]
        return self.generic(f"{axes}->{axes[:-1]}", [x], f"%y = {name} %a, %out : f32", start=start)

    def by_rows(self, name, x, each_row):
        axes = "ijk"[: len(x.shape)]
        return self.generic(
            f"{axes},{axes[:-1]}->{axes}", [x, each_row], f"%y = {name} %a, %b : f32"
        )

    def transpose(self, x, *order):
        out = self.start([x.shape[axis] for axis in order])
        text = f"linalg.transpose ins{operands(x)} outs{operands(out)} permutation = {list(order)}"
        return self.op(text, out.shape)

    def product(self, a, b):
        out = self.start([*a.shape[:-1], b.shape[-1]], "%zero")
        name = "linalg.matmul" if len(a.shape) == 2 else "linalg.batch_matmul"
        return self.op(f"{name} ins{operands(a, b)} outs{operands(out)} -> $", out.shape)


def linear(f, x, width):
    return f.product(x, f.transpose(f.argument(width, x.shape[1]), 1, 0))


def norm(f, x):
    squares = f.reduce_rows("arith.addf", f.apply("arith.mulf", x, x), "%zero")
    mean = f.apply("arith.divf", squares, constant="%width")
    scale = f.apply("math.rsqrt", f.apply("arith.addf", mean, constant="%epsilon"))
    return f.apply("arith.mulf", f.by_rows("arith.mulf", x, scale), f.argument(x.shape[1]))


def heads(f, x, sizes):
    shape, y = [sizes.tokens, sizes.heads, sizes.head_width], linear(f, x, x.shape[1])
    text = f"tensor.expand_shape {y.name} [[0], [1, 2]] output_shape {shape} : {y.type} into $"
    return f.transpose(f.op(text, shape), 1, 0, 2)


def rotate(f, x, cos, sin):
    half = [*x.shape[:2], x.shape[2] // 2]
    low, high = (
        f.op(f"tensor.extract_slice {x.name}[0, 0, {at}] {half} [1, 1, 1] : {x.type} to $", half)
        for at in (0, half[2])
    )
    high = f.apply("arith.negf", high)
    text = f"tensor.concat dim(2) {high.name}, {low.name} : ({high.type}, {low.type}) -> $"
    turned = f.apply("arith.mulf", f.op(text, x.shape), sin)
    return f.apply("arith.addf", f.apply("arith.mulf", x, cos), turned)


def attention(f, x, sizes, cos, sin, mask):
    query, key = (rotate(f, heads(f, x, sizes), cos, sin) for _ in range(2))
    scores = f.apply("arith.mulf", f.product(query, f.transpose(key, 0, 2, 1)), constant="%scale")
    scores = f.apply("arith.addf", scores, mask)
    most = f.reduce_rows("arith.maximumf", scores, "%lowest")
    powers = f.apply("math.exp", f.by_rows("arith.subf", scores, most))
    shares = f.by_rows("arith.divf", powers, f.reduce_rows("arith.addf", powers, "%zero"))
    y = f.transpose(f.product(shares, heads(f, x, sizes)), 1, 0, 2)
    joined = f.op(f"tensor.collapse_shape {y.name} [[0], [1, 2]] : {y.type} into $", x.shape)
    return linear(f, joined, x.shape[1])


def feed_forward(f, x, sizes):
    gate = linear(f, x, sizes.hidden)
    below = f.apply("arith.addf", f.apply("math.exp", f.apply("arith.negf", gate)), constant="%one")
    gated = f.apply("arith.mulf", f.apply("arith.divf", gate, below), linear(f, x, sizes.hidden))
    return linear(f, gated, x.shape[1])


def transformer(sizes):
    f, width = Function(), sizes.heads * sizes.head_width
    tokens, table = f.argument(sizes.tokens, element="i64"), f.argument(sizes.vocabulary, width)
    cos, sin = (f.argument(sizes.tokens, sizes.head_width) for _ in range(2))
    mask = f.argument(sizes.tokens, sizes.tokens)
    look_up = [
        "%row = arith.index_cast %a : i64 to index",
        "%column = linalg.index 1 : index",
        f"%y = tensor.extract {table.name}[%row, %column] : {table.type}",
    ]
    x = f.generic("i->ij", [tokens], *look_up, shape=(sizes.tokens, width))
    for _ in range(sizes.layers):
        x = f.apply("arith.addf", x, attention(f, norm(f, x), sizes, cos, sin, mask))
        x = f.apply("arith.addf", x, feed_forward(f, norm(f, x), sizes))
    logits = f.product(norm(f, x), f.transpose(table, 1, 0))
    numbers = {"zero": 0, "one": 1, "lowest": -3e38, "epsilon": 1e-5, "width": width}
    numbers["scale"] = sizes.head_width**-0.5
    constants = (f"  %{name} = arith.constant {value:e} : f32\n" for name, value in numbers.items())
    parameters = ", ".join(f"{each.name}: {each.type}" for each in f.arguments)
    return (
        f"func.func @main({parameters}) -> {logits.type} {{\n{''.join([*constants, *f.lines])}"
        f"  return {logits.name} : {logits.type}\n}}\n"
    )


def main():
    print(transformer(Sizes(*map(int, sys.argv[1:2]))), end="")


if __name__ == "__main__":
    main()
