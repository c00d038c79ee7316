"""A module as bytes, which are made and read several times faster than text.

Only the version of musair that made a snapshot can read it. It is a line of JSON with the table of
values and the sizes of the sections, then a section of JSON for each op at the top of the module,
and one for each blob. Equal modules give equal bytes, so those can serve as a key.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import Any

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Block, Operation, Region, SSAValue

from musair.support.graphs import reachable
from musair.support.recursion import deep_recursion
from musair.upstream.patches import core  # noqa: F401
from musair.upstream.plain_values import TableReader, TableWriter, Unstorable

_encode = json.JSONEncoder(check_circular=False, separators=(",", ":")).encode


class _OpWriter:
    """Values and blocks are numbered in the order in which `_OpReader` makes them."""

    def __init__(self, table: TableWriter, top: Operation) -> None:
        self._table = table
        self._values: dict[SSAValue, int] = {}
        self._blocks: dict[Block, int] = {}
        self._rows_used: set[int] = set()
        self._number(top)
        try:
            self.section = _encode(self._op(top)).encode()
        except KeyError:
            raise Unstorable("a use of a value from outside the op") from None
        used = self._rows_used & table.references.keys()
        self.references = sorted({name for row in used for name in table.references[row]})

    def _number(self, op: Operation) -> None:
        values = self._values
        for region in op.regions:
            for block in region.blocks:
                self._blocks[block] = len(self._blocks)
                for argument in block.args:
                    values[argument] = len(values)
            for block in region.blocks:
                for child in block.ops:
                    self._number(child)
        for result in op.results:
            values[result] = len(values)

    def _named(self, attributes: dict[str, Any]) -> dict[str, int]:
        rows = {name: self._table.add(value) for name, value in attributes.items()}
        self._rows_used.update(rows.values())
        return rows

    def _op(self, op: Operation) -> list[object]:
        add = self._table.add
        return [
            self._table.class_number(type(op)),
            add(op.location),
            [self._values[operand] for operand in op.operands],
            [add(result.type) for result in op.results],
            [result.name_hint for result in op.results],
            self._named(op.properties),
            self._named(op.attributes),
            [self._blocks[block] for block in op.successors],
            [[self._block(block) for block in region.blocks] for region in op.regions],
        ]

    def _block(self, block: Block) -> list[object]:
        add = self._table.add
        arguments = [(add(each.type), each.name_hint, add(each.location)) for each in block.args]
        return [block.name_hint, arguments, [self._op(op) for op in block.ops]]


class _OpReader:
    def __init__(self, table: TableReader, section: memoryview) -> None:
        self._table = table
        self._values: list[SSAValue] = []
        self._blocks: list[Block] = []
        # A block may use a value of one that is listed later.
        self._unfinished: list[tuple[Operation, list[int]]] = []
        self.op = self._op(json.loads(bytes(section)))
        for op, operands in self._unfinished:
            op.operands = [self._values[number] for number in operands]

    def _op(self, row: list[Any]) -> Operation:
        kind, location, operands, types, hints, properties, attributes, successors, regions = row
        table, values = self._table, self._values
        cls = table.class_at(kind)
        if not issubclass(cls, Operation):
            raise Unstorable(cls.__name__)
        made_regions = [self._region(each) for each in regions]
        is_early = bool(operands) and max(operands) >= len(values)
        op = cls.create(
            operands=() if is_early else [values[number] for number in operands],
            result_types=[table[number] for number in types],
            properties={name: table[number] for name, number in properties.items()},
            attributes={name: table[number] for name, number in attributes.items()},
            location=table[location],
            successors=[self._blocks[number] for number in successors],
            regions=made_regions,
        )
        if is_early:
            self._unfinished.append((op, operands))
        for result, hint in zip(op.results, hints, strict=True):
            result._name = hint
            values.append(result)
        return op

    def _region(self, rows: list[Any]) -> Region:
        table, blocks = self._table, []
        for name, arguments, _ in rows:
            block = Block(arg_types=[table[type] for type, _, _ in arguments])
            block._name = name
            for argument, (_, hint, location) in zip(block.args, arguments, strict=True):
                argument._name, argument.location = hint, table[location]
            self._values += block.args
            blocks.append(block)
        self._blocks += blocks
        for block, (_, _, ops) in zip(blocks, rows, strict=True):
            block.add_ops([self._op(op) for op in ops])
        return Region(blocks)


def _symbol_name(op: Operation) -> str | None:
    name = op.get_attr_or_prop("sym_name")
    return name.data if isinstance(name, StringAttr) else None


@deep_recursion()
def take_snapshot(module: ModuleOp, facts: object = None, shared: Sequence[object] = ()) -> bytes:
    """`facts` is plain data to keep beside the module; see `plain_values`. Raises `Unstorable`.

    The objects of `shared` are left out, so the reader must be given them again.
    """
    # The module may not have been verified yet.
    if [len(block.args) for block in module.body.blocks] != [0]:
        raise Unstorable("a module with other than one plain block")
    table = TableWriter(shared)
    writers = [(_symbol_name(op), _OpWriter(table, op)) for op in module.ops]
    sections = [writer.section for _, writer in writers]
    header = {
        "module": table.add((module.properties, module.attributes, module.location)),
        "facts": table.add(facts),
        "ops": [(name, writer.references) for name, writer in writers],
        "classes": list(table.classes),
        "rows": table.rows,
        "sizes": [memoryview(each).nbytes for each in (*sections, *table.blobs)],
    }
    return b"".join([_encode(header).encode(), b"\n", *sections, *table.blobs])


class Snapshot:
    """Reads what `take_snapshot` gave. Only the ops that are asked for are made."""

    def __init__(self, data: bytes, shared: Sequence[object] = ()) -> None:
        start = data.index(b"\n") + 1
        self._header = header = json.loads(data[:start])
        bounds = pairwise(accumulate(header["sizes"], initial=start))
        self._sections = [memoryview(data)[low:high] for low, high in bounds]
        blobs = self._sections[len(header["ops"]) :]
        self._table = TableReader(header["classes"], header["rows"], blobs, shared)
        self.symbols = {name: at for at, (name, _) in enumerate(header["ops"]) if name is not None}

    @property
    def facts(self) -> Any:
        return self._table[self._header["facts"]]

    @deep_recursion()
    def module(self, symbols: Iterable[str] | None = None) -> ModuleOp:
        """A new copy of all of it, or of these symbols and those that they refer to."""
        chosen = range(len(self._header["ops"])) if symbols is None else self._reached(symbols)
        module = ModuleOp([_OpReader(self._table, self._sections[at]).op for at in chosen])
        properties, attributes, module.location = self._table[self._header["module"]]
        module.properties, module.attributes = dict(properties), dict(attributes)
        return module

    def _reached(self, symbols: Iterable[str]) -> list[int]:
        def places(names: Iterable[str]) -> list[int]:
            return [self.symbols[name] for name in names if name in self.symbols]

        return sorted(reachable(places(symbols), lambda at: places(self._header["ops"][at][1])))
