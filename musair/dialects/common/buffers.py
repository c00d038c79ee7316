"""The ops that declare a block's memory, so that it can be laid out without their dialects."""

from musair.dialects.base import Op


class BufferBase(Op):
    """A buffer of a fixed size in bytes. The properties `label` and `offset` are optional."""

    @property
    def size(self) -> int:
        raise NotImplementedError

    @property
    def element_bytes(self) -> int:
        raise NotImplementedError

    @property
    def alignment(self) -> int:
        raise NotImplementedError


class DynamicSharedBase(Op):
    """The shared memory whose size the launch gives."""

    @property
    def alignment(self) -> int:
        raise NotImplementedError
