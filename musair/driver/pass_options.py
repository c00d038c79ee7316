"""Passes from their spelling on a command line: `name{key=value key=value}`."""

import dataclasses
import re
import typing
import weakref
from collections.abc import Iterator
from enum import Enum
from types import NoneType, UnionType
from typing import Any, Literal

from xdsl.passes import ModulePass

from musair.diagnostics import UsageError

# It is compiled when first used, which most commands never do.
_OPTION = r"""\s*([\w-]+)(?:=(?:"([^"]*)"|'([^']*)'|(\S*)))?(?:\s+|$)"""
# By `id`: the attributes of a pass are its author's, and not every pass can be hashed.
_OPTIONS_AS_WRITTEN: dict[int, dict[str, str]] = {}
_BOOLEANS = {"": True, "true": True, "1": True, "false": False, "0": False}


def _option_fields(pass_type: type[ModulePass]) -> dict[str, dataclasses.Field[Any]]:
    """The options of a pass, by their names on the command line."""
    fields = dataclasses.fields(pass_type)
    return {f.name.replace("_", "-"): f for f in fields if f.init and f.name != "name"}


def _convert(text: str, hint: Any) -> object:
    """Raises ValueError or KeyError if `text` is no value of type `hint`."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (UnionType, typing.Union):
        for choice in arguments:
            try:
                return _convert(text, choice)
            except (ValueError, KeyError):
                continue
        raise ValueError(text)
    if origin in (tuple, list):
        return origin(_convert(part, arguments[0]) for part in text.split(",") if part)
    if origin is Literal:
        return {str(choice): choice for choice in arguments}[text]
    if hint is bool:
        return _BOOLEANS[text.lower()]
    if hint is NoneType:
        return {"none": None}[text.lower()]
    if isinstance(hint, type) and issubclass(hint, Enum):
        return {str(member.value): member for member in hint}[text]
    return hint(text)


def _describe_type(hint: Any) -> str:
    if isinstance(hint, type) and issubclass(hint, Enum):
        return " | ".join(str(member.value) for member in hint)
    return hint.__name__ if isinstance(hint, type) else str(hint).replace("typing.", "")


def describe_options(pass_type: type[ModulePass]) -> Iterator[str]:
    for key, field in _option_fields(pass_type).items():
        hint = _describe_type(typing.get_type_hints(pass_type)[field.name])
        default = "" if field.default is dataclasses.MISSING else f" (default {field.default})"
        yield f"{key}=<{hint}>{default}"


def make_pass(pass_type: type[ModulePass], options: str) -> ModulePass:
    """Builds a pass from `key=value key=value`. A key alone means true."""
    name, fields = pass_type.name, _option_fields(pass_type)
    values: dict[str, object] = {}
    written: dict[str, str] = {}
    options = options.strip()
    while options:
        if (match := re.match(_OPTION, options)) is None:
            raise UsageError(f"the options of --{name} are written key=value, got '{options}'")
        options = options[match.end() :]
        key, text = match[1].replace("_", "-"), match[2] or match[3] or match[4] or ""
        if key not in fields:
            known = f"its options are {', '.join(fields)}" if fields else "it takes none"
            raise UsageError(f"--{name} has no option '{key}'; {known}")
        hint = typing.get_type_hints(pass_type)[fields[key].name]
        try:
            values[fields[key].name], written[key] = _convert(text, hint), text
        except (ValueError, KeyError, TypeError):
            raise UsageError(
                f"option '{key}' of --{name} must be {_describe_type(hint)}, got '{text}'"
            ) from None
    for key, field in fields.items():
        required = field.default is field.default_factory is dataclasses.MISSING
        if required and field.name not in values:
            raise UsageError(f"--{name} needs the option '{key}': --{name}='{key}=...'")
    try:
        made = pass_type(**values)
    except (ValueError, TypeError) as error:
        raise UsageError(f"--{name}: {error}") from None
    _OPTIONS_AS_WRITTEN[id(made)] = written
    weakref.finalize(made, _OPTIONS_AS_WRITTEN.pop, id(made))
    return made


def options_text(module_pass: ModulePass, *, defaults: bool = False) -> str:
    """What `make_pass` reads back. With `defaults`, it also has those that can be spelled."""
    written, texts = _OPTIONS_AS_WRITTEN.get(id(module_pass)), {}
    for key, field in _option_fields(type(module_pass)).items():
        value = getattr(module_pass, field.name)
        if written is not None and key in written:
            # Only its user knows how a value of a plugin's own type is spelled.
            texts[key] = _spelled(value) if isinstance(value, bool) else written[key]
            continue
        factory = field.default_factory
        default = field.default if factory is dataclasses.MISSING else factory()
        is_needed = written is None and value != default
        if is_needed or (defaults and _reads_back(value, type(module_pass), field.name)):
            texts[key] = _spelled(value)
    return " ".join(f"{key}={_quoted(text)}" for key, text in texts.items())


def _reads_back(value: object, pass_type: type[ModulePass], name: str) -> bool:
    try:
        hint = typing.get_type_hints(pass_type)[name]
        return value is not None and _convert(_spelled(value), hint) == value
    except (ValueError, KeyError, TypeError, NameError):
        return False


def _quoted(text: str) -> str:
    if re.fullmatch(r"""[^\s"'{}]+""", text):
        return text
    # One with both kinds of quote can only have been written without any around it.
    return next((f"{quote}{text}{quote}" for quote in "\"'" if quote not in text), text)


def _spelled(value: object) -> str:
    if isinstance(value, tuple | list):
        return ",".join(map(_spelled, value))
    if isinstance(value, bool):
        return str(value).lower()
    return str(value.value if isinstance(value, Enum) else value)
