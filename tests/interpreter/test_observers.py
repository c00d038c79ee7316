"""Any number of observers watch a launch, beside the checker."""

from collections import Counter
from functools import partial

import pytest

import musair
from musair.diagnostics import Fault
from musair.dialects import ref
from musair.interpreter import engine
from musair.interpreter.observer import Observer

from support.kernels import source, zeros

# The first 8 threads of the grid store before the barrier.
BODY = """
  %is_early = arith.cmpi ult, %tid, %i8 : i32
  scf.if %is_early {
    memref.store %tid, %out[%t] : $out
  }
  simt.barrier
  %x = memref.load %out[%t] : $out
  memref.store %x, %out[%t] : $out"""


class Tally(Observer):
    def __init__(self, counts, batch):
        self.counts, self.batch = counts, batch

    def enter_block(self, basic_block, lanes):
        stores = sum(isinstance(each.op, ref.StoreOp) for each in basic_block.instructions)
        self.counts["stores entered"] += stores * lanes.size

    def access(self, access):
        self.counts[access.kind.value] += access.lanes.size

    def block_barrier(self, lanes):
        self.counts["at the barrier"] += lanes.size

    def finish(self):
        self.counts["blocks"] += self.batch.geometry.blocks


@pytest.fixture
def tallies(monkeypatch):
    tallies = Counter(), Counter()
    watches = [partial(Tally, counts) for counts in tallies]
    monkeypatch.setattr(engine, "Interpreter", partial(engine.Interpreter, watches))
    # Two blocks a batch.
    monkeypatch.setattr(engine, "BATCH_LANES", 64)
    return tallies


@pytest.mark.parametrize("check", [True, False])
def test_two_observers_both_see_a_run(tallies, check):
    musair.compile(source(BODY, {"out": zeros(96)}, grid=3), check=check)(zeros(96))
    expected = {"stores entered": 104, "write": 104, "read": 96, "at the barrier": 96, "blocks": 3}
    assert tallies == (expected, expected)


def test_the_checker_still_watches_beside_them(tallies):
    racing = f"{BODY}\nmemref.store %tid, %out[%c0] : $out"
    with pytest.raises(Fault, match="race"):
        musair.compile(source(racing, {"out": zeros(32)}))(zeros(32))
    assert tallies[0]["read"] == 32
