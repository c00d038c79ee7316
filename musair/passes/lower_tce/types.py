"""What the types of `tce` become."""

from xdsl.dialects.builtin import FunctionType, ModuleOp, i32
from xdsl.ir import Attribute, SSAValue
from xdsl.rewriter import Rewriter

from musair.dialects import musa, tce

# Start, leading stride and swizzle granularity.
SQMMA_DESCRIPTOR = musa.StructType([musa.SHARED_PTR, i32, i32])


def _converted(type: Attribute) -> Attribute:
    match type:
        case tce.FragmentType():
            return type.vector_type
        case tce.AccumulatorType():
            return musa.LOCAL_PTR
        case tce.DescriptorType():
            return SQMMA_DESCRIPTOR if type.unit.data is tce.Unit.SQMMA else musa.SHARED_PTR
        case FunctionType():
            inputs, outputs = ([*map(_converted, side)] for side in (type.inputs, type.outputs))
            return FunctionType.from_lists(inputs, outputs)
    return type


def convert_types(module: ModuleOp) -> None:
    """Converts every value and signature, so that calls, branches and loops need no rules."""
    for op in module.walk():
        values: list[SSAValue] = list(op.results)
        for region in op.regions:
            for block in region.blocks:
                values += block.args
        for value in values:
            if (type := _converted(value.type)) is not value.type:
                Rewriter.replace_value_with_new_type(value, type)
        if (signature := op.properties.get("function_type")) is not None:
            op.properties["function_type"] = _converted(signature)
