"""Index arithmetic as text, with what is known folded away."""

import re
from collections.abc import Iterable, Sequence
from itertools import accumulate

Term = int | str
"""A number that is known, or a C++ expression."""

_CAST = re.compile(r"\([^()]*\)[\w(&]")


def grouped(expression: Term) -> str:
    """The expression, fit to be an operand."""
    text, depth = str(expression), 0
    for character in text:
        depth += (character in "([{") - (character in ")]}")
        if character == " " and not depth:
            return f"({text})"
    return f"({text})" if text[0] in "-&*" or _CAST.match(text) else text


def total(terms: Iterable[Term]) -> Term:
    terms = list(terms)
    known = sum(term for term in terms if isinstance(term, int))
    others = [term for term in terms if isinstance(term, str)]
    return " + ".join([*others, *[str(known)] * bool(known)]) if others else known


def product(factors: Iterable[Term]) -> Term:
    known, others = 1, []
    for factor in factors:
        if isinstance(factor, int):
            known *= factor
        else:
            others.append(factor)
    if not known or not others:
        return known
    if known == 1 and len(others) == 1:
        return others[0]
    return " * ".join([*map(grouped, others), *[str(known)] * (known != 1)])


def dot(indices: Iterable[Term], strides: Iterable[Term]) -> Term:
    """Missing indices count as 0."""
    return total(map(product, zip(indices, strides, strict=False)))


def row_major(sizes: Sequence[Term], innermost: Term = 1) -> list[Term]:
    """The strides of dimensions that follow each other with no gaps."""
    strides = accumulate(reversed(sizes), lambda a, b: product((a, b)), initial=innermost)
    return list(strides)[-2::-1]


def walk(counter: str, shape: Sequence[int], strides: Sequence[Term]) -> Term:
    """The sum of coordinates times strides, for element `counter` of a row-major `shape`."""
    merged: list[tuple[int, Term]] = []
    for size, stride in reversed(list(zip(shape, strides, strict=True))):
        if merged and stride == product(merged[-1]):
            merged[-1] = (merged[-1][0] * size, merged[-1][1])
        elif size != 1:
            merged.append((size, stride))
    # The counter is an int.
    if sum(size * abs(stride) for size, stride in merged if isinstance(stride, int)) >= 2**31:
        counter = f"int64_t({counter})"
    terms, inner = [], 1
    for level, (size, stride) in enumerate(merged, 1):
        coordinate = counter + f" / {inner}" * (inner > 1) + f" % {size}" * (level < len(merged))
        terms.append(product((coordinate, stride)))
        inner *= size
    return total(reversed(terms))
