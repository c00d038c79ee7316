"""The data behind `dense_resource<name>`."""

# A blob starts with its alignment, in four bytes.
_HEADER_BYTES = 4


class Resource(str):
    """A resource's name that carries its blob.

    xDSL keeps blobs in one table per process. Held by the attribute, they follow the IR through
    clones, are freed with it, and two files may use one name.
    """

    blob: bytes | None = None
    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        return super().__eq__(other) is True and self.blob == getattr(other, "blob", self.blob)

    @property
    def data(self) -> memoryview | None:
        return None if self.blob is None else memoryview(self.blob)[_HEADER_BYTES:]
