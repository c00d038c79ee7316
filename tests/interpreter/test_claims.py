"""What the checker only lists never conflicts, by a count of who has touched each cell."""

import random
import tracemalloc
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest

import musair
from musair.interpreter.checker.claims import Claims
from musair.interpreter.checker.history import History
from musair.interpreter.checker.launches import Watched
from musair.interpreter.checker.stamps import TIME_SHIFT
from musair.interpreter.lanes import Geometry
from musair.interpreter.observer import Agent, BufferAccess
from musair.interpreter.places import PlacedRuns, Places
from musair.runtime.shadow import AccessKind

from support.kernels import run, zeros
from support.sampling import sampled

THREADS, BYTES = 4, 64


def patterns(geometry, generator):
    """Sets of lanes, each with its places. Some are covered by those of all lanes."""
    found = []
    for lane in range(THREADS):
        found.append((geometry.everyone.subset(np.array([lane])), None))
    found.append((geometry.everyone, None))
    for index in ([0, 1, 2, 3], [0, 0, 1, 1], [3, 2, 1, 0], [1, 0, 3, 2]):
        whole = Places(np.array(index), 0, 3)
        whole.is_kept = True
        found.append((geometry.everyone, whole))
        lanes = geometry.everyone.subset(np.array(sorted(generator.sample(range(THREADS), 2))))
        part = Places(whole.index[lanes.index], 0, 3)
        part.cover, part.is_kept = (whole, geometry.everyone.index, 0), generator.random() < 0.5
        found.append((lanes, part))
    return found


@pytest.mark.parametrize("seed", sampled(range(8), [0]))
def test_listed_accesses_have_no_cell_in_common_with_a_write_of_another_thread(seed):
    generator, geometry, counts = random.Random(seed), Geometry(1, THREADS, 32), Counter()
    buffer, choices = SimpleNamespace(data=np.zeros(BYTES, np.uint8)), patterns(geometry, generator)
    batch = SimpleNamespace(first_block=0, geometry=geometry, instruction=None)
    for _ in range(300):
        history, touched = History(BYTES, blocks_are_unordered=False), set()
        watched = Watched(history, frozenset(), Claims(history, THREADS, is_shared=True))
        size = 8
        for time in range(1, 30):
            # A site that misses too often would stop offering its answers.
            batch.instruction, size = object(), size if generator.random() < 0.98 else 4
            (lanes, places), writes = generator.choice(choices), generator.random() < 0.5
            runs = PlacedRuns(places, generator.choice([0, 0, 1, 4]), size)
            kind, items = (AccessKind.WRITE, np.ones(1)) if writes else (AccessKind.READ, None)
            access = BufferAccess(kind, Agent.THREAD, buffer, lanes, runs, items)
            cells = np.broadcast_to(runs.items(), lanes.size).tolist()
            touched |= {(*each, writes) for each in zip(cells, lanes.index.tolist(), strict=True)}
            is_listed = watched.claims.admit(batch, access, runs, time << TIME_SHIFT)
            counts[is_listed] += 1
            if is_listed:
                writers = {(cell, lane) for cell, lane, wrote in touched if wrote}
                assert not any(a == b and x != y for a, x in writers for b, y, _ in touched)
            else:
                watched.hand_over()
            if not is_listed or generator.random() < 0.1:
                watched.raise_floor(time + 1 << TIME_SHIFT)
                touched.clear()
    assert min(counts[True], counts[False]) > 1000


PAIRS_WRITE_ONE_VALUE = """
  %s = simt.shared "s" : memref<64xi32, 3>
  %pair = arith.divui %t, %c2 : index
  memref.store %i1, %s[%pair] : memref<64xi32, 3>
  simt.barrier
"""


def test_a_race_is_found_after_threads_have_written_one_value_together():
    body = f"""{PAIRS_WRITE_ONE_VALUE}
  %reads = arith.cmpi eq, %lane_x, %i5 : i32
  scf.if %reads {{
    %found = memref.load %s[%c0] : memref<64xi32, 3>
    memref.store %found, %out[%c0] : $out
  }}
  %writes = arith.cmpi eq, %lane_x, %i1 : i32
  scf.if %writes {{
    memref.store %i7, %s[%c0] : memref<64xi32, 3>
  }}"""
    with pytest.raises(musair.Fault, match=r"write of element 0 .* is not ordered with a read"):
        run(body, {"out": zeros(1)})


def test_single_bytes_may_follow_words_that_threads_have_written_together():
    body = f"""{PAIRS_WRITE_ONE_VALUE}
  %start = musa.pointer_of %s[%c0] : memref<64xi32, 3> -> !musa.ptr<shared>
  %spread = arith.muli %t, %c8 : index
  %at = arith.xori %spread, %c8 : index
  %pointer = musa.ptr_add %start, %at : !musa.ptr<shared>, index
  %byte = arith.trunci %lane_x : i32 to i8
  simt.store %byte, %pointer : i8, !musa.ptr<shared>
  %found = simt.load %pointer : !musa.ptr<shared> -> i8
  memref.store %found, %out[%t] : $out"""
    assert run(body, {"out": zeros(32, dtype=np.int8)}).out.tolist() == list(range(32))


def test_the_list_counts_the_lanes_that_read_one_cell_together():
    geometry, history = Geometry(128, 256, 32), History(BYTES, blocks_are_unordered=True)
    claims, runs = Claims(history, 256, is_shared=False), PlacedRuns(None, 0, 4)
    batch = SimpleNamespace(first_block=0, geometry=geometry, instruction=None)
    tracemalloc.start()
    try:
        for time in range(1, 400):
            lanes = geometry.everyone.subset(np.arange(time, 32768))
            access = BufferAccess(AccessKind.READ, Agent.THREAD, None, lanes, runs)
            if not claims.admit(batch, access, runs, time << TIME_SHIFT):
                break
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < 16 << 20
