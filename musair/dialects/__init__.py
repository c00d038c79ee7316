"""Ops, types and verifiers, one module or folder per dialect."""

from musair.upstream.patches import core  # noqa: F401
