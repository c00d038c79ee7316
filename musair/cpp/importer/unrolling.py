"""Unrolls short loops over small local arrays, so that the arrays can become values.

A loop is unrolled by following it: each branch must fold, so what is left has none. That is done
only where every subscript of an array then is a constant.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Hashable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property

from musair.cpp.importer import flow
from musair.cpp.importer.copies import pointers_of
from musair.cpp.importer.folding import fold
from musair.cpp.importer.llvm.module import Module
from musair.cpp.importer.simplify import INDEXED, is_pure
from musair.cpp.importer.slots import IF_SET, IN_MEMORY
from musair.cpp.importer.ssa import DERIVED, Block, Edge, Function, Value, origin

_LARGEST_ARRAY_BYTES = 256
_MOST_STEPS = 4096
# What is left once the arrays have gone may be so many times the loop's size.
_MOST_GROWTH = 6


@dataclass
class _Trace:
    """A loop's values in the order in which they run. `copies` has the last for each."""

    entry: Edge
    exit: Edge
    body: list[Value] = field(default_factory=list)
    copies: dict[Value, Value] = field(default_factory=dict)

    @cached_property
    def indexed(self) -> set[Value | None]:
        """The slots in which it still moves by an amount that is no constant."""
        return {_root_of(value) for value in self.body if _is_indexing(value)}


def _root_of(value: Value) -> Value | None:
    """For an access or a step of a pointer, what the pointer leads into."""
    return origin(value.args[1 if value.op == "store" else 0]) if value.args else None


def _is_indexing(value: Value) -> bool:
    return value.op == "subscript" or (value.op == "add" and value.args[1].op != "const")


def _is_plain(value: Value) -> bool:
    """Lanes meet at no such value, so it does not matter which copy of it they are at."""
    if value.op in ("load", "store", "fill"):
        return not (value.access.volatile or value.access.ordering)
    if value.op == "copy":
        return not value.ends.source.volatile
    return is_pure(value.op) and value.op not in INDEXED


def _indexed_arrays(function: Function) -> dict[Value, set[Block]]:
    """The small slots whose address goes nowhere, with the blocks that index them."""
    slots = function.find("slot")
    roots = {slot: slot for slot in slots if slot.storage.type.size <= _LARGEST_ARRAY_BYTES}
    pointers, leaving = roots.keys(), function.passed_on()
    found: dict[Value, set[Block]] = defaultdict(set)
    for block in function.blocks if roots else ():
        for value in block.body:
            if pointers.isdisjoint(value.args) or value.op == "end":
                continue
            if value.op in DERIVED and value.args[0] in roots:
                roots[value] = roots[value.args[0]]
                if _is_indexing(value):
                    found[roots[value]].add(block)
            else:
                accessed = pointers_of(value)
                leaving += [arg for at, arg in enumerate(value.args) if at not in accessed]
    escaping = {roots[each] for each in leaving if each in roots}
    return {slot: blocks for slot, blocks in found.items() if slot not in escaping}


class _Tracer:
    def __init__(self, function: Function, module: Module, arrays: Container[Value | None]) -> None:
        self._module, self._arrays = module, arrays
        self._incoming = flow.incoming_edges(function)
        self._constants: dict[Hashable, Value] = {}

    def trace(self, header: Block, loop: set[Block]) -> _Trace | None:
        entries = [edge for source, edge in self._incoming[header] if source not in loop]
        values = [value for block in loop for value in block.body]
        if len(entries) != 1 or not all(map(_is_plain, values)):
            return None
        trace, known, steps = _Trace(entries[0], entries[0]), dict[Hashable, Value](), 0
        copies = trace.copies
        while (block := trace.exit.target) in loop:
            given = [copies.get(arg, arg) for arg in trace.exit.args]
            copies.update(zip(block.params, given, strict=True))
            for value in block.body:
                copies[value] = self._copy(value, trace, known)
            flags = [copies.get(arg, arg) for arg in block.exit.args]
            if (steps := steps + 1 + len(block.body)) > _MOST_STEPS or block.exit.op == "switch":
                return None
            if flags and flags[0].op != "const":
                return None
            trace.exit = block.edges[1 if flags and not flags[0].number else 0]
        return trace if self._is_worthwhile(trace, len(values)) else None

    def _copy(self, old: Value, trace: _Trace, known: dict[Hashable, Value]) -> Value:
        args = [trace.copies.get(arg, arg) for arg in old.args]
        key = old.op, old.type, old.info, *args
        if found := self._constants.get(key) or known.get(key):
            return found
        new = Value(old.op, old.type, args, old.info, old.position, old.name)
        if (found := fold(new, self._module)) is None:
            trace.body.append(found := new)
        if is_pure(old.op):
            (self._constants if found.op == "const" else known)[key] = found
        return found

    def _is_worthwhile(self, trace: _Trace, size: int) -> bool:
        # A subscript that is known to be bad is better reported as it is written.
        if any(value.op == "subscript" and value.args[1].op == "const" for value in trace.body):
            return False
        left = sum(_root_of(value) not in self._arrays for value in trace.body)
        return left <= _MOST_GROWTH * size


def _replace_loop(header: Block, trace: _Trace) -> None:
    for old, new in trace.copies.items():
        old.replacement = new
    header.params, header.body, trace.entry.args = [], trace.body, []
    header.exit, header.edges = Value("br", position=header.exit.position), [trace.exit]


def unroll_for_arrays(function: Function, module: Module) -> bool:
    """Says whether anything changed. For a function that has been simplified."""
    if len(function.blocks) == 1 or not (arrays := _indexed_arrays(function)):
        return False
    loops = flow.Dominance(function).tree.loops()
    around: dict[Block, list[Block]] = defaultdict(list)
    for header, inside in loops.items():
        for block in inside:
            around[block].append(header)
    tracer = _Tracer(function, module, arrays)
    traced = cache(lambda header: tracer.trace(header, loops[header]))

    def needed(slot: Value) -> Iterator[Block | None]:
        """For each block that indexes it, the innermost loop that settles the subscripts."""
        for block in arrays[slot]:
            fitting = (h for h in around[block][::-1] if (t := traced(h)) and slot not in t.indexed)
            yield next(fitting, None)

    freed = {slot for slot in arrays if all(needed(slot))}
    chosen = {header for slot in freed for header in needed(slot)}
    for header in loops:
        if header in chosen and chosen.isdisjoint(around[header][:-1]):
            trace = traced(header)
            assert trace is not None
            _replace_loop(header, trace)
    if freed:
        # A store, a later step or a branch that is about to fold may be all that uses such a value.
        function.keeps_overflow_checks = True
        flow.order_blocks(function)
        for slot in function.find("slot"):
            function.marks[slot] = {
                IF_SET if slot in freed else IN_MEMORY,
                *function.marks.get(slot, ()),
            }
    return bool(freed)
