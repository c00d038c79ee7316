"""xDSL's verifier, completed, with errors that point at the op."""

from xdsl.ir import Operation
from xdsl.traits import NoTerminator
from xdsl.utils.exceptions import VerifyException

from musair.diagnostics import MusairError
from musair.upstream.dominance import verify_dominance
from musair.upstream.locations import error_at


def verify_ops(op: Operation) -> None:
    """Verifies `op` and all that is inside it. Raises `InputError`."""
    verify_dominance(op)
    _verify(op)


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
        op.verify(verify_nested_ops=False)
    except MusairError:
        raise
    except VerifyException as error:
        message = " ".join(str(error).split("\n"))
        raise error_at(op, message if op.name in message else f"'{op.name}': {message}") from error
    except Exception as error:
        # Verifiers take for granted parts of an op, or of its parent, that generic form can omit.
        raise error_at(
            op, f"'{op.name}' is malformed: {str(error) or type(error).__name__}"
        ) from error
