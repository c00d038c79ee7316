"""Each run option is a flag, a word of MUSAIR_OPTIONS and a keyword of `compile`."""

import inspect
import json
import os
import shlex

import numpy as np
import pytest

import musair
from musair.diagnostics import Timeout, UsageError
from musair.runtime.options import OPTIONS, RunOptions
from musair.tools import opt, run
from musair.tools.command import CommandParser
from musair.tools.plugin_flags import add_plugin_flags
from musair.tools.run_flags import add_run_flags, as_variable, run_options

from support.paths import DATA, EXAMPLES

VECTOR_ADD, X = EXAMPLES / "vector_add.mlir", np.ones(4, np.float32)
WORDS = [
    "--no-check",
    "--strict",
    "--keep-going",
    f"--suppressions={os.devnull}",
    "--leak-check",
    "--shuffle=0",
    "--sarif=log.sarif",
    "--stats=a b.json",
    "--save-buffers=saved",
    "--timeout=2.5",
    "--no-cache",
]
KEYWORDS = {
    "engine": "interpreter",
    "check": False,
    "strict": True,
    "keep_going": True,
    "suppressions": os.devnull,
    "leak_check": True,
    "shuffle": 0,
    "sarif": "log.sarif",
    "stats": "a b.json",
    "save_buffers": "saved",
    "timeout": 2.5,
    "cache": False,
}


def parse(words):
    parser = CommandParser("test")
    add_run_flags(parser)
    add_plugin_flags(parser)
    return parser.parse(words)


def test_flags_and_keywords_give_the_same_options():
    assert list(KEYWORDS) == list(OPTIONS)
    assert run_options(parse(WORDS)) == RunOptions.from_keywords(KEYWORDS)
    assert run_options(parse(["--engine=native"])).engine == "native"
    assert KEYWORDS.keys() <= inspect.signature(musair.compile).parameters.keys()


def test_the_flags_reach_a_built_program():
    words = [*WORDS, "--load-pass-plugin=p.py", "--remarks", "--insert-after", "a", "b{c=1 d}"]
    assert shlex.split(as_variable(parse(words))) == words
    assert as_variable(parse(["--engine=native"])) == "--engine=native"
    assert as_variable(parse([])) == ""


def test_compile_takes_a_time_limit_and_a_file_for_statistics(tmp_path):
    musair.compile(VECTOR_ADD, stats=tmp_path / "s.json")(X, X)
    assert len(json.loads((tmp_path / "s.json").read_text())["launches"]) == 1
    with pytest.raises(Timeout):
        musair.compile(VECTOR_ADD, timeout=0)(X, X)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"chek": False}, "there is no option 'chek'"),
        ({"trace": None}, "there is no option 'trace'"),
        ({"engine": "gpu"}, "there is no engine 'gpu'; there are interpreter, native"),
        ({"timeout": -1}, "option 'timeout': needs a number that is not negative"),
        ({"stats": 1}, "option 'stats'"),
        ({"suppressions": 1}, "option 'suppressions'"),
        ({"shuffle": -1}, "option 'shuffle': needs a whole number that is not negative"),
        ({"shuffle": True}, "option 'shuffle': needs a whole number"),
        ({"shuffle": 1, "engine": "native"}, "only the interpreter can shuffle"),
    ],
)
def test_a_bad_keyword_is_refused(keywords, message):
    with pytest.raises(UsageError, match=message):
        musair.compile(VECTOR_ADD, **keywords)


@pytest.mark.parametrize(
    ("flag", "message"),
    [("--timeout=1", "is for --check-each"), ("--no-check", "unknown flag '--no-check'")],
)
def test_musa_opt_takes_only_the_options_of_trials(capsys, flag, message):
    assert opt.main([str(VECTOR_ADD), flag]) == 2
    assert message in capsys.readouterr().err


def test_musa_run_gives_remarks(capsys):
    model = str(DATA / "models/batch_matmul_f16/model.mlir")
    assert run.main([model, "--seed=1"]) == 0
    assert capsys.readouterr().err == ""
    assert run.main([model, "--seed=1", "--remarks"]) == 0
    assert ": remark: " in capsys.readouterr().err


@pytest.mark.parametrize(("value", "is_set"), [("=true", True), ("=1", True), ("=false", False)])
def test_a_switch_may_be_given_a_value(value, is_set):
    add_run_flags(parser := CommandParser("test"))
    options = run_options(parser.parse([f"--strict{value}", f"--no-check{value}"]))
    assert (options.strict, options.check) == (is_set, not is_set)
