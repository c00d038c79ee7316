"""Whether an atomic follows the release that it reads itself, whichever block runs first."""

import pytest

import musair
from musair.interpreter import engine

from support.kernels import run, zeros

pytestmark = pytest.mark.both_engines

GLOBAL = "!musa.ptr<global>"
READ = f"%plain = simt.load %word_ptr : {GLOBAL} -> i32"
WRITE = f"simt.store %i0, %word_ptr : i32, {GLOBAL}"
VOLATILE_UPDATE = f"""%old = simt.load volatile %word_ptr : {GLOBAL} -> i32
  %new = arith.addi %old, %i2 : i32
  simt.store volatile %new, %word_ptr : i32, {GLOBAL}"""


def add(order=""):
    return f"%sum = simt.atomic add %word_ptr, %i1 {order} : {GLOBAL}, i32"


def until_set(operation):
    return f"""scf.while : () -> () {{
      %seen = {operation}
      %again = arith.cmpi ne, %seen, %i7 : i32
      scf.condition(%again)
    }} do {{
      scf.yield
    }}"""


def poll(order):
    return until_set(f"simt.load %word_ptr order {order} : {GLOBAL} -> i32")


SWAP = until_set(f"simt.atomic_cas %word_ptr, %i7, %i8 : {GLOBAL}, i32")
# What one block does to a word before it releases it, what the other does, and whether they race.
CASES = {
    "a write, an add": (WRITE, add(), True),
    "a write, an add that acquires": (WRITE, add("order acquire"), True),
    "a write, a poll": (WRITE, poll("acquire"), True),
    "a write, a swap that may fail": (WRITE, SWAP, True),
    "a volatile update, an add": (VOLATILE_UPDATE, add(), True),
    "a read, an add": (READ, add(), True),
    "a read, a swap that waits": (READ, SWAP, False),
    "a volatile update, a swap that waits": (VOLATILE_UPDATE, SWAP, False),
    "a read, an add after a poll": (READ, f"{poll('acquire')}\n{add()}", False),
    "a read, an add that acquires after a relaxed poll": (
        READ,
        f"{poll('relaxed')}\n{add('order acquire')}",
        False,
    ),
    "a read, and nothing that acquires": (READ, f"{poll('relaxed')}\n{add('order relaxed')}", True),
}


@pytest.mark.parametrize("releaser", [0, 1])
@pytest.mark.parametrize("name", CASES)
def test_the_word_that_is_released(name, releaser, monkeypatch):
    monkeypatch.setattr(engine, "BATCH_LANES", 1)
    before, other, races = CASES[name]
    body = f"""
  %releases = arith.cmpi eq, %t, %c{releaser} : index
  scf.if %releases {{
    {before}
    simt.fence device
    %last = simt.atomic exch %word_ptr, %i7 : {GLOBAL}, i32
  }} else {{
    {other}
  }}"""
    if races:
        with pytest.raises(musair.Fault, match=r"\[race\]"):
            run(body, {"word": zeros(1)}, grid=2, block=1)
    else:
        assert run(body, {"word": zeros(1)}, grid=2, block=1).word[0] == 8
