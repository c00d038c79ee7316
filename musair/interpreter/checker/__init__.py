"""The happens-before checker."""

from typing import Any

from musair.interpreter.observer import Observer


class KernelFacts:
    def __init__(self, *arguments: object) -> None: ...


class LaunchChecker(KernelFacts):
    def watch(self, batch: object) -> tuple[Observer, Any]:
        return Observer(), None
