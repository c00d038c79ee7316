"""Checks that need not be made again for each op."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from xdsl.ir import Attribute, Operation
from xdsl.irdl import OpDef
from xdsl.traits import IsolatedFromAbove, OpTrait

from musair.upstream.patches.patch import speeds_up


class _Signatures:
    """The types and attributes that have met each op's constraints. A program has few of them."""

    def __init__(self) -> None:
        # Each attribute is hashed once. The IR keeps their ids valid.
        self._by_id: dict[int, int] = {}
        self._by_value: dict[Attribute, int] = {}
        # For each, the traits that have something to verify.
        self.verified: dict[Hashable, list[OpTrait]] = {}

    def _number(self, attr: Attribute) -> int:
        number = self._by_id[id(attr)] = self._by_value.setdefault(attr, len(self._by_value) + 1)
        return number

    def of(self, op: Operation, definition: OpDef) -> Hashable:
        """All that the constraints of `definition` look at."""
        attrs = [value._type for value in op._operands + op.results]
        attrs += op.properties.values()
        form = [type(op), len(op._operands), len(op._successors), *op.properties]
        for name in definition.attributes:
            if name in op.attributes:
                form.append((name,))
                attrs.append(op.attributes[name])
        for region in op.regions:
            entry = region._first_block
            form.append(entry and (len(entry._args), entry is region._last_block))
            attrs += entry.arg_types if entry else ()
        known = self._by_id.get
        return *form, "", *[known(id(attr)) or self._number(attr) for attr in attrs]


_signatures: ContextVar[_Signatures | None] = ContextVar("signatures", default=None)
_verify_definition = OpDef.verify


@speeds_up(OpDef, "verify")
def _verify_each_signature_once(definition: OpDef, op: Operation) -> None:
    """xDSL checks the same types against the same constraints for each op."""
    signatures = _signatures.get()
    if signatures is None:
        _verify_definition(definition, op)
        return
    # An op that derives from another is verified against both definitions.
    signature = id(definition), signatures.of(op, definition)
    if (traits := signatures.verified.get(signature)) is not None:
        for trait in traits:
            trait.verify(op)
    else:
        _verify_definition(definition, op)
        traits = [each for each in definition.traits if type(each).verify is not OpTrait.verify]
        signatures.verified[signature] = traits


_verify_isolation = IsolatedFromAbove.verify


@speeds_up(IsolatedFromAbove, "verify")
def _verify_isolation_once(trait: IsolatedFromAbove, op: Operation) -> None:
    """xDSL walks each isolated region, which `verify_dominance` has done already."""
    if _signatures.get() is None:
        _verify_isolation(trait, op)


@contextmanager
def verifying_once() -> Iterator[None]:
    """For one walk of the verifier over IR that does not change, and whose isolation is checked."""
    token = _signatures.set(_Signatures())
    try:
        yield
    finally:
        _signatures.reset(token)
