"""Small random programs, and a slow vector-clock verdict on them that shares no code with musair.

A program is a list of statements. The oracle runs each for all its threads before the next, gives
every thread, copy and store a clock entry of its own, and compares every pair of accesses.
"""

import re
from collections import defaultdict
from typing import NamedTuple

BLOCKS, THREADS, WARP = 3, 64, 32
WORDS = {"s": THREADS, "g": BLOCKS * THREADS}
COPIED_WORDS = 8
READS = {"read", "poll", "volatile_read"}
INCREMENTS = ("add", "volatile_update")
ACCESSES = ("read", "write", "volatile_read", "volatile_write", *INCREMENTS)
EVERYONE = [(block, thread) for block in range(BLOCKS) for thread in range(THREADS)]


class Statement(NamedTuple):
    """Threads `first` to `last` of one block, or of all if `block` is None, do `action`.

    An access is at word (`start` + `by_thread` * thread + `by_block` * block) of `memory`.
    `key` is a stored value (0 for one of the thread's own), a flag, a barrier id, or the number of
    groups that a wait leaves. `scope` and `order` are those of an atomic or a fence.
    """

    action: str
    block: int | None = None
    first: int = 0
    last: int = THREADS - 1
    memory: str = "s"
    start: int = 0
    by_thread: int = 0
    by_block: int = 0
    key: int | None = 0
    scope: str = "device"
    order: str = ""

    def threads(self):
        blocks = range(BLOCKS) if self.block is None else [self.block]
        return [(b, t) for b in blocks for t in range(self.first, self.last + 1)]

    def word(self, block, thread):
        return (self.start + self.by_thread * thread + self.by_block * block) % WORDS[self.memory]


def own_value(number, block, thread):
    return 1000 * (number + 1) + THREADS * block + thread


def joined(*clocks):
    result = {}
    for clock in {id(clock): clock for clock in clocks}.values():
        for actor, time in clock.items():
            result[actor] = max(time, result.get(actor, 0))
    return result


