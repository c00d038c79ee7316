"""Random check files and inputs, on which our FileCheck is compared with LLVM's.

`python tests/filecheck_cases.py FIRST_SEED COUNT` prints the tally, and each disagreement.
"""

import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from musair.diagnostics import InputError
from musair.tools.filecheck.installed import OWN_COMMAND, find_filecheck
from musair.tools.filecheck.matching import check
from musair.tools.filecheck.options import Unsupported, parse_options

LLVM = found[0] if (found := find_filecheck(os.environ["PATH"])) != OWN_COMMAND else None

WORDS = ["a", "b", "ab", "aab", "abc", "A", "1", "12", "d", "n", "%x", "[a]", "{", "}", "é", "a-b"]
GAPS = [" ", " ", " ", "", "  ", "\t"]
BREAKS = ["\n"] * 12 + ["\n\n", "\r\n", " \n", "\n ", "\r", "\n\r", "\f"]
ATOMS = [
    "a",
    "b",
    "c",
    "ab",
    ".",
    ".",
    " ",
    "[ab]",
    "[a-c]",
    "[^a]",
    "[^ ]",
    "[0-9]",
    "[[:alpha:]]",
]
ODD_ATOMS = [
    *["^", "$", "[[:space:]]", "[[:punct:]]", "[^[:upper:]]", "[]a]", "[a-]", "[-a]", "[\\d]"],
    *["\\d", "\\n", "\\w", "\\s", "\\[", "\\x61", "\\t", "{", "}", "()", "é", "[é]", "[b-a]"],
    *["[a-b-c]", "[[:word:]]", "(?:a)", "(", ")", "[", "|", "\\", "[^]a]", "[--a]", "[%--]"],
]
REPEATS = [""] * 12 + ["*", "+", "?"] * 4 + ["{2}", "{1,2}", "{0,}", "{0}", "{,2}", "*?", "{2,1}"]
SUFFIXES = ["", "", "", "-NEXT", "-NEXT", "-SAME", "-NOT", "-NOT", "-DAG", "-DAG", "-DAG", "-LABEL"]
ODD_SUFFIXES = [
    *["-COUNT-2", "-COUNT-1", "-COUNT-02", "-EMPTY", "-EMPTY", "{LITERAL}", "-NEXT{LITERAL}"],
    *["-NOT{ LITERAL }", "-COUNT-0", "-COUNT-", "-NEXT-NOT", "_NEXT", "-NXT", " ", "{X}", "S"],
]
LEADS = ["COM: ", "RUN: ", "COMMA ", "RUN ", "x", "1", "-", "_", "é", "COM-NOT: ", "B: ", "CHECK "]
ODD_BLOCKS = ["[[@LINE]]", "[[@LINE-1]]", "[[# @LINE + 1]]", "[[", "]]", "{{", "}}", "[", "[[1]]"]
FLAGS = [
    *["--strict-whitespace", "--match-full-lines", "-ignore-case", "--enable-var-scope"],
    *["--allow-empty", "--check-prefixes=CHECK,B", "--check-prefix CHECK --check-prefix CHECK-B"],
    *["--check-prefixes=B --check-prefixes=CHECK --allow-unused-prefixes", "-DX=a", "-DY= -DY=b"],
    "--comment-prefixes=B",
]


def expression(rng, depth=0):
    def term():
        if depth < 2 and rng.random() < 0.2:
            atom = f"({expression(rng, depth + 1)})"
        else:
            atom = rng.choice(ODD_ATOMS if rng.random() < 0.1 else ATOMS)
        return atom + rng.choice(REPEATS if rng.random() < 0.3 else REPEATS[:24])

    branches = rng.choice([1, 1, 1, 2])
    return "|".join("".join(term() for _ in range(rng.randint(1, 2))) for _ in range(branches))


