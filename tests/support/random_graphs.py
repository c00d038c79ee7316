"""Seeded random kernels whose branches go anywhere, in a loop with barriers. They have no races."""

import random

import numpy as np

from support.kernels import source

BLOCKS = (64, 40, 96, 8, 19)
GRID, INPUTS, LOCALS = 2, 256, 4
# What every basic block takes: a hash, a value that starts as the same in all threads, one that
# starts as the thread's number, and how many more backward branches may be taken.
CARRIED = ("hash", "alike", "stepping", "fuel")
TYPES = ", ".join(["i32"] * len(CARRIED))


class Graph:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.threads = BLOCKS[seed % len(BLOCKS)]
        self.size = self.random.randrange(3, 10)
        self.lines, self.count = [], 0
        self.own, self.common = f"memref<{LOCALS}xi32, 5>", f"memref<{self.threads}xi32, 3>"

    def op(self, text):
        self.count += 1
        self.lines.append(f"%v{self.count} = {text}")
        return f"%v{self.count}"

    def number(self, value):
        return value if isinstance(value, str) else self.op(f"arith.constant {value} : i32")

    def binary(self, name, a, b):
        return self.op(f"arith.{name} {self.number(a)}, {self.number(b)} : i32")

    def compare(self, name, a, b):
        return self.op(f"arith.cmpi {name}, {a}, {self.number(b)} : i32")

    def index(self, value, extent):
        return self.op(f"arith.index_cast {self.binary('remui', value, extent)} : i32 to index")

    def change(self, state):
        choose, hash = self.random.choice, state["hash"]
        name = choose(("hash", "hash", "alike", "stepping"))
        if name != "hash":
            state[name] = self.binary(
                choose(("addi", "addi", "muli")),
                state[name],
                choose((1, 3, "%width", state["alike"])),
            )
            return
        place = state[choose(CARRIED[:3])]
        if (kind := self.random.randrange(4)) == 0:
            found = self.op(f"memref.load %numbers[{self.index(place, INPUTS)}] : $numbers")
        elif kind == 1:
            self.lines.append(
                f"memref.store {hash}, %own[{self.index(place, LOCALS)}] : {self.own}"
            )
            found = self.op(f"memref.load %own[{self.index(state['alike'], LOCALS)}] : {self.own}")
        elif kind == 2:
            found = self.op("memref.load %trace[%t] : $trace")
            self.lines.append(f"memref.store {hash}, %trace[%t] : $trace")
        else:
            found = self.binary(choose(("divsi", "remui")), hash, self.binary("ori", place, 1))
        state["hash"] = self.binary("addi", self.binary("muli", hash, 31), found)

    def selector(self, state):
        value = state[self.random.choice(CARRIED[:3])]
        return self.binary("andi", self.binary("shrui", value, self.random.choice((0, 1, 4))), 3)

    def target(self, state, low, high):
        return f"^b{self.random.randint(low, high)}({', '.join(state.values())} : {TYPES})"

    def enter(self, number):
        state = {name: f"%{name}{number}" for name in CARRIED}
        self.lines.append(f"^b{number}({', '.join(f'{each}: i32' for each in state.values())}):")
        return state

    def basic_block(self, number):
        state = self.enter(number)
        for _ in range(self.random.randrange(3)):
            self.change(state)
        selector, kind = (
            self.selector(state),
            self.random.choice(("back", "back", "if", "if", "switch")),
        )
        condition = self.compare("ne", selector, 0)
        if kind == "back":
            state["fuel"] = self.binary("subi", state["fuel"], 1)
            has_fuel = self.compare("sgt", state["fuel"], 0)
            condition = self.random.choice(
                (has_fuel, self.op(f"arith.andi {has_fuel}, {condition} : i1"))
            )
        after = self.target(state, number + 1, number + 1)
        other, third = (self.target(state, number + 1, self.size) for _ in range(2))
        if kind == "switch":
            self.lines.append(
                f"cf.switch {selector} : i32, [default: {after}, 0: {other}, 2: {third}]"
            )
        else:
            other = self.target(state, max(number - 3, 0), number) if kind == "back" else other
            self.lines.append(f"cf.cond_br {condition}, {other}, {after}")

    def body(self):
        self.lines += [
            f"%own = simt.local : {self.own}",
            f'%common = simt.shared "common" : {self.common}',
            *(f"memref.store %tid, %own[%c{n}] : {self.own}" for n in range(LOCALS)),
            f"%width = arith.addi {self.op('simt.block_id x : i32')}, %i2 : i32",
            f"%me = arith.remui %tid, %i{self.threads} : i32",
            "cf.br ^round(%i0, %tid, %width : i32, i32, i32)",
            "^round(%round: i32, %start: i32, %seed: i32):",
            f"cf.br ^b0(%start, %seed, %tid, %i5 : {TYPES})",
        ]
        for number in range(self.size):
            self.basic_block(number)
        hash, alike, stepping, _ = self.enter(self.size).values()
        hash = self.binary("xori", self.binary("addi", hash, alike), stepping)
        self.lines += [
            f"memref.store {hash}, %common[{self.index('%me', INPUTS)}] : {self.common}",
            "simt.barrier",
        ]
        other = self.index(self.binary("addi", "%me", "%round"), self.threads)
        hash = self.binary("addi", hash, self.op(f"memref.load %common[{other}] : {self.common}"))
        self.lines.append("simt.barrier")
        seed = self.random.choice((alike, self.binary("muli", "%seed", 3)))
        again = self.compare("slt", following := self.binary("addi", "%round", 1), 3)
        self.lines += [
            f"cf.cond_br {again}, ^round({following}, {hash}, {seed} : i32, i32, i32), ^end",
            "^end:",
            f"memref.store {self.binary('addi', hash, seed)}, %out[%t] : $out",
        ]
        return "\n".join(self.lines)


def random_graph(seed):
    """Gives the text and its arguments."""
    graph = Graph(seed)
    arrays = {
        "numbers": np.random.default_rng(seed).integers(0, 2**31, INPUTS, np.int32),
        "trace": np.zeros(GRID * graph.threads, np.int32),
        "out": np.zeros(GRID * graph.threads, np.int32),
    }
    return source(graph.body(), arrays, grid=GRID, block=graph.threads), list(arrays.values())
