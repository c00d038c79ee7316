"""Finds races and hazards by happens-before, so also where the numbers come out right."""

from musair.interpreter.checker.facts import KernelFacts
from musair.interpreter.checker.watcher import LaunchChecker

__all__ = ["KernelFacts", "LaunchChecker"]
