"""Every Python name that a release has shown in its manual is still there.

The list has one `module:name` or `module:Class.member` a line. It may only grow.
"""

import importlib
import inspect

import pytest

from support.paths import DATA

NAMES = (DATA / "public_names.txt").read_text("utf-8").split()


@pytest.mark.parametrize("module", sorted({name.partition(":")[0] for name in NAMES}))
def test_public_names_import(module):
    imported = importlib.import_module(module)
    paths = [name.partition(":")[2] for name in NAMES if name.startswith(f"{module}:")]
    assert [path for path in paths if not exists(imported, path)] == []


def exists(module, path):
    name, _, member = path.partition(".")
    try:
        value = getattr(module, name)
        if member:
            # An op's operands cannot be read from its class.
            inspect.getattr_static(value, member)
    except AttributeError:
        return False
    return True
