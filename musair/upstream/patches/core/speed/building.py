"""Making, copying and changing ops."""

from collections.abc import Mapping, Sequence
from typing import Any

from xdsl.dialects.builtin import UNKNOWN_LOC, DenseArrayBase, LocationAttr, i32
from xdsl.ir import Attribute, Block, Operation, OpResult, Region, SSAValue, SSAValues, Use
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    OptionalDef,
    ParsePropInAttrDict,
    VariadicDef,
)

from musair.upstream.patches.patch import speeds_up

_SEQUENCES = list, tuple
_NO_VALUES: SSAValues[Any] = SSAValues()


def _use(op: Operation, values: Sequence[SSAValue | Block]) -> tuple[Use, ...]:
    uses: list[Use] = []
    for value in values:
        first = value.first_use
        value.first_use = use = Use(op, len(uses), None, first)
        if first is not None:
            first._prev_use = use
        uses.append(use)
    return tuple(uses)


@speeds_up(Operation, "__init__")
def _init(
    op: Operation,
    *,
    operands: Sequence[SSAValue] = (),
    result_types: Sequence[Attribute] = (),
    properties: Mapping[str, Attribute] = {},
    attributes: Mapping[str, Attribute] = {},
    location: LocationAttr | None = None,
    successors: Sequence[Block] = (),
    regions: Sequence[Region] = (),
) -> None:
    """xDSL goes through setters that first drop the old operands, and imports for each op."""
    op._operands = values = SSAValues(operands) or _NO_VALUES
    op._operand_uses = _use(op, values)
    results: list[OpResult] = []
    for type in result_types:
        results.append(OpResult(type, op, len(results)))
    op.results = SSAValues(results) or _NO_VALUES
    op.properties = dict(properties)
    op.attributes = dict(attributes)
    op.location = UNKNOWN_LOC if location is None else location
    # Python reads the fields of an object fastest if all of its class have the same ones.
    op.parent = op._next_op = op._prev_op = None
    op._successors = blocks = tuple(successors)
    op._successor_uses = _use(op, blocks) if blocks else ()
    op.regions = ()
    for region in regions:
        op.add_region(region)
    op.__post_init__()  # type: ignore[no-untyped-call]


def _flat(groups: Any, definitions: Sequence[tuple[str, object]], kind: type) -> list[Any] | None:
    """All the members of the groups, or None unless each is plainly what its definition takes."""
    flat: list[Any] = []
    if len(groups or ()) != len(definitions):
        return None
    for at, (_, definition) in enumerate(definitions):
        group = groups[at]
        if isinstance(group, kind):
            flat.append(group)
        elif isinstance(group, _SEQUENCES) and _may_have(definition, len(group)):
            for member in group:
                if not isinstance(member, kind):
                    return None
            flat += group
        elif group is not None or not isinstance(definition, OptionalDef):
            return None
    return flat


def _may_have(definition: object, count: int) -> bool:
    if isinstance(definition, OptionalDef):
        return count <= 1
    return count == 1 or isinstance(definition, VariadicDef)


def _size(group: object) -> int:
    return len(group) if isinstance(group, _SEQUENCES) else int(group is not None)


def _given(named: Mapping[str, Attribute | None] | None) -> dict[str, Attribute]:
    return {name: value for name, value in named.items() if value is not None} if named else {}


_init_any = IRDLOperation.__init__


@speeds_up(IRDLOperation, "__init__")
def _init_plain(
    op: IRDLOperation,
    *,
    operands: Any = None,
    result_types: Any = None,
    properties: Mapping[str, Attribute | None] | None = None,
    attributes: Mapping[str, Attribute | None] | None = None,
    successors: Any = None,
    regions: Any = None,
) -> None:
    """xDSL converts and copies each argument several times, in case it has a rarer form."""
    definition = op.get_irdl_definition()
    values = _flat(operands, definition.operands, SSAValue)
    types = _flat(result_types, definition.results, Attribute)
    bodies = _flat(regions, definition.regions, Region)
    blocks = _flat(successors, definition.successors, Block)
    named = {True: _given(properties), False: _given(attributes)}
    for option in definition.options:
        if type(option) is AttrSizedOperandSegments and values is not None:
            sizes = DenseArrayBase.from_list(i32, list(map(_size, operands or ())))
            named[option.as_property][option.attribute_name] = sizes
        elif type(option) is not ParsePropInAttrDict:
            values = None
    if values is None or types is None or bodies is None or blocks is None:
        _init_any(
            op,
            operands=operands,
            result_types=result_types,
            properties=properties,
            attributes=attributes,
            successors=successors,
            regions=regions,
        )
    else:
        _init(
            op,
            operands=values,
            result_types=types,
            properties=named[True],
            attributes=named[False],
            successors=blocks,
            regions=bodies,
        )


_get_checked = SSAValue.get


@speeds_up(SSAValue, "get", staticmethod)
def _get_value(arg: SSAValue | Operation, *, type: Any = Attribute) -> SSAValue:
    """xDSL runs an import statement for each value."""
    if type is Attribute and isinstance(arg, SSAValue):
        return arg
    return _get_checked(arg, type=type)


_attach_any = Block._attach_op


@speeds_up(Block, "_attach_op")
def _attach_op(block: Block, operation: Operation) -> None:
    """xDSL looks whether the op holds the block even if it has no regions."""
    if operation.regions or operation.parent is not None:
        _attach_any(block, operation)
    else:
        operation.parent = block


_erase_used = SSAValue.erase


@speeds_up(SSAValue, "erase")
def _erase_value(value: SSAValue, safe_erase: bool = True) -> None:
    """xDSL makes a placeholder even for a value that nothing uses."""
    if value.first_use is not None:
        _erase_used(value, safe_erase)


_clone_any = Operation.clone


@speeds_up(Operation, "clone")
def _clone(
    op: Operation,
    value_mapper: dict[SSAValue, SSAValue] | None = None,
    block_mapper: dict[Block, Block] | None = None,
    *,
    clone_name_hints: bool = True,
    clone_operands: bool = True,
) -> Operation:
    """xDSL walks an op without regions twice, and checks the names of its results again."""
    if op.regions or op._successors or not set(op.results).isdisjoint(op._operands):
        flags = {"clone_name_hints": clone_name_hints, "clone_operands": clone_operands}
        return _clone_any(op, value_mapper, block_mapper, **flags)
    values = {} if value_mapper is None else value_mapper
    copy = op.create(
        operands=[values.get(each, each) for each in op._operands] if clone_operands else (),
        result_types=op.result_types,
        properties=op.properties,
        attributes=op.attributes,
        location=op.location,
    )
    for old, new in zip(op.results, copy.results, strict=True):
        values[old] = new
        new._name = old._name if clone_name_hints else None
    return copy
