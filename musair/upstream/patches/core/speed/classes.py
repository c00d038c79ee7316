"""Leaves `isinstance`, hashing and comparing by identity to Python itself."""

from abc import ABCMeta
from typing import Any, Protocol

from xdsl.ir import Attribute, SSAValue, Use
from xdsl.ir.core import _IRNode
from xdsl.irdl import IRDLOperation

from musair.support.graphs import reachable
from musair.upstream.patches.patch import patch


# With the metaclass of protocols as its base, a plugin's class can still derive from one.
class _PlainlyChecked(type(Protocol)):  # type: ignore[misc]
    """An abstract class whose subclasses are those that derive from it."""

    __instancecheck__ = type.__instancecheck__
    __subclasscheck__ = type.__subclasscheck__

    def __init__(cls, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        if "__subclasshook__" in arguments[2]:
            cls.__class__ = _FullyChecked

    def register(cls, subclass: type) -> type:
        cls.__class__ = _FullyChecked
        return ABCMeta.register(cls, subclass)


class _FullyChecked(_PlainlyChecked):
    """An abstract class that claims other subclasses too."""

    __instancecheck__ = ABCMeta.__instancecheck__
    __subclasscheck__ = ABCMeta.__subclasscheck__


def _check_plainly(root: type) -> None:
    """Classes that are defined later inherit the metaclass."""
    reason = "`ABCMeta` runs Python code for each `isinstance` with this class or one below it."
    patch(root, reason, {"__class__": _PlainlyChecked}, for_speed=True)
    for each in reachable([root], type.__subclasses__):
        if type(each) is ABCMeta:
            each.__class__ = _PlainlyChecked


for _root in (_IRNode, SSAValue, Attribute):
    _check_plainly(_root)
for _owner in (_IRNode, IRDLOperation, SSAValue, Use):
    patch(
        _owner,
        "xDSL hashes and compares by identity in Python code.",
        {"__hash__": object.__hash__, "__eq__": object.__eq__},
        for_speed=True,
    )
