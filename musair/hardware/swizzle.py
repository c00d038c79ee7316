"""How TME and SQMMA permute the bytes of shared memory."""

from __future__ import annotations

from typing import Any, NamedTuple, TypeVar

__all__ = ["NO_SWIZZLE", "SWIZZLES", "Swizzle", "operand_swizzle"]

GRANULARITIES = (0, 16, 32, 64)
STRIDES = (32, 64, 128, 256)
LINES = (128, 256)
# The leading strides that an SQMMA descriptor can encode, in bytes.
LEADING_STRIDES = (8, 16, 32, 64, 128, 256)
# A swizzled tile must start at a multiple of this, and its buffer is rounded up to one.
TILE_ALIGNMENT = 256
# The longest period of any mode: at a multiple of this, a tile looks as it does at address 0.
PREFERRED_ALIGNMENT = 4096

_Address = TypeVar("_Address", bound=Any)


class Swizzle(NamedTuple):
    """A swizzle mode, in bytes. Granularity 0 means no swizzle."""

    granularity: int
    stride: int = 256
    line: int = 256

    @property
    def period(self) -> int:
        return self.line * self.stride // self.granularity if self.granularity else 1

    def apply(self, address: _Address) -> _Address:
        """Maps an absolute shared address, or an array of them. The map is its own inverse."""
        if not self.granularity:
            return address
        shift = (self.line // self.granularity).bit_length() - 1
        swizzled: _Address = address ^ ((address >> shift) & (self.stride - self.granularity))
        return swizzled

    def problem(self) -> str | None:
        """Says why the hardware has no such mode, if it has none."""
        if not self.granularity or self in SWIZZLES:
            return None
        return (
            f"swizzle {list(self)} is not a mode of the hardware: it needs a granularity in "
            f"{GRANULARITIES}, a larger stride in {STRIDES}, and a line in {LINES} "
            "that is no smaller than the stride"
        )

    def __str__(self) -> str:
        return f"swizzle {list(self)}" if self.granularity else "no swizzle"


NO_SWIZZLE = Swizzle(0)
SWIZZLES = tuple(
    Swizzle(granularity, stride, line)
    for granularity in GRANULARITIES[1:]
    for stride in STRIDES
    for line in LINES
    if granularity < stride <= line
)


def operand_swizzle(bits: int, *, k_major: bool) -> Swizzle:
    """The mode that vendor code gives an SQMMA operand."""
    return Swizzle(16 if k_major else max(16, 2 * bits))


def panel_columns(bits: int, columns: int, instruction_extent: int, *, k_major: bool) -> int:
    """The width of the panels that a tile is cut into along its contiguous dimension.

    `instruction_extent` is the instruction's M for A and its N for B.
    """
    return min(columns, max(LEADING_STRIDES) * 8 // bits) if k_major else instruction_extent
