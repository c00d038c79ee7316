"""xDSL's verifier, completed, with errors that point at the op."""

from collections.abc import Hashable
from contextvars import ContextVar

from xdsl.ir import Attribute, Operation
from xdsl.irdl import OpDef
from xdsl.traits import IsolatedFromAbove, IsTerminator, NoTerminator
from xdsl.utils.exceptions import VerifyException

from musair.diagnostics import MusairError
from musair.upstream.dominance import verify_dominance
from musair.upstream.locations import error_at
from musair.upstream.patches.patch import replaces, require


class _Signatures:
    """The types and properties that have met each op's constraints. A program has few of them."""

    def __init__(self) -> None:
        # Attributes hash slowly, so each is hashed once. The IR keeps their ids valid.
        self._by_id: dict[int, int] = {}
        self._by_value: dict[Attribute, int] = {}
        self.verified: set[Hashable] = set()

    def _number(self, attr: Attribute) -> int:
        number = self._by_id[id(attr)] = self._by_value.setdefault(attr, len(self._by_value) + 1)
        return number

    def of(self, op: Operation) -> Hashable:
        attrs = [value._type for value in (*op._operands, *op.results)]
        attrs += op.properties.values()
        known = self._by_id.get
        numbers = [known(id(attr)) or self._number(attr) for attr in attrs]
        return type(op), len(op.results), *op.properties, *numbers


_signatures: ContextVar[_Signatures | None] = ContextVar("signatures", default=None)
_verify_definition = OpDef.verify


@replaces(OpDef, "verify")
def _verify_each_signature_once(definition: OpDef, op: Operation) -> None:
    signatures = _signatures.get()
    if signatures is None or op.regions or op.successors or op.attributes:
        _verify_definition(definition, op)
    elif (signature := signatures.of(op)) in signatures.verified:
        for trait in definition.traits.traits:
            trait.verify(op)
    else:
        _verify_definition(definition, op)
        signatures.verified.add(signature)


_verify_isolation = IsolatedFromAbove.verify


@replaces(IsolatedFromAbove, "verify")
def _verify_isolation_once(trait: IsolatedFromAbove, op: Operation) -> None:
    if _signatures.get() is None:  # Otherwise `verify_dominance` has done it.
        _verify_isolation(trait, op)


def verify_ops(op: Operation) -> None:
    """Verifies `op` and all that is inside it. Raises `InputError`."""
    verify_dominance(op)
    token = _signatures.set(_Signatures())
    try:
        _verify(op)
    finally:
        _signatures.reset(token)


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
    except VerifyException as error:
        message = " ".join(str(error).split("\n"))
        raise error_at(op, message if op.name in message else f"'{op.name}': {message}") from error
    except Exception as error:
        # Verifiers take for granted parts of an op, or of its parent, that generic form can omit.
        raise error_at(
            op, f"'{op.name}' is malformed: {str(error) or type(error).__name__}"
        ) from error
