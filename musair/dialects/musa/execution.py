"""Launches, streams, events and devices.

Ops that order work declare no memory effects on purpose: unknown effects keep every access
from moving across them.
"""

from collections.abc import Sequence

from xdsl.dialects.builtin import (
    I64,
    DenseArrayBase,
    IndexType,
    StringAttr,
    SymbolRefAttr,
    UnitAttr,
    i32,
    i64,
)
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import Pure

from musair.dialects.base import SEGMENTS, Mixed, Op, Value, mixed_format, require_among
from musair.dialects.musa.types import EventType, StreamType
from musair.dialects.traits import HostOnly, Varies, VariesBy
from musair.hardware.properties import DEVICE_PROPERTIES
from musair.hardware.targets import MAX_GRID_EXTENT
from musair.upstream.checks import require


class _HostOp(Op):
    traits = traits_def(HostOnly())


@irdl_op_definition
class LaunchOp(_HostOp):
    """Starts a kernel on the current device. The host does not wait for it.

    `grid` and `block` have one to three extents, x first. A launch of a `tile.kernel` has no
    `block`. `shared` is the size of the dynamic shared memory in bytes.

    Example:
        musa.launch @add grid [%blocks] block [256] args(%x, %n : memref<?xf32, 1>, index)
    """

    name = "musa.launch"
    kernel = prop_def(SymbolRefAttr)
    grid = var_operand_def(IndexType)
    static_grid = prop_def(DenseArrayBase[I64])
    block = var_operand_def(IndexType)
    static_block = prop_def(DenseArrayBase[I64])
    shared = opt_operand_def(IndexType)
    stream = opt_operand_def(StreamType)
    arguments = var_operand_def()
    irdl_options = SEGMENTS
    assembly_format = (
        f"$kernel `grid` {mixed_format('grid')} (`block` {mixed_format('block')}^)? "
        "(`shared` $shared^)? (`stream` $stream^)? "
        "(`args` `(` $arguments^ `:` type($arguments) `)`)? attr-dict"
    )

    def __init__(
        self,
        kernel: str,
        grid: Sequence[Mixed],
        block: Sequence[Mixed],
        arguments: Sequence[Value],
        *,
        shared: Value | None = None,
        stream: Value | None = None,
    ) -> None:
        self._init(
            kernel=kernel, grid=grid, block=block, arguments=arguments, shared=shared, stream=stream
        )

    def verify_(self) -> None:
        grid, block = self.mixed("grid"), self.mixed("block")
        require(1 <= len(grid) <= 3, f"a grid has 1 to 3 extents, got {len(grid)}")
        require(len(block) <= 3, f"a block has 1 to 3 extents, got {len(block)}")
        for extent in (*grid, *block):
            # Folding may make a constant of an extent whose launch is never reached.
            if isinstance(extent, int):
                require_among("each extent", extent, range(1, MAX_GRID_EXTENT + 1))


@irdl_op_definition
class StreamCreateOp(_HostOp):
    """Makes a stream on the current device.

    Work in the default stream waits for earlier work in this one, and the other way round,
    unless it is `non_blocking`.

    Example:
        %stream = musa.stream_create non_blocking
    """

    name = "musa.stream_create"
    non_blocking = opt_prop_def(UnitAttr)
    result = result_def(StreamType)
    assembly_format = "(`non_blocking` $non_blocking^)? attr-dict"

    def __init__(self, *, non_blocking: bool = False) -> None:
        self._init(StreamType(), non_blocking=non_blocking)


class _OnStream(_HostOp):
    stream = operand_def(StreamType)
    assembly_format = "$stream attr-dict"

    def __init__(self, stream: Value) -> None:
        self._init(stream=stream)


@irdl_op_definition
class StreamDestroyOp(_OnStream):
    """Gives up a stream. Its work still runs, and the host does not wait for it.

    Example:
        musa.stream_destroy %stream
    """

    name = "musa.stream_destroy"


@irdl_op_definition
class StreamSynchronizeOp(_OnStream):
    """Waits for the work in one stream.

    Example:
        musa.stream_synchronize %stream
    """

    name = "musa.stream_synchronize"


@irdl_op_definition
class EventCreateOp(_HostOp):
    """Makes an event.

    Example:
        %event = musa.event_create
    """

    name = "musa.event_create"
    result = result_def(EventType)
    assembly_format = "attr-dict"

    def __init__(self) -> None:
        self._init(EventType())


class _OnEvent(_HostOp):
    event = operand_def(EventType)
    assembly_format = "$event attr-dict"

    def __init__(self, event: Value) -> None:
        self._init(event=event)


@irdl_op_definition
class EventDestroyOp(_OnEvent):
    """Gives up an event.

    Example:
        musa.event_destroy %event
    """

    name = "musa.event_destroy"


@irdl_op_definition
class EventSynchronizeOp(_OnEvent):
    """Waits for the work that an event was last recorded after.

    Example:
        musa.event_synchronize %event
    """

    name = "musa.event_synchronize"


class _EventInStream(_HostOp):
    event = operand_def(EventType)
    stream = opt_operand_def(StreamType)
    assembly_format = "$event (`stream` $stream^)? attr-dict"

    def __init__(self, event: Value, stream: Value | None = None) -> None:
        self._init(event=event, stream=stream)


@irdl_op_definition
class EventRecordOp(_EventInStream):
    """Makes an event stand for the work queued so far in a stream, or in the default one.

    Example:
        musa.event_record %event stream %producer
    """

    name = "musa.event_record"


@irdl_op_definition
class EventWaitOp(_EventInStream):
    """Makes later work in a stream wait for an event's latest record. The host does not wait.

    Example:
        musa.event_wait %event stream %consumer
    """

    name = "musa.event_wait"


@irdl_op_definition
class DeviceSynchronizeOp(_HostOp):
    """Waits for all work on the current device.

    Example:
        musa.device_synchronize
    """

    name = "musa.device_synchronize"
    assembly_format = "attr-dict"

    def __init__(self) -> None:
        self._init()


@irdl_op_definition
class SetDeviceOp(_HostOp):
    """Chooses the current device, of as many as the module's `musa.device_count` says.

    Example:
        musa.set_device %second
    """

    name = "musa.set_device"
    device = operand_def(i32)
    assembly_format = "$device attr-dict"

    def __init__(self, device: Value) -> None:
        self._init(device=device)


class _DeviceNumber(_HostOp):
    result = result_def(i32)
    assembly_format = "attr-dict"

    def __init__(self) -> None:
        self._init(i32)


@irdl_op_definition
class GetDeviceOp(_DeviceNumber):
    """The number of the current device.

    Example:
        %device = musa.get_device
    """

    name = "musa.get_device"


@irdl_op_definition
class DeviceCountOp(_DeviceNumber):
    """How many devices there are.

    Example:
        %count = musa.device_count
    """

    name = "musa.device_count"


@irdl_op_definition
class DevicePropertyOp(Op):
    """A figure of the target, as an i64. One that the vendor has not published is assumed.

    Example:
        %lanes = musa.device_property "warp_size"
    """

    name = "musa.device_property"
    key = prop_def(StringAttr)
    result = result_def(i64)
    traits = traits_def(HostOnly(), Pure(), VariesBy(Varies.NEVER))
    assembly_format = "$key attr-dict"

    def __init__(self, key: str) -> None:
        self._init(i64, key=key)

    def verify_(self) -> None:
        require(
            self.key.data in DEVICE_PROPERTIES,
            f"there is no device property {self.key}; there are {', '.join(DEVICE_PROPERTIES)}",
        )