def warp_of(block, thread):
    return [(block, thread // WARP * WARP + lane) for lane in range(WARP)]


class Access(NamedTuple):
    """`kind` is a plain, volatile or atomic action, or "poll"."""

    actor: tuple
    kind: str
    value: int | None = None
    scope: str = "device"


def conflict(a, b):
    """At least one of them writes."""
    kinds = {a.kind, b.kind}
    if a.actor == b.actor:
        return False
    if kinds in ({"write"}, {"volatile_write"}) and a.value == b.value:
        return False
    if kinds & {"read", "write"}:
        return True
    if kinds <= {"add", "poll"}:
        return "block" in (a.scope, b.scope) and a.actor[0] != b.actor[0]
    return (a.actor[0], a.actor[1] // WARP) != (b.actor[0], b.actor[1] // WARP)


def releases(order):
    return order in ("release", "acq_rel")


class Oracle:
    def __init__(self, program, adds_hand_over=False):
        self.adds_hand_over = adds_hand_over
        # A volatile store to memory that atomics use may be a flag, and so counts as one of them.
        self.atomic_memories = {each.memory for each in program if each.action == "add"}
        self.time = 1
        # Clocks are never changed in place, and leave out the thread's own entry.
        self.known = {each: {} for each in EVERYONE}
        self.fenced = {scope: dict(self.known) for scope in ("block", "device")}
        # What relaxed polls have seen, for a fence to acquire.
        self.observed = dict(self.known)
        # For each thread, its groups of copies. The last is still open.
        self.groups = defaultdict(lambda: [[]])
        self.values = {}
        self.accesses = defaultdict(lambda: defaultdict(list))
        self.released = {}
        self.stores = defaultdict(list)
        self.has_race = False

    def clock_of(self, threads):
        return joined(*(self.known[each] for each in threads), dict.fromkeys(threads, self.time))

    def teach(self, threads, clock):
        merged = {}
        for each in threads:
            own = self.known[each]
            if id(own) not in merged:
                merged[id(own)] = own, joined(own, clock)
            self.known[each] = merged[id(own)][1]

    def meet(self, threads):
        self.teach(threads, self.clock_of(threads))
        for fenced in (*self.fenced.values(), self.observed):
            fenced.update(dict.fromkeys(threads, joined(*(fenced[each] for each in threads))))

    def access(self, clock, cell, access):
        kinds = self.accesses[cell].keys() - (READS if access.kind in READS else set())
        for other, time in (each for kind in kinds for each in self.accesses[cell][kind]):
            # Lanes keep in step from one volatile access to the next, but not within one.
            is_at_once = time == self.time and (
                access.kind == "volatile_update"
                or (access.kind == "volatile_write" and access.value != other.value)
            )
            if is_at_once or (clock.get(other.actor, 0) < time and conflict(access, other)):
                self.has_race = True
        self.accesses[cell][access.kind].append((access, self.time))
        old = self.values.get(cell, 0)
        self.values[cell] = (
            old + (access.kind in INCREMENTS) if access.value is None else access.value
        )
        return old

    def fence(self, me, statement):
        if statement.order not in ("release", "relaxed"):
            self.teach([me], self.observed[me])
        if not statement.order or releases(statement.order):
            for scope in {"block", statement.scope}:
                self.fenced[scope][me] = self.clock_of([me])

    def publish(self, me, statement):
        self.access(self.known[me], statement.key, Access(me, "add", scope=statement.scope))
        clocks = {scope: fenced[me] for scope, fenced in self.fenced.items()}
        if releases(statement.order):
            clocks = dict.fromkeys(clocks, self.clock_of([me]))
        self.released[statement.key] = me[0], clocks

    def poll(self, me, statement):
        self.access(self.known[me], statement.key, Access(me, "poll", scope=statement.scope))
        block, clocks = self.released[statement.key]
        clock = clocks["block" if block == me[0] else "device"]
        if statement.order == "relaxed":
            self.observed[me] = joined(self.observed[me], clock)
        else:
            self.teach([me], clock)

    def hand_over(self, me, cell):
        """The most that an add can acquire and release, whatever its scope."""
        found, fenced = self.released.get(cell, {}), self.fenced["block"][me]
        if found:
            self.teach([me], found)
        if fenced:
            self.released[cell] = joined(found, fenced, {me: self.time})

    def copy_async(self, number, statement, me):
        word, clock, actor = statement.word(*me), self.clock_of([me]), ("copy", number, *me)
        value = self.access(clock, ("g", 0, word), Access(actor, "read"))
        self.access(clock, ("s", me[0], word % THREADS), Access(actor, "write", value))
        self.groups[me][-1].append(actor)

    def copy_wait(self, me, pending):
        ended = self.groups[me] if pending is None else self.groups[me][: -1 - pending]
        self.teach([me], {actor: self.time for group in ended for actor in group})

    def run(self, number, statement):
        self.time += 1
        action, key = statement.action, statement.key
        if action in ("barrier", "warp_sync"):
            parties = defaultdict(list)
            for block, thread in statement.threads():
                parties[block, thread // WARP * (action == "warp_sync")].append((block, thread))
            for party in parties.values():
                self.meet(party)
            return
        for me in statement.threads():
            block, warp = me[0], warp_of(*me)
            cell = statement.memory, block * (statement.memory == "s"), statement.word(*me)
            if action in ACCESSES:
                value = (key or own_value(number, *me)) if action.endswith("write") else None
                is_flag = action == "volatile_write" and statement.memory in self.atomic_memories
                scope = statement.scope if action == "add" else "device"
                self.access(
                    self.known[me], cell, Access(me, "add" if is_flag else action, value, scope)
                )
                if self.adds_hand_over and (action == "add" or is_flag):
                    self.hand_over(me, cell)
            elif action in ("fence", "publish", "poll"):
                getattr(self, action)(me, statement)
            elif action == "copy_async":
                self.copy_async(number, statement, me)
            elif action == "copy_commit":
                self.groups[me].append([])
            elif action == "copy_wait":
                self.copy_wait(me, key)
            elif action == "arrive":
                self.released[key, block] = self.clock_of(warp)
            elif action == "wait":
                self.teach(warp, self.released[key, block])
            elif action in ("load", "store"):
                self.copy(number, statement, me)
            else:
                for reads, writes, clock in self.stores[warp[0]]:
                    ended = [reads, writes] if action == "flush" else [reads]
                    self.teach(warp, clock | dict.fromkeys(ended, self.time))

    def copy(self, number, statement, me):
        block, clock = me[0], self.clock_of(warp_of(*me))
        reads, writes = ("reads", number, block), ("writes", number, block)
        for word in range(COPIED_WORDS):
            cells = [
                ("g", 0, statement.word(*me) + word),
                ("s", block, statement.start % THREADS + word),
            ]
            source, destination = cells if statement.action == "load" else cells[::-1]
            value = self.access(clock, source, Access(reads, "read"))
            self.access(clock, destination, Access(writes, "write", value))
        if statement.action == "load":
            self.released[statement.key, block] = clock | dict.fromkeys([reads, writes], self.time)
        else:
            self.stores[warp_of(*me)[0]].append((reads, writes, clock))


def has_race(program, *, adds_hand_over=False):
    """An add that happens to follow a fenced one acquires it, but only in that run."""
    oracle = Oracle(program, adds_hand_over)
    for number, statement in enumerate(program):
        oracle.run(number, statement)
    return oracle.has_race


_POINTER = {"s": "!musa.ptr<shared>", "g": "!musa.ptr<global>"}
_BODIES = {
    "read": "%x = simt.load %p : {pointer} -> i32",
    "write": "simt.store %{value}, %p : i32, {pointer}",
    "add": "%x = simt.atomic add %p, %c1 scope {scope} : {pointer}, i32",
    "volatile_read": "%x = simt.load volatile %p : {pointer} -> i32",
    "volatile_write": "simt.store volatile %{value}, %p : i32, {pointer}",
    "volatile_update": """%x = simt.load volatile %p : {pointer} -> i32
      %y = arith.addi %x, %c1 : i32
      simt.store volatile %y, %p : i32, {pointer}""",
    "copy_async": """%6 = arith.remui %5, %c256 : i32
      %cell = musa.ptr_add %s, %6 : !musa.ptr<shared>, i32
      simt.copy_async %cell, %p bytes 4""",
    "copy_commit": "simt.copy_commit",
    "copy_wait": "simt.copy_wait {pending}",
    "warp_sync": "simt.warp_sync %c{mask}",
    "fence": "simt.fence {scope} {order}",
    "publish": "%x = simt.atomic exch %flag, %c1 scope {scope} {order} : !musa.ptr<global>, i32",
    "poll": """scf.while : () -> () {{
        %x = simt.load {polled} : !musa.ptr<global> -> i32
        %unset = arith.cmpi eq, %x, %c0 : i32
        scf.condition(%unset)
      }} do {{
        scf.yield
      }}""",
    "arrive": "%x = tme.barrier_arrive %c{key}",
    "wait": "tme.barrier_wait %c{key} phase %c0",
    "load": "tme.load_bulk %tile, %p bytes %c32 barrier %c{key}\n%x = tme.barrier_arrive %c{key}",
    "store": "tme.store_bulk %tile, %p bytes %c32",
    "store_wait": "tme.store_commit\ntme.store_wait",
    "flush": "tme.flush_l2",
}


def _statement_text(number, s):
    if s.action == "barrier":
        return "simt.barrier"
    lanes = range(s.first, s.last + 1)
    mask = sum({1 << lane % WARP for lane in lanes})
    value = f"c{s.key}" if s.key else "own"
    order = s.order and f"order {s.order}"
    body = _BODIES[s.action].format(
        pointer=_POINTER[s.memory],
        value=value,
        mask=mask,
        key=s.key,
        scope=s.scope,
        order=order,
        polled=f"%flag scope {s.scope} {order}" if order else "volatile %flag",
        pending="" if s.key is None else f"pending {s.key}",
    )
    flag = s.key * 4 if s.action in ("publish", "poll") else 0
    is_block = "%true" if s.block is None else f"%is_block{s.block}"
    return f"""
    %low{number} = arith.cmpi sge, %t, %c{s.first} : i32
    %high{number} = arith.cmpi sle, %t, %c{s.last} : i32
    %in{number} = arith.andi %low{number}, %high{number} : i1
    %go{number} = arith.andi %in{number}, {is_block} : i1
    scf.if %go{number} {{
      %0 = arith.muli %t, %c{s.by_thread} : i32
      %1 = arith.muli %b, %c{s.by_block} : i32
      %2 = arith.addi %0, %1 : i32
      %3 = arith.addi %2, %c{s.start} : i32
      %4 = arith.remui %3, %c{WORDS[s.memory]} : i32
      %5 = arith.muli %4, %c4 : i32
      %p = musa.ptr_add %{s.memory}, %5 : {_POINTER[s.memory]}, i32
      %tile = musa.ptr_add %s, %c{s.start % THREADS * 4} : !musa.ptr<shared>, i32
      %flag = musa.ptr_add %flags, %c{flag} : !musa.ptr<global>, i32
      %own = arith.addi %id, %c{own_value(number, 0, 0)} : i32
      {body}
    }}"""


def to_ir(program):
    ids = [s.key for s in program if s.action in ("arrive", "load")]
    body = f"""
    %t = simt.thread_id x : i32
    %b = simt.block_id x : i32
    %true = arith.constant true
    {" ".join(f"%is_block{b} = arith.cmpi eq, %b, %c{b} : i32" for b in range(BLOCKS))}
    %first = arith.muli %b, %c{THREADS} : i32
    %id = arith.addi %first, %t : i32
    %shared = simt.shared : memref<{THREADS}xi32, 3>
    %s = musa.pointer_of %shared : memref<{THREADS}xi32, 3> -> !musa.ptr<shared>
    %index = simt.thread_id x : index
    memref.store %c0, %shared[%index] : memref<{THREADS}xi32, 3>
    %is_first = arith.cmpi eq, %t, %c0 : i32
    scf.if %is_first {{
      {" ".join(f"tme.barrier_init %c{each} warps %c1" for each in ids)}
    }}
    simt.barrier
    {chr(10).join(_statement_text(number, each) for number, each in enumerate(program))}"""
    numbers = sorted(set(re.findall(r"%c(\d+)", body)))
    return f"""
simt.kernel @test(%g: !musa.ptr<global>, %flags: !musa.ptr<global>) {{
    {" ".join(f"%c{n} = arith.constant {n} : i32" for n in numbers)}
    {body}
    // No block may end with a copy in flight.
    simt.copy_wait
    tme.flush_l2
    simt.return
}}
func.func @main() {{
  %size = arith.constant {4 * WORDS["g"]} : index
  %zero = arith.constant 0 : i8
  %g = musa.malloc(%size) : !musa.ptr<global>
  %flags = musa.malloc(%size) : !musa.ptr<global>
  musa.memset %g, %zero bytes %size : !musa.ptr<global>
  musa.memset %flags, %zero bytes %size : !musa.ptr<global>
  musa.launch @test grid [{BLOCKS}] block [{THREADS}]
      args(%g, %flags : !musa.ptr<global>, !musa.ptr<global>)
  return
}}"""
