"""Launches a graph. Each branch is a stream, so the checker sees what no edge orders."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from musair.diagnostics import Note
from musair.musart.errors import require
from musair.musart.graphs import Graph, Node
from musair.musart.names import graph_name
from musair.musart.operations import Allocate, Free, RecordEvent, WaitForEvent
from musair.musart.session import Session
from musair.musart.values import Flags
from musair.runtime.ordering import Stream
from musair.runtime.queues import Event
from musair.runtime.transfers import CallMode


class _Step(NamedTuple):
    node: Node
    branch: int
    # Its dependencies in other branches.
    awaited: list[Node]


def _flattened(graph: Graph, before: Sequence[Node] = ()) -> dict[Node, Sequence[Node]]:
    """The nodes in order, those of children too, each with all that it directly follows."""
    flat: dict[Node, Sequence[Node]] = {}
    for node in graph.in_order():
        dependencies = node.dependencies or before
        if node.child:
            flat |= _flattened(node.child, dependencies)
            dependencies = node.child.leaves() or dependencies
        flat[node] = dependencies
    return flat


def _plan(graph: Graph) -> list[_Step]:
    """Puts a node in a branch only if it follows all that is there, so that no order is added."""
    steps: dict[Node, _Step] = {}
    devices: list[int] = []
    # The number of the last step of each branch, and for each node, of the last that it follows.
    ends: list[int] = []
    clocks: dict[Node, dict[int, int]] = {}
    for number, (node, dependencies) in enumerate(_flattened(graph).items()):
        clock = clocks[node] = {}
        for each in dependencies:
            clock |= {b: n for b, n in clocks[each].items() if n > clock.get(b, -1)}
        candidates = [steps[each].branch for each in dependencies] + list(clock)
        free = (b for b in candidates if clock[b] == ends[b] and devices[b] == node.device)
        if (branch := next(free, len(ends))) == len(ends):
            ends.append(number)
            devices.append(node.device)
        clock[branch] = ends[branch] = number
        steps[node] = _Step(node, branch, [d for d in dependencies if steps[d].branch != branch])
    return list(steps.values())


def _has_lost_event(node: Node) -> bool:
    work = node.operation
    return isinstance(work, RecordEvent | WaitForEvent) and work.event.is_destroyed


class ExecutableGraph:
    """It has a copy of the graph, whose nodes can be given other parameters but not other edges."""

    def __init__(self, session: Session, original: Graph, flags: Flags) -> None:
        require(not (original.has_memory and original.executables))
        self.original, self.graph, self.flags = original, original.clone(), flags
        self._name = graph_name(session.call.position)
        self._steps = _plan(self.graph)
        self._awaited = {each for step in self._steps for each in step.awaited}
        self._devices = {step.branch: step.node.device for step in self._steps}
        self._branches: list[Stream] = []
        self._ended = Event()
        original.executables += 1

    def destroy(self, session: Session) -> None:
        for branch in self._branches:
            session.runtime.destroy(branch)
        self.original.executables -= 1
        self.graph.destroy(session.handles)
        session.handles.forget(self)

    def _unfreed(self, session: Session) -> list[int]:
        """What the last launch has left allocated."""
        operations = (each.operation for each in self.graph.nodes if self.graph.has_memory)
        addresses = (each.allocation.base for each in operations if isinstance(each, Allocate))
        return [each for each in addresses if each in session.pools.unfreed]

    def launch(self, session: Session, stream: Stream) -> None:
        runtime, unfreed = session.runtime, self._unfreed(session)
        require(not unfreed or "musaGraphInstantiateFlagAutoFreeOnLaunch" in self.flags)
        runtime.wait_for_event(self._ended, stream)
        for address in unfreed:
            Free(address).run(session, stream, CallMode.GRAPH_NODE)
        # A mere sequence needs no stream of its own.
        is_linear = list(self._devices.values()) == [stream.device]
        branches = [] if is_linear else self._fork(session, stream)
        try:
            self._issue_steps(session, branches or [stream])
        finally:
            runtime.position = session.call.position
            for branch in branches:
                runtime.record_event(end := Event(), branch)
                runtime.wait_for_event(end, stream)
            runtime.record_event(self._ended, stream)

    def _fork(self, session: Session, stream: Stream) -> list[Stream]:
        runtime = session.runtime
        for index in range(len(self._branches), len(self._devices)):
            name = f"branch {index + 1} of {self._name}"
            branch = runtime.streams.create(self._devices[index], blocking=False, name=name)
            branch.is_branch = True
            self._branches.append(branch)
        runtime.record_event(start := Event(), stream)
        for branch in self._branches:
            runtime.wait_for_event(start, branch)
        return self._branches

    def _issue_steps(self, session: Session, branches: list[Stream]) -> None:
        runtime, position, ends = session.runtime, session.call.position, dict[Node, Event]()
        notes = [Note(f"{self._name} was launched here", position)] if position else []
        for node, index, awaited in self._steps:
            branch, runtime.device = branches[index], node.device
            runtime.position = session.channel.position = node.position
            for each in awaited:
                runtime.wait_for_event(ends[each], branch)
            if node.is_enabled:
                # A refusal is the call's to answer, so it must not reach the guard.
                require(not _has_lost_event(node), "InvalidResourceHandle")
                with runtime.reporter.guard(notes, survivable=True):
                    node.operation.run(session, branch, CallMode.GRAPH_NODE)
            if node in self._awaited:
                ends[node] = Event()
                runtime.record_event(ends[node], branch)
