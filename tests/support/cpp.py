"""Builds and runs MUSA C++ programs. musa-cc runs in this process, which saves its start-up."""

import os
import subprocess

from musair.tools import cc


def build(*words):
    assert cc.main([str(word) for word in words]) == 0


def run(*command, options="", **more):
    environment = os.environ | {"MUSAIR_OPTIONS": options}
    return subprocess.run(
        command, env=environment, capture_output=True, text=True, timeout=200, **more
    )


def marked_lines(source, mark):
    lines = source.read_text().splitlines()
    return {number for number, line in enumerate(lines, 1) if line.endswith(f"// {mark}")}
