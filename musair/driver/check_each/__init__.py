"""Runs a program before and after passes, to find the first pass that breaks it."""

from musair.driver.check_each.function import check_each
from musair.driver.check_each.hook import EachPassCheck
from musair.driver.check_each.trials import Settings

__all__ = ["EachPassCheck", "Settings", "check_each"]
