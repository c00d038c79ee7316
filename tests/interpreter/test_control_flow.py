"""Loops and branches do what Python's do: on the host, on both engines and in C++."""

import random
from itertools import count, product

import pytest

from musair.diagnostics import Fault, FaultKind
from musair.passes.canonicalize import Canonicalize

from support.sampling import sweep_only
from support.sides import ROUTES, Failed, after, emitted, on_engine, program

TRIPLE = "index, index, index"


class Forms:
    """Each form takes the names of three values, and gives the names of three and its model."""

    def __init__(self, seed):
        self.random, self.lines, self.numbers = random.Random(seed), [], count()

    def fresh(self, many=3):
        return [f"%v{next(self.numbers)}" for _ in range(many)]

    def small(self, value, modulus):
        (name,) = self.fresh(1)
        self.lines.append(f"{name} = arith.remui {value}, %c{modulus} : index")
        return name

    def any(self, values, depth):
        forms = [self.branch, self.loop, self.repeat, self.switch, self.parallel, self.blocks]
        return self.random.choice(forms)(values, depth - 1) if depth else self.shuffle(values)

    def shuffle(self, values):
        """Mostly just a permutation, which tells whether arguments are assigned all at once."""
        order, adds = self.random.sample(range(3), 3), self.random.random() < 0.4
        a, b, c = (values[place] for place in order)
        if adds:
            (total,) = self.fresh(1)
            self.lines.append(f"{total} = arith.addi {a}, {b} : index")
            a = self.small(total, 1009)

        def model(*given):
            a, b, c = (given[place] for place in order)
            return (a + b) % 1009 if adds else a, b, c

        return [a, b, c], model

    def arm(self, head, values, depth, more=""):
        self.lines.append(head)
        names, model = self.any(values, depth)
        types = f"{TRIPLE}, index" if more else TRIPLE
        self.lines.append(f"scf.yield {', '.join(names)}{more} : {types}\n}}")
        return model

    def branch(self, values, depth):
        results, (test,), low = self.fresh(), self.fresh(1), self.small(values[0], 2)
        self.lines.append(f"{test} = arith.cmpi eq, {low}, %c0 : index")
        even = self.arm(f"{', '.join(results)} = scf.if {test} -> ({TRIPLE}) {{", values, depth)
        odd = self.arm("else {", values, depth)
        return results, lambda *given: (odd if given[0] % 2 else even)(*given)

    def switch(self, values, depth):
        results, (key,), low = self.fresh(), self.fresh(1), self.small(values[1], 4)
        self.lines.append(f"{key} = arith.subi {low}, %c1 : index")
        self.lines.append(f"{', '.join(results)} = scf.index_switch {key} -> {TRIPLE}")
        arms = {case: self.arm(f"case {case} {{", values, depth) for case in (2, -1)}
        default = self.arm("default {", values, depth)
        return results, lambda *given: arms.get(given[1] % 4 - 1, default)(*given)

    def loop(self, values, depth):
        results, inner, (i,), end = (
            self.fresh(),
            self.fresh(),
            self.fresh(1),
            self.small(values[2], 5),
        )
        step = self.random.randint(1, 3)
        carried = ", ".join(f"{a} = {b}" for a, b in zip(inner, values, strict=True))
        head = f"scf.for {i} = %dm1 to {end} step %d{step} iter_args({carried}) -> ({TRIPLE}) {{"
        body = self.arm(f"{', '.join(results)} = {head}", inner, depth)

        def model(*given):
            for _ in range(-1, given[2] % 5, step):
                given = body(*given)
            return given

        return results, model

    def repeat(self, values, depth):
        results, first, second = self.fresh(4), self.fresh(4), self.fresh(4)
        (test, following), types = self.fresh(2), f"{TRIPLE}, index"
        carried = ", ".join(f"{a} = {b}" for a, b in zip(first, [*values, "%c0"], strict=True))
        self.lines.append(
            f"{', '.join(results)} = scf.while ({carried}) : ({types}) -> ({types}) {{"
        )
        passed, before = self.shuffle(first[:3])
        self.lines += [
            f"{test} = arith.cmpi slt, {first[3]}, %d2 : index",
            f"scf.condition({test}) {', '.join(passed)}, {first[3]} : {types}\n}} do {{",
            f"^bb0({', '.join(f'{name}: index' for name in second)}):",
        ]
        head = f"{following} = arith.addi {second[3]}, %c1 : index"
        body = self.arm(head, second[:3], depth, f", {following}")
        return results[:3], lambda *given: before(*body(*before(*body(*before(*given)))))

    def parallel(self, values, depth):
        results, (i, j), end = self.fresh(2), self.fresh(2), self.small(values[0], 3)
        self.lines.append(
            f"{', '.join(results)} = scf.parallel ({i}, {j}) = (%c0, %c1) to ({end}, %d5) "
            f"step (%c1, %d2) init ({values[1]}, {values[2]}) -> (index, index) {{"
        )
        (a, b, _), body = self.any([i, j, values[1]], depth)
        regions = []
        for op in ("addi", "maxsi"):
            x, y, z = self.fresh()
            regions.append(
                f"{{\n^bb0({x}: index, {y}: index):\n{z} = arith.{op} {x}, {y} : index\n"
                f"scf.reduce.return {z} : index\n}}"
            )
        self.lines.append(f"scf.reduce({a}, {b} : index, index) {', '.join(regions)}\n}}")

        def model(a, b, c):
            parts = [body(i, j, b) for i, j in product(range(a % 3), (1, 3))]
            return b + sum(each[0] for each in parts), max([c, *(each[1] for each in parts)]), a

        return [*results, values[0]], model

    def blocks(self, values, depth):
        """A loop of `cf` whose exit reads the arguments that its back edge assigns."""
        results, inner, (n, following, flag) = self.fresh(), self.fresh(), self.fresh()
        bits = self.random.choice([2, 3, 8, 32, 64])
        self.lines += [
            f"{', '.join(results)} = scf.execute_region -> ({TRIPLE}) {{",
            f"cf.br ^{n[1:]}({', '.join(values)}, %c0 : {TRIPLE}, index)",
            f"^{n[1:]}({', '.join(f'{name}: index' for name in [*inner, n])}):",
        ]
        passed, body = self.any(inner, depth)
        self.lines += [
            f"{following} = arith.subi {n}, %c1 : index",
            f"{flag} = arith.index_cast {n} : index to i{bits}",
            f"cf.switch {flag} : i{bits}, [",
            f"default: ^{n[1:]}({', '.join(passed)}, {following} : {TRIPLE}, index),",
            f"-2: ^{flag[1:]}\n]\n^{flag[1:]}:",
            f"scf.yield {passed[0]}, {inner[0]}, {inner[2]} : {TRIPLE}\n}}",
        ]

        def model(*given):
            last = body(*body(*given))
            return body(*last)[0], last[0], last[2]

        return results, model


