"""Writes many cases as one program, and compares what it gives with their exact results.

Every operand and result travels as its code, in an i64 array that has a line for each element and
a column for each row of the cases.
"""

import re
from itertools import count

import numpy as np

from support import kernels
from support.edge_values import ROWS, spelled
from support.exact_numbers import I64, INDEX, Float, integer


def _nested(type, codes):
    if not isinstance(codes, list):
        return ("false", "true")[codes] if type.bits == 1 else type.literal(codes)
    return f"[{', '.join(_nested(type, each) for each in codes)}]"


def _literal(operand):
    codes = operand.codes.tolist()[0]
    if not operand.is_vector:
        return operand.type.literal(codes)
    distinct = set(operand.codes.flat)
    return f"dense<{_nested(operand.type, codes if len(distinct) > 1 else distinct.pop())}>"


class Body:
    """The ops of the cases. `results` has the name, the type and the shape of each result."""

    def __init__(self):
        self.lines, self.inputs, self.results = [], [], []
        self._numbers, self._known = count(), {}

    def let(self, text):
        """Gives equal ops one name. It is a number, so that C++ may nest the op in its user."""
        if text not in self._known:
            self._known[text] = f"%{next(self._numbers)}"
            self.lines.append(f"{self._known[text]} = {text}")
        return self._known[text]

    def _cast(self, value, source, type):
        if source == type:
            return value
        for real in (each for each in (source, type) if isinstance(each, Float)):
            if (code_type := integer(real.bits)) not in (source, type):
                return self._cast(self._cast(value, source, code_type), code_type, type)
        name = "extui" if source.bits < type.bits else "trunci"
        if source.bits == type.bits:
            name = "index_cast" if INDEX in (source, type) else "bitcast"
        return self.let(f"arith.{name} {value} : {source} to {type}")

    def _load(self, type, column):
        if (key := tuple(column)) not in self._known:
            self._known[key] = self.let(f"memref.load %in[%c{len(self.inputs)}, %t] : $in")
            self.inputs.append(key)
        return self._cast(self._known[key], I64, type)

    def _operand(self, operand):
        if operand.is_constant:
            return self.let(f"arith.constant {_literal(operand)} : {operand.spelling}")
        elements = [self._load(operand.type, each) for each in operand.codes.reshape(ROWS, -1).T]
        if not operand.is_vector:
            return elements[0]
        return self.let(f"vector.from_elements {', '.join(elements)} : {operand.spelling}")

    def add(self, case):
        names = {str(n): self._operand(operand) for n, operand in enumerate(case.operands)}
        names |= {letter: f"%{next(self._numbers)}" for letter in "uvwxyz"}
        self.lines.append(re.sub(r"%([0-9u-z])\b", lambda match: names[match[1]], case.text))
        for letter, type, expected in zip("yz", case.results, case.expected, strict=False):
            shape = expected.shape[1:] if case.gives_vectors else None
            self.results.append((names[letter], type, shape))

    def store_results(self):
        """Gives the number of lines of the array."""
        lines = count()
        for value, type, shape in self.results:
            for place in np.ndindex(shape or ()):
                extract = (
                    f"vector.extract {value}{list(place)} : {type} from {spelled(type, shape)}"
                )
                code = self._cast(value if shape is None else self.let(extract), type, I64)
                self.lines.append(f"memref.store {code}, %out[%c{next(lines)}, %t] : $out")
        return next(lines)


class Batch:
    """Cases that run together, on some of their rows. Either program gives `arrays["out"]`."""

    def __init__(self, cases, rows=range(ROWS)):
        self.cases, self.rows, body = list(cases), list(rows), Body()
        for case in self.cases:
            body.add(case)
        outputs = np.zeros((body.store_results(), len(self.rows)), np.int64)
        inputs = np.array(body.inputs or [[0] * ROWS], np.uint64)[:, self.rows].view(np.int64)
        self.arrays, self._body = {"in": inputs, "out": outputs}, "\n".join(body.lines)

    def arguments(self):
        return [array.copy() for array in self.arrays.values()]

    def kernel_program(self):
        cells = [
            f"%cells_{type} = simt.shared : memref<{ROWS}x{type}, 3>"
            for type in sorted(set(re.findall(r"%cells_(\w+)", self._body)))
        ]
        return kernels.source("\n".join([*cells, self._body]), self.arrays, block=len(self.rows))

    def host_program(self, name="main"):
        inputs, outputs = map(kernels.memref, self.arrays.values())
        loop = f"scf.for %t = %c0 to %c{len(self.rows)} step %c1 {{\n{self._body}\n}}"
        return f"""
func.func @{name}(%in: {inputs}, %out: {outputs}) -> ({inputs}, {outputs}) {{
{kernels.with_constants(loop).replace("$in", inputs).replace("$out", outputs)}
return %in, %out : {inputs}, {outputs}
}}"""

    def printing_program(self):
        """For mlir-runner, which takes no arguments."""
        inputs, outputs = map(kernels.memref, self.arrays.values())
        data = self.arrays["in"].tobytes().hex()
        return f"""{self.host_program("all")}
memref.global constant @inputs : {inputs} = dense<"0x{data}">
func.func private @printMemrefI64(memref<*xi64>)
func.func @main() {{
  %in = memref.get_global @inputs : {inputs}
  %out = memref.alloc() : {outputs}
  %both:2 = func.call @all(%in, %out) : ({inputs}, {outputs}) -> ({inputs}, {outputs})
  %unranked = memref.cast %out : {outputs} to memref<*xi64>
  func.call @printMemrefI64(%unranked) : (memref<*xi64>) -> ()
  return
}}"""

    def check(self, outputs):
        lines, problems = iter(outputs.view(np.uint64)), []
        for case in self.cases:
            for type, expected in zip(case.results, case.expected, strict=True):
                wanted = expected[self.rows].reshape(len(self.rows), -1)
                found = np.transpose([next(lines) for _ in wanted.T])
                problems += differences(case, type, self.rows, found, wanted)
        assert not problems, f"{len(problems)} results are wrong:\n" + "\n".join(problems[:60])


def _shown(type, codes):
    return " ".join(f"{code:#x} ({type.decode(code)})" for code in map(int, np.ravel(codes)))


def differences(case, type, rows, found, wanted):
    """A message about the first wrong row, if there is one."""
    wanted = wanted.astype(np.uint64)
    agrees = np.maximum(found, wanted) - np.minimum(found, wanted) <= case.ulps
    if isinstance(type, Float) and not case.keeps_nan:
        are_nan = type.is_nan(found), type.is_nan(wanted)
        agrees = np.where(np.any(are_nan, axis=0), np.all(are_nan, axis=0), agrees)
    if agrees.all():
        return []
    at = np.argmin(agrees.all(axis=1))
    operands = [
        f"constant {_literal(each)}"
        if each.is_constant
        else _shown(each.type, each.codes[rows[at]])
        for each in case.operands
    ]
    outcome = f"gives {_shown(type, found[at])}, not {_shown(type, wanted[at])}"
    return [f"{' '.join(case.text.split())} on {'; '.join(operands)} {outcome}"]
