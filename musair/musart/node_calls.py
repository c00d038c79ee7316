"""Adding a node to a graph, and getting and setting its parameters."""

from __future__ import annotations

from collections.abc import Callable
from itertools import accumulate
from typing import Any, TypeVar

from musair.cpp.api_table import read_table
from musair.dialects.musa.data_layout import round_up
from musair.musart import copy_calls, values
from musair.musart.dispatch import Handler, handles
from musair.musart.errors import Refusal, require
from musair.musart.executable_graphs import ExecutableGraph
from musair.musart.graph_calls import clone, find_in_clone
from musair.musart.graph_updates import update_node
from musair.musart.graphs import Child, Graph, Node
from musair.musart.kernel_calls import find_function, kernel_launch
from musair.musart.operations import (
    Allocate,
    Copy,
    Fill,
    Free,
    HostCall,
    KernelLaunch,
    Nothing,
    Operation,
    RecordEvent,
    Side,
    WaitForEvent,
)
from musair.musart.pool_calls import graph_allocation, graph_free, new_pool, set_access
from musair.musart.session import Session
from musair.musart.state import ProgramEvent
from musair.musart.values import Record

_Describe = Callable[..., Operation]
_T = TypeVar("_T")

# The names after `musaGraphNodeType`.
_TYPES: dict[type, str] = {
    KernelLaunch: "Kernel",
    Copy: "Memcpy",
    Fill: "Memset",
    HostCall: "Host",
    Child: "Graph",
    Nothing: "Empty",
    WaitForEvent: "WaitEvent",
    RecordEvent: "EventRecord",
    Allocate: "MemAlloc",
    Free: "MemFree",
}
_ARGUMENT_ALIGNMENT = 64


def _describes(kind: str, form: str = "", setter: str = "SetParams") -> Callable[[_Describe], None]:
    """Handles the calls that add such a node and that set it, in a graph and in an executable one.

    The function takes their other parameters, and says what the node is to do.
    """

    def where_declared(name: str) -> Callable[[Handler], Handler]:
        return handles(*[name] if name in read_table().functions else [])

    def register(describe: _Describe) -> None:
        @handles(f"musaGraphAdd{kind}Node{form}")
        def add(
            session: Session, graph: Graph, dependencies: list[Node], count: int, **given: Any
        ) -> Node:
            return graph.add(session.node(describe(session, **given)), dependencies)

        @where_declared(f"musaGraph{kind}Node{setter}{form}")
        def change(session: Session, node: Node, **given: Any) -> None:
            node.operation = _replacement(node, describe(session, **given))
            node.position = session.call.position

        @where_declared(f"musaGraphExec{kind}Node{setter}{form}")
        def update(session: Session, executable: ExecutableGraph, node: Node, **given: Any) -> None:
            old = find_in_clone(session, node, executable.graph)
            new = session.node(_replacement(old, describe(session, **given)), old.device)
            update_node(session, old, new)

    return register


def _replacement(node: Node, operation: Operation) -> Operation:
    require(type(node.operation) is type(operation))
    if isinstance(node.operation, KernelLaunch) and isinstance(operation, KernelLaunch):
        return operation._replace(is_cooperative=node.operation.is_cooperative)
    return operation


def _operation(node: Node, kind: type[_T]) -> _T:
    if not isinstance(node.operation, kind):
        raise Refusal
    return node.operation


@handles("musaGraphNodeGetType")
def _type(session: Session, node: Node) -> str:
    return f"musaGraphNodeType{_TYPES[type(node.operation)]}"


_describes("Empty")(lambda session: Nothing())
_describes("Memcpy")(copy_calls.copy_3d)
_describes("Memcpy", "1D")(copy_calls.copy_1d)
_describes("Memcpy", "ToSymbol")(copy_calls.copy_to_symbol)
_describes("Memcpy", "FromSymbol")(copy_calls.copy_from_symbol)
_describes("Host")(lambda session, parameters: HostCall(parameters.fn, parameters.userData))
_describes("ChildGraph")(lambda session, child: Child(clone(session, child)))
_describes("EventRecord", setter="SetEvent")(lambda session, event: RecordEvent(event))
_describes("EventWait", setter="SetEvent")(lambda session, event: WaitForEvent(event))
_describes("MemFree")(graph_free)


@_describes("Kernel")
def _kernel(session: Session, parameters: Record) -> KernelLaunch:
    require(not parameters.extra, "InvalidValue" if parameters.kernelParams else "NotSupported")
    shape = parameters.gridDim, parameters.blockDim, parameters.sharedMemBytes
    function = find_function(session, parameters.func)
    return kernel_launch(session, function, shape, parameters.kernelParams)


