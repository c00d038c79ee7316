"""Changes a kernel's parameters together with the arguments of its launches."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from xdsl.dialects.builtin import ArrayAttr, DenseArrayBase, DictionaryAttr, FunctionType, i32
from xdsl.ir import Attribute, BlockArgument, SSAValue
from xdsl.irdl import AttrSizedOperandSegments

from musair.analysis.launches import launches_of
from musair.dialects import musa
from musair.dialects.common.kernel import KernelBase

_SEGMENTS = AttrSizedOperandSegments.attribute_name


def declare_parameter(
    kernel: KernelBase,
    type: Attribute,
    name: str | None,
    attributes: Mapping[str, Attribute] = {},
    index: int | None = None,
) -> BlockArgument:
    """Leaves the launches to the caller."""
    entry = kernel.body.blocks[0]
    index = len(entry.args) if index is None else index
    if attributes or kernel.arg_attrs is not None:
        stated = list(kernel.arg_attrs or [DictionaryAttr({})] * len(entry.args))
        stated.insert(index, DictionaryAttr(attributes))
        kernel.arg_attrs = ArrayAttr(stated)
    parameter = entry.insert_arg(type, index)
    parameter.name_hint = name
    kernel.function_type = FunctionType.from_lists(entry.arg_types, [])
    return parameter


def add_parameter(
    kernel: KernelBase,
    type: Attribute,
    argument: Callable[[musa.LaunchOp], SSAValue],
    *,
    name: str | None = None,
    index: int | None = None,
    attributes: Mapping[str, Attribute] = {},
    launches: Iterable[musa.LaunchOp] | None = None,
) -> BlockArgument:
    """Each launch passes `argument(launch)` for it. `launches` saves looking for them."""
    launches = launches_of(kernel) if launches is None else launches
    count = len(kernel.body.blocks[0].args)
    index = count if index is None else index
    if not 0 <= index <= count:
        raise ValueError(f"the index of the new parameter must be from 0 to {count}, got {index}")
    for launch in launches:
        value = argument(launch)
        if not isinstance(value, SSAValue) or value.type != type:
            found = value.type if isinstance(value, SSAValue) else value.__class__.__name__
            raise TypeError(f"the argument of a launch must be a value of type {type}, got {found}")
        arguments = list(launch.arguments)
        arguments.insert(index, value)
        set_arguments(launch, arguments)
    return declare_parameter(kernel, type, name, attributes, index)


def remove_parameter(parameter: BlockArgument) -> None:
    """Also takes its argument from each launch."""
    kernel = parameter.block.parent_op() if isinstance(parameter, BlockArgument) else None
    if not isinstance(kernel, KernelBase) or parameter not in kernel.body.blocks[0].args:
        raise TypeError("expected a parameter of a kernel, one of kernel.body.blocks[0].args")
    if (use := parameter.first_use) is not None:
        raise ValueError(f"a '{use.operation.name}' uses the parameter; replace its uses first")
    entry, index = parameter.block, parameter.index
    for launch in launches_of(kernel):
        set_arguments(launch, [*launch.arguments[:index], *launch.arguments[index + 1 :]])
    if (stated := kernel.arg_attrs) is not None:
        kernel.arg_attrs = ArrayAttr([*stated.data[:index], *stated.data[index + 1 :]])
    entry.erase_arg(parameter)
    kernel.function_type = FunctionType.from_lists(entry.arg_types, [])


def set_arguments(launch: musa.LaunchOp, arguments: Sequence[SSAValue]) -> None:
    segments = launch.properties[_SEGMENTS]
    assert isinstance(segments, DenseArrayBase)
    *others, count = segments.get_values()
    launch.operands = [*launch.operands[: len(launch.operands) - count], *arguments]
    if count != len(arguments):
        launch.properties[_SEGMENTS] = DenseArrayBase.from_list(i32, [*others, len(arguments)])
