"""xDSL's verifier, completed, with errors that point at the op."""

from xdsl.ir import Attribute, Operation
from xdsl.traits import IsTerminator, NoTerminator
from xdsl.utils.exceptions import DiagnosticException, VerifyException

from musair.diagnostics import MusairError
from musair.support.recursion import deep_recursion
from musair.upstream.checks import require
from musair.upstream.dominance import verify_dominance
from musair.upstream.locations import error_at, position_of
from musair.upstream.patches.core.speed.verifying import verifying_once


@deep_recursion()
def verify_ops(op: Operation) -> None:
    """Verifies `op` and all that is inside it. Raises `InputError`."""
    verify_dominance(op)
    with verifying_once():
        _verify(op)


def _verify_place(op: Operation) -> None:
    """What `Operation.verify` checks, but without counting the region's blocks for each block."""
    block = op.parent
    if block is None or (region := block.parent) is None:
        return
    unterminated = op.next_op is None and not op.has_trait(IsTerminator)
    if unterminated and region.parent is not None and not region.parent.has_trait(NoTerminator):
        raise VerifyException(f"'{op.name}' ends a block, but is not a terminator")
    for successor in op._successors:
        require(op.next_op is None, "a branch must be the last op of its block")
        require(successor.parent is region, "a branch cannot leave its region")


def _verify_attributes(op: Operation) -> None:
    """A pass can put any object there, which would fail only when it is printed."""
    for name, value in op.attributes.items():
        if not isinstance(value, Attribute):
            raise VerifyException(
                f"'{name}' holds the Python {type(value).__name__} {value!r}; "
                "wrap it in an attribute, such as IntegerAttr or StringAttr"
            )


def _verify(op: Operation) -> None:
    for region in op.regions:
        for block in region.blocks:
            if block.first_op is None and not op.has_trait(NoTerminator):
                raise error_at(op, f"'{op.name}' has an empty block; end it with a terminator")
            for child in block.ops:
                _verify(child)
        if (entry := region.first_block) is not None and entry.first_use is not None:
            raise error_at(entry.first_use.operation, "a branch cannot go to the entry block")
    try:
        _verify_place(op)
        _verify_attributes(op)
        op.verify_()
    except MusairError:
        raise
    except DiagnosticException as error:
        message = " ".join(str(error).split("\n"))
        raise error_at(op, message if op.name in message else f"'{op.name}': {message}") from error
    except Exception as error:
        from musair.upstream.dialect_crashes import dialect_crash

        if crash := dialect_crash(error, position_of(op)):
            raise crash from error
        # Verifiers take for granted parts of an op, or of its parent, that generic form can omit.
        raise error_at(
            op, f"'{op.name}' is malformed: {str(error) or type(error).__name__}"
        ) from error
