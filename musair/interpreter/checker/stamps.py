"""Who made an access and when, packed into one integer: time, then block, then actor.

Time counts the events of a launch. An actor is a thread, or something asynchronous in its block.
"""

from enum import IntEnum

from musair.diagnostics import Actor, Position
from musair.runtime.image import Extents, unravel

BLOCK_SHIFT = 11
TIME_SHIFT = 35
ACTOR_MASK = (1 << BLOCK_SHIFT) - 1
# The block and the actor.
WHO_MASK = (1 << TIME_SHIFT) - 1
MAX_BLOCKS = 1 << (TIME_SHIFT - BLOCK_SHIFT)
MAX_TIME = (1 << (63 - TIME_SHIFT)) - 1


class FirstActor(IntEnum):
    """Where the numbers of each kind of actor start."""

    THREAD = 0
    # One for each async barrier, since a wait on it is what ends a load.
    LOAD = 1024
    # Two for each warp, since a store's reads end before its writes.
    STORE_READ = 1088
    STORE_WRITE = 1120
    # One for each squad.
    MULTIPLY = 1152


def kind_of(stamp: int) -> FirstActor:
    return max(first for first in FirstActor if first <= stamp & ACTOR_MASK)


def block_of(stamp: int) -> int:
    return (stamp & WHO_MASK) >> BLOCK_SHIFT


def identify(
    kernel: str, grid: Extents, block: Extents, who: int, position: Position | None
) -> Actor:
    is_thread = kind_of(who) is FirstActor.THREAD
    thread = unravel(who & ACTOR_MASK, block) if is_thread else None
    return Actor(kernel, unravel(block_of(who), grid), thread, position)
