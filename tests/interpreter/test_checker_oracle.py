"""The checker's verdict on random programs equals a vector-clock oracle's, at any batch size."""

import os

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import musair
from musair.interpreter import engine
from musair.interpreter.checker import overflow

from support.race_oracle import BLOCKS, THREADS, Statement, has_race, to_ir

pytestmark = pytest.mark.both_engines

# Few threads and words, so that statements meet.
LANES = st.sampled_from([0, 1, 17, 32, 33])
SOME_BLOCK = st.sampled_from(range(BLOCKS))
SPANS = LANES.map(lambda lane: (lane, lane)) | st.sampled_from(
    [(0, 31), (32, 63), (0, 63), (0, 15)]
)


@st.composite
def accesses(draw, memory, block, span):
    action = draw(st.sampled_from(["read", "write", "write", "add"]))
    start, by_thread = draw(st.sampled_from([(0, 0), (1, 0), (0, 1), (1, 1), (32, 1), (33, 0)]))
    by_block = draw(st.sampled_from([0, THREADS])) if memory == "g" else 0
    value = draw(st.sampled_from([0, 0, 7, 8]))
    return Statement(action, block, *span, memory, start, by_thread, by_block, value)


@st.composite
def episodes(draw, memory, key):
    """An access, some synchronisation that may or may not suit it, and another access."""
    kind = draw(st.sampled_from(["none", "barrier", "sync", "flag", "phase", "load", "store"]))
    a, b = draw(LANES), draw(LANES)
    blocks = [draw(SOME_BLOCK), draw(SOME_BLOCK)] if kind == "flag" else [None, None]
    first, second = (blocks[0], a, a), (blocks[1], b, b)
    copied = {"memory": "g", "start": draw(st.sampled_from([0, 32])), "by_block": THREADS}
    between = {
        "none": [],
        "barrier": [Statement("barrier")],
        "sync": [Statement("warp_sync", None, *draw(st.sampled_from([(0, 63), (0, 1), (1, 17)])))],
        "flag": [
            Statement("fence", *first, key=draw(st.sampled_from(["block", "device", "device"]))),
            Statement("publish", *first, key=key),
            Statement("await", *second, key=key),
        ][draw(st.sampled_from([0, 0, 0, 1])) :],
        "phase": [Statement("arrive", *first, key=key), Statement("wait", *second, key=key)],
        "load": [Statement("load", *first, key=key, **copied), Statement("wait", *second, key=key)],
        "store": [
            Statement("store", *first, **copied),
            Statement(draw(st.sampled_from(["store_wait", "flush"])), *second),
        ],
    }[kind]
    before, after = (
        draw(accesses(memory, block, draw(st.just((lane, lane)) | SPANS)))
        for block, lane, _ in (first, second)
    )
    return [before, *between, after]


@st.composite
def statement_lists(draw):
    memory = draw(st.sampled_from(["s", "g"]))
    return [each for key in range(1, 6) for each in draw(episodes(memory, key))]


def verdicts(statements, monkeypatch):
    program = musair.compile(to_ir(statements))
    found = []
    for blocks in (1, 2, BLOCKS):
        monkeypatch.setattr(engine, "BATCH_LANES", blocks * THREADS)
        # Small limits take the paths that otherwise need millions of accesses.
        monkeypatch.setattr(overflow, "_MOST_UNSORTED", 4 if blocks == 2 else 1 << 20)
        try:
            program()
            found.append(False)
        except musair.Fault as fault:
            assert fault.kind in ("race", "async-hazard"), fault
            found.append(True)
    return found


@settings(
    max_examples=int(os.environ.get("MUSAIR_EXAMPLES", 30)),
    derandomize=True,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(statement_lists())
def test_verdicts_match(statements):
    # Random programs nearly all race. So take what does not, and then that with one race added.
    clean, racy = [], None
    for statement in statements:
        if statement.action == "wait" and not any(
            each.key == statement.key and each.action in ("load", "arrive") for each in clean
        ):
            continue
        if has_race([*clean, statement]):
            racy = [*clean, statement]
        else:
            clean.append(statement)
    with pytest.MonkeyPatch.context() as monkeypatch:
        assert verdicts(clean, monkeypatch) == [False] * 3
        assert racy is None or verdicts(racy, monkeypatch) == [True] * 3


def test_a_value_that_was_overwritten_still_races(monkeypatch):
    """The late write matches what memory holds, but not the write before that."""
    write = Statement("write", 0, 0, 0, "g")
    program = [write._replace(key=7), write._replace(key=8), write._replace(block=1, key=8)]
    assert has_race(program)
    assert verdicts(program, monkeypatch) == [True] * 3
    assert verdicts(program[1:], monkeypatch) == [False] * 3
