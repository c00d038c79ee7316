"""What the race checks share: the size of their cells, and which accesses conflict."""

from enum import Enum

# Larger cells would seldom fit the next access.
LARGEST_CELL = 16


class AccessKind(Enum):
    READ = "read"
    WRITE = "write"
    ATOMIC_READ = "atomic read"
    ATOMIC_WRITE = "atomic write"

    # An enum's own is written in Python, and kinds are keys at each access.
    __hash__ = object.__hash__

    @property
    def writes(self) -> bool:
        return self in (AccessKind.WRITE, AccessKind.ATOMIC_WRITE)


CONFLICTS = {
    AccessKind.READ: (AccessKind.WRITE, AccessKind.ATOMIC_WRITE),
    AccessKind.WRITE: tuple(AccessKind),
    AccessKind.ATOMIC_READ: (AccessKind.WRITE,),
    AccessKind.ATOMIC_WRITE: (AccessKind.WRITE, AccessKind.READ),
}
