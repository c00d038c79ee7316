"""What the user has configured, by flags or through the editor."""

from collections.abc import Callable
from dataclasses import dataclass
from os.path import expanduser
from pathlib import Path
from typing import Any

from musair.diagnostics import UsageError
from musair.hardware.targets import TARGETS

SECTION = "musair"
# Each key, what it takes, and the test of that.
_KEYS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "plugins": (
        "a list of paths",
        lambda value: isinstance(value, list) and all(isinstance(each, str) for each in value),
    ),
    "target": (f"one of {', '.join(TARGETS)}", lambda value: value in list(TARGETS)),
    "allowUnregisteredDialect": ("true or false", lambda value: isinstance(value, bool)),
}


def plugin_path(name: str | Path, folder: Path) -> Path:
    """An editor uses no shell, which would have expanded `~`."""
    return folder / expanduser(name)  # noqa: PTH111 (`Path` raises for an unknown user)


@dataclass(frozen=True)
class Settings:
    plugins: tuple[Path, ...] = ()
    target: str | None = None
    allow_unregistered_dialect: bool = False

    def updated(self, section: object, folder: Path) -> "Settings":
        """Adds the plugins of an editor's settings, and takes its other values over these."""
        # Lua has one value for an empty list and an empty table.
        section = section or {}
        if not isinstance(section, dict):
            raise UsageError(f"the settings must be an object, got {section!r}")
        given = {key: value for key, value in section.items() if value not in (None, {})}
        for key, value in given.items():
            if key not in _KEYS:
                raise UsageError(f"unknown setting '{key}'; choose from {', '.join(_KEYS)}")
            wanted, is_valid = _KEYS[key]
            if not is_valid(value):
                raise UsageError(f"the setting '{key}' must be {wanted}, got {value!r}")
        added = (plugin_path(name, folder) for name in given.get("plugins", ()))
        return Settings(
            tuple(dict.fromkeys([*self.plugins, *added])),
            given.get("target", self.target),
            given.get("allowUnregisteredDialect", self.allow_unregistered_dialect),
        )
