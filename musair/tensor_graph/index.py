"""Integer index expressions in a canonical form.

An index is a polynomial over atoms. A remainder is spelt `x - d * (x // d)`, so splitting an index
over several dimensions and joining it again cancels, and a chain of reshapes leaves no trace.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate, count
from math import inf, prod
from operator import mul
from typing import Any

from xdsl.ir import SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineDimExpr,
    AffineExpr,
)

from musair.analysis.affine import AffineArithmetic

_serial = count()
_LIKELY_SIZE = 256
# Each product or remainder may double an expression, so one with more atoms is not looked into.
_MOST_ATOMS = 64


class Atom:
    """An integer that an index does not look into."""

    variables: frozenset[Variable] = frozenset()
    bounds: tuple[float, float] = (-inf, inf)

    def __init__(self) -> None:
        self.key: tuple[Any, ...] = (0, next(_serial))


class Variable(Atom):
    """A loop counter from 0 to `extent`. A kernel handles `tile` values of it at once."""

    def __init__(self, extent: Index, tile: int = 1) -> None:
        super().__init__()
        self.extent = extent
        self.tile = tile
        self.variables = frozenset([self])
        self.bounds = (0, max(extent.bounds[1] - 1, 0))

    @property
    def steps(self) -> Index:
        return (self.extent + self.tile - 1) // self.tile

    @property
    def ragged(self) -> bool:
        """Whether the last tile may reach past the extent."""
        return self.steps * self.tile != self.extent


class Symbol(Atom):
    """An integer that the host knows: the scalar `value`, or a `dimension` of that tensor."""

    def __init__(self, value: SSAValue, dimension: int | None = None) -> None:
        super().__init__()
        self.value = value
        self.dimension = dimension
        if dimension is not None:
            self.bounds = (0, inf)


class Quotient(Atom):
    """A division by a positive number, rounded down."""

    def __init__(self, dividend: Index, divisor: Index) -> None:
        self.dividend = dividend
        self.divisor = divisor
        self.key = (1, dividend.key, divisor.key)
        self.variables = dividend.variables | divisor.variables
        step = divisor.constant or 1
        low, high = (end if abs(end) == inf else end // step for end in dividend.bounds)
        self.bounds = (low, high) if divisor.constant else (min(low, 0), max(high, 0))


Term = tuple[tuple[Atom, ...], int]


def _without(atoms: tuple[Atom, ...], factors: Iterable[Atom]) -> tuple[Atom, ...] | None:
    """What is left of a product once it has been divided by `factors`, if it has them all."""
    for factor in factors:
        for place, atom in enumerate(atoms):
            if atom.key == factor.key:
                atoms = atoms[:place] + atoms[place + 1 :]
                break
        else:
            return None
    return atoms


class Index:
    """A sum of terms, each a product of atoms and an integer."""

    def __init__(self, terms: Iterable[Term] = ()) -> None:
        merged: dict[tuple[Any, ...], Term] = {}
        for term in terms:
            key = tuple([atom.key for atom in term[0]])
            merged[key] = (term[0], term[1] + merged[key][1]) if key in merged else term
        kept, keys = [], []
        for key in sorted(merged):
            if (term := merged[key])[1]:
                kept.append(term)
                keys.append((key, term[1]))
        self.terms, self.key = tuple(kept), tuple(keys)
        self._hash = hash(self.key)
        # The value before it is wrapped, if it is known.
        self._exact = 0 if not kept else None if kept[-1][0] else kept[0][1]
        self.constant = None if self._exact is None else (self._exact + 2**63) % 2**64 - 2**63
        """The value if it is known, wrapped as 64-bit arithmetic would."""

    @staticmethod
    def of(value: Index | Atom | int) -> Index:
        if isinstance(value, Index):
            return value
        return _number(value) if isinstance(value, int) else Index([((value,), 1)])

    def __eq__(self, other: object) -> bool:
        if isinstance(other, int):
            return self.constant == other
        return isinstance(other, Index) and self.key == other.key

    def __hash__(self) -> int:
        return self._hash

    def __add__(self, other: Index | int) -> Index:
        other = _number(other) if isinstance(other, int) else other
        if not self.terms or not other.terms:
            return self if self.terms else other
        if self._exact is not None and other._exact is not None:
            return _number(self._exact + other._exact)
        return Index(self.terms + other.terms)

    def __sub__(self, other: Index | int) -> Index:
        if isinstance(other, int):
            return self + -other
        return ZERO if self.key == other.key else self + other * -1

    def __mul__(self, other: Index | int) -> Index:
        scale = other if isinstance(other, int) else other._exact
        if scale is not None:
            if self._exact is not None or not scale:
                return _number((self._exact or 0) * scale)
            return self if scale == 1 else Index([(a, factor * scale) for a, factor in self.terms])
        assert isinstance(other, Index)
        if self._exact is not None:
            return other * self._exact
        return Index(
            (tuple(sorted(mine + theirs, key=lambda atom: atom.key)), factor * scale)
            for theirs, scale in other.terms
            for mine, factor in self.terms
        )

    def __floordiv__(self, other: Index | int) -> Index:
        divisor = Index.of(other)
        if divisor == 0:  # Only the sizes of an empty tensor, whose elements are never asked for.
            return divisor
        if divisor._exact == 1 and self._exact is None:
            return self
        if self.constant is not None and divisor.constant:
            return Index.of(self.constant // divisor.constant)
        whole, rest = self._multiples_of(divisor)
        if rest.within(divisor):
            return whole
        if isinstance(inner := rest.atom, Quotient):
            return whole + inner.dividend // (inner.divisor * divisor)
        return whole + Index.of(Quotient(rest, divisor))

    def __mod__(self, other: Index | int) -> Index:
        return self - self // other * other

    def _multiples_of(self, divisor: Index) -> tuple[Index, Index]:
        """Splits into `whole * divisor + rest`, term by term."""
        if len(divisor.terms) != 1:
            return ZERO, self
        return self._divided(*divisor.terms[0])

    def _divided(self, needed: tuple[Atom, ...], scale: int) -> tuple[Index, Index]:
        whole, rest = [], []
        for atoms, factor in self.terms:
            if factor % scale or (left := _without(atoms, needed)) is None:
                rest.append((atoms, factor))
            else:
                whole.append((left, factor // scale))
        return (_total(whole), _total(rest)) if whole else (ZERO, self)

    @property
    def atom(self) -> Atom | None:
        """The atom that this index is, if it is nothing more."""
        match self.terms:
            case (((atom,), 1),):
                return atom
        return None

    @cached_property
    def variables(self) -> frozenset[Variable]:
        return frozenset().union(*(atom.variables for atoms, _ in self.terms for atom in atoms))

    @cached_property
    def bounds(self) -> tuple[float, float]:
        low = high = 0.0
        for atoms, factor in self.terms:
            ends: Sequence[float] = (factor,)
            for atom in atoms:
                ends = [a * b if a and b else 0 for a in ends for b in atom.bounds]
                ends = min(ends), max(ends)
            low, high = low + min(ends), high + max(ends)
        return low, high

    @cached_property
    def _atom_count(self) -> int:
        return sum(
            each.dividend._atom_count + each.divisor._atom_count
            if isinstance(each, Quotient)
            else 1
            for atoms, _ in self.terms
            for each in atoms
        )

    @property
    def is_large(self) -> bool:
        return self._atom_count > _MOST_ATOMS

    @property
    def on_host(self) -> bool:
        """Whether the host can compute this."""
        return self._exact is not None or all(
            isinstance(atom, Symbol)
            or (isinstance(atom, Quotient) and atom.dividend.on_host and atom.divisor.on_host)
            for atoms, _ in self.terms
            for atom in atoms
        )

    def substitute(self, values: Mapping[Variable, Index]) -> Index:
        if self.variables.isdisjoint(values):
            return self

        def replaced(atom: Atom) -> Index:
            if isinstance(atom, Quotient):
                return atom.dividend.substitute(values) // atom.divisor.substitute(values)
            return (
                values.get(atom, Index.of(atom)) if isinstance(atom, Variable) else Index.of(atom)
            )

        return sum((product(map(replaced, atoms)) * n for atoms, n in self.terms), ZERO)

    @property
    def estimate(self) -> int:
        """A guess at a size or stride, for choices that only affect speed."""
        return sum(factor * _LIKELY_SIZE ** len(atoms) for atoms, factor in self.terms)

    def split(self, variable: Variable) -> tuple[Index, Index]:
        """Splits into `stride * variable + rest`. The rest may hold the variable in a quotient."""
        return self._divided((variable,), 1)

    def stride(self, variable: Variable) -> Index | None:
        """How far a step of `variable` moves this index, if that is always the same."""
        stride, rest = self.split(variable)
        return stride if stride.on_host and variable not in rest.variables else None

    def within(self, size: Index) -> bool:
        """Whether this is known to lie in [0, size)."""
        if self.bounds[0] < 0:
            return False
        if self.bounds[1] < size.bounds[0]:
            return True
        largest = self
        for variable in self.variables:
            stride, rest = largest.split(variable)
            if stride.bounds[0] >= 0 and variable not in rest.variables:
                largest = rest + stride * (variable.extent - 1)
        return (size - largest).bounds[0] > 0


Indices = tuple[Index, ...]


@lru_cache(maxsize=4096)
def _number(value: int) -> Index:
    """Most indices that are made are static sizes, and the same few."""
    return Index([((), value)])


ZERO, ONE = _number(0), _number(1)


def _total(terms: Sequence[Term]) -> Index:
    if len(terms) == 1 and not terms[0][0]:
        return _number(terms[0][1])
    return Index(terms) if terms else ZERO


def counter(extent: Index, tile: int = 1) -> Index:
    """A new loop counter. A loop of one step needs none."""
    return ZERO if extent == 1 else Index.of(Variable(extent, tile))


def variables_of(*groups: Iterable[Index | Atom]) -> frozenset[Variable]:
    return frozenset().union(*(each.variables for group in groups for each in group))


def product(sizes: Iterable[Index]) -> Index:
    return prod(sizes, start=ONE)


def strides_of(sizes: Sequence[Index]) -> Indices:
    """The strides of a row-major array."""
    return tuple(accumulate(reversed(sizes[1:]), mul, initial=ONE))[::-1] if sizes else ()


def linearize(index: Sequence[Index], sizes: Sequence[Index]) -> Index:
    steps = [i * stride for i, stride in zip(index, strides_of(sizes), strict=True) if i.terms]
    return steps[0] if len(steps) == 1 else _total([term for step in steps for term in step.terms])


def delinearize(flat: Index, sizes: Sequence[Index]) -> Indices:
    """The inverse of `linearize`."""
    index: list[Index] = []
    outer = ZERO
    for size, stride in zip(sizes, strides_of(sizes), strict=True):
        here = outer if size == 1 else flat // stride
        index.append(here - outer * size)
        outer = here
    return tuple(index)


_OPERATORS: dict[AffineBinaryOpKind, Callable[[Index, Index], Index]] = {
    AffineBinaryOpKind.Add: Index.__add__,
    AffineBinaryOpKind.Mul: Index.__mul__,
    AffineBinaryOpKind.Mod: Index.__mod__,
    AffineBinaryOpKind.FloorDiv: Index.__floordiv__,
    AffineBinaryOpKind.CeilDiv: lambda left, right: (left + right - 1) // right,
}
AFFINE = AffineArithmetic(Index.of, _OPERATORS)


def reach(expr: AffineExpr, extents: Sequence[Index]) -> tuple[Index, Index] | None:
    """The least and greatest value over loops that are not empty, if both lie at loops' ends."""
    if isinstance(expr, AffineDimExpr):
        return ZERO, extents[expr.position] - 1
    if not expr.used_dims():
        return AFFINE.evaluate(expr, ()), AFFINE.evaluate(expr, ())
    assert isinstance(expr, AffineBinaryOpExpr)
    left, right = reach(expr.lhs, extents), reach(expr.rhs, extents)
    if left is None or right is None or expr.lhs.used_dims() & expr.rhs.used_dims():
        return None
    if expr.kind is AffineBinaryOpKind.Add:
        return left[0] + right[0], left[1] + right[1]
    if expr.kind is AffineBinaryOpKind.Mod or expr.rhs.used_dims():
        return None
    low, high = (_OPERATORS[expr.kind](end, right[0]) for end in left)
    return (low, high) if right[0].bounds[0] >= 0 else (high, low)
