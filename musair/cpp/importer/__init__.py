"""Imports the device code that clang made of MUSA C++."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from xdsl.dialects.builtin import LocationAttr, ModuleOp, StringAttr

from musair.cpp.importer.emitter import ImportContext, location
from musair.cpp.importer.functions import translate
from musair.cpp.importer.llvm.module import Module
from musair.cpp.importer.names import symbol_names
from musair.cpp.importer.prepare import Preparer
from musair.cpp.importer.ssa import Function
from musair.cpp.importer.symbols import space_of_variable, symbol_op, undefined
from musair.diagnostics import InputError, Position
from musair.dialects.musa import Space, SymbolAddressOp, SymbolOp
from musair.dialects.traits import TARGET_ATTRIBUTE
from musair.support.collector import collecting_rarely
from musair.support.recursion import deep_recursion

__all__ = ["Importer"]


class Importer:
    """Imports any part of a program, given the LLVM text of each of its files.

    Symbols are those of clang. `names` has what each is called in the IR.
    """

    def __init__(self, texts: Sequence[str], target: str, *, may_be_missing: bool = False) -> None:
        self.module = Module(texts)
        self.names = symbol_names(self.module)
        self._target = target
        self._preparer = Preparer(self.module, may_be_missing=may_be_missing)
        # For each finished function, the variables and functions that it uses, and where.
        self._uses: dict[Function, list[tuple[str, Position | None]]] = {}

    def variables(self) -> list[str]:
        """Those that the host can reach, or that kernels can change."""
        return [
            variable.symbol
            for variable in self.module.variables.values()
            if variable.is_defined
            and (variable.space in (1, 4) or (variable.space == 0 and not variable.is_constant))
        ]

    def everything(self) -> list[str]:
        """Kernels, VF functions and variables; with no kernel, the user's device functions."""
        own = [f for f in self.module.functions.values() if f.is_kernel or not f.is_library]
        roots = [each for each in own if each.is_kernel or "vf" in each.annotations] or own
        changing = (
            each for each in self.variables() if not self.module.variables[each].is_constant
        )
        return [*(each.symbol for each in roots), *changing]

    @deep_recursion()
    @collecting_rarely()
    def prepare(
        self, symbols: Iterable[str]
    ) -> tuple[dict[str, Function], dict[str, Position | None]]:
        """The functions that `symbols` need, callers first, and the first use of each variable."""
        functions: dict[str, Function] = {}
        variables: dict[str, Position | None] = {}
        pending: list[tuple[str, Position | None]] = [(symbol, None) for symbol in symbols]
        for symbol, position in pending:
            if variable := self.module.variables.get(symbol):
                if symbol not in variables and variable.is_defined and variable.has_addresses:
                    pointees = (name for _, name, _ in variable.data.addresses)
                    pending += (
                        (name, position) for name in pointees if name in self.module.variables
                    )
                variables[symbol] = variables.get(symbol) or position
            elif (found := self.module.function(symbol)) and found.symbol not in functions:
                functions[found.symbol] = function = self._preparer.function(found)
                if function not in self._uses:
                    self._preparer.finish(function)
                    self._uses[function] = list(function.symbols_used(self.module.variables))
                pending += self._uses[function]
        return functions, variables

    def first_uses(self, kernel: str) -> list[tuple[str, LocationAttr]]:
        """The name and location of each variable, as a module with only this kernel has them."""
        variables = self.prepare([kernel])[1].items()
        return [(self.names[symbol], location(position)) for symbol, position in variables]

    @collecting_rarely()
    def run(self, symbols: Sequence[str]) -> ModuleOp:
        """A module with `symbols` and all that they need. It has not been verified."""
        functions, variables = self.prepare(symbols)
        shared, translated = self._shared_symbols(functions), []
        for symbol, function in functions.items():
            # A kernel comes out the same, whichever others are imported with it.
            own = shared
            if shared and self.module.functions[symbol].is_kernel:
                own = self._shared_symbols(self.prepare([symbol])[0])
            context = ImportContext(self.module, self.names, own)
            translated.append(translate(context, function, functions))
        ops = (op for each in translated for block in each.regions[0].blocks for op in block.ops)
        named = {op.symbol.root_reference.data for op in ops if isinstance(op, SymbolAddressOp)}
        declared: list[SymbolOp] = []
        for symbol, position in variables.items():
            variable = self.module.variables[symbol]
            if space_of_variable(variable) is Space.SHARED and symbol not in shared:
                continue
            if not variable.is_defined:
                raise undefined("variable", symbol, position)
            try:
                declared.append(symbol_op(variable, self.module, self.names))
            except InputError as error:
                error.position = error.position or position
                raise
            declared[-1].location = location(position)
        named |= {name for op in declared for _, name, _ in op.relocations()}
        named |= {self.names[symbol] for symbol in symbols}
        # Most literals have become attributes.
        declared = [op for op in declared if op.readonly is None or op.sym_name.data in named]
        return ModuleOp([*declared, *translated], {TARGET_ATTRIBUTE: StringAttr(self._target)})

    def _shared_symbols(self, functions: dict[str, Function]) -> set[str]:
        variables = self.module.variables
        return {
            symbol
            for function in functions.values()
            if not self.module.functions[function.symbol].is_kernel
            for symbol, _ in self._uses[function]
            if symbol in variables
            and variables[symbol].is_defined
            and space_of_variable(variables[symbol]) is Space.SHARED
        }
