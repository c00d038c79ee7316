"""The checker's verdict on random programs equals a vector-clock oracle's, at any batch size."""

import os

import pytest
from hypothesis import HealthCheck, Phase, given, settings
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


SCOPES = st.sampled_from(["block", "device", "device", "device"])
# The accesses that a program has, and what may come between two of them.
THEMES = {
    "plain": (["read", "write", "write", "add"], "none barrier sync flag phase load store"),
    "orders": (["read", "write", "add", "add"], "none flag flag flag barrier"),
    "volatile": (
        ["read", "write", "volatile_read", "volatile_write", "volatile_update", "add"],
        "none none barrier sync flag",
    ),
    "thread_copies": (["read", "read", "write"], "copy copy copy barrier sync flag"),
}


@st.composite
def accesses(draw, actions, memory, block, span):
    action = draw(st.sampled_from(actions))
    start, by_thread = draw(st.sampled_from([(0, 0), (1, 0), (0, 1), (1, 1), (32, 1), (33, 0)]))
    by_block = draw(st.sampled_from([0, THREADS])) if memory == "g" else 0
    value = draw(st.sampled_from([0, 0, 7, 8]))
    return Statement(action, block, *span, memory, start, by_thread, by_block, value, draw(SCOPES))


@st.composite
def hand_overs(draw, first, second, key):
    """With fences, with orders, or with some of each."""

    def one_of(*orders):
        return draw(st.sampled_from(orders))

    def fence(threads, *orders):
        order = one_of(None, *orders)
        return (
            [] if order is None else [Statement("fence", *threads, scope=draw(SCOPES), order=order)]
        )

    polling = one_of("", "acquire", "relaxed")
    return [
        *fence(first, "", "", "release", "acquire"),
        Statement(
            "publish", *first, key=key, scope=draw(SCOPES), order=one_of("", "relaxed", "release")
        ),
        Statement(
            "poll", *second, key=key, scope=draw(SCOPES) if polling else "device", order=polling
        ),
        *fence(second, "", "acquire", "release"),
    ]


@st.composite
def thread_copies(draw):
    threads = None, *draw(SPANS)
    start, by_block = draw(st.sampled_from([0, 1, 32])), draw(st.sampled_from([0, THREADS]))
    commits = [Statement("copy_commit", *threads)] * draw(st.sampled_from([1, 1, 1, 0, 2]))
    wait = Statement("copy_wait", *threads, key=draw(st.sampled_from([0, 0, 1, None])))
    meeting = Statement(draw(st.sampled_from(["barrier", "warp_sync"])))
    ending = draw(st.sampled_from([[wait, meeting], [wait, meeting], [wait], [meeting, wait]]))
    return [Statement("copy_async", *threads, "g", start, 1, by_block), *commits, *ending]


@st.composite
def episodes(draw, theme, memory, key):
    """An access, some synchronisation that may or may not suit it, and another access."""
    actions, kinds = THEMES[theme]
    kind = draw(st.sampled_from(kinds.split()))
    a, b = draw(LANES), draw(LANES)
    blocks = [draw(SOME_BLOCK), draw(SOME_BLOCK)] if kind == "flag" else [None, None]
    first, second = (blocks[0], a, a), (blocks[1], b, b)
    copied = {"memory": "g", "start": draw(st.sampled_from([0, 32])), "by_block": THREADS}
    between = {
        "none": [],
        "barrier": [Statement("barrier")],
        "sync": [Statement("warp_sync", None, *draw(st.sampled_from([(0, 63), (0, 1), (1, 17)])))],
        "flag": draw(hand_overs(first, second, key)) if kind == "flag" else [],
        "copy": draw(thread_copies()) if kind == "copy" else [],
        "phase": [Statement("arrive", *first, key=key), Statement("wait", *second, key=key)],
        "load": [Statement("load", *first, key=key, **copied), Statement("wait", *second, key=key)],
        "store": [
            Statement("store", *first, **copied),
            Statement(draw(st.sampled_from(["store_wait", "flush"])), *second),
        ],
    }[kind]
    before, after = (
        draw(accesses(actions, memory, block, draw(st.just((lane, lane)) | SPANS)))
        for block, lane, _ in (first, second)
    )
    if kind == "flag" and draw(st.booleans()):
        # The same word, so that the verdict turns on the hand-over.
        before = before._replace(first=a, last=a, by_thread=0, by_block=0)
        after = after._replace(first=b, last=b, start=before.start, by_thread=0, by_block=0)
    return [before, *between, after]


