"""Builds and runs a workload's kernel with musa-cc and kernels/launcher.mu."""

import json
import os
import subprocess

import numpy as np
from usage import OWN
from workloads import KERNELS, Output

# As for the peers: one to warm up, and three more.
LAUNCHES = 4


def build(workload, program, commands=OWN):
    names = [f"-DNAME={workload.name}", f'-DSOURCE="{workload.source}"']
    compiler = [commands / "musa-cc", KERNELS / "launcher.mu", "-O2", "-lmusart"]
    subprocess.run([*compiler, *names, "-o", program], check=True)
    return program


def write_arguments(launch, folder):
    """Gives the words that the program takes, when it runs in `folder`."""
    for index, each in enumerate(launch.arguments):
        (each.start if isinstance(each, Output) else each).tofile(folder / f"{index}.in")
    return [str(each) for each in (LAUNCHES, *launch.grid, *launch.block)]


def check_results(launch, folder):
    for index, each in enumerate(launch.arguments):
        if isinstance(each, Output):
            each.check(np.fromfile(folder / f"{index}.out", each.start.dtype))


def environment(engine="interpreter"):
    return os.environ | {"MUSAIR_OPTIONS": f"--engine {engine} --stats stats.json"}


def fastest_launch(folder):
    launches = json.loads((folder / "stats.json").read_text())["launches"]
    return min(each["cpu_seconds"] for each in launches)


def launch_seconds(program, launch, folder, engine="interpreter"):
    words = write_arguments(launch, folder)
    subprocess.run([program, *words], cwd=folder, env=environment(engine), check=True)
    check_results(launch, folder)
    return fastest_launch(folder)
