"""Seeded random kernels with no races, whose every value reaches the result."""

import random

import numpy as np

from support.kernels import source

INTEGERS = ("i8", "i16", "i32", "i32", "i32", "i64", "i13", "i1")
FLOATS = ("f32", "f32", "f64", "f16", "bf16", "f8E4M3FN", "f8E5M2")
BLOCKS = ([64], [96], [40], [16, 4], [6, 7], [8, 2, 3], [5], [256])
INPUTS, LOCALS, GRID = 512, 8, 3

_INTEGER_OPS = "addi subi muli andi ori xori shli shrsi shrui minsi maxsi minui maxui"
_DIVISIONS = "divsi divui remsi remui floordivsi ceildivsi ceildivui"
_FLOAT_OPS = "addf subf mulf divf remf maximumf minimumf maxnumf minnumf"
_EXACT_MATH = "absf sqrt floor ceil trunc round roundeven"
_INTEGER_TESTS = "eq ne slt sle sgt sge ult ule ugt uge"
_FLOAT_TESTS = "oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno"
_SMALL = (0, 1, 2, 3, 4, 7, 8, 15, 16, 31, 32, 33, 100, -1, -2, -8)


def _bits(type):
    return {"bf16": 16, "f8E4M3FN": 8, "f8E5M2": 8}.get(type) or int(type[1:])


