"""Index arithmetic as text, with what is known folded away."""

import re
from collections.abc import Iterable, Sequence

from musair.analysis.views import Numbers

Term = int | str
"""A number that is known, or a C++ expression."""

_CAST = re.compile(r"\([^()]*\)[\w(&]")


def grouped(expression: Term) -> str:
    """The expression, fit to be an operand."""
    text, depth = str(expression), 0
    for character in text:
        if character in "([{":
            depth += 1
        elif character in ")]}":
            depth -= 1
        elif character == " " and not depth:
            return f"({text})"
    return f"({text})" if text[0] in "-&*" or _CAST.match(text) else text


def total(terms: Iterable[Term]) -> Term:
    terms = list(terms)
    known = sum(term for term in terms if isinstance(term, int))
    others = [term for term in terms if isinstance(term, str)]
    if not others:
        return known
    return " + ".join([*others, str(known)] if known else others)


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
    text = " * ".join(map(grouped, others))
    return text if known == 1 else f"{text} * {known}"


def dot(indices: Iterable[Term], strides: Iterable[Term]) -> Term:
    """Missing indices count as 0."""
    return total(map(product, zip(indices, strides, strict=False)))


TERMS = Numbers[str](total, product, "({} == 1 ? {} : {})".format)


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
        coordinate = f"{counter} / {inner}" if inner > 1 else counter
        if level < len(merged):
            coordinate += f" % {size}"
        terms.append(product((coordinate, stride)))
        inner *= size
    return total(reversed(terms))
