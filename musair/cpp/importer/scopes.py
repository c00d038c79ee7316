"""Gives each local variable its scope: its slot stands where it is declared, until an `end`."""

from __future__ import annotations

from collections import defaultdict

from musair.cpp.importer import flow
from musair.cpp.importer.copies import accessed_operands
from musair.cpp.importer.ssa import DERIVED, Block, Cases, Edge, Function, Value, origin
from musair.cpp.importer.ssa.types import PTR

# Where clang notes which way a thread goes on, once the variables that it leaves have ended.
WAY_ON = "way on"


def _declarations(function: Function) -> dict[Value, tuple[Block, Value]]:
    """For each slot that has a `begin`, that and the last block which comes before every use.

    It is that of the `begin`, but for a temporary in one arm of a `?:`, which ends after both.
    """
    begins: dict[Value, list[tuple[Block, Value]]] = defaultdict(list)
    users: dict[Value, set[Block]] = defaultdict(set)
    for block in function.blocks:
        passed = [arg for edge in block.edges for arg in edge.args]
        for value in block.body:
            if value.op == "begin":
                begins[value.args[0]].append((block, value))
            passed += value.args
        for arg in passed:
            if arg.op == "slot":
                users[arg].add(block)
    dominance, found = flow.Dominance(function), {}
    for slot, ((home, begin), *others) in begins.items():
        if slot.op == "slot" and not others and "ubuf" not in function.marks.get(slot, ()):
            while not all(dominance.dominates(home, user) for user in users[slot]):
                home = dominance.tree.parents[home]
            found[slot] = home, begin
    return found


def _with_address_taken(function: Function) -> set[Value]:
    """Only these can be reached once they have ended."""
    taken = {arg for block in function.blocks for edge in block.edges for arg in edge.args}
    for value in (*function.values(), *(block.exit for block in function.blocks)):
        if value.op == "store":
            taken.add(value.args[0])
        elif value.op not in ("load", "begin", "end"):
            taken.update(value.args)
    return taken


def _way_on(block: Block, slot: Value, choice: Value) -> Edge | None:
    """The edge that is taken while `slot` holds `choice`."""
    if block.exit.op != "switch":
        return block.edges[0] if block.exit.op == "br" else None
    flag, cases = block.exit.args[0], block.exit.info_as(Cases).values
    if flag.op != "load" or flag.args[0] is not slot:
        return None
    return block.edges[cases.index(choice) + 1 if choice in cases else 0]


def _skip_cleanups(block: Block, slot: Value) -> None:
    """Gives a `break`, `continue` or `return` its own copy of the ends that it passes.

    clang leads all ways out of a scope through one block. Threads would meet there, and part again.
    """
    stores = [value for value in block.body if value.op == "store" and value.args[1] is slot]
    if not stores or (choice := stores[-1].args[0]).op != "const":
        return
    current, ends, passed = block, list[Value](), {block}
    while edge := _way_on(current, slot, choice):
        if current.exit.op == "switch":
            block.body += (Value("end", args=end.args, position=end.position) for end in ends)
            block.exit = Value("br", position=block.exit.position)
            block.edges, ends = [Edge(edge.target, list(edge.args))], []
        current = edge.target
        work = [v for v in current.body if not (v.op == "load" and v.args[0] is slot)]
        if current in passed or current.params or any(value.op != "end" for value in work):
            return
        passed.add(current)
        ends += work


def place_slots(function: Function) -> None:
    """For a function as it was read. One with no `begin` of its own stays at the start."""
    if not function.find("begin"):
        return
    declared, taken = _declarations(function), _with_address_taken(function)
    moved: set[Value] = set()
    for slot, (home, begin) in declared.items():
        slot.position = begin.position
        if begin in home.body:
            moved.add(begin)
        else:
            home.body.insert(0, early := Value("begin", args=[slot]))
            moved.add(early)

    ending = taken & declared.keys()
    for block in function.blocks:
        body: list[Value] = []
        for value in block.body:
            if value.op == "begin":
                body += value.args if value in moved else ()
            elif value.op == "end":
                body += [value] if value.args[0] in ending else ()
            elif value not in declared:
                body.append(value)
        block.body = body
        block.name = block.name.replace("cond.cleanup", "end")
    ways_on = [slot for slot, marks in function.marks.items() if WAY_ON in marks]
    is_rerouted = bool(ways_on)
    for block in function.blocks:
        first = block.edges[0].target if block.exit.op == "cond_br" else None
        # clang ends such a temporary only if it was made, which takes a branch.
        is_action = first is not None and first.name.startswith("cleanup.action")
        if first and is_action and all(value.op == "end" for value in first.body):
            block.body += first.body
            block.exit, block.edges = Value("br", position=block.exit.position), block.edges[1:]
            is_rerouted = True
        for slot in ways_on:
            _skip_cleanups(block, slot)
    if is_rerouted:
        flow.order_blocks(function)


def ending_at_return(function: Function) -> list[Value]:
    """The slots that live until it returns, such as those of its parameters."""
    slots = [value for value in function.blocks[0].body if value.op == "slot"]
    ended = {end.args[0] for end in function.find("end")} if slots else ()
    return [slot for slot in slots if slot not in ended]


def used_after_end(function: Function, among: set[Value]) -> set[Value]:
    """The slots that an access is seen to lead into, where they may have ended."""
    ended = among.intersection([end.args[0] for end in function.find("end")])
    if not ended:
        return ended
    bits = {slot: 1 << place for place, slot in enumerate(ended)}
    on_entry, found = dict.fromkeys(function.blocks, 0), set[Value]()
    pending = dict.fromkeys(reversed(function.blocks))
    while pending:
        block, _ = pending.popitem()
        dead = on_entry[block]
        for value in block.body:
            if value.op == "end":
                dead |= bits.get(value.args[0], 0)
            elif value.op == "slot":
                dead &= ~bits.get(value, 0)
            elif dead:
                for at in accessed_operands(value):
                    if dead & bits.get(slot := origin(value.args[at]), 0):
                        found.add(slot)
        for target in block.successors():
            if dead & ~on_entry[target]:
                on_entry[target] |= dead
                pending.setdefault(target)
    return found


def drop_needless_ends(function: Function, *, is_kernel: bool) -> None:
    """Leaves those of the slots that a pointer may outlive."""
    if not (ended := {end.args[0] for end in function.find("end")}):
        return
    leaving = function.passed_on()
    for value in function.values():
        if value.op not in (*DERIVED, "end", "musa.no_overlap"):
            accessed = accessed_operands(value)
            leaving += [
                a for at, a in enumerate(value.args) if a.type == PTR and at not in accessed
            ]
    needed = used_after_end(function, ended).union(map(origin, leaving))
    for block in function.blocks:
        block.body = [v for v in block.body if v.op != "end" or v.args[0] in needed]
        while is_kernel and not block.edges and block.body and block.body[-1].op == "end":
            block.body.pop()
