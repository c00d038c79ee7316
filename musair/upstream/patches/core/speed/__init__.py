"""The patches that only save time. Any of them may go without changing a result."""

from musair.upstream.patches.core.speed import (  # noqa: F401
    attributes,
    building,
    classes,
    formats,
    reading,
    traits,
    verifying,
)
