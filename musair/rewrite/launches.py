"""Gives a kernel more parameters, and its launches the arguments for them."""

from collections.abc import Mapping, Sequence

from xdsl.dialects.builtin import ArrayAttr, DenseArrayBase, DictionaryAttr, FunctionType, i32
from xdsl.ir import Attribute, BlockArgument, SSAValue
from xdsl.irdl import AttrSizedOperandSegments

from musair.dialects import musa
from musair.dialects.common.kernel import KernelBase

_SEGMENTS = AttrSizedOperandSegments.attribute_name


def add_parameter(
    kernel: KernelBase, type: Attribute, name: str, attributes: Mapping[str, Attribute] = {}
) -> BlockArgument:
    entry = kernel.body.blocks[0]
    if attributes or kernel.arg_attrs is not None:
        earlier = kernel.arg_attrs or [DictionaryAttr({})] * len(entry.args)
        kernel.arg_attrs = ArrayAttr([*earlier, DictionaryAttr(attributes)])
    parameter = entry.insert_arg(type, len(entry.args))
    parameter.name_hint = name
    kernel.function_type = FunctionType.from_lists(entry.arg_types, [])
    return parameter


def set_arguments(launch: musa.LaunchOp, arguments: Sequence[SSAValue]) -> None:
    segments = launch.properties[_SEGMENTS]
    assert isinstance(segments, DenseArrayBase)
    *others, count = segments.get_values()
    launch.operands = [*launch.operands[: len(launch.operands) - count], *arguments]
    if count != len(arguments):
        launch.properties[_SEGMENTS] = DenseArrayBase.from_list(i32, [*others, len(arguments)])