@_describes("Memset")
def _memset(session: Session, parameters: Record) -> Fill:
    size, to = parameters.elementSize, Side(parameters.dst, parameters.pitch)
    require(size in (1, 2, 4) and to.address and to.address % size == 0)
    require(parameters.height == 1 or to.pitch % size == 0)
    pattern = parameters.value.to_bytes(4, "little")[:size]
    return copy_calls.fill(session, to, pattern, (parameters.width * size, parameters.height, 1))


@handles("musaGraphAddMemAllocNode")
def _add_allocation(
    session: Session, graph: Graph, dependencies: list[Node], parameters: int
) -> Node:
    given = values.read(session, "musaMemAllocNodeParams", parameters)
    accesses = "musaMemAccessDesc", given.accessDescs, given.accessDescCount
    require(given.bytesize)
    set_access(
        session, pool := new_pool(session, given.poolProps), values.read_array(session, *accesses)
    )
    position = session.call.position
    name = f"the allocation of line {position.line}" if position else "an allocation"
    operation = graph_allocation(session, given.bytesize, pool, name)
    node = graph.add(session.node(operation), dependencies)
    address = operation.allocation.base
    values.write_member(session, "musaMemAllocNodeParams", parameters, "dptr", address)
    return node


@handles("musaGraphKernelNodeGetParams")
def _kernel_parameters(session: Session, node: Node) -> Record:
    """The arguments are a copy that lives with the node. Only setting them changes the node."""
    launch = _operation(node, KernelLaunch)
    sizes = [8 * len(launch.arguments), *map(len, launch.arguments)]
    *starts, size = accumulate(round_up(each, _ARGUMENT_ALIGNMENT) for each in sizes)
    base = session.handles.lend(node, size, "kernelParams").base
    session.channel.write(base, values.pack_array(session, "void*", [base + at for at in starts]))
    for start, argument in zip(starts, launch.arguments, strict=True):
        session.channel.write(base + start, argument)
    return Record(
        func=launch.address,
        gridDim=launch.grid,
        blockDim=launch.block,
        sharedMemBytes=launch.shared,
        kernelParams=base,
    )


@handles("musaGraphMemcpyNodeGetParams")
def _copy_parameters(session: Session, node: Node) -> Record:
    copy = _operation(node, Copy)
    width, height, depth = copy.extent
    to, source = (
        Record(ptr=each.address, pitch=each.pitch, xsize=width, ysize=height)
        for each in (copy.to, copy.source)
    )
    kind = next(kind for kind, each in copy_calls.DIRECTIONS.items() if each is copy.direction)
    extent = Record(width=width, height=height, depth=depth)
    return copy.box or Record(dstPtr=to, srcPtr=source, extent=extent, kind=kind)


@handles("musaGraphMemsetNodeGetParams")
def _memset_parameters(session: Session, node: Node) -> Record:
    to, pattern, (width, height, _) = _operation(node, Fill)
    return Record(
        dst=to.address,
        pitch=to.pitch,
        value=int.from_bytes(pattern, "little"),
        elementSize=len(pattern),
        width=width // len(pattern),
        height=height,
    )


@handles("musaGraphHostNodeGetParams")
def _host_parameters(session: Session, node: Node) -> Record:
    function, data = _operation(node, HostCall)
    return Record(fn=function, userData=data)


@handles("musaGraphChildGraphNodeGetGraph")
def _child(session: Session, node: Node) -> Graph:
    return _operation(node, Child).graph


def _live(event: ProgramEvent) -> ProgramEvent:
    require(not event.is_destroyed, "InvalidResourceHandle")
    return event


@handles("musaGraphEventRecordNodeGetEvent")
def _recorded(session: Session, node: Node) -> ProgramEvent:
    return _live(_operation(node, RecordEvent).event)


@handles("musaGraphEventWaitNodeGetEvent")
def _awaited(session: Session, node: Node) -> ProgramEvent:
    return _live(_operation(node, WaitForEvent).event)


@handles("musaGraphMemAllocNodeGetParams")
def _allocation_parameters(session: Session, node: Node) -> Record:
    allocation = _operation(node, Allocate).allocation
    assert allocation.pool is not None

    def at(device: int) -> Record:
        return Record(type="musaMemLocationTypeDevice", id=device)

    accesses = [
        Record(location=at(each), flags="musaMemAccessFlagsProtReadWrite")
        for each in sorted(allocation.pool.peers)
    ]
    data = values.pack_array(session, "musaMemAccessDesc", accesses)
    session.channel.write(
        address := session.handles.lend(node, len(data), "accessDescs").base, data
    )
    return Record(
        poolProps=Record(allocType="musaMemAllocationTypePinned", location=at(allocation.device)),
        accessDescs=address,
        accessDescCount=len(accesses),
        bytesize=allocation.size,
        dptr=allocation.base,
    )


@handles("musaGraphMemFreeNodeGetParams")
def _freed(session: Session, node: Node, pointer: int) -> None:
    values.write(session, "void*", pointer, _operation(node, Free).address)
