"""Builds programs of one named linalg op, for the tests of the dialect and of its lowering."""

import re

from musair.upstream.linalg.table import DEFINITIONS

from support.paths import DATA

MODELS = DATA / "models"
MODEL_NAMES = sorted(path.parent.name for path in MODELS.glob("*/case.json"))


STRIDES, DILATIONS = (2, 1, 3), (1, 3, 2)
_EXTENTS = dict(
    zip("bmnkMNKfgcdhwqrs", (2, 5, 3, 4, 2, 3, 2, 5, 2, 3, 2, 3, 4, 2, 3, 2), strict=True)
)


def tensor(shape, element):
    return f"tensor<{''.join(f'{size}x' for size in shape)}{element}>"


def operand_shapes(name):
    """Shapes that fit the op, the output's last. A scalar input has None."""
    definition = DEFINITIONS[name]
    spaced = "strides" in definition.properties
    steps = zip(STRIDES, DILATIONS, strict=True) if spaced else iter([(1, 1)] * 3)

    def size(index):
        if len(index) == 1:
            return _EXTENTS[index]
        stride, dilation = next(steps)
        return (_EXTENTS[index[1]] - 1) * stride + (_EXTENTS[index[2]] - 1) * dilation + 1

    def shape(operand):
        return (3, 5) if operand == "*" else tuple(map(size, re.findall(r"\[\w\w\]|\w", operand)))

    *inputs, output = re.split(r", | -> ", definition.signature.split(": ")[1])
    return [*(None if each == "()" else shape(each) for each in inputs), shape(output)]


def named_op_function(name, elements, prefix="", symbol="main"):
    """A function that applies `linalg.<name>` to its arguments, which have these element types."""
    definition = DEFINITIONS[name]
    shapes = operand_shapes(name)
    types = [e if s is None else tensor(s, e) for s, e in zip(shapes, elements, strict=True)]
    if "strides" in definition.properties:
        count = definition.windows
        prefix = (
            f"{{strides = dense<{list(STRIDES[:count])}> : tensor<{count}xi64>, "
            f"dilations = dense<{list(DILATIONS[:count])}> : tensor<{count}xi64>}}"
        )
    names = [f"%a{i}" for i in range(len(types))]
    arguments = ", ".join(map(": ".join, zip(names, types, strict=True)))
    return f"""
    func.func @{symbol}({arguments}) -> {types[-1]} {{
      %r = linalg.{name} {prefix} ins({", ".join(names[:-1])} : {", ".join(types[:-1])})
           outs({names[-1]} : {types[-1]}) -> {types[-1]}
      return %r : {types[-1]}
    }}"""