@st.composite
def statement_lists(draw, theme):
    memory = draw(st.sampled_from(["s", "g"]))
    return [each for key in range(1, 6) for each in draw(episodes(theme, memory, key))]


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


@pytest.mark.parametrize("theme", THEMES)
def test_verdicts_match(theme):
    chosen = settings(
        max_examples=int(os.environ.get("MUSAIR_EXAMPLES", 30 if theme == "plain" else 6)),
        derandomize=True,
        deadline=None,
        # Shrinking a failure would take many minutes.
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    chosen(given(statement_lists(theme))(compare_verdicts))()


def compare_verdicts(statements):
    # Random programs nearly all race. So take what does not, and then that with one race added.
    clean, racy = [], None
    for statement in statements:
        if statement.action == "wait" and not any(
            each.key == statement.key and each.action in ("load", "arrive") for each in clean
        ):
            continue
        longer = [*clean, statement]
        if not has_race(longer):
            clean = longer
        elif has_race(longer, adds_hand_over=True):
            # The checker sees one order of the atomics, which may hide any other race.
            racy = longer
    with pytest.MonkeyPatch.context() as monkeypatch:
        assert verdicts(clean, monkeypatch) == [False] * 3, clean
        assert racy is None or verdicts(racy, monkeypatch) == [True] * 3, racy


def test_a_value_that_was_overwritten_still_races(monkeypatch):
    """The late write matches what memory holds, but not the write before that."""
    write = Statement("write", 0, 0, 0, "g")
    program = [write._replace(key=7), write._replace(key=8), write._replace(block=1, key=8)]
    assert has_race(program)
    assert verdicts(program, monkeypatch) == [True] * 3
    assert verdicts(program[1:], monkeypatch) == [False] * 3


@pytest.mark.parametrize(
    ("earlier", "write"),
    [
        ("read", "write"),
        ("add", "write"),
        ("volatile_read", "volatile_write"),
        ("volatile_write", "volatile_write"),
    ],
)
@pytest.mark.parametrize("memory", ["s", "g"])
def test_a_write_of_the_same_value_races_with_what_the_first_followed(
    earlier, write, memory, monkeypatch
):
    first = Statement(write, 0, 0, 0, memory, key=8)
    before, late = first._replace(action=earlier, key=7), first._replace(first=32, last=32)
    for program, races in [
        ([before, first, late], True),
        ([before, Statement("barrier"), first, late], False),
    ]:
        assert has_race(program) == races
        assert verdicts(program, monkeypatch) == [races] * 3


@pytest.mark.parametrize("reader", [0, 1, 2])
def test_a_write_of_the_same_value_must_follow_every_reader(reader, monkeypatch):
    """The first write follows three readers. The late one has heard from one of them."""
    late = Statement("write", 1, 0, 0, "g", key=8)
    program = [
        Statement("read", 0, 0, 2, "g"),
        Statement("publish", 0, reader, reader, key=1, order="release"),
        Statement("barrier"),
        late._replace(block=0),
        Statement("poll", 1, 0, 0, key=1),
        late,
    ]
    assert has_race(program)
    assert verdicts(program, monkeypatch) == [True] * 3
    program.insert(1, Statement("warp_sync"))
    assert not has_race(program)
    assert verdicts(program, monkeypatch) == [False] * 3
