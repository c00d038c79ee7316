"""Chooses the functions to run and their arguments."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from xdsl.dialects.builtin import DYNAMIC_INDEX, ModuleOp, ShapedType

from musair.analysis.symbols import ModuleIndex
from musair.diagnostics import Fault, InputError, MusairError, Note, Timeout
from musair.driver.check_each import inputs
from musair.driver.check_each.hints import Hints
from musair.driver.check_each.inputs import Recipe
from musair.driver.check_each.left_out import LeftOut
from musair.driver.check_each.printed import require_printed_numbers
from musair.driver.check_each.trials import SECONDS_AFTER_A_PASS, Settings, Trial, describe_call
from musair.driver.check_each.version import Version
from musair.driver.compare import (
    require_numbers,
)
from musair.driver.signature import Signature, find_entry, public_functions
from musair.runtime.arrays import Array
from musair.upstream.func import FuncOp

# A made-up count can make a loop all but endless. Without --timeout, a run gets this many seconds,
# or this many times those of the first trial.
_SECONDS_FOR_A_GUESS, _TIMES_FOR_A_GUESS = 5, 200
# Where one guess is endless many are, so the next get these shares of the time.
_SHARES_AFTER_TIMEOUTS = (1, 1 / 4, 1 / 16)
# One number says little about a function, so one that takes only numbers gets this many draws.
_DRAWS_OF_NUMBERS = 6
_DRAWS_WITH_ARRAYS = 3
# Integer arguments that each get a trial of their own, when one for all of them has run.
_MOST_APART = 3

_Listener = Callable[[LeftOut], None]


class _Search:
    """Finds the trials of one function. `failure` says why the first was left out."""

    def __init__(
        self, hints: Hints, first: Version, entry: FuncOp, settings: Settings, left_out: _Listener
    ) -> None:
        self._hints, self._first, self._entry, self._settings = hints, first, entry, settings
        self._left_out = left_out
        self._signature = Signature.of(entry)
        # By the hash of the arguments. None stands for a trial that is left out.
        self._tried: dict[int, Trial | None] = {}
        self._base: Recipe | None = None
        self._failed: list[Recipe] = []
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
            seconds = 0 if self._is_cheap else SECONDS_AFTER_A_PASS
        else:
            return None
        share = _SHARES_AFTER_TIMEOUTS[: self._timeouts + 1][-1]
        return share * max(_SECONDS_FOR_A_GUESS, seconds)

    def _run(self, arguments: Sequence[Array], *, is_drawn: bool = False) -> Trial:
        timeout = self._settings.options.timeout
        if timeout is None and is_drawn:
            timeout = self._seconds_for_a_guess()
        baseline = self._first.run(self._signature, arguments, timeout)
        return Trial(self._first, self._settings, self._signature, arguments, is_drawn, baseline)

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
            trial = self._run(signature.accept(settings.input))
        else:
            trial = self._run(signature.random_arguments(settings.seed, *settings.extent[:1]))
        if settings.expect:
            signature.require_output_count(len(settings.expect), "--expect files")
            trial.expect = settings.expect
        self._require_numbers(trial)
        self.trials.append(trial)

    def _attempt(self, recipe: Recipe, draw: int = 0) -> Trial | None:
        """None also if these arguments have been tried before."""
        count = len(self._tried)
        trial = self._outcome(recipe, draw)
        return trial if len(self._tried) > count else None

    def _outcome(self, recipe: Recipe, draw: int = 0) -> Trial | None:
        signature = self._signature
        arguments = inputs.make_arguments(signature, recipe, self._settings.seed + draw)
        key = hash(tuple((each.shape, each.tobytes()) for each in arguments))
        if key in self._tried:
            return self._tried[key]
        self._tried[key] = None
        try:
            trial = self._run(arguments, is_drawn=bool(arguments))
            self._require_numbers(trial)
        except (Fault, InputError, Timeout) as error:
            if arguments:
                said = f"in the trial {describe_call(signature, arguments)}"
                error.notes.append(Note(said, signature.position))
            if isinstance(error, Timeout):
                self._timeouts += 1
                error.notes.append(Note("give --input on which it ends, or a longer --timeout"))
            self._failed.append(recipe)
            self.failure = self.failure or error
            reason: MusairError = error
        except MemoryError:
            reason = InputError("this machine has too little memory for it")
        else:
            self._tried[key] = trial
            return trial
        may_not_fit = inputs.may_not_fit(signature, recipe, self._base)
        self._left_out(LeftOut(signature, describe_call(signature, arguments), reason, may_not_fit))
        return None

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

    def _fill_gap(self, failed: Recipe) -> None:
        """Keeps the largest size that runs between `failed` and the size before, and one near it.

        A block that follows an extent ends at 1024 threads, far above the usual size that fits.
        """
        high = max(failed.extents)
        start = inputs.size_before(high)

        def at(size: int) -> Trial | None:
            return None if self._timeouts else self._outcome(inputs.resized(failed, size))

        if start is None or not at(start):
            return
        # Most limits are powers of two, and so are the sizes that a tiled kernel insists on.
        powers = (1 << n for n in reversed(range(start.bit_length(), (high - 1).bit_length())))
        low = next(filter(at, powers), start)
        if at(low + 1):
            low += bisect_left(range(low + 1, min(high, 2 * low)), True, key=lambda n: not at(n))
        for size in (low, inputs.odd_size_below(low)):
            if size > start and (trial := at(size)) and all(trial is not t for t in self.trials):
                self.trials.append(trial)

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
            base = self._base = self._find_base(Recipe())
            for recipes in inputs.size_choices(signature, base or Recipe(), settings.seed):
                sized = self._keep_first(recipes)
                # Empty arrays have no values to vary.
                base = base or (sized if sized and all(sized.extents) else None)
            for failed in list(self._failed):
                self._fill_gap(failed)
        if base is None:
            # A function that runs on empty arrays alone has not been tried.
            self.trials = [trial for trial in self.trials if not trial.is_drawn]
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


def find_trials(first: Version, settings: Settings, left_out: _Listener) -> list[Trial]:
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