def pattern(rng, words, defined):
    parts = []
    for word in words:
        roll, name = rng.random(), rng.choice(["X", "Y", "$G"])
        if roll < 0.12:
            word = "{{" + expression(rng) + "}}"
        elif roll < 0.22:
            word = f"[[{name}:{rng.choice([expression(rng), '[^ ]+', '.*'])}]]"
            defined.append(name)
        elif roll < 0.32 and defined:
            word = f"[[{rng.choice(defined)}]]"
        elif roll < 0.34:
            word = rng.choice(ODD_BLOCKS)
        parts.append(word)
    return " ".join(parts)


def directives_case(rng):
    """Checks that mostly follow the input, so that many of the cases pass."""
    lines = [rng.choices(WORDS, k=rng.randint(1, 4)) for _ in range(rng.randint(1, 6))]
    text = "".join(rng.choice(GAPS).join(line) + rng.choice(BREAKS) for line in lines)
    flags = " ".join(rng.sample(FLAGS, rng.choice([0, 0, 1, 1, 2]))).split()
    checks, row, defined = [], 0, ["X"] if "-DX=a" in flags else []
    for index in range(rng.randint(1, 4)):
        suffix = rng.choice(ODD_SUFFIXES if rng.random() < 0.15 else SUFFIXES)
        suffix = "" if index == 0 and rng.random() < 0.5 else suffix
        row += 1 if index and suffix not in ("-SAME", "-NOT", "-DAG") else 0
        line = rng.choice(lines) if suffix in ("-NOT", "-DAG") else lines[min(row, len(lines) - 1)]
        start = rng.randrange(len(line))
        words = line if "--match-full-lines" in flags else line[start : start + rng.randint(1, 2)]
        lead = rng.choice(LEADS) if rng.random() < 0.08 else ""
        prefix = rng.choice(["B", "CHECK-B"]) if rng.random() < 0.1 else "CHECK"
        body = "" if suffix == "-EMPTY" else rng.choice(GAPS) + pattern(rng, words, defined)
        checks.append(f"// {lead}{prefix}{suffix}:{body}{rng.choice(BREAKS)}")
    trim = rng.choice([str, str, str, str.rstrip])
    return trim("".join(checks)), rng.choice([str, str, str.rstrip])(text), flags


def captures_case(rng):
    """Passes only if each variable, and the end of the match, is where ours put it."""
    line = "".join(rng.choices("aaabbc 1", k=rng.randint(2, 6)))
    blocks = [f"[[X:{expression(rng)}]]", f"[[Y:{expression(rng)}]]"]
    extra = rng.choice(["", "", "[[X]]", "{{" + expression(rng) + "}}"])
    blocks.insert(2 if extra == "[[X]]" else rng.randint(0, 2), extra)
    checks = f"CHECK: {''.join(blocks)}\nCHECK-SAME: [[Z:.*]]\nCHECK-NEXT: <[[X]]|[[Y]]|[[Z]]>\n"
    try:
        check(checks.encode(), "checks", f"{line}\n".encode(), parse_options([]))
    except InputError as error:
        captured = re.findall(r"note: [XYZ] is '(.*)'", str(error))
    return checks, f"{line}\n<{'|'.join(captured)}>\n", []


def our_verdict(checks, text, flags):
    try:
        check(checks.encode(), "checks", text.encode(), parse_options(flags))
    except Unsupported:
        return "refused"
    except InputError:
        return "fails"
    return "passes"


def compare(seeds, folder):
    """The tally of (LLVM's verdict, ours), and the cases on which they differ."""
    tally, differences, file = Counter(), [], Path(folder, "checks")
    for seed in seeds:
        rng = random.Random(seed)
        checks, text, flags = (directives_case if seed % 3 else captures_case)(rng)
        file.write_bytes(checks.encode())
        done = subprocess.run([LLVM, file, *flags], input=text.encode(), capture_output=True)
        theirs, ours = "fails" if done.returncode else "passes", our_verdict(checks, text, flags)
        tally[theirs, ours] += 1
        if ours not in (theirs, "refused"):
            differences.append((seed, f"LLVM's {theirs}", checks, text, flags))
    return tally, differences


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    with tempfile.TemporaryDirectory() as scratch:
        tally, differences = compare(range(first, first + count), scratch)
    print(*differences, *sorted(tally.items()), sep="\n")