def random_form(seed):
    forms = Forms(seed)
    start = [forms.random.randrange(1000) for _ in range(3)]
    names, model = forms.any([f"%d{each}" for each in start], 2)
    return "\n".join([*forms.lines, *(f"put {name} : index" for name in names)]), [*model(*start)]


def counting(type, start, stop, step, *, known, sign=""):
    """A loop that puts each counter. `known` is "c" for constant bounds and "d" for others."""
    lines = []
    for name, number in zip(("start", "stop", "step"), (start, stop, step), strict=True):
        source = f"%{known}{number}".replace("-", "m")
        if known == "c":
            lines.append(f"%{name} = arith.constant {number} : {type}")
        elif type == "index":
            lines.append(f"%{name} = arith.addi {source}, %c0 : index")
        else:
            lines.append(f"%{name} = arith.index_cast {source} : index to {type}")
    counter_type = "" if type == "index" else f": {type}"
    head = f"scf.for {sign} %i = %start to %stop step %step {counter_type}"
    return "\n".join([*lines, f"{head} {{\nput %i : {type}\n}}"])


def loops_at_the_edge():
    """The step after the last iteration leaves the range of the counter's type."""
    for (type, bits), known in product({"i5": 5, "i32": 32, "index": 64}.items(), "cd"):
        half = 2 ** (bits - 1)

        def signed(numbers, half=half):
            return [(each + half) % (2 * half) - half for each in numbers]

        for bounds in [(half - 6, half - 1, 4), (-half, half - 1, half - 3), (1, 3, half - 1)]:
            yield counting(type, *bounds, known=known), [*range(*bounds)]
        for bounds in [(half - 3, 2 * half - 1, half - 2), (1, 2 * half - 1, half + 1)]:
            body = counting(type, *signed(bounds), known=known, sign="unsigned")
            yield body, signed(range(*bounds))


CASES = [*map(random_form, range(6)), *loops_at_the_edge()]
EXPECTED = [number for _, numbers in CASES for number in numbers]
BAD_STEPS = [
    counting("index", 4, 0, -1, known="c"),
    counting("index", 0, 4, 0, known="d"),
    counting("i8", 0, 4, -1, known="d"),
    counting("i32", 0, 4, 0, known="c", sign="unsigned"),
    "scf.parallel (%i, %j) = (%c0, %c4) to (%c0, %c0) step (%c1, %dm1) {\nput %i : index\n}",
]
UNREACHED = f"%never = arith.cmpi ne, %d0, %c0 : index\nscf.if %never {{\n{BAD_STEPS[0]}\n}}"
GOOD = range(len(CASES) + 1)
BAD = [range(number, number + 1) for number in range(len(GOOD), len(GOOD) + len(BAD_STEPS))]
BODIES = [*(body for body, _ in CASES), UNREACHED, *BAD_STEPS]


def assert_right(call, side):
    assert call(GOOD, side) == EXPECTED
    for numbers in BAD:
        with pytest.raises(Fault, match="the step of a loop must be positive") as caught:
            call(numbers, side)
        assert caught.value.kind is FaultKind.ASSERT
        assert "\nscf." in str(caught.value)


@pytest.mark.parametrize(("side", "engine"), ROUTES)
def test_on_an_engine(side, engine):
    assert_right(on_engine(program(BODIES, [side]), engine), side)


def test_after_canonicalize():
    assert_right(on_engine(after(program(BODIES, ["host"]), [Canonicalize()])), "host")


@pytest.mark.cpp
@pytest.mark.parametrize(("side", "every"), [("host", 1), sweep_only("device", 4)])
def test_in_a_release_build_of_cpp(side, every, tmp_path):
    """Device code takes far longer to build and to start, so it gets a sample."""
    bodies, numbers = zip(*CASES[::every], strict=True)
    faulty = BAD_STEPS[every - 1 :: every]
    call = emitted(program([*bodies, *faulty], [side]), tmp_path, "-DNDEBUG")
    assert call(range(len(bodies)), side) == [number for each in numbers for number in each]
    for number in range(len(bodies), len(bodies) + len(faulty)):
        with pytest.raises(Failed, match=r"returncode=3.*the step of a loop must be positive"):
            call(range(number, number + 1), side)
