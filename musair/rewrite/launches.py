"""Gives a kernel more parameters, and its launches the arguments for them."""

from collections.abc import Mapping, Sequence

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, FunctionType
from xdsl.ir import Attribute, BlockArgument, SSAValue
from xdsl.rewriter import Rewriter

from musair.dialects import musa
from musair.dialects.base import Mixed
from musair.dialects.common.kernel import KernelBase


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


def relaunch(launch: musa.LaunchOp, block: Sequence[Mixed], more: Sequence[SSAValue]) -> None:
    """Replaces a launch by one with this block, and with `more` after its arguments."""
    new = musa.LaunchOp(
        launch.kernel.root_reference.data,
        launch.mixed("grid"),
        block,
        [*launch.arguments, *more],
        shared=launch.shared,
        stream=launch.stream,
    )
    new.attributes |= launch.attributes
    new.location = launch.location
    Rewriter.replace_op(launch, new)
