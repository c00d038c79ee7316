"""Takes a function from what clang printed to the form that is translated op by op."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import combinations

from musair.cpp.importer import flow
from musair.cpp.importer.arguments import pass_objects_in_place
from musair.cpp.importer.builtins import pass_descriptors_by_value, recognise_builtins
from musair.cpp.importer.copies import expand_copy
from musair.cpp.importer.inlining import Inlined, inline_calls
from musair.cpp.importer.llvm.common_lines import read_function
from musair.cpp.importer.llvm.module import Definition, Module
from musair.cpp.importer.llvm.tokens import NAME, name_of
from musair.cpp.importer.promises import place_checks
from musair.cpp.importer.ranges import drop_proven_checks
from musair.cpp.importer.scopes import drop_needless_ends, place_slots
from musair.cpp.importer.simplify import hoist_invariants, simplify
from musair.cpp.importer.slots import promote_scalars, promote_slots
from musair.cpp.importer.ssa import (
    Block,
    Edge,
    Function,
    Info,
    Place,
    Value,
    address,
    base_and_offset,
    constant,
    origin,
    unsupported,
)
from musair.cpp.importer.ssa.types import I1, I64, PTR, VOID, Type
from musair.cpp.importer.symbols import undefined
from musair.cpp.importer.unrolling import unroll_for_arrays
from musair.cpp.importer.vf_rules import check_vf_rules
from musair.diagnostics import InputError, Note
from musair.support.graphs import Dominators, reachable

_COPIES = ("copy", "fill")
_MAY_NEED_CONSTANTS = ("tme.", "tce.", "vf.", "simt.copy_")
# Before the callee, a `%` starts the name of a type.
_INDIRECT_CALL = re.compile(rf"call [^@%\n]*+(?:%(?>{NAME})(?!\()[^@%\n]*+)*+%")
# So many functions may call each other through pointers in any order. Each order is a copy.
_MOST_IN_ANY_ORDER = 4
# A chain of inlined calls would otherwise copy its last function once for each link.
_MOST_VALUES_COPIED_EARLY, _MOST_BLOCKS_COPIED_EARLY = 100, 3
# Between two clean-ups a function may grow by this many values, or else double. With no limit,
# calls in branches that are about to be folded could multiply.
_FREE_GROWTH = 5000


def _dispatch(function: Function, block: Block, index: int, candidates: list[str]) -> None:
    """Replaces a call through a pointer by a test for each function that it may point to."""
    call = block.body[index]
    rest = flow.split_after(function, block, index)

    def make(op: str, type: Type, args: list[Value], info: Info = None) -> Value:
        return Value(op, type, args, info, call.position)

    def results(value: Value) -> list[Value]:
        return [] if call.type == VOID else [value]

    if call.type != VOID:
        rest.params.append(Value("param", call.type, position=call.position))
        call.replacement = rest.params[0]
    for symbol in candidates:
        numbers = [make("musa.ptr_to_int", I64, [p]) for p in (call.args[0], address(symbol))]
        block.body += [*numbers, test := make("arith.cmpi", I1, numbers, "eq")]
        direct = make("call", call.type, [address(symbol), *call.args[1:]], call.info)
        taken = Block("call", [], [direct], make("br", VOID, []), [Edge(rest, results(direct))])
        other = Block("other", exit=make("br", VOID, []))
        block.exit, block.edges = make("cond_br", VOID, [test]), [Edge(taken), Edge(other)]
        function.blocks += (taken, block := other)
    message = "called a pointer that is no device function of this type, or one that may recurse"
    block.body.append(make("cf.assert", VOID, [constant(I1, 0)], message))
    block.edges = [Edge(rest, results(Value("undef", call.type)))]


def _check_slots(function: Function) -> None:
    """A slot is allocated once, but `alloca` must give new memory each time."""
    if any(value.op == "slot" for block in function.blocks[1:] for value in block.body):
        loops = Dominators(function.blocks[0], Block.successors).loops()
        looping = {block for loop in loops.values() for block in loop}
        for block in function.blocks:
            for value in block.body:
                if value.op == "slot" and block in looping:
                    raise unsupported("alloca in a loop", value.position, "use an array")


def _calls(function: Function) -> Iterator[tuple[Block, int, Value]]:
    """Last to first in each block, so that the block may be split at each."""
    for block in list(function.blocks):
        calls = [(block, at, value) for at, value in enumerate(block.body) if value.op == "call"]
        yield from reversed(calls)


def _restricts(function: Function) -> bool:
    return any("restrict" in function.marks[param] for param in function.params)


def _is_worth_copying_early(call: Value, callee: Function) -> bool:
    """Branches seldom fold unless an argument is a constant, or a local that may hold one."""
    if callee.size > _MOST_VALUES_COPIED_EARLY:
        return False
    is_known = any(origin(arg).op in ("const", "slot") for arg in call.args[1:])
    return is_known or len(callee.blocks) <= _MOST_BLOCKS_COPIED_EARLY


def _defers(definition: Definition) -> bool:
    """Whether it leaves its large callees for the function that it will be inlined in."""
    return definition.always_inlines or definition.is_library


def _may_pass_aliases(caller: Function, call: Value, callee: Function) -> bool:
    """Whether a call should stay, so that the checker sees the promise of a restricted parameter.

    That is if it gets the same variable as another, or both get parameters that promise nothing,
    or members of those.
    """
    if not _restricts(callee):
        return False
    pointers = [
        (origin(arg), "restrict" in callee.marks[param])
        for arg, param in zip(call.args[1:], callee.params, strict=True)
        if param.type == PTR and arg.op != "const"
    ]
    pairs = [{a[0], b[0]} for a, b in combinations(pointers, 2) if a[1] or b[1]]
    # A local is better off as a value than in memory.
    passes_local = any(pointer.op == "slot" for pointer, _ in pointers)
    plain = {param for param in caller.params if "restrict" not in caller.marks[param]}
    plain |= {
        each for each, _ in pointers if each.op == "field" and each.args[0].current() in plain
    }
    return any(len(pair) == 1 or (pair <= plain and not passes_local) for pair in pairs)


class Preparer:
    """Prepares the functions of a module, each at most once.

    `may_be_missing` lets calls of undefined functions through, for linking to resolve.
    """

    def __init__(self, module: Module, *, may_be_missing: bool) -> None:
        self._module, self._may_be_missing = module, may_be_missing
        self._done: dict[tuple[str, bool, frozenset[str]], Function] = {}
        self._running: list[str] = []

    def function(self, definition: Definition, *, in_place: bool = False) -> Function:
        key = definition.symbol, in_place, self._barred(definition)
        if key not in self._done:
            self._running.append(definition.symbol)
            try:
                self._done[key] = self._prepare(definition, in_place)
            finally:
                self._running.pop()
        return self._done[key]

    def _prepare(self, definition: Definition, in_place: bool) -> Function:
        function = read_function(definition, in_place=in_place)
        flow.order_blocks(function)
        recognise_builtins(function, self._module)
        check_vf_rules(function, definition)
        _check_slots(function)
        place_slots(function)
        pass_objects_in_place(function, self._module)
        promote_scalars(function)
        self._settle(function, defers=_defers(definition))
        return function

    def _settle(self, function: Function, *, defers: bool = False) -> None:
        while True:
            simplify(function, self._module)
            pass_descriptors_by_value(function)
            if not promote_slots(function) and not self._expand_calls(function, defers):
                return

    def finish(self, function: Function) -> None:
        """The last clean-ups, for a function that will not be inlined."""
        definition = self._module.functions[function.symbol]
        if _defers(definition):
            self._settle(function)
        if unroll_for_arrays(function, self._module):
            self._settle(function)
        place_checks(function)
        if any(map(function.find, _COPIES)):
            for block in function.blocks:
                expanded = (expand_copy(v) if v.op in _COPIES else [v] for v in block.body)
                block.body = [value for values in expanded for value in values]
            self._settle(function)
        else:
            simplify(function, self._module)
        drop_needless_ends(function, is_kernel=definition.is_kernel)
        drop_proven_checks(function)
        hoist_invariants(function)
        simplify(function, self._module)
        flow.skip_empty_blocks(function)

    def _expand_calls(self, function: Function, defers: bool) -> bool:
        if not (calls := list(_calls(function))):
            return False
        chosen: dict[Value, Inlined] = {}
        is_dispatched, room = False, max(function.size, _FREE_GROWTH)

        def choose(call: Value, *, is_settled: bool = True) -> Inlined | None:
            callee = self._callee(call, call.args[0].text)
            if not callee or (defers and not _is_worth_copying_early(call, callee)):
                return None
            # Whether two arguments are one pointer shows only after a clean-up.
            if (not is_settled and _restricts(callee)) or not self._inlines(function, call, callee):
                return None
            return Inlined(callee, not self._module.functions[callee.symbol].is_library)

        def choose_nested(call: Value) -> Inlined | None:
            nonlocal room
            if room <= 0 or not (inlined := choose(call, is_settled=False)):
                return None
            room -= inlined.function.size
            return inlined

        for block, index, call in calls:
            if call.args[0].op != "address":
                _dispatch(function, block, index, self._candidates(call))
                is_dispatched = True
            elif inlined := choose(call):
                chosen[call] = inlined
        if is_dispatched:
            flow.order_blocks(function)
        if chosen:
            inline_calls(function, chosen, choose_nested)
        return is_dispatched or bool(chosen)

    def _callee(self, call: Value, symbol: str) -> Function | None:
        definition = self._module.function(symbol)
        if definition is None:
            if self._may_be_missing:
                return None
            raise undefined("function", symbol, call.position)
        if definition.symbol in self._running:
            cycle = self._running[self._running.index(definition.symbol) :]
            names = [self._module.functions[each].source_name for each in (*cycle, cycle[0])]
            raise unsupported(f"recursion ({' calls '.join(names)})", call.position, "use a loop")
        try:
            callee = self.function(definition, in_place=call.call.in_place)
        except InputError as error:
            if not isinstance(error.position, Place) or error.position.is_library:
                error.position = call.position or error.position
            elif call.position and not error.notes and call.position != error.position:
                error.notes.append(Note("called from here", call.position))
            raise
        if not self._fits(call, callee):
            name = definition.source_name
            raise InputError(f"'{name}' is called with other types than it has", call.position)
        return callee

    @staticmethod
    def _fits(call: Value, callee: Function) -> bool:
        wanted = [callee.result, *(param.type for param in callee.params)]
        return [t.size for t in wanted] == [value.type.size for value in (call, *call.args[1:])]

    def _inlines(self, caller: Function, call: Value, callee: Function) -> bool:
        """A local that is passed would stay in memory, and a subscript would miss its access."""
        definition = self._module.functions[callee.symbol]
        if "vf" in definition.annotations:
            return False
        if call.call.in_place or definition.is_library or self._barred(definition):
            return True
        if _may_pass_aliases(caller, call, callee) and not self._may_need_constants(callee):
            return False
        if definition.always_inlines:
            return True
        pointers = [arg for arg in call.args[1:] if arg.type == PTR]
        results = [arg for b in callee.blocks if b.exit.op == "return" for arg in b.exit.args]
        return (
            any(origin(pointer).op == "slot" for pointer in pointers)
            or any(base_and_offset(each)[0].op == "subscript" for each in (*pointers, *results))
            or bool(callee.find("vf.threads"))
        )

    def _may_need_constants(self, function: Function) -> bool:
        """Whether it, or what it calls, might be translated only with its caller's arguments."""

        def callees(caller: Function) -> Iterator[Function]:
            for _, _, call in _calls(caller):
                if callee := self._callee(call, call.args[0].current().text):
                    yield callee

        return any(
            value.op.startswith(_MAY_NEED_CONSTANTS)
            for each in reachable([function], callees)
            for value in each.values()
        )

    @cached_property
    def _address_taken(self) -> list[Definition]:
        """The functions that some text names without calling them."""
        texts = [each.body for each in self._module.functions.values()]
        named = {name_of(token) for token in re.findall(rf"(@(?>{NAME}))(?!\()", "".join(texts))}
        for variable in self._module.variables.values():
            if variable.is_defined and variable.has_addresses:
                named.update(symbol for _, symbol, _ in variable.data.addresses)
        named = {found.symbol for found in map(self._module.function, named) if found}
        return [f for f in self._module.functions.values() if f.symbol in named and not f.is_kernel]

    def _reached(self, start: Definition) -> set[str]:
        """It, and all that it leads to through direct calls alone."""
        return set(reachable([start.symbol], self._called_by))

    def _called_by(self, symbol: str) -> Iterator[str]:
        tokens = re.findall(rf"(@{NAME})\(", self._module.functions[symbol].body)
        return (found.symbol for found in map(self._module.function, map(name_of, tokens)) if found)

    def _calls_pointers(self, start: Definition) -> bool:
        bodies = (self._module.functions[symbol].body for symbol in self._reached(start))
        return any(map(_INDIRECT_CALL.search, bodies))

    @cached_property
    def _reentrant(self) -> set[str]:
        """The functions to which a call through a pointer could lead back."""
        if not any(_INDIRECT_CALL.search(each.body) for each in self._module.functions.values()):
            return set()
        callers = list(filter(self._calls_pointers, self._address_taken))
        if len(callers) > _MOST_IN_ANY_ORDER:
            return set()
        return {symbol for caller in callers for symbol in self._reached(caller)}

    def _barred(self, definition: Definition) -> frozenset[str]:
        """The callers that its pointers may not lead to here, though they may elsewhere."""
        if not self._reentrant:
            return frozenset()
        running = frozenset(self._reentrant.intersection(self._running))
        return running if running and self._calls_pointers(definition) else frozenset()

    def _candidates(self, call: Value) -> list[str]:
        found = []
        for definition in self._address_taken:
            if self._reached(definition).isdisjoint(self._running):
                function = read_function(definition, in_place=call.call.in_place)
                types = [function.result, *(param.type for param in function.params)]
                if types == [value.type for value in (call, *call.args[1:])]:
                    found.append(definition.symbol)
        return found
