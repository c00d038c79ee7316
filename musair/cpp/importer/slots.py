"""Turns local variables into values, member by member.

LLVM's own pass would replace an uninitialised variable by whatever suits it. Here it becomes an
`undef` value that the checker follows.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

from musair.cpp.importer import flow
from musair.cpp.importer.copies import pointers_of, split_access
from musair.cpp.importer.scopes import used_after_end
from musair.cpp.importer.ssa import Block, Function, Value, base_and_offset
from musair.cpp.importer.ssa.types import I64, PTR, Scalar, Type, is_leaf

# The marks of a slot that is not to become a value, and of one that is only if no part of it can be
# read unset. In memory, a report names the very read.
IN_MEMORY, IF_SET = "in memory", "if set"


@dataclass(eq=False, slots=True)
class _Part:
    """A scalar or vector in a slot. `steady` is the store that gives it its only value, if any."""

    slot: Value
    type: Type
    first_read: Value | None = None
    steady: Value | None = None


# For each access, the slots that it leads into, with the offset.
_Accesses = list[tuple[Value, Value, int]]


def _private(function: Function) -> tuple[set[Value], _Accesses]:
    """The slots that are only accessed at constant offsets, and whose address goes nowhere."""
    if not (slots := set(function.find("slot"))):
        return slots, []
    places, accesses = {slot: (slot, 0) for slot in slots}, _Accesses()
    pointers = places.keys()
    for value in function.values():
        if pointers.isdisjoint(value.args) or value.op == "end":
            continue
        if value.op == "add" and value.args[1].op == "const":
            slot, offset = places[value.args[0]]
            places[value] = slot, offset + value.args[1].signed
            continue
        accessed = pointers_of(value)
        for at, arg in enumerate(value.args):
            if arg in places and at in accessed:
                accesses.append((value, *places[arg]))
            elif arg in places:
                slots.discard(places[arg][0])
    slots.difference_update([places[arg][0] for arg in function.passed_on() if arg in places])
    return slots, accesses


def private_slots(function: Function) -> set[Value]:
    return _private(function)[0]


def _accessed_type(access: Value) -> Type:
    return access.type if access.op == "load" else access.args[0].type


def _is_of_scalar(access: Value) -> bool:
    return access.op in ("load", "store") and isinstance(_accessed_type(access), Scalar)


def _convertible(first: Type, second: Type) -> bool:
    if isinstance(first, Scalar) and isinstance(second, Scalar):
        return first.bits == second.bits
    return first == second


def _parts(accesses: _Accesses) -> dict[Value, _Part]:
    """What each access touches, for the slots in which no two parts overlap."""
    layouts: dict[Value, dict[int, _Part]] = defaultdict(dict)
    kept = set()
    for access, slot, offset in accesses:
        if access.op not in ("load", "store") or not is_leaf(type := _accessed_type(access)):
            kept.add(slot)
            continue
        if offset not in (layout := layouts[slot]):
            layout[offset] = _Part(slot, type)
        # A stray access stays in memory, where the checker reports it.
        fits = 0 <= offset <= slot.storage.type.size - type.size
        aligned = offset % access.access.alignment == 0
        if not (fits and aligned and _convertible(layout[offset].type, type)):
            kept.add(slot)
    for slot, layout in layouts.items():
        if any(start + layout[start].type.size > end for start, end in pairwise(sorted(layout))):
            kept.add(slot)
    return {access: layouts[slot][offset] for access, slot, offset in accesses if slot not in kept}


def _converted(value: Value, type: Type, user: Value, body: list[Value]) -> Value:
    def cast(op: str, source: Value, result: Type) -> Value:
        body.append(Value(op, result, [source], position=user.position))
        return body[-1]

    if value.type == PTR:
        value = cast("musa.ptr_to_int", value, I64)
    if value.type != (bits := I64 if type == PTR else type):
        value = cast("arith.bitcast", value, bits)
    return cast("musa.int_to_ptr", value, PTR) if type == PTR else value


def _note_uses(function: Function, parts: dict[Value, _Part]) -> None:
    """A part is steady if its one store follows its slot in one block, before any load."""
    written = set()
    for block in function.blocks:
        declared = set()
        for value in block.body:
            if value.op == "slot":
                declared.add(value)
            elif value in parts:
                part = parts[value]
                if value.op == "load":
                    part.first_read = part.first_read or value
                else:
                    is_first = part not in written and part.first_read is None
                    part.steady = value if is_first and part.slot in declared else None
                    written.add(part)


def _live_on_entry(
    function: Function, parts: dict[Value, _Part], by_slot: dict[Value, list[_Part]]
) -> dict[Block, set[_Part]]:
    """Steady parts are left out."""
    live: dict[Block, set[_Part]] = {block: set() for block in function.blocks}
    written: dict[Block, set[_Part]] = {block: set() for block in function.blocks}
    for block in function.blocks:
        for value in block.body:
            if value in by_slot:
                written[block].update(by_slot[value])
            elif (part := parts.get(value)) and not part.steady and part not in written[block]:
                (live if value.op == "load" else written)[block].add(part)
    changed = True
    while changed:
        changed = False
        for block in reversed(function.blocks):
            for edge in block.edges:
                if more := live[edge.target] - written[block] - live[block]:
                    live[block] |= more
                    changed = True
    return live


def _fresh(op: str, part: _Part) -> Value:
    assert part.first_read is not None
    return Value(op, part.type, position=part.first_read.position, name=part.slot.name)


def _rename(function: Function, parts: dict[Value, _Part]) -> None:
    _note_uses(function, parts)
    rank = {part: index for index, part in enumerate(dict.fromkeys(parts.values()))}
    by_slot: dict[Value, list[_Part]] = {}
    for part in rank:
        if part.first_read and not part.steady:
            by_slot.setdefault(part.slot, []).append(part)
    has_joins = by_slot and len(function.blocks) > 1
    live = _live_on_entry(function, parts, by_slot) if has_joins else defaultdict(set)
    incoming = flow.incoming_edges(function)
    steady: dict[_Part, Value] = {}
    at_exit: dict[Block, dict[_Part, Value]] = {}
    joins: list[tuple[Block, list[_Part]]] = []
    for block in function.blocks:
        if len(sources := incoming[block]) == 1:
            held = {part: at_exit[sources[0][0]][part] for part in live[block]}
        else:
            held = {p: _fresh("param", p) for p in sorted(live[block], key=rank.__getitem__)}
            block.params += held.values()
            joins.append((block, list(held)))
        body: list[Value] = []
        for value in block.body:
            if value not in parts:
                body.append(value)
                if value in by_slot:
                    held |= {part: _fresh("undef", part) for part in by_slot[value]}
                continue
            part = parts[value]
            known = steady if part.steady else held
            if value.op == "load":
                value.replacement = known[part]
                if part.type != value.type:
                    value.replacement = _converted(known[part], value.type, value, body)
                continue
            if (stored := value.args[0].current()).type != part.type:
                stored = _converted(stored, part.type, value, body)
            if stored.op not in ("const", "address"):
                stored.name = stored.name or part.slot.name
            known[part] = stored
        block.body, at_exit[block] = body, held
    for block, carried in joins:
        for source, edge in incoming[block]:
            edge.args += [at_exit[source][part] for part in carried]


def promote_scalars(function: Function) -> None:
    """Takes the slots that are only loaded and stored whole, which need no folding first.

    Half of what clang prints is about those.
    """
    slots = {
        s: _Part(s, t) for s in function.find("slot") if isinstance(t := s.storage.type, Scalar)
    }
    if not slots:
        return
    parts, kept = {}, set(function.passed_on())
    for value in function.values():
        if value.op == "load":
            pointer, type = value.args[0], value.type
        elif value.op == "store":
            stored, pointer = value.args
            type = stored.type
            kept.add(stored)
        else:
            kept.update(value.args)
            continue
        if pointer in slots:
            parts[value] = part = slots[pointer]
            if part.type is not type:
                kept.add(pointer)
    if not kept.isdisjoint(slots):
        parts = {access: part for access, part in parts.items() if part.slot not in kept}
    _rename(function, parts)


def promote_slots(function: Function) -> bool:
    """Says whether anything changed. A second round may do more, since slots hold pointers."""
    slots, accesses = _private(function)
    slots = {slot for slot in slots if IN_MEMORY not in function.marks.get(slot, ())}
    # One that is used after its end stays in memory, where the checker reports it.
    if not slots or not (slots := slots - used_after_end(function, slots)):
        return False
    accesses = [each for each in accesses if each[1] in slots]
    wide = dict.fromkeys(access for access, _, _ in accesses if not _is_of_scalar(access))
    if pieces := {v: found for v in wide if (found := split_access(v, slots)) is not None}:
        for block in function.blocks:
            block.body = [each for value in block.body for each in pieces.get(value, (value,))]
        places = (
            (value, *base_and_offset(value.args[at]))
            for value in function.values()
            for at in pointers_of(value)
        )
        accesses = [each for each in places if each[1] in slots]
    parts = _parts(accesses)
    if wary := {slot for slot in slots if IF_SET in function.marks.get(slot, ())}:
        unset = wary & {p.slot for p in _live_on_entry(function, parts, {})[function.blocks[0]]}
        parts = {access: part for access, part in parts.items() if part.slot not in unset}
    if parts:
        _rename(function, parts)
    return bool(pieces or parts)
