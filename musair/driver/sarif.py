"""What a run has found, as a log in SARIF 2.1.0, which editors and CI services read."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from musair.diagnostics import (
    Fault,
    FaultKind,
    Faults,
    Mismatch,
    MusairError,
    MusairWarning,
    Position,
    character_column,
    source_line,
    source_path,
)
from musair.runtime.findings import Finding
from musair.runtime.suppressions import Suppression

_Object = dict[str, Any]

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
# What relative paths are relative to: the folder that the run started in.
_ROOT = "SRCROOT"
_RULES = {
    FaultKind.OUT_OF_BOUNDS: "An access leaves its array or allocation.",
    FaultKind.MISALIGNED: "An address is no multiple of the alignment that its access needs.",
    FaultKind.USE_AFTER_FREE: "Memory is used after the end of its life.",
    FaultKind.INVALID_FREE: "A free is repeated, or is of the wrong address or kind of memory.",
    FaultKind.INVALID_ACCESS: "Memory is used from the wrong place, or in the wrong way.",
    FaultKind.UNINITIALIZED: "Bits that were never written are used.",
    FaultKind.RACE: "Two accesses conflict, and nothing orders them.",
    FaultKind.ASYNC_HAZARD: "An access conflicts with a copy or matrix instruction in flight.",
    FaultKind.BARRIER_DIVERGENCE: "The threads of a block do not all reach one barrier.",
    FaultKind.BARRIER_MISUSE: "A barrier is used against its rules, or works only by luck.",
    FaultKind.DEADLOCK: "No thread can go on.",
    FaultKind.WARP_MISUSE: "An op of a warp has the wrong lanes or mask.",
    FaultKind.LAYOUT_MISMATCH: "A matrix instruction reads a tile with the wrong swizzle.",
    FaultKind.INVALID_LAUNCH: "A launch asks for what the target or the kernel does not allow.",
    FaultKind.DIVISION_BY_ZERO: "An integer is divided by zero.",
    FaultKind.ASSERT: "An assertion fails.",
    FaultKind.UNDEFINED_BEHAVIOR: "The program does what its language leaves undefined.",
    FaultKind.LEAK: "Device memory is never freed.",
}


def _message(text: str) -> _Object:
    # A single brace would start a placeholder.
    return {"text": text.replace("{", "{{").replace("}", "}}")}


class Log:
    """Source text and the folder are read as findings are added, so add them as they come."""

    def __init__(self, suppressions: Sequence[Suppression]) -> None:
        self._root = Path.cwd()
        self._version = version("musair")
        self._unused = list(suppressions)
        self._results: list[_Object] = []
        self._fingerprints: Counter[str] = Counter()

    def _artifact(self, file: str) -> _Object:
        path = Path(os.path.normpath(self._root / source_path(file)))
        for each in (path, Path(os.path.realpath(path))):
            if each.is_relative_to(self._root):
                return {"uri": quote(bytes(each.relative_to(self._root))), "uriBaseId": _ROOT}
        return {"uri": path.as_uri()}

    def _location(self, position: Position | None, message: str | None = None) -> _Object:
        location: _Object = {} if message is None else {"message": _message(message)}
        if position:
            location["physicalLocation"] = {"artifactLocation": self._artifact(position.file)}
            if position.line > 0:
                region = {"startLine": position.line, "startColumn": character_column(position)}
                location["physicalLocation"]["region"] = region
            if position.function:
                location["logicalLocations"] = [{"name": position.function, "kind": "function"}]
        return location

    def _stacks(self, fault: Fault) -> Iterator[_Object]:
        """One for each place that has frames below it."""
        stacks = [(fault.message, [fault.position])]
        for note in fault.notes:
            if note.is_frame:
                stacks[-1][1].append(note.position)
            else:
                stacks.append((note.message, [note.position]))
        for message, places in stacks:
            if len(places) > 1:
                frames = [{"location": self._location(each)} for each in places]
                yield {"message": _message(message), "frames": frames}

    def _fingerprint(self, fault: Fault) -> str:
        """Holds no line number, nor which threads were caught, so that it outlasts an edit."""
        facts: list[object] = [fault.kind]
        if place := fault.position:
            words = (source_line(place) or "").split()
            facts += [self._artifact(place.file)["uri"], place.function, *words]
        digest = sha256(json.dumps(facts).encode()).hexdigest()[:16]
        self._fingerprints[digest] += 1
        return f"{digest}:{self._fingerprints[digest]}"

    def add(self, finding: Finding) -> None:
        fault = finding.fault
        self._unused = [each for each in self._unused if each not in finding.silenced_by]
        result = {
            "ruleId": fault.kind,
            "ruleIndex": list(_RULES).index(fault.kind),
            "level": "warning" if finding.is_warning else "error",
            "message": _message(fault.message),
            "locations": [self._location(fault.position)] if fault.position else [],
            "relatedLocations": [
                {"id": number, **self._location(note.position, note.message)}
                for number, note in enumerate(fault.notes)
            ],
            "stacks": list(self._stacks(fault)),
            "partialFingerprints": {"musairLineHash/v1": self._fingerprint(fault)},
            "suppressions": [
                {"kind": "external", "location": self._location(each.position, str(each))}
                for each in finding.silenced_by
            ],
        }
        self._results.append(result)

    def _notification(self, diagnostic: MusairError | MusairWarning) -> _Object:
        return {
            "level": diagnostic.severity,
            "message": _message(diagnostic.message),
            "locations": [self._location(diagnostic.position)] if diagnostic.position else [],
        }

    def _text(self, invocation: _Object, indent: int | None) -> str:
        rules = [{"id": kind, "shortDescription": _message(text)} for kind, text in _RULES.items()]
        run = {
            "tool": {"driver": {"name": "musair", "version": self._version, "rules": rules}},
            "invocations": [invocation],
            "originalUriBaseIds": {_ROOT: {"uri": self._root.as_uri().removesuffix("/") + "/"}},
            "columnKind": "unicodeCodePoints",
            "results": self._results,
        }
        log = {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}
        return json.dumps(log, indent=indent) + "\n"

    def text_so_far(self) -> str:
        """For a run that may never be seen to end."""
        notification = {"level": "error", "message": _message("the run did not reach its end")}
        invocation = {"executionSuccessful": False, "toolExecutionNotifications": [notification]}
        # Python indents slowly, and this is written after each finding.
        return self._text(invocation, None)

    def final_text(self, error: MusairError | None) -> str:
        """To SARIF a tool has succeeded if it has reached a verdict, whatever that is."""
        ending = error.ending if isinstance(error, Faults) else error
        others = [] if ending is None or isinstance(ending, Fault) else [ending]
        invocation = {
            "executionSuccessful": all(isinstance(each, Mismatch) for each in others),
            "exitCode": error.exit_status if error else 0,
            "toolExecutionNotifications": [self._notification(each) for each in others],
            "toolConfigurationNotifications": [
                self._notification(each.unused()) for each in self._unused
            ],
        }
        return self._text(invocation, 2)
