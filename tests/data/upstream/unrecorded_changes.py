"""Imports all of musair, and prints what that changed in xDSL or the process without a patch."""

import gc
import importlib
import inspect
import os
import pkgutil
import signal
import sys
import warnings

import numpy as np
from xdsl.irdl import IRDLOperation

THEIRS = "affine arith cf func linalg math memref scf tensor vector"
for name in THEIRS.split():
    importlib.import_module(f"xdsl.dialects.{name}")
importlib.import_module("xdsl.xdsl_opt_main")

# Python keeps caches under these names.
CACHES = ("__annotations__", "__slotnames__", "__warningregistry__", "_abc_impl")
MODULES = [
    module
    for name, module in sys.modules.items()
    if name.partition(".")[0] in {"xdsl", "numpy", *sys.stdlib_module_names}
]
CLASSES = {
    member
    for module in MODULES
    for member in vars(module).values()
    if inspect.isclass(member) and member.__module__.startswith("xdsl.")
}


def members():
    """By owner and name. Values are compared by identity."""
    found = {
        (owner, name): value
        for owner in (*MODULES, *CLASSES)
        for name, value in vars(owner).items()
        if name not in CACHES and not inspect.ismodule(value)
        if owner in CLASSES or owner.__name__.startswith("xdsl") or callable(value)
    }
    return found | {(owner, "__bases__"): owner.__bases__ for owner in CLASSES}


def states():
    """Values are compared by equality."""
    found = {
        (sys, "recursion limit"): sys.getrecursionlimit(),
        (sys, "path"): [*sys.path, *sys.meta_path],
        (gc, "settings"): (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()),
        (os, "environ"): dict(os.environ),
        (signal, "handlers"): list(map(signal.getsignal, signal.valid_signals())),
        (warnings, "filters"): list(warnings.filters),
        (np, "settings"): (np.geterr(), np.get_printoptions()),
    }
    for op in CLASSES:
        if "get_irdl_definition" in vars(op) and IRDLOperation in op.__mro__[1:]:
            it = op.get_irdl_definition()
            parts = [*it.operands, *it.results, *it.properties.items(), *it.options]
            found[op, "get_irdl_definition"] = parts, it.assembly_format, set(it.traits)
    return found


old_members, old_states = members(), states()

import musair  # noqa: E402
from musair.upstream.patches.patch import PATCHES  # noqa: E402

for module in pkgutil.walk_packages(musair.__path__, "musair."):
    importlib.import_module(module.name)

new_members, new_states = members(), states()
changed = {k for k in {*old_members, *new_members} if old_members.get(k) is not new_members.get(k)}
changed |= {key for key in old_states if old_states[key] != new_states[key]}
recorded = {(patch.owner, name) for patch in PATCHES for name in patch.names}
assert changed & recorded, "this script sees no change at all"
for owner, name in changed - recorded:
    print(f"{owner.__name__}: {name}")
