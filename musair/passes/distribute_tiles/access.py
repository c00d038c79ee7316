"""Reads and writes a thread's fragment in as few instructions as its addresses allow."""

from dataclasses import dataclass
from math import gcd

from xdsl.ir import Attribute, Operation, SSAValue

from musair.dialects import simt
from musair.dialects.musa import alignment_of, size_of
from musair.dialects.tile.bits import Bits
from musair.hardware.layouts import Layout
from musair.passes.distribute_tiles.fragments import (
    Fragment,
    ThreadCode,
    Weights,
    common_bits,
    fragment_type,
)
from musair.rewrite.vectors import vector_type


@dataclass(frozen=True)
class FragmentAccess:
    """Where a thread's elements lie: `offsets` elements after `pointer`.

    `run` is set if they are neighbours, and has their bits in the order of memory. The pointer is
    then a multiple of `alignment` bytes.
    """

    pointer: SSAValue
    offsets: Fragment
    run: Bits | None = None
    alignment: int = 1

    @staticmethod
    def linear(
        code: ThreadCode,
        start: SSAValue,
        element: Attribute,
        layout: Layout,
        weights: Weights,
        alignment: int = 1,
    ) -> "FragmentAccess":
        """Each bit moves the address by its weight. `start` is aligned to `alignment` bytes."""
        size = size_of(element)
        pointer = code.advance(start, code.thread_sum(layout.thread_strides, weights), size)
        steps = (size * weights.get(bit, 0) for bit in layout.thread_strides)
        offsets = code.element_sum(layout, weights)
        return FragmentAccess.at(pointer, offsets, weights, gcd(alignment, *steps))

    @staticmethod
    def at(
        pointer: SSAValue, offsets: Fragment, weights: Weights, alignment: int
    ) -> "FragmentAccess":
        """`offsets` are the sums of the weights of their bits."""
        run = tuple(sorted(offsets.bits, key=weights.__getitem__))
        if any(weights[bit] != 1 << place for place, bit in enumerate(run)):
            return FragmentAccess(pointer, offsets)
        return FragmentAccess(pointer, offsets, run, alignment)

    def _align(self, element: Attribute, type: Attribute) -> int | None:
        known = max(self.alignment, size_of(element))
        return known if known < alignment_of(type) else None

    def read(
        self,
        code: ThreadCode,
        element: Attribute,
        mask: Fragment | None = None,
        otherwise: Fragment | None = None,
    ) -> Fragment:
        """Where the mask is false the result is `otherwise`, or zero."""
        if mask is None and self.run is not None:
            type = fragment_type(element, self.run)
            load = simt.LoadOp(self.pointer, type, align=self._align(element, type))
            return Fragment(code.insert(load).result, self.run)
        masking = [] if mask is None else [mask, otherwise or Fragment(code.constant(0, element))]
        bits = common_bits([self.offsets, *masking])
        offsets, *vectors = (code.as_vector(each, bits) for each in (self.offsets, *masking))
        options = dict(zip(("mask", "otherwise"), vectors, strict=False))
        gather = simt.GatherOp(
            self.pointer, offsets, vector_type(element, 1 << len(bits)), **options
        )
        return code.from_vector(code.insert(gather).result, bits)

    def write(
        self, code: ThreadCode, fragment: Fragment, mask: Fragment | None = None
    ) -> Operation:
        """Gives the op that writes."""
        guard = None
        if mask is not None and not mask.bits:
            guard, mask = mask.value, None
        store: Operation
        if mask is None and self.run is not None and set(fragment.bits) <= set(self.run):
            value = code.arranged(fragment, self.run)
            store = simt.StoreOp(
                value, self.pointer, align=self._align(fragment.element, value.type)
            )
        else:
            bits = common_bits([fragment, self.offsets, *([mask] if mask else [])])
            store = simt.ScatterOp(
                code.as_vector(fragment, bits),
                self.pointer,
                code.as_vector(self.offsets, bits),
                mask=code.as_vector(mask, bits) if mask else None,
            )
        with code.when(guard):
            return code.insert(store)
