"""One call of a function, and what the input gives on it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Dialect

from musair.diagnostics import Mismatch, Note
from musair.driver.check_each.printed import require_same_print
from musair.driver.check_each.version import Behaviour, Version, compared_ports, memref_arguments
from musair.driver.compare import (
    Comparison,
    Tolerance,
    is_comparable,
    is_float,
    with_sign_of,
)
from musair.driver.passes import PassManager
from musair.driver.signature import Signature
from musair.runtime.arrays import Array, portable
from musair.runtime.options import RunOptions

# A wrong pass can make a loop all but endless. Without --timeout, a run gets this many seconds,
# or this many times those of the run that it is held against.
SECONDS_AFTER_A_PASS, _TIMES_AFTER_A_PASS = 60, 100


@dataclass(frozen=True)
class Settings:
    """Named after their flags. `plugins` is None for a Python caller, who has loaded none."""

    entry: str | None = None
    input: Sequence[Array] = ()
    expect: Sequence[Array] = ()
    seed: int = 0
    extent: Sequence[Sequence[int]] = ()
    tolerance: Tolerance = Tolerance()
    options: RunOptions = field(default_factory=RunOptions)
    allow_tf32: bool = False
    allow_unregistered_dialect: bool = False
    plugins: Sequence[Path] | None = ()
    dialects: Sequence[Dialect] = ()

    def version_of(self, module: ModuleOp) -> Version:
        passes = PassManager(self.allow_tf32, dialects=self.dialects)
        return Version(module, self.options, passes, self.entry)


@dataclass
class Trial:
    """One call, and what every later version must give. `is_drawn` is false for given arrays."""

    first: Version
    settings: Settings
    signature: Signature
    arguments: Sequence[Array]
    is_drawn: bool
    baseline: Behaviour
    expect: Sequence[Array] = ()

    @property
    def expected(self) -> list[Array]:
        return [*self.expect, *self.baseline.outputs[len(self.expect) :]]

    def expected_outputs(self, written: Sequence[int]) -> list[Array]:
        """Those of the results, and of the `written` arguments."""
        count, expected = len(self.signature.results), self.expected
        of_argument = dict(zip(memref_arguments(self.signature), expected[count:], strict=True))
        return [*expected[:count], *(of_argument[number] for number in written)]

    @property
    def timeout(self) -> float:
        if self.settings.options.timeout is not None:
            return self.settings.options.timeout
        return max(SECONDS_AFTER_A_PASS, round(_TIMES_AFTER_A_PASS * self.baseline.seconds))

    @cached_property
    def _comparison(self) -> Comparison:
        def run(arguments: Sequence[Array]) -> list[Array]:
            return self.first.run(self.signature, arguments, self.timeout).outputs

        return Comparison(run, self.arguments, self.baseline.outputs, self.settings.tolerance)

    def require(self, found: Behaviour) -> None:
        ports = compared_ports(self.signature)
        for port, got, was in zip(ports, found.outputs, self.baseline.outputs, strict=False):
            # A narrower type would bring its own, wider tolerance.
            if got.dtype != was.dtype and (is_float(got) or is_float(was)):
                raise Mismatch(f"{port.label} is {got.dtype}, expected {was.dtype}", port.position)
        self._comparison.require(ports, found.outputs, self.expected)
        require_same_print(found.printouts, self.baseline.printouts, self.settings.tolerance)

    def wrong_elements(self, outputs: Sequence[Array]) -> dict[int, Array]:
        """A mask for each output that has the right shape, but wrong values, by its number."""
        masks = {}
        paired = zip(compared_ports(self.signature), outputs, self.expected, strict=True)
        for number, (port, got, expected) in enumerate(paired):
            if is_comparable(got, expected):
                signed = with_sign_of(port, got, expected)
                masks[number] = self._comparison.wrong_elements(number, signed, expected)
        return {number: mask for number, mask in masks.items() if mask.any()}

    @property
    def call(self) -> str:
        return describe_call(self.signature, self.arguments)

    def notes(self) -> list[Note]:
        return [Note(f"in the trial {self.call}", self.signature.position)] if self.is_drawn else []

    def finite_share(self) -> float:
        """Of the output that has the fewest finite elements."""
        floats = (each for each in self.baseline.outputs if is_float(each) and each.size)
        return min((float(np.isfinite(portable(each)).mean()) for each in floats), default=1)


def describe_call(signature: Signature, arguments: Sequence[Array]) -> str:
    def one(array: Array) -> str:
        if not array.ndim:
            return str(portable(array)[()])
        shape = "x".join(map(str, array.shape))
        values = portable(array)
        return f"{shape} from {values.min():.3g} to {values.max():.3g}" if array.size else shape

    return f"'@{signature.name}'({', '.join(map(one, arguments))})"