class Kernel:
    """`values` has those in scope, by type. The result of a region is a hash of all of them."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.block = BLOCKS[seed % len(BLOCKS)]
        self.threads = int(np.prod(self.block))
        self.has_vectors = seed % 3 == 0
        self.lines, self.count = [], 0
        self.values = {type: [] for type in (*INTEGERS, *FLOATS)}

    def pick(self, names):
        return self.random.choice(names.split())

    def name(self):
        self.count += 1
        return f"%v{self.count}"

    def op(self, text, type=None):
        self.lines.append(f"{(name := self.name())} = {text}")
        if type:
            self.values[type].append(name)
        return name

    def number(self, value, type="i32"):
        half = 1 << _bits(type) - 1
        literal = (
            ("false", "true")[value & 1] if type == "i1" else (value + half) % (2 * half) - half
        )
        return self.op(f"arith.constant {literal}{f' : {type}' * (type != 'i1')}")

    def binary(self, name, a, b, type="i32"):
        return self.op(
            f"arith.{name} {a}, {self.number(b, type) if isinstance(b, int) else b} : {type}"
        )

    def convert(self, value, source, type):
        if source == type:
            return value
        if source in FLOATS and type in FLOATS:
            if "f64" not in (source, type):
                return self.convert(self.convert(value, source, "f64"), "f64", type)
            name = "extf" if type == "f64" else "truncf"
        elif source in FLOATS:
            name = self.pick("fptosi fptoui")
        elif type in FLOATS:
            name = self.pick("sitofp uitofp")
        else:
            name = "trunci" if _bits(type) < _bits(source) else self.pick("extsi extui")
        return self.op(f"arith.{name} {value} : {source} to {type}")

    def value(self, type):
        if self.values[type] and self.random.random() < 0.85:
            return self.random.choice(self.values[type][-6:] + self.values[type][:4])
        source = self.random.choice([each for each, names in self.values.items() if names])
        return self.convert(self.random.choice(self.values[source]), source, type)

    def index(self, value):
        return self.op(f"arith.index_cast {value} : i32 to index")

    def regular(self):
        """A value that mostly steps evenly from thread to thread, and sometimes wraps round."""
        value = self.random.choice(self.ids)
        for _ in range(self.random.randrange(4)):
            name = self.pick("addi addi subi muli divsi divui remsi remui shrsi shrui andi shli")
            far = [2**31 - 20, -20] * (name == "addi")
            other = self.random.choice([*_SMALL[1:], *far])
            if other > 0 and self.random.random() < 0.3:
                other = self.binary("maxsi", "%block_x", other)
            value = self.binary(name, value, other)
        return value

    def condition(self):
        if self.random.random() < 0.3:
            return self.value("i1")
        limit = self.number(self.random.choice((1, 3, 8, 20, 32, 60)))
        return self.op(f"arith.cmpi {self.pick(_INTEGER_TESTS)}, {self.regular()}, {limit} : i32")

    def integer_op(self):
        type = self.random.choice(INTEGERS)
        a = self.value(type)
        b = (
            self.value(type)
            if self.random.random() < 0.6
            else self.number(self.random.choice(_SMALL), type)
        )
        forms = (
            lambda: f"arith.{self.pick(_INTEGER_OPS)} {a}, {b} : {type}",
            lambda: f"arith.{self.pick(_DIVISIONS)} {a}, {self.binary('ori', b, 1, type)} : {type}",
            lambda: f"math.{self.pick('absi ctlz cttz ctpop')} {a} : {type}",
            lambda: f"arith.select {self.condition()}, {a}, {b} : {type}",
        )
        self.op(self.random.choice(forms)(), type)
        self.op(f"arith.cmpi {self.pick(_INTEGER_TESTS)}, {a}, {b} : {type}", "i1")

    def float_op(self):
        type = self.random.choice(FLOATS)
        a, b, c = (self.value(type) for _ in range(3))
        forms = (
            *[f"arith.{self.pick(_FLOAT_OPS)} {a}, {b}"] * 2,
            f"math.{self.pick(_EXACT_MATH)} {a}",
            f"math.fma {a}, {b}, {c}",
        )
        result = self.op(f"{self.random.choice(forms)} : {type}", type)
        self.op(f"arith.cmpf {self.pick(_FLOAT_TESTS)}, {result}, {c} : {type}", "i1")

    def vector_op(self):
        type = self.random.choice(("i32", "f32", "f16", "i8"))
        flat, square, row = (f"vector<{shape}x{type}>" for shape in ("4", "2x2", "2"))
        vector = self.op(
            f"vector.from_elements {', '.join(self.value(type) for _ in range(4))} : {flat}"
        )
        place = self.index(self.binary("andi", self.value("i32"), 3))
        vector = self.op(
            f"vector.insert {self.value(type)}, {vector}[{place}] : {type} into {flat}"
        )
        matrix = self.op(f"vector.shape_cast {vector} : {flat} to {square}")
        turned = self.op(f"vector.transpose {matrix}, [1, 0] : {square} to {square}")
        a, b = (self.op(f"vector.extract {m}[1] : {row} from {square}") for m in (matrix, turned))
        matrix = self.op(f"vector.outerproduct {a}, {b}, {turned} : {row}, {row}")
        vector = self.op(f"vector.shape_cast {matrix} : {square} to {flat}")
        kind = self.pick("add mul maxnumf" if type in FLOATS else "add mul maxsi xor")
        self.op(f"vector.reduction <{kind}>, {vector} : {flat} into {type}", type)

    def load(self):
        place = self.regular() if self.random.random() < 0.7 else self.value("i32")
        place = self.index(self.binary("remui", place, INPUTS))
        name, type = self.random.choice((("numbers", "i32"), ("reals", "f32")))
        self.op(f"memref.load %{name}[{place}] : ${name}", type)

    def local(self):
        def place():
            chosen = self.random.choice((self.value("i32"), self.random.choice(self.ids)))
            return f"%own[{self.index(self.binary('andi', chosen, LOCALS - 1))}] : {self.own}"

        self.lines.append(f"memref.store {self.value('i32')}, {place()}")
        self.op(f"memref.load {place()}", "i32")

    def atomic(self):
        """Each counter has one kind of update, so their order does not matter."""
        kinds = ("add", "xor", "umax", "min")
        counter = self.random.randrange(len(kinds))
        row = self.index(self.binary("andi", self.value("i32"), 3))
        place = self.op(
            f"musa.pointer_of %counters[{row}, %c{counter}] : $counters -> !musa.ptr<global>"
        )
        self.op(
            f"simt.atomic {kinds[counter]} {place}, {self.value('i32')} : !musa.ptr<global>, i32"
        )

    def vote(self):
        mask = self.op("simt.activemask", "i32")
        self.op(f"simt.vote ballot {mask}, {self.condition()} : i32", "i32")

    def exchange(self):
        """Only where all threads are together."""
        other = self.index(self.binary("remui", self.regular(), self.threads))
        self.lines += [
            f"memref.store {self.value('i32')}, %common[%me] : {self.common}",
            "simt.barrier",
        ]
        self.op(f"memref.load %common[{other}] : {self.common}", "i32")
        self.op(f"simt.barrier_vote count {self.condition()} : i32", "i32")
        if self.threads % 32 == 0:
            kind, lane = self.pick("xor up down"), self.number(self.random.randrange(32))
            self.op(f"simt.shuffle {kind} %all, {self.value('f32')}, {lane} : f32", "f32")

    def digest(self, since):
        """All NaNs count as one: which of them an op gives is left open."""
        total = self.number(0, "i64")
        for type, names in self.values.items():
            for name in names[len(since[type]) :]:
                if type in FLOATS:
                    wide = self.convert(name, type, "f64")
                    bits = self.op(f"arith.bitcast {wide} : f64 to i64")
                    is_nan = self.op(f"math.isnan {wide} : f64")
                    name = self.op(f"arith.select {is_nan}, {total}, {bits} : i64")
                    name = self.binary("xori", name, self.binary("shrui", name, 32, "i64"), "i64")
                else:
                    name = self.convert(name, type, "i64")
                total = self.binary("addi", self.binary("muli", total, 1000003, "i64"), name, "i64")
        return total

    def region(self, depth, *, together, arguments=()):
        """Gives an i64 and a regular i32 from its end."""
        before, ids = {type: list(names) for type, names in self.values.items()}, list(self.ids)
        for name, type in arguments:
            self.values[type].append(name)
            self.ids += [name] * 2 * (type == "i32")
        simple = [self.integer_op, self.float_op, self.load, self.local, self.atomic] * 2
        simple += [self.vector_op] * self.has_vectors + [self.vote] + [self.exchange] * 2 * together
        for _ in range(self.random.randrange(1, 3 + depth)):
            self.random.choice(simple)()
            if depth and self.random.random() < 0.5:
                self.random.choice((self.branch, self.loop))(depth - 1, together)
        results = self.digest(before), self.regular()
        self.values, self.ids = before, ids
        return results

    def nested(self, head, *bodies):
        wide, narrow = self.name(), self.name()
        self.lines.append(f"{wide}, {narrow} = {head} {{")
        for number, body in enumerate(bodies):
            self.lines += ["} else {"] * number
            results = body()
            self.lines.append(f"scf.yield {', '.join(results)} : i64, i32")
        self.lines.append("}")
        self.values["i64"].append(wide)
        self.values["i32"].append(narrow)
        self.ids.append(narrow)

    def branch(self, depth, together):
        head = f"scf.if {self.condition()} -> (i64, i32)"
        self.nested(head, *[lambda: self.region(depth, together=False)] * 2)

    def loop(self, depth, together):
        is_even = self.random.random() < 0.6
        trips = self.number(3) if is_even else self.binary("andi", self.regular(), 3)
        counter, wide, narrow = self.name(), self.name(), self.name()
        head = (
            f"scf.for {counter} = %i0 to {trips} step %i1 iter_args({wide} = {self.value('i64')}, "
            f"{narrow} = {self.regular()}) -> (i64, i32) : i32"
        )
        arguments = ((counter, "i32"), (wide, "i64"), (narrow, "i32"))
        self.nested(
            head, lambda: self.region(depth, together=together and is_even, arguments=arguments)
        )

    def body(self):
        self.own, self.common = f"memref<{LOCALS}xi32, 5>", f"memref<{self.threads}xi32, 3>"
        x, y, z = (self.op(f"simt.thread_id {axis} : i32") for axis in "xyz")
        width, height = [*self.block, 1][:2]
        me = self.binary("addi", self.binary("muli", z, height), y)
        me = self.binary("addi", self.binary("muli", me, width), x)
        number = self.binary("addi", self.binary("muli", "%block_x", self.threads), me)
        self.ids = [x, x, y, me, number, "%block_x"]
        self.values["i32"] += [x, number]
        self.lines += [
            f"%me = arith.index_cast {me} : i32 to index",
            f"%own = simt.local : {self.own}",
            f'%common = simt.shared "common" : {self.common}',
            *(f"memref.store {me}, %own[%c{n}] : {self.own}" for n in range(LOCALS)),
        ]
        for type, name in (("i32", "numbers"), ("f32", "reals")):
            self.op(f"memref.load %{name}[%me] : ${name}", type)
        total, last = self.region(3, together=True)
        total = self.binary("addi", total, self.convert(last, "i32", "i64"), "i64")
        self.lines.append(f"memref.store {total}, %out[{self.index(number)}] : $out")
        return "\n".join(self.lines)


def random_program(seed):
    """Gives the text and its arguments."""
    kernel, generator = Kernel(seed), np.random.default_rng(seed)
    reals = generator.standard_normal(INPUTS) * 10.0 ** generator.integers(-6, 6, INPUTS)
    reals[generator.integers(0, INPUTS, 24)] = [0.0, -0.0, np.inf, -np.inf, np.nan, 1e-41] * 4
    numbers = generator.integers(-(2**31), 2**31, INPUTS) >> generator.integers(0, 32, INPUTS)
    arrays = {
        "numbers": numbers.astype(np.int32),
        "reals": reals.astype(np.float32),
        "counters": np.zeros((4, 4), np.int32),
        "out": np.zeros(GRID * kernel.threads, np.int64),
    }
    return source(kernel.body(), arrays, grid=GRID, block=kernel.block), list(arrays.values())
