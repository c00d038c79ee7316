"""The check of races between streams, against a graph of all that was ever issued."""

import random

import numpy as np
import pytest

from musair.diagnostics import Fault
from musair.dialects.musa import Space
from musair.runtime import footprints
from musair.runtime.arrays import Runs
from musair.runtime.memory import AddressSpace, Source
from musair.runtime.options import RunOptions
from musair.runtime.ordering import Mark
from musair.runtime.reporter import Reporter
from musair.runtime.shadow import AccessKind
from musair.runtime.streams import Streams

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
    return Runs(np.array(starts), size), {at + i for at in starts for i in range(size)}


@pytest.mark.parametrize("seed", range(12))
def test_verdicts_agree(seed, monkeypatch):
    monkeypatch.setattr(footprints, "_SPARE_SITES", 2)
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
