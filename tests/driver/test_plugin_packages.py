"""A plugin file that is a member of a package."""

import sys
from pathlib import Path

import pytest

from musair.tools import opt

PASS = """
from xdsl.passes import ModulePass
{imports}
print("loading {name}")

class Say(ModulePass):
    name = "{name}"

    def apply(self, ctx, op):
        print("{name} says", WORD)
"""


@pytest.fixture
def load(tmp_path, monkeypatch, capsys):
    def call(files, plugins, *words):
        for name, text in {"in.mlir": "", **files}.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text)
        flags = [f"--load-pass-plugin={each}" for each in plugins]
        return opt.main(["in.mlir", *flags, *words]), *capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    known = set(sys.modules)
    yield call
    for name in sys.modules.keys() - known:
        if str(tmp_path) in str(getattr(sys.modules[name], "__file__", None)):
            del sys.modules[name]


# Python has a `json` already, and cannot import `my-kit` by name.
@pytest.mark.parametrize("package", ["kit", "json", "my-kit"])
@pytest.mark.parametrize("order", [1, -1])
def test_relative_imports_work_and_each_file_runs_once(load, package, order):
    files = {
        f"{package}/__init__.py": "from .first import WORD",
        f"{package}/first.py": PASS.format(name="first", imports="WORD = 'hello'"),
        f"{package}/inner/__init__.py": "",
        f"{package}/inner/second.py": PASS.format(name="second", imports="from .. import WORD"),
    }
    plugins = [f"{package}/first.py", f"{package}/inner/second.py"][::order]
    status, out, err = load(files, plugins, "--first", "--second")
    assert (status, err) == (0, "")
    assert out.startswith("loading first\nloading second\nfirst says hello\nsecond says hello\n")


@pytest.mark.parametrize("module", ["first", "kit.first"])
def test_absolute_imports_give_the_same_module(load, module):
    files = {
        "kit/__init__.py": "",
        "kit/first.py": PASS.format(name="first", imports="WORD = 'hello'"),
        "kit/second.py": PASS.format(name="second", imports=f"from {module} import WORD"),
    }
    status, out, _ = load(files, ["kit/first.py", "kit/second.py"], "--second")
    assert (status, out.count("loading first"), "second says hello" in out) == (0, 1, True)


def test_the_package_itself_may_be_the_plugin(load):
    files = {
        "kit/__init__.py": PASS.format(name="say", imports="from .words import WORD"),
        "kit/words.py": "WORD = 'hello'",
    }
    status, out, _ = load(files, ["kit/__init__.py"], "--say")
    assert (status, out.count("loading"), "say says hello" in out) == (0, 1, True)


@pytest.mark.parametrize(
    ("files", "place", "message"),
    [
        ({"kit/a.py": "from . import b"}, "kit/a.py:1:1", "needs an __init__.py"),
        ({"kit/a.py": "", "kit/__init__.py": "\n1 / 0"}, "kit/__init__.py:2:1", "ZeroDivision"),
        ({"kit/a.py": "\n\n1 / 0", "kit/__init__.py": ""}, "kit/a.py:3:1", "ZeroDivision"),
    ],
)
def test_a_failed_import_is_reported_at_its_line(load, files, place, message):
    status, _, err = load(files, ["kit/a.py"])
    assert (status, f"{place}: error: cannot load" in err, message in err) == (1, True, True)
    assert "plugin_packages" not in err
