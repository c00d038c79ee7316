"""Turns local variables into values, member by member.

LLVM's own pass would replace an uninitialised variable by whatever suits it. Here it becomes an
`undef` value that the checker follows.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from musair.cpp.importer import flow
from musair.cpp.importer.copies import pointers_of, split_access
from musair.cpp.importer.scopes import used_after_end
from musair.cpp.importer.ssa import Block, Function, Value, base_and_offset
from musair.cpp.importer.ssa.types import I64, PTR, Scalar, Type, is_leaf


class _Part(NamedTuple):
    slot: Value
    offset: int
    type: Type


def private_slots(function: Function) -> set[Value]:
    """The slots that are only accessed at constant offsets, and whose address goes nowhere."""
    slots = {value for value in function.values() if value.op == "slot"}
    for block in function.blocks:
        escaping = [*block.exit.args, *(arg for edge in block.edges for arg in edge.args)]
        for value in block.body:
            if value.op != "end" and (value.op != "add" or value.args[1].op != "const"):
                accessed = pointers_of(value)
                escaping += (arg for at, arg in enumerate(value.args) if at not in accessed)
        slots.difference_update(base_and_offset(arg)[0] for arg in escaping)
    return slots


def _accesses(function: Function, slots: set[Value]) -> Iterator[tuple[Value, Value, int]]:
    for value in function.values():
        for index in pointers_of(value):
            slot, offset = base_and_offset(value.args[index])
            if slot in slots:
                yield value, slot, offset


def _accessed_type(access: Value) -> Type:
    return access.type if access.op == "load" else access.args[0].type


def _convertible(first: Type, second: Type) -> bool:
    both_scalars = isinstance(first, Scalar) and isinstance(second, Scalar)
    return first == second or (both_scalars and vars(first)["bits"] == vars(second)["bits"])


def _parts(function: Function, slots: set[Value]) -> dict[Value, _Part]:
    """What each access touches, for the slots in which no two parts overlap."""
    accesses = list(_accesses(function, slots))
    layouts: dict[Value, dict[int, Type]] = defaultdict(dict)
    kept = set()
    for access, slot, offset in accesses:
        if access.op not in ("load", "store") or not is_leaf(type := _accessed_type(access)):
            kept.add(slot)
            continue
        # A stray access stays in memory, where the checker reports it.
        fits = 0 <= offset <= slot.storage.type.size - type.size
        aligned = offset % access.access.alignment == 0
        if not (fits and aligned and _convertible(layouts[slot].setdefault(offset, type), type)):
            kept.add(slot)
    for slot, layout in layouts.items():
        if any(
            start + layout[start].size > following for start, following in pairwise(sorted(layout))
        ):
            kept.add(slot)
    return {
        access: _Part(slot, offset, layouts[slot][offset])
        for access, slot, offset in accesses
        if slot not in kept
    }


def _converted(value: Value, type: Type, user: Value, body: list[Value]) -> Value:
    def cast(op: str, source: Value, result: Type) -> Value:
        body.append(Value(op, result, [source], position=user.position))
        return body[-1]

    if value.type == type:
        return value
    if value.type == PTR:
        value = cast("musa.ptr_to_int", value, I64)
    if value.type != (bits := I64 if type == PTR else type):
        value = cast("arith.bitcast", value, bits)
    return cast("musa.int_to_ptr", value, PTR) if type == PTR else value


def _by_slot(parts: dict[Value, _Part]) -> dict[Value, set[_Part]]:
    found = defaultdict(set)
    for part in parts.values():
        found[part.slot].add(part)
    return found


def _live_on_entry(function: Function, parts: dict[Value, _Part]) -> dict[Block, set[_Part]]:
    by_slot = _by_slot(parts)
    live: dict[Block, set[_Part]] = {}
    written: dict[Block, set[_Part]] = {}
    for block in function.blocks:
        live[block], written[block] = set(), set()
        for value in block.body:
            if value in by_slot:
                written[block] |= by_slot[value]
            elif (part := parts.get(value)) and part not in written[block]:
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


def _rename(function: Function, parts: dict[Value, _Part]) -> None:
    live, incoming = _live_on_entry(function, parts), flow.incoming_edges(function)
    rank = {part: index for index, part in enumerate(dict.fromkeys(parts.values()))}
    first_reads = {part: access for access, part in reversed(parts.items()) if access.op == "load"}
    at_exit: dict[Block, dict[_Part, Value]] = {}
    joins: list[tuple[Block, list[_Part]]] = []
    by_slot = _by_slot(parts)

    def fresh(op: str, part: _Part) -> Value:
        return Value(op, part.type, position=first_reads[part].position, name=part.slot.name)

    for block in function.blocks:
        sources = incoming[block]
        if len(sources) == 1:
            held = {part: at_exit[sources[0][0]][part] for part in live[block]}
        else:
            held = {
                part: fresh("param", part) for part in sorted(live[block], key=rank.__getitem__)
            }
            block.params += held.values()
            joins.append((block, list(held)))
        body: list[Value] = []
        for value in block.body:
            if value in by_slot:
                held |= {part: fresh("undef", part) for part in by_slot[value] & first_reads.keys()}
            if (part := parts.get(value)) is None:
                body.append(value)
            elif value.op == "load":
                value.replacement = _converted(held[part], value.type, value, body)
            else:
                held[part] = stored = _converted(value.args[0].current(), part.type, value, body)
                if stored.op not in ("const", "address"):
                    stored.name = stored.name or part.slot.name
        block.body, at_exit[block] = body, held
    for block, carried in joins:
        for source, edge in incoming[block]:
            edge.args += (at_exit[source][part] for part in carried)


def promote_slots(function: Function) -> bool:
    """Says whether anything changed. A second round may do more, since slots hold pointers."""
    # One that is used after its end stays in memory, where the checker reports it.
    if not (slots := private_slots(function)) or not (slots := slots - used_after_end(function)):
        return False
    split = False
    for block in function.blocks:
        pieces = [split_access(value, slots) for value in block.body]
        split |= any(piece is not None for piece in pieces)
        block.body = [
            each
            for value, piece in zip(block.body, pieces, strict=True)
            for each in ([value] if piece is None else piece)
        ]
    if parts := _parts(function, slots):
        _rename(function, parts)
    return split or bool(parts)
