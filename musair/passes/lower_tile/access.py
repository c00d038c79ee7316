"""Reads and writes a thread's share in as few instructions as its addresses allow."""

from dataclasses import dataclass
from math import gcd

from xdsl.dialects.builtin import VectorType
from xdsl.ir import Attribute, Operation, SSAValue

from musair.dialects import simt
from musair.dialects.musa import alignment_of, size_of
from musair.hardware.layouts import Layout
from musair.passes.lower_tile.layouts import Bits
from musair.passes.lower_tile.shares import Share, ThreadCode, Weights, common_bits, share_type


@dataclass(frozen=True)
class Access:
    """Where a thread's elements lie: `offsets` elements after `pointer`.

    `run` is set if they are neighbours, and has their bits in the order of memory. The pointer is
    then a multiple of `alignment` bytes.
    """

    pointer: SSAValue
    offsets: Share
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
    ) -> "Access":
        """Each bit moves the address by its weight. `start` is aligned to `alignment` bytes."""
        size = size_of(element)
        pointer = code.advance(start, code.thread_sum(layout.thread_strides, weights), size)
        offsets = code.element_sum(layout, weights)
        run = tuple(sorted(offsets.bits, key=weights.__getitem__))
        if any(weights[bit] != 1 << place for place, bit in enumerate(run)):
            return Access(pointer, offsets)
        steps = (size * weights.get(bit, 0) for bit in layout.thread_strides)
        return Access(pointer, offsets, run, gcd(alignment, *steps))

    def _align(self, element: Attribute, type: Attribute) -> int | None:
        known = max(self.alignment, size_of(element))
        return known if known < alignment_of(type) else None

    def read(
        self,
        code: ThreadCode,
        element: Attribute,
        mask: Share | None = None,
        otherwise: Share | None = None,
    ) -> Share:
        """Where the mask is false the result is `otherwise`, or zero."""
        if mask is None and self.run is not None:
            type = share_type(element, self.run)
            load = simt.LoadOp(self.pointer, type, align=self._align(element, type))
            return Share(code.insert(load).result, self.run)
        masking = [] if mask is None else [mask, otherwise or Share(code.zero(element))]
        bits = common_bits([self.offsets, *masking])
        offsets, *vectors = (code.as_vector(each, bits) for each in (self.offsets, *masking))
        options = dict(zip(("mask", "otherwise"), vectors, strict=False))
        gather = simt.GatherOp(
            self.pointer, offsets, VectorType(element, [1 << len(bits)]), **options
        )
        return code.from_vector(code.insert(gather).result, bits)

    def write(self, code: ThreadCode, share: Share, mask: Share | None = None) -> Operation:
        """Gives the op that writes."""
        guard = None
        if mask is not None and not mask.bits:
            guard, mask = mask.value, None
        store: Operation
        if mask is None and self.run is not None and set(share.bits) <= set(self.run):
            value = code.arranged(share, self.run)
            store = simt.StoreOp(value, self.pointer, align=self._align(share.element, value.type))
        else:
            bits = common_bits([share, self.offsets, *([mask] if mask else [])])
            store = simt.ScatterOp(
                code.as_vector(share, bits),
                self.pointer,
                code.as_vector(self.offsets, bits),
                mask=code.as_vector(mask, bits) if mask else None,
            )
        with code.when(guard):
            return code.insert(store)
