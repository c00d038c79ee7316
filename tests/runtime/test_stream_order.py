"""The check of races between streams, against a graph of all that was ever issued."""

import random
from contextlib import nullcontext

import numpy as np
import pytest

from musair.diagnostics import Fault
from musair.dialects.musa import Direction, Space
from musair.driver.device import Device
from musair.runtime import footprints
from musair.runtime.arrays import Runs
from musair.runtime.memory import AddressSpace, Source
from musair.runtime.options import RunOptions
from musair.runtime.ordering import Mark, Work
from musair.runtime.reporter import Reporter
from musair.runtime.shadow import AccessKind
from musair.runtime.streams import Streams
from musair.runtime.transfers import CallMode

SIZE = 256


class Oracle:
    """Each stream and event, and the host, has the set of the work that comes before it."""

    def __init__(self, defaults):
        self.defaults = defaults
        self.before = {stream: set() for stream in defaults}
        self.events = {}
        self.host = set()
        self.accesses = []

    def turn(self, stream):
        default = self.defaults[stream.device]
        for other in self.before:
            takes_turns = stream.is_blocking and other.is_blocking and default in (stream, other)
            if takes_turns and other.device == stream.device:
                self.before[stream] |= self.before[other]
        self.before[stream] |= self.host
        return self.before[stream]

    def races(self, stream, writes, touched):
        before = self.turn(stream) if stream else self.host
        return any(
            number not in before and (writes or wrote) and touched & other
            for number, (wrote, other) in enumerate(self.accesses)
        )

    def add(self, stream, writes, touched):
        self.turn(stream).add(len(self.accesses))
        self.accesses.append((writes, touched))


