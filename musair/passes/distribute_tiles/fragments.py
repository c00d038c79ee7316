"""A thread's fragment of a tile, and the code that one thread runs on it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial, reduce
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar, cast

from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    VectorType,
)
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint

from musair.dialects import simt
from musair.dialects.base import Mixed, constant_int
from musair.dialects.musa import Axis
from musair.dialects.tile.bits import Bits, Renaming
from musair.hardware.layouts import Layout
from musair.rewrite.builder import INDEX, Builder
from musair.rewrite.vectors import vector_type
from musair.upstream import arith, vector
from musair.upstream.vector import CombiningKindAttr, CombiningKindFlag

# What each bit of a tile adds to some number. A bit that is missing adds nothing.
Weights = Mapping[int, int]
_Op = TypeVar("_Op", bound=Operation)


def _element_of(value: SSAValue) -> Attribute:
    return value.type.element_type if isinstance(value.type, VectorType) else value.type


class Fragment(NamedTuple):
    """A flat vector whose element number has `bits`, lowest first; a scalar if there are none.

    The tile does not vary along the layout's other element bits, so broadcasts and transposes
    cost nothing until an op needs the elements spelled out.
    """

    value: SSAValue
    bits: Bits = ()

    @property
    def element(self) -> Attribute:
        return _element_of(self.value)

    def renamed(self, rename: Renaming) -> "Fragment":
        return Fragment(self.value, tuple(map(rename, self.bits)))


def fragment_type(element: Attribute, bits: Bits) -> Attribute:
    return vector_type(element, 1 << len(bits)) if bits else element


def common_bits(fragments: Iterable[Fragment]) -> Bits:
    """The bits that any of them has, if possible in an order that one of them has already."""
    orders = [fragment.bits for fragment in fragments]
    union = {bit for bits in orders for bit in bits}
    return next((bits for bits in orders if len(bits) == len(union)), tuple(sorted(union)))


def _groups(bits: Bits, source: Bits) -> list[Bits]:
    """Cuts `bits` into stretches, highest first, that `source` has in one piece or not at all."""
    follows = dict(pairwise(source))
    groups: list[Bits] = []
    for bit in bits:
        last = groups[-1][-1] if groups else None
        if last and (follows.get(last) == bit or (last not in source and bit not in source)):
            groups[-1] += (bit,)
        else:
            groups.append((bit,))
    return groups[::-1]


def _broadcast(value: SSAValue, type: VectorType) -> Operation:
    return vector.BroadcastOp(value, type)


def _constants(type: VectorType, numbers: tuple[int, ...]) -> Operation:
    return arith.ConstantOp(DenseIntOrFPElementsAttr.from_list(cast(Any, type), numbers))


def _extract(source: SSAValue, position: Mixed, type: Attribute) -> Operation:
    return vector.ExtractOp(source, [position], type)


class ThreadCode(Builder):
    """Builds the body of a kernel with `threads` threads."""

    def __init__(self, cursor: Operation, block: Block, threads: int) -> None:
        super().__init__(cursor, InsertPoint.at_end(block))
        self.threads = threads

    def outside_loops(self, op: _Op) -> _Op:
        """Inserts an op into the kernel's own block, where its operands must be."""
        return self._place(op, 0)

    @property
    def thread(self) -> SSAValue:
        thread = self.once(simt.ThreadIdOp, Axis.X, INDEX)
        thread.name_hint = "thread"
        return thread

    def reshaped(self, value: SSAValue, shape: Sequence[int]) -> SSAValue:
        """A vector in another shape, or a scalar in every element."""
        type = vector_type(_element_of(value), *shape)
        if not isinstance(value.type, VectorType):
            # A division moves out of a loop only if its divisor is plainly a constant.
            if (known := constant_int(value)) is not None:
                return self.once(_constants, type, (known,))
            return self.once(_broadcast, value, type)
        if isinstance(value.owner, vector.ShapeCastOp):
            value = value.owner.source
        return value if value.type == type else self.once(vector.ShapeCastOp, value, type)

    def extract(self, source: SSAValue, position: Mixed) -> SSAValue:
        assert isinstance(source.type, VectorType)
        element, (_, *rest) = source.type.element_type, source.type.get_shape()
        return self.once(
            _extract, source, position, vector_type(element, *rest) if rest else element
        )

    def arranged(self, fragment: Fragment, bits: Bits) -> SSAValue:
        """The elements in the order of `bits`, which must include the fragment's own."""
        if fragment.bits == bits:
            return fragment.value
        value = fragment.value
        if fragment.bits:
            groups = _groups(bits, fragment.bits)
            present = [group for group in groups if group[0] in fragment.bits]
            stored = sorted(present, key=lambda group: -fragment.bits.index(group[0]))
            if stored != present:
                value = self.reshaped(value, [1 << len(group) for group in stored])
                value = self.once(vector.TransposeOp, value, tuple(map(stored.index, present)))
            if present != groups:
                shape = [1 << len(group) for group in groups]
                narrow = [1 << len(group) if group in present else 1 for group in groups]
                wide = vector_type(fragment.element, *shape)
                value = self.once(_broadcast, self.reshaped(value, narrow), wide)
        return self.reshaped(value, [1 << len(bits)])

    def as_vector(self, fragment: Fragment, bits: Bits) -> SSAValue:
        """As `arranged`, but a vector even if it has one element."""
        return self.reshaped(self.arranged(fragment, bits), [1 << len(bits)])

    def from_vector(self, value: SSAValue, bits: Bits) -> Fragment:
        flat = self.reshaped(value, [1 << len(bits)])
        return Fragment(flat if bits else self.extract(flat, 0), bits)

    def pieces(self, fragment: Fragment, inner: Bits, outer: Bits) -> list[Fragment]:
        """One fragment of the `inner` bits for each combination of the `outer` ones."""
        if not set(outer) & set(fragment.bits):
            return [fragment] * (1 << len(outer))
        shape = [1 << len(outer), *([1 << len(inner)] if inner else [])]
        rows = self.reshaped(self.arranged(fragment, inner + outer), shape)
        return [Fragment(self.extract(rows, row), inner) for row in range(shape[0])]

    def joined(self, pieces: Sequence[SSAValue], inner: Bits, outer: Bits) -> Fragment:
        """The inverse of `pieces`."""
        if not outer:
            return Fragment(pieces[0], inner)
        type = vector_type(_element_of(pieces[0]), len(pieces), 1 << len(inner))
        rows = self.once(_broadcast, pieces[0], type)
        for row, piece in enumerate(pieces[1:], 1):
            rows = self.pure(vector.InsertOp(piece, rows, [row]))
        return self.from_vector(rows, inner + outer)

    def combine(self, make: Callable[..., Operation], *arguments: Fragment | str) -> Fragment:
        """Applies an elementwise op to fragments, which a comparison's predicate may follow."""
        bits = common_bits(each for each in arguments if isinstance(each, Fragment))
        spelled = (
            self.arranged(each, bits) if isinstance(each, Fragment) else each for each in arguments
        )
        return Fragment(self.once(make, *spelled), bits)

    def all(self, fragment: Fragment) -> SSAValue:
        """Whether every element is true."""
        if not fragment.bits:
            return fragment.value
        return self.pure(
            vector.ReductionOp(fragment.value, CombiningKindAttr(CombiningKindFlag.AND))
        )

    def scaled(self, fragment: Fragment, factor: Mixed) -> Fragment:
        if factor == 1:
            return fragment
        return self.combine(arith.MuliOp, fragment, Fragment(self.value(factor)))

    def folded_with(
        self, make: Callable[..., Operation], fragments: Sequence[Fragment]
    ) -> Fragment | None:
        """Combines any number of fragments: those that vary alike, then the short ones first."""
        alike: dict[frozenset[int], list[Fragment]] = {}
        for fragment in sorted(fragments, key=lambda fragment: len(fragment.bits)):
            alike.setdefault(frozenset(fragment.bits), []).append(fragment)
        combine = partial(self.combine, make)
        return (
            reduce(combine, (reduce(combine, each) for each in alike.values())) if alike else None
        )

    def element_sum(self, layout: Layout, weights: Weights) -> Fragment:
        """For each of a thread's elements, the sum of the weights of its element bits."""
        bits = tuple(bit for bit in layout.element_strides if weights.get(bit))
        if not bits:
            return Fragment(self.value(0))
        sums = Layout((), (), tuple(weights[bit] for bit in bits)).element_offsets()
        return Fragment(self.once(_constants, fragment_type(INDEX, bits), tuple(sums)), bits)

    def thread_sum(self, thread_bits: Sequence[int], weights: Weights) -> Mixed:
        """The sum of the weights of the bits that the thread number gives."""
        fields: list[list[int]] = []
        for place, bit in enumerate(thread_bits):
            if not (weight := weights.get(bit, 0)):
                continue
            start, width, first = fields[-1] if fields else (0, 0, 0)
            if start + width == place and first << width == weight:
                fields[-1][1] += 1
            else:
                fields.append([place, 1, weight])
        terms = []
        for start, width, weight in fields:
            field = self.binary(arith.ShRUIOp, self.thread, start) if start else self.thread
            if 1 << (start + width) < self.threads:
                field = self.binary(arith.AndIOp, field, (1 << width) - 1)
            terms.append(self.mul(field, weight))
        return self.total(terms)

    def weighted(self, layout: Layout, weights: Weights) -> Fragment:
        """For each of a thread's elements, the sum of the weights of all its bits."""
        own = self.thread_sum(layout.thread_strides, weights)
        elements = self.element_sum(layout, weights)
        if not elements.bits:
            return Fragment(self.value(own))
        return (
            elements
            if own == 0
            else self.combine(arith.AddiOp, elements, Fragment(self.value(own)))
        )

    def is_first_holder(self, layout: Layout) -> SSAValue | None:
        """True in one of the threads that hold the same elements. None if no two do."""
        copies = sum(1 << place for place, bit in enumerate(layout.thread_strides) if not bit)
        if not copies:
            return None
        return self.compare("eq", self.binary(arith.AndIOp, self.thread, copies), 0)
