"""Building structs and arrays, and taking them apart."""

from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects.builtin import I64, DenseArrayBase
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    AnyAttr,
    VarConstraint,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import Pure

from musair.dialects.base import Op, Value
from musair.dialects.musa.data_layout import is_aggregate, member_at, member_count, size_of
from musair.dialects.traits import Varies, VariesBy
from musair.upstream.checks import require


def _verify_member(aggregate: Attribute, path: Sequence[int], found: Attribute) -> None:
    require(path, "the position needs at least one index")
    size_of(aggregate)
    member, _ = member_at(aggregate, path)
    require(member == found, f"member {list(path)} of {aggregate} is {member}, got {found}")


@irdl_op_definition
class PackOp(Op):
    """Makes a struct or array from all of its members. Padding is undefined.

    Example:
        %pair = musa.pack %n, %x : i32, f64 -> !musa.struct<i32, f64>
    """

    name = "musa.pack"
    members = var_operand_def()
    result = result_def()
    traits = traits_def(Pure(), VariesBy(Varies.NEVER))
    assembly_format = "$members attr-dict `:` type($members) `->` type($result)"

    def __init__(self, members: Sequence[Value], aggregate: Attribute) -> None:
        self._init(aggregate, members=members)

    def verify_(self) -> None:
        aggregate = self.result.type
        require(is_aggregate(aggregate), f"the result must be a struct or array, got {aggregate}")
        require(
            len(self.members) == member_count(aggregate),
            f"{aggregate} has {member_count(aggregate)} members, got {len(self.members)}",
        )
        for index, member in enumerate(self.members):
            _verify_member(aggregate, [index], member.type)


@irdl_op_definition
class ExtractOp(Op):
    """Reads a member of a struct, array or descriptor. Each index goes one level in.

    Example:
        %y = musa.extract %s[1, 2] : !musa.struct<i32, !musa.array<3 x f32>> -> f32
    """

    name = "musa.extract"
    aggregate = operand_def()
    position = prop_def(DenseArrayBase[I64])
    result = result_def()
    traits = traits_def(Pure(), VariesBy(Varies.NEVER))
    assembly_format = "$aggregate `` $position attr-dict `:` type($aggregate) `->` type($result)"

    def __init__(self, aggregate: Value, position: Sequence[int]) -> None:
        member, _ = member_at(SSAValue.get(aggregate).type, position)
        self._init(member, aggregate=aggregate, position=position)

    def verify_(self) -> None:
        _verify_member(self.aggregate.type, self.position.get_values(), self.result.type)


@irdl_op_definition
class InsertOp(Op):
    """A copy of a struct or array with one member replaced.

    Example:
        %t = musa.insert %n, %s[0] : i32 into !musa.struct<i32, f64>
    """

    name = "musa.insert"
    AGGREGATE: ClassVar = VarConstraint("AGGREGATE", AnyAttr())
    value = operand_def()
    aggregate = operand_def(AGGREGATE)
    position = prop_def(DenseArrayBase[I64])
    result = result_def(AGGREGATE)
    traits = traits_def(Pure(), VariesBy(Varies.NEVER))
    assembly_format = (
        "$value `,` $aggregate `` $position attr-dict `:` type($value) `into` type($aggregate)"
    )

    def __init__(self, value: Value, aggregate: Value, position: Sequence[int]) -> None:
        type = SSAValue.get(aggregate).type
        self._init(type, value=value, aggregate=aggregate, position=position)

    def verify_(self) -> None:
        _verify_member(self.aggregate.type, self.position.get_values(), self.value.type)
