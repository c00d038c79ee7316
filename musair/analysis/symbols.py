"""The names that a module defines, and which of its functions call which."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar, cast

from xdsl.dialects.builtin import ModuleOp, StringAttr, SymbolRefAttr, UnregisteredOp
from xdsl.ir import Operation

from musair.dialects.traits import Calls
from musair.dialects.upstream_traits import trait_of
from musair.support import graphs
from musair.upstream.locations import error_at

_Op = TypeVar("_Op", bound=Operation)


def children(op: Operation) -> Iterator[Operation]:
    return (child for region in op.regions for block in region.blocks for child in block.ops)


def written_name(op: Operation) -> str:
    """All unregistered ops have one `name`."""
    return op.op_name.data if isinstance(op, UnregisteredOp) else op.name


def name_of(op: Operation) -> str | None:
    name = op.get_attr_or_prop("sym_name")
    return name.data if isinstance(name, StringAttr) else None


def symbols_of(module: Operation) -> dict[str, Operation]:
    """What a module defines, by name. Modules inside it are left out."""
    members = (op for op in module.regions[0].ops if not isinstance(op, ModuleOp))
    return {name: op for op in members if (name := name_of(op)) is not None}


def symbols_in(op: Operation) -> set[str]:
    """The names that `op` itself refers to, by a call or in any other way."""
    attributes = (op.attributes | op.properties).values()
    return {each.root_reference.data for each in attributes if isinstance(each, SymbolRefAttr)}


def used_from(members: Iterable[Operation], roots: Iterable[Operation]) -> set[str]:
    """The names that `roots` refer to, directly or through any of `members`."""
    by_name, pending, used = {name_of(op): op for op in members}, list(roots), set[str]()
    for member in pending:
        more = {name for op in member.walk() for name in symbols_in(op)} - used
        pending += (by_name[name] for name in more if name in by_name)
        used |= more
    return used


class SymbolNames:
    """Hands out names that clash with none in a module, nor with each other."""

    def __init__(self, module: ModuleOp) -> None:
        self._taken = set(map(name_of, module.ops))

    def fresh(self, wanted: str) -> str:
        name, attempt = wanted, 1
        while name in self._taken:
            attempt += 1
            name = f"{wanted}{attempt}"
        self._taken.add(name)
        return name


class ModuleIndex:
    """One walk over a module, for all who need one. Modules inside it are left out.

    `ops` has, for each op that stands directly in the module, that op and all inside it.
    """

    def __init__(self, module: ModuleOp) -> None:
        self.module = module
        members = [op for op in module.ops if not isinstance(op, ModuleOp)]
        self.symbols = symbols_of(module)
        self.ops = {member: list(member.walk()) for member in members}
        # Each op comes after the function that holds it.
        self.by_type: dict[type[Operation], list[tuple[Operation, Operation]]] = {}
        for member, ops in self.ops.items():
            for op in ops:
                self.by_type.setdefault(type(op), []).append((member, op))
        self._calls: dict[Operation, list[Operation]] = {member: [] for member in members}
        for pairs in self.by_type.values():
            for member, call in pairs if trait_of(pairs[0][1], Calls) else ():
                self._calls[member].append(call)

    def find(self, op_type: type[_Op]) -> list[tuple[Operation, _Op]]:
        """The ops of exactly this class, each after the function that holds it."""
        return cast("list[tuple[Operation, _Op]]", self.by_type.get(op_type, []))

    def resolve(self, user: Operation, symbol: SymbolRefAttr | str) -> Operation:
        """Raises `InputError` at `user` if there is no such symbol."""
        if isinstance(symbol, SymbolRefAttr) and symbol.nested_references.data:
            raise error_at(user, f"{symbol} is in another module; move it into this one")
        name: str = symbol if isinstance(symbol, str) else symbol.root_reference.data
        if name not in self.symbols:
            from difflib import get_close_matches

            guesses = get_close_matches(name, self.symbols, n=1)
            hint = f"; did you mean '@{guesses[0]}'?" if guesses else ""
            raise error_at(user, f"the module defines no '@{name}'{hint}")
        return self.symbols[name]

    def callee(self, op: Operation) -> Operation | None:
        """What `op` calls, if it is a call."""
        symbol = op.properties.get("callee") if trait_of(op, Calls) else None
        return self.resolve(op, symbol) if isinstance(symbol, SymbolRefAttr) else None

    def calls(self, function: Operation) -> Iterator[tuple[Operation, Operation]]:
        """Each call in `function`, and what it calls."""
        return ((call, to) for call in self._calls[function] if (to := self.callee(call)))

    def reachable(
        self, roots: Iterable[Operation], follow: Callable[[Operation], bool] = lambda call: True
    ) -> list[Operation]:
        """`roots`, and the functions that they come to through the calls that `follow` accepts."""
        return graphs.reachable(roots, lambda f: (to for call, to in self.calls(f) if follow(call)))

    def callees_first(self) -> list[Operation]:
        """The module's members, each after all that it calls. Raises `InputError` on recursion."""
        finished: dict[Operation, None] = {}
        for root in self.ops:
            path = {} if root in finished else {root: self.calls(root)}
            while path:
                function = next(reversed(path))
                call, callee = next(path[function], (None, None))
                if call is None or callee is None:
                    finished[path.popitem()[0]] = None
                elif callee in path:
                    cycle = [*list(path)[list(path).index(callee) :], callee]
                    chain = " -> ".join(f"@{name_of(each)}" for each in cycle)
                    raise error_at(call, f"recursion is not supported ({chain}); write a loop")
                elif callee not in finished:
                    path[callee] = self.calls(callee)
        return list(finished)
