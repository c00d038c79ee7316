"""The attributes of a module that describe the machine it is for."""

from xdsl.dialects.builtin import IntegerAttr, ModuleOp, StringAttr
from xdsl.ir import Operation

from musair.dialects.traits import DEVICE_COUNT_ATTRIBUTE, TARGET_ATTRIBUTE, UBUF_BYTES_ATTRIBUTE
from musair.hardware.targets import DEFAULT_TARGET, TARGETS, Target
from musair.upstream.locations import error_at

# Assumed: the rules for VF functions give no size.
DEFAULT_UBUF_BYTES = 256 * 1024
_MAX_DEVICES = 64
_MAX_UBUF_BYTES = 1 << 24


def _holder(op: Operation, name: str) -> Operation:
    """The nearest module with the attribute, else the outermost op."""
    while not (isinstance(op, ModuleOp) and name in op.attributes) and (parent := op.parent_op()):
        op = parent
    return op


def target_of(op: Operation) -> Target:
    """The target of the module that is, or holds, `op`."""
    module = _holder(op, TARGET_ATTRIBUTE)
    name = module.attributes.get(TARGET_ATTRIBUTE)
    if name is None:
        return DEFAULT_TARGET
    if not isinstance(name, StringAttr) or name.data not in TARGETS:
        raise error_at(
            module, f"'{TARGET_ATTRIBUTE}' must be one of {', '.join(TARGETS)}, got {name}"
        )
    return TARGETS[name.data]


def pin_target(module: ModuleOp) -> Target:
    """Gives the target and writes it into the module: for passes whose output depends on it."""
    target = target_of(module)
    module.attributes[TARGET_ATTRIBUTE] = StringAttr(target.name)
    return target


def _count(op: Operation, name: str, default: int, limit: int) -> int:
    module = _holder(op, name)
    count = module.attributes.get(name)
    if count is None:
        return default
    if not isinstance(count, IntegerAttr) or not 1 <= count.value.data <= limit:
        raise error_at(module, f"'{name}' must be an integer between 1 and {limit}, got {count}")
    return int(count.value.data)


def device_count_of(op: Operation) -> int:
    return _count(op, DEVICE_COUNT_ATTRIBUTE, 1, _MAX_DEVICES)


def ubuf_bytes_of(op: Operation) -> int:
    """The size of each block's unified buffer."""
    return _count(op, UBUF_BYTES_ATTRIBUTE, DEFAULT_UBUF_BYTES, _MAX_UBUF_BYTES)
