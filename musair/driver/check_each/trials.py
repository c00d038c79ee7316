"""Chooses the functions to run and their arguments, and records what the input gives on them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from xdsl.dialects.builtin import DYNAMIC_INDEX, ModuleOp, ShapedType
from xdsl.ir import Dialect

from musair.analysis.symbols import ModuleIndex
from musair.diagnostics import Fault, InputError, Mismatch, MusairError, Note, Timeout
from musair.driver.arrays import portable
from musair.driver.check_each import inputs
from musair.driver.check_each.hints import Hints
from musair.driver.check_each.inputs import Recipe
from musair.driver.check_each.printed import require_printed_numbers, require_same_print
from musair.driver.check_each.version import Behaviour, Version, compared_ports, memref_arguments
from musair.driver.compare import (
    Comparison,
    Tolerance,
    is_comparable,
    is_float,
    require_numbers,
    with_sign_of,
)
from musair.driver.passes import PassManager
from musair.driver.signature import Signature, find_entry, public_functions
from musair.runtime.arrays import Array
from musair.runtime.options import RunOptions
from musair.upstream.func import FuncOp

# A made-up count can make a loop all but endless, and so can a wrong pass. Without --timeout,
# a run gets this many seconds, or this many times those of the run that it is held against.
_SECONDS_FOR_A_GUESS, _TIMES_FOR_A_GUESS = 5, 200
_SECONDS_AFTER_A_PASS, _TIMES_AFTER_A_PASS = 60, 100
# Where one guess is endless many are, so the next get these shares of the time.
_SHARES_AFTER_TIMEOUTS = (1, 1 / 4, 1 / 16)
# One number says little about a function, so one that takes only numbers gets this many draws.
_DRAWS_OF_NUMBERS = 6
_DRAWS_WITH_ARRAYS = 3
# Integer arguments that each get a trial of their own, when one for all of them has run.
_MOST_APART = 3

_LeftOut = Callable[[MusairError], None]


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
    """One call, and what every later version must give. `description` is None for given arrays."""

    first: Version
    settings: Settings
    signature: Signature
    arguments: Sequence[Array]
    description: str | None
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
        return max(_SECONDS_AFTER_A_PASS, round(_TIMES_AFTER_A_PASS * self.baseline.seconds))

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

    def notes(self) -> list[Note]:
        return [Note(self.description, self.signature.position)] if self.description else []

    def finite_share(self) -> float:
        """Of the output that has the fewest finite elements."""
        floats = (each for each in self.baseline.outputs if is_float(each) and each.size)
        return min((float(np.isfinite(portable(each)).mean()) for each in floats), default=1)


def _describe(signature: Signature, arguments: Sequence[Array]) -> str:
    def one(array: Array) -> str:
        if not array.ndim:
            return str(portable(array)[()])
        shape = "x".join(map(str, array.shape))
        values = portable(array)
        return f"{shape} from {values.min():.3g} to {values.max():.3g}" if array.size else shape

    return f"in the trial '@{signature.name}'({', '.join(map(one, arguments))})"


class _Search:
    """Finds the trials of one function. `failure` says why the first was left out."""

    def __init__(
        self, hints: Hints, first: Version, entry: FuncOp, settings: Settings, left_out: _LeftOut
    ) -> None:
        self._hints, self._first, self._entry, self._settings = hints, first, entry, settings
        self._left_out = left_out
        self._signature = Signature.of(entry)
        self._tried: set[int] = set()
        self._finite = 1.0
        self._timeouts = 0
        self._has_arrays = any(port.shape for port in self._signature.arguments)
        self._is_cheap = not (self._has_arrays or hints.has_kernels)
        self.failure: MusairError | None = None
        self.trials: list[Trial] = []

    def _seconds_for_a_guess(self) -> float | None:
        if self.trials:
            seconds = _TIMES_FOR_A_GUESS * self.trials[0].baseline.seconds
        elif len(self._tried) > 1 or self._hints.may_be_endless:
            seconds = 0 if self._is_cheap else _SECONDS_AFTER_A_PASS
        else:
            return None
        share = _SHARES_AFTER_TIMEOUTS[: self._timeouts + 1][-1]
        return share * max(_SECONDS_FOR_A_GUESS, seconds)

    def _run(self, arguments: Sequence[Array], description: str | None) -> Trial:
        timeout = self._settings.options.timeout
        if timeout is None and description:
            timeout = self._seconds_for_a_guess()
        baseline = self._first.run(self._signature, arguments, timeout)
        return Trial(self._first, self._settings, self._signature, arguments, description, baseline)

    def _require_numbers(self, trial: Trial) -> None:
        # An argument that is only read may be anything.
        advice = "give --input for which it is not"
        require_numbers(self._signature.outputs, trial.expected, advice)
        require_printed_numbers(trial.baseline.printouts, advice, self._signature.position)

    def given(self) -> None:
        """The trial whose arguments or results the user gave. It is never left out."""
        settings, signature = self._settings, self._signature
        if settings.input:
            signature.require_count(
                signature.arguments, len(settings.input), "argument", "--input files"
            )
            trial = self._run(signature.accept(settings.input), None)
        else:
            trial = self._run(signature.random_arguments(settings.seed, *settings.extent[:1]), None)
        if settings.expect:
            signature.require_output_count(len(settings.expect), "--expect files")
            trial.expect = settings.expect
        self._require_numbers(trial)
        self.trials.append(trial)

    def _attempt(self, recipe: Recipe, draw: int = 0) -> Trial | None:
        arguments = inputs.make_arguments(self._signature, recipe, self._settings.seed + draw)
        key = hash(tuple((each.shape, each.tobytes()) for each in arguments))
        if key in self._tried:
            return None
        self._tried.add(key)
        description = _describe(self._signature, arguments) if arguments else None
        try:
            trial = self._run(arguments, description)
            self._require_numbers(trial)
        except (Fault, InputError, Timeout) as error:
            if description:
                error.notes.append(Note(description, self._signature.position))
            if isinstance(error, Timeout):
                self._timeouts += 1
                error.notes.append(Note("give --input on which it ends, or a longer --timeout"))
            self._left_out(error)
            self.failure = self.failure or error
            return None
        except MemoryError:
            return None
        return trial

    def _keep_first(self, recipes: Iterable[Recipe], draw: int = 0) -> Recipe | None:
        for recipe in recipes:
            if trial := self._attempt(recipe, draw):
                self.trials.append(trial)
                return recipe
        return None

    def _find_base(self, plain: Recipe) -> Recipe | None:
        """Tries ranges of values until the outputs are finite, and gives the best."""
        shares: list[tuple[float, Recipe]] = []
        for floats in (inputs.SEEDED_FLOATS, *inputs.OTHER_FLOATS):
            integers = (inputs.SEEDED_INTEGERS, *inputs.OTHER_INTEGERS)
            recipes = (replace(plain, floats=floats, integers=each) for each in integers)
            if recipe := self._keep_first(recipes):
                shares.append((self.trials[-1].finite_share(), recipe))
                if shares[-1][0] == 1:
                    break
        self._finite, best = max(shares, key=lambda each: each[0], default=(1, None))
        return best

    def _vary_values(self, base: Recipe, draw: int) -> None:
        signature = self._signature
        for recipe in inputs.float_choices(self._hints, signature, base):
            # Where the input itself overflows, a correct pass may do so elsewhere.
            trial = self._attempt(recipe, draw)
            if trial and trial.finite_share() >= self._finite:
                self.trials.append(trial)
        for recipe in inputs.flag_choices(signature, base):
            self._keep_first([recipe], draw)
        self._keep_first(inputs.index_choices(signature, base), draw)
        edges = [] if draw else self._hints.near_constants
        lists = [[each] for each in edges] if self._is_cheap else [edges]
        for recipes in inputs.integer_choices(self._hints, self._entry, signature, base, lists):
            # Signs that differ matter too, and an index among the arguments spoils the first.
            has_run = self._keep_first(recipes[:1], draw)
            for recipe in recipes[1:][: _MOST_APART if has_run else None]:
                self._keep_first([recipe], draw)

    def random(self) -> None:
        settings, signature = self._settings, self._signature
        base: Recipe | None = None
        for extents in settings.extent:
            self.failure = None
            if (base := self._find_base(Recipe(extents))) is None and self.failure:
                raise self.failure
        if not settings.extent:
            base = self._find_base(Recipe())
            for recipes in inputs.size_choices(signature, base or Recipe(), settings.seed):
                sized = self._keep_first(recipes)
                # Empty arrays have no values to vary.
                base = base or (sized if sized and all(sized.extents) else None)
        if base is None:
            # A function that runs on empty arrays alone has not been tried.
            self.trials = [trial for trial in self.trials if trial.description is None]
        else:
            self._vary_values(base, 0)
        if any(not port.shape for port in signature.arguments):
            for draw in range(1, _DRAWS_WITH_ARRAYS if self._has_arrays else _DRAWS_OF_NUMBERS):
                self._keep_first([base or Recipe()], draw)
                if base and not self._has_arrays:
                    self._vary_values(base, draw)


def _entries(module: ModuleOp, settings: Settings) -> list[FuncOp]:
    if settings.entry is not None or settings.input or settings.expect:
        return [find_entry(module, settings.entry)]
    return public_functions(module) or [find_entry(module, None)]


def _count_dynamic_extents(function: FuncOp) -> int:
    shaped = (each for each in function.function_type.inputs if isinstance(each, ShapedType))
    return sum(each.get_shape().count(DYNAMIC_INDEX) for each in shaped)


def _for_entry(settings: Settings, entry: FuncOp, counts: set[int]) -> Settings:
    """Without the extents that are meant for another of the functions, which have `counts`."""
    others = counts - {1, _count_dynamic_extents(entry)}
    return replace(settings, extent=[each for each in settings.extent if len(each) not in others])


def find_trials(first: Version, settings: Settings, left_out: _LeftOut) -> list[Trial]:
    """Raises the reason if some function has none, unless another function calls it.

    `left_out` hears why each trial is. None has been held against `settings.expect` yet.
    """
    module = first.module
    entries, index = _entries(module, settings), ModuleIndex(module)
    called = {callee for function in index.ops for _, callee in index.calls(function)}
    hints, counts = Hints(index), set(map(_count_dynamic_extents, entries))
    trials: list[Trial] = []
    failure: MusairError | None = None
    for entry in entries:
        try:
            search = _Search(hints, first, entry, _for_entry(settings, entry, counts), left_out)
        except InputError as error:
            # It takes what only another function can give it. A change to it is named later.
            failure = failure or error
            continue
        if settings.input or settings.expect:
            search.given()
        if not settings.input:
            search.random()
        if not search.trials and search.failure and entry not in called:
            raise search.failure
        trials += search.trials
        failure = failure or search.failure
    if not trials:
        raise failure or InputError("this machine has too little memory for the input")
    return trials