def random_runs(rng):
    size = rng.choice([1, 4, 4, 16, 24])
    starts = [rng.randrange(SIZE // size) * size for _ in range(rng.choice([1, 1, 3]))]
    if rng.random() < 0.3:
        starts = list(range(starts[0], SIZE - size + 1, size))[:3]
    return Runs(np.array(starts), size), {at + i for at in starts for i in range(size)}


@pytest.mark.parametrize("seed", range(12))
def test_verdicts_agree(seed, monkeypatch):
    monkeypatch.setattr(footprints, "_SPARE_SITES", 2)
    monkeypatch.setattr(footprints, "_LEAST_PUT_OFF", seed % 3 * 8)
    rng, devices = random.Random(seed), 1 + seed % 2
    memory = AddressSpace(tracks_undefined=False).allocate("m", Space.HOST, SIZE, Source.PINNED)
    streams = Streams(devices, Reporter(RunOptions()), check=True)
    oracle, live, events = Oracle(streams.defaults), [], [Mark() for _ in range(3)]
    verdicts = []
    weights = {"create": 6, "destroy": 6, "record": rng.choice([1, 8]), "wait": 8, "access": 30}
    weights |= {"host": 3, "stream_sync": 1, "event_sync": 1, "device_sync": 0.3}
    for action in rng.choices(list(weights), list(weights.values()), k=1200):
        stream = rng.choice(live if live and rng.random() < 0.9 else streams.defaults)
        event = rng.choice(events)
        if action == "create":
            live.append(streams.create(rng.randrange(devices), blocking=rng.random() < 0.5))
            oracle.before[live[-1]] = set()
        elif action == "destroy" and live:
            streams.destroy(live.pop(rng.randrange(len(live))))
        elif action == "record":
            streams.record(event, stream)
            oracle.events[event] = set(oracle.turn(stream))
        elif action == "wait":
            streams.wait(stream, event)
            oracle.before[stream] |= oracle.events.get(event, set())
        elif action == "stream_sync":
            streams.synchronize(stream)
            oracle.host |= oracle.turn(stream)
        elif action == "event_sync":
            streams.synchronize(event)
            oracle.host |= oracle.events.get(event, set())
        elif action == "device_sync":
            streams.synchronize_device(stream.device)
            oracle.host.update(*(s for o, s in oracle.before.items() if o.device == stream.device))
        elif action in ("access", "host"):
            stream = stream if action == "access" else None
            (runs, touched), writes = random_runs(rng), rng.random() < 0.5
            work = streams.begin("work", stream) if stream else streams.host_work()
            kind, is_reported = AccessKind.WRITE if writes else AccessKind.READ, False
            try:
                streams.access(work, kind, memory, runs, None)
            except Fault:
                is_reported = True
            assert is_reported == oracle.races(stream, writes, touched)
            verdicts.append(is_reported)
            if stream and not is_reported:
                oracle.add(stream, writes, touched)
    assert 0.05 < np.mean(verdicts) < 0.95


@pytest.mark.parametrize("polls_from_host", [False, True])
@pytest.mark.parametrize(("written", "races"), [("data", False), ("flag", True)])
def test_a_flag_hands_over_the_data_but_not_its_own_plain_write(written, races, polls_from_host):
    """Had the poll come first, it would have met that write."""
    memory = AddressSpace(tracks_undefined=False).allocate("m", Space.HOST, SIZE, Source.PINNED)
    streams = Streams(2, Reporter(RunOptions()), check=True)
    words = {"flag": Runs(np.array([0]), 4), "data": Runs(np.array([64]), 4)}
    setter, poller = streams.defaults
    streams.access(streams.begin("memset", setter), AccessKind.WRITE, memory, words[written], None)
    streams.access(
        streams.begin("set", setter), AccessKind.ATOMIC_WRITE, memory, words["flag"], None
    )
    poll = streams.host_work() if polls_from_host else streams.begin("poll", poller)
    with pytest.raises(Fault, match="race") if races else nullcontext():
        streams.access(poll, AccessKind.ATOMIC_READ, memory, words["flag"], None)
    if not races:
        streams.access(poll, AccessKind.READ, memory, words["data"], None)


def test_a_footprint_names_the_last_thread_at_each_cell():
    rng, size = np.random.default_rng(0), 1 << 14
    footprint, expected = footprints.Footprint(size), np.zeros((size, 2), int)
    for number in range(1, 200):
        item, count = rng.choice([1, 4, 8, 32]), rng.choice([1, 300])
        starts = (rng.integers(3) * 100 + np.arange(count)) * item
        if rng.random() < 0.1:
            starts[1:-1] = starts[-2:0:-1]
        runs, threads = Runs(starts, int(item)), footprints.Numbers(np.arange(count), number)
        site = footprints.Site(Work("work", None, number), AccessKind.WRITE, None)
        footprint.add(site, runs, footprints.Extent.of(runs), threads)
        for lane, start in enumerate(starts):
            expected[start : start + item] = number, number + lane
        for at in rng.choice(np.flatnonzero(expected[:, 0]), 50) if number % 20 == 0 else ():
            byte = Runs(np.array([at]), 1)
            site, thread = footprint.explain(
                footprint.marks_at(byte, footprints.Extent.of(byte))[0]
            )
            assert [site.work.number, thread] == expected[at].tolist()


# From CUDA's "API synchronization behavior", by (source, destination): when a blocking copy, and an
# asynchronous one, waits for its stream.
HOST_WAITS = {
    ("pageable", "device"): ("before", None),
    ("pinned", "device"): ("after", None),
    ("device", "pageable"): ("after", "after"),
    ("device", "pinned"): ("after", None),
    ("device", "device"): (None, None),
    ("pinned", "pinned"): ("after", "after"),
    ("pageable", "pinned"): ("after", "after"),
}
CELLS = 4


class RandomHost:
    """Makes random calls on a device, and says beforehand whether each should race."""

    def __init__(self, rng):
        self.rng, self.device = rng, Device()
        self.oracle = Oracle(self.device.streams.defaults)
        self.streams = list(self.oracle.defaults)
        sources = {"device": Source.MALLOC, "pinned": Source.PINNED, "pageable": Source.HOST}
        self.memory = {
            name: self.device.malloc(CELLS, name, source=s) for name, s in sources.items()
        }
        self.values = {(name, cell): 0 for name in sources for cell in range(CELLS)}

    def address(self, place):
        return self.memory[place[0]].base + place[1]

    def work(self, stream, source, destination, value):
        """Writes of the value that is there already do not race with each other."""
        oracle, before = self.oracle, self.oracle.turn(stream)
        races = source is not None and oracle.races(stream, False, {source})
        is_same = self.values[destination] == value
        races |= any(
            number not in before and destination in touched and not (wrote and is_same)
            for number, (wrote, touched) in enumerate(oracle.accesses)
        )
        # A call is done with pageable memory when it returns.
        for writes, place in enumerate((source, destination)):
            if place and place[0] != "pageable":
                oracle.add(stream, writes, {place})
        self.values[destination] = value
        return races

    def wait(self, stream):
        self.oracle.host |= self.oracle.turn(stream)

    def any_call(self):
        rng, device = self.rng, self.device
        action = rng.choices(["create", "copy", "memset", "host", "wait"], [2, 8, 2, 4, 1])[0]
        is_async = rng.random() < 0.6
        stream = rng.choice(self.streams) if is_async else self.streams[0]
        how = {"stream": stream, "mode": CallMode.ASYNC if is_async else CallMode.BLOCKING}
        if action == "create":
            self.streams.append(device.create_stream(blocking=rng.random() < 0.3))
            self.oracle.before[self.streams[-1]] = set()
            return False, lambda: None
        if action == "wait":
            self.wait(stream)
            return False, lambda: device.synchronize(stream)
        if action == "host":
            cell, writes = rng.randrange(CELLS), rng.random() < 0.5
            kind, runs = AccessKind.WRITE if writes else AccessKind.READ, Runs(np.array([cell]), 1)
            access = (device.streams.host_work(), kind, self.memory["pinned"], runs, None)
            races = self.oracle.races(None, writes, {("pinned", cell)})
            return races, lambda: device.streams.access(*access)
        if action == "memset":
            to, value = (rng.choice(["device", "pinned"]), rng.randrange(CELLS)), rng.randrange(256)
            races = self.work(stream, None, to, value)
            if to[0] == "pinned" and not is_async:
                self.wait(stream)
            return races, lambda: device.memset(self.address(to), bytes([value]), 1, **how)
        names = rng.choice(list(HOST_WAITS))
        of, to = zip(names, rng.sample(range(CELLS), 2), strict=True)
        if (waits := HOST_WAITS[names][is_async]) == "before":
            self.wait(stream)
        races = self.work(stream, of, to, self.values[of])
        if waits == "after":
            self.wait(stream)
        ends = self.address(to), self.address(of)
        return races, lambda: device.memcpy(Direction.DEFAULT, *ends, 1, **how)


def test_the_host_waits_when_cudas_rules_say_so():
    lengths = []
    for seed in range(300):
        host = RandomHost(random.Random(seed))
        for length in range(60):
            races, call = host.any_call()
            if not races:
                call()
                continue
            with pytest.raises(Fault, match=r"\[race\]"):
                call()
            lengths.append(length)
            break
    assert len(lengths) > 200 and np.mean(lengths) > 10
