"""Changes a kernel's parameters together with the arguments of its launches."""

from collections.abc import Callable, Iterable, Mapping
from typing import cast

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, FunctionType
from xdsl.ir import Attribute, BlockArgument, SSAValue

from musair.analysis.launches import launches_of
from musair.dialects import musa
from musair.dialects.common.kernel import KernelBase
from musair.dialects.tile.engines import DESCRIBES, Descriptor, DescriptorAttr


def _described(attributes: DictionaryAttr) -> int:
    """The parameter that one with these attributes is the descriptor of, or -1."""
    descriptor = attributes.data.get(DESCRIBES)
    return descriptor.data.parameter if isinstance(descriptor, DescriptorAttr) else -1


def _renumbered(attributes: DictionaryAttr, first: int, by: int) -> DictionaryAttr:
    """For when the parameters from `first` on move."""
    if (parameter := _described(attributes)) < first:
        return attributes
    order = cast(DescriptorAttr, attributes.data[DESCRIBES]).data.order
    return DictionaryAttr(
        {**attributes.data, DESCRIBES: DescriptorAttr(Descriptor(parameter + by, order))}
    )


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
        earlier = kernel.arg_attrs or [DictionaryAttr({})] * len(entry.args)
        stated = [_renumbered(each, index, 1) for each in earlier]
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
        launch.set_operands("arguments", arguments)
    return declare_parameter(kernel, type, name, attributes, index)


def remove_parameter(parameter: BlockArgument) -> None:
    """Also takes its argument from each launch."""
    kernel = parameter.block.parent_op() if isinstance(parameter, BlockArgument) else None
    if not isinstance(kernel, KernelBase) or parameter not in kernel.body.blocks[0].args:
        raise TypeError("expected a parameter of a kernel, one of kernel.body.blocks[0].args")
    if (use := parameter.first_use) is not None:
        raise ValueError(f"a '{use.operation.name}' uses the parameter; replace its uses first")
    entry, index = parameter.block, parameter.index
    if (stated := kernel.arg_attrs) is not None:
        if index in map(_described, stated):
            raise ValueError("another parameter is this one's descriptor; remove that first")
        kept = (*stated.data[:index], *stated.data[index + 1 :])
        kernel.arg_attrs = ArrayAttr([_renumbered(each, index, -1) for each in kept])
    for launch in launches_of(kernel):
        arguments = launch.arguments
        launch.set_operands("arguments", [*arguments[:index], *arguments[index + 1 :]])
    entry.erase_arg(parameter)
    kernel.function_type = FunctionType.from_lists(entry.arg_types, [])
