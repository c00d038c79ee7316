"""How a dialect that is not musair's gets into the standard pipeline."""

from dataclasses import KW_ONLY, dataclass

from xdsl.dialect_interfaces import DialectInterface
from xdsl.passes import ModulePass

from musair.diagnostics import UsageError

__all__ = ["Lowering"]


@dataclass(frozen=True, eq=False)
class Lowering(DialectInterface):
    """Says which pass lowers a dialect: `Dialect("mine", ops, attributes, [Lowering(MyPass())])`.

    `before` or `after` names a standard pass, a step of one, or the pass of another `Lowering`.
    With neither, it stands before all standard passes. It runs on a module that uses the dialect,
    and again whenever another pass has made more of the dialect's ops. A dialect may have several.
    """

    module_pass: ModulePass
    _: KW_ONLY
    before: str | None = None
    after: str | None = None

    def __post_init__(self) -> None:
        given: object = self.module_pass
        if not isinstance(given, ModulePass) or not hasattr(given, "name"):
            raise UsageError(
                f"a Lowering takes an instance of a ModulePass that has a name, as in "
                f"Lowering(MyPass()), got {given!r}"
            )
        anchors: list[object] = [each for each in (self.before, self.after) if each is not None]
        if len(anchors) > 1 or not all(isinstance(each, str) for each in anchors):
            raise UsageError(
                f"the Lowering by '{self.name}' takes one pass's name, as either 'before' or "
                f"'after', got {' and '.join(map(repr, anchors))}"
            )

    @property
    def name(self) -> str:
        return self.module_pass.name
