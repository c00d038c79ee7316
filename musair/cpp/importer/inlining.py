"""Puts copies of functions in the place of calls."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from musair.cpp.importer import flow
from musair.cpp.importer.scopes import ending_at_return
from musair.cpp.importer.ssa import Block, Edge, Function, Value, inlined_at
from musair.cpp.importer.ssa.types import VOID
from musair.diagnostics import Position


class Inlined(NamedTuple):
    function: Function
    # The names of a library's variables would mean nothing in a report.
    keeps_names: bool


class _Copier:
    """Copies values. `copies` has what stands for each that it has met, or was given."""

    def __init__(
        self, copies: dict[Value, Value], call: Position | None, keeps_names: bool
    ) -> None:
        self.copies, self._call, self._keeps_names = copies, call, keeps_names
        # By identity, since equal places may lie in different chains of calls.
        self._places: dict[int, Position | None] = {}

    def operand(self, old: Value) -> Value:
        if old not in self.copies:
            self.copies[old] = self.copy(old) if old.op == "undef" else old
        return self.copies[old]

    def copy(self, old: Value) -> Value:
        if (key := id(old.position)) not in self._places:
            self._places[key] = inlined_at(old.position, self._call)
        copies, name = self.copies, old.name if self._keeps_names else ""
        args = [copies.get(arg) or self.operand(arg) for arg in old.args]
        copies[old] = new = Value(old.op, old.type, args, old.info, self._places[key], name)
        return new


class _Inliner:
    """Writes at the end of `_block`, which has no exit yet."""

    def __init__(self, function: Function, nested: Callable[[Value], Inlined | None]) -> None:
        self._function, self._nested = function, nested
        self._block = function.blocks[0]

    def rewrite(self, block: Block, chosen: Mapping[Value, Inlined]) -> None:
        body, exit, edges = block.body, block.exit, block.edges
        self._block, block.body = block, []
        for value in body:
            if value in chosen:
                value.replacement = self._expand(value, chosen[value])
            else:
                self._block.body.append(value)
        self._block.exit, self._block.edges = exit, edges

    def _expand(self, call: Value, inlined: Inlined) -> Value | None:
        """Gives the call's result."""
        callee, result = inlined.function, None
        arguments = dict(zip(callee.params, call.args[1:], strict=True))
        copier = _Copier(arguments, call.position, inlined.keeps_names)
        ending = ending_at_return(callee)
        entry, *others = callee.blocks
        if not others and entry.exit.op == "return":
            returned = self._fill(entry, copier, ending).args
            result = returned[0] if returned else None
        else:
            rest = Block(self._block.name)
            if call.type != VOID:
                result = Value("param", call.type, position=call.position, name=call.name)
                rest.params.append(result)
            blocks = {old: Block(old.name, list(map(copier.copy, old.params))) for old in others}
            self._function.blocks += (*blocks.values(), rest)
            for old in callee.blocks:
                self._block = blocks.get(old, self._block)
                exit = self._fill(old, copier, ending)
                edges = [
                    Edge(blocks[e.target], list(map(copier.operand, e.args))) for e in old.edges
                ]
                if exit.op == "return":
                    exit, edges = Value("br", position=call.position), [Edge(rest, exit.args)]
                self._block.exit, self._block.edges = exit, edges
            self._block = rest
        for value, marks in callee.marks.items():
            if value.op == "slot" and value in copier.copies:
                self._function.marks[copier.copies[value]] = marks
        return result

    def _fill(self, old: Block, copier: _Copier, ending: list[Value]) -> Value:
        """Writes a copy of a block's body, and gives that of its exit."""
        for value in old.body:
            new = copier.copy(value)
            if new.op != "call" or not (inner := self._nested(new)):
                self._block.body.append(new)
            elif result := self._expand(new, inner):
                copier.copies[value] = result
        if (exit := copier.copy(old.exit)).op == "return":
            ends = (Value("end", VOID, [copier.copies[s]], None, exit.position) for s in ending)
            self._block.body += ends
        return exit


def inline_calls(
    function: Function, chosen: Mapping[Value, Inlined], nested: Callable[[Value], Inlined | None]
) -> None:
    """`nested` is asked about each call that a copy brings, which may then be inlined at once."""
    inliner, blocks = _Inliner(function, nested), list(function.blocks)
    for block in blocks:
        if not chosen.keys().isdisjoint(block.body):
            inliner.rewrite(block, chosen)
    if len(function.blocks) > len(blocks):
        flow.order_blocks(function)
