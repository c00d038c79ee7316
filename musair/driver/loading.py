"""From text, a file or a module to an `Executable`, by way of the cache."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from xdsl.dialects.builtin import MemRefType, ModuleOp, TensorType
from xdsl.ir import Attribute

from musair.diagnostics import Unsaved
from musair.driver.compile_cache import Loaded, key_of, lower_cached
from musair.driver.context import make_context
from musair.driver.executable import Executable
from musair.driver.passes import PassManager
from musair.driver.signature import Port, Signature, find_entry, unsigned_dtype
from musair.driver.source import IrSource, load_module, load_text, text_of
from musair.runtime.options import RunOptions
from musair.support.cache import caching, digest, is_on
from musair.support.collector import collecting_rarely
from musair.support.progress import compiling
from musair.support.recursion import deep_recursion
from musair.upstream import patch_all_dialects
from musair.upstream.constants import numpy_dtype
from musair.upstream.func import FuncOp
from musair.upstream.locations import error_at


class Entry(NamedTuple):
    """The function to run, if it is named, and the signless results that are given a sign."""

    name: str | None
    signed: Sequence[int]
    unsigned: Sequence[int]


def load_executable(
    source: IrSource, target: str | None, passes: PassManager, options: RunOptions
) -> Executable:
    return Executable(_lowered(source, target, passes, options, None).module)


def load_program(
    source: IrSource, target: str | None, passes: PassManager, options: RunOptions, entry: Entry
) -> tuple[Executable, Signature]:
    """The signature is that of the input, in which tensors are still tensors."""
    entry = Entry(entry.name, list(entry.signed), list(entry.unsigned))
    module, fields = _lowered(source, target, passes, options, entry)
    code, signature = Executable(module), Signature(**_with_ports(fields, _port_from))
    _require_entry(code, signature)
    return code, signature


def _passed_as(type: Attribute) -> tuple[bool, str]:
    """What the standard passes keep of a type: tensors become memrefs, and integers signless."""
    element = getattr(type, "element_type", type)
    return isinstance(type, TensorType | MemRefType), str(element).lstrip("su")


def _require_entry(code: Executable, signature: Signature) -> None:
    """Arguments and results are passed as the input has them, whatever a user's pass has done."""
    entry, name = code.symbols.get(signature.name), signature.name
    if not isinstance(entry, FuncOp) or not entry.body.blocks:
        raise error_at(code.module, f"the passes have removed the entry '@{name}'")
    type = entry.function_type
    for ports, types in ((signature.arguments, type.inputs), (signature.results, type.outputs)):
        if [_passed_as(port.type) for port in ports] != list(map(_passed_as, types)):
            raise error_at(
                entry,
                f"the passes have changed the type of the entry '@{name}' to {type}; "
                "run them with musa-opt or transform first, and then run their result",
            )


@deep_recursion()
@collecting_rarely()
def _lowered(
    source: IrSource,
    target: str | None,
    passes: PassManager,
    options: RunOptions,
    entry: Entry | None,
) -> Loaded:
    # What is at hand need not be stored: weights, and a name that holds all of the text.
    shared: list[object] = []
    with caching(options.cache):
        if passes.dialects:
            patch_all_dialects()
        if isinstance(source, ModuleOp):
            read, name = partial(load_module, source, target=target), "a module"
            content = key_of(source)
        else:
            text, name, blobs = text_of(source)
            read = partial(
                load_text, make_context(dialects=passes.dialects), text, name, target, blobs=blobs
            )
            content = digest(text, name, *blobs) if is_on() else None
            shared = [name, *blobs] if isinstance(name, Unsaved) else [*blobs]
        key = content and digest(content, target, entry)
        describe = entry and partial(_signature_fields, entry=entry)
        with compiling(Path(name).name, is_shown=options.shows_progress):
            return lower_cached(read, key, passes, shared, describe)


def _signature_fields(module: ModuleOp, entry: Entry) -> dict[str, Any]:
    """Plain data, as a snapshot holds."""
    signature = Signature.of(find_entry(module, entry.name))
    signature = signature.with_signs(signed=entry.signed, unsigned=entry.unsigned)
    return _with_ports(vars(signature), lambda port: vars(port) | {"dtype": port.dtype.kind})


def _port_from(fields: dict[str, Any]) -> Port:
    dtype = numpy_dtype(getattr(fields["type"], "element_type", fields["type"]))
    return replace(Port(**fields), dtype=unsigned_dtype(dtype) if fields["dtype"] == "u" else dtype)


def _with_ports(fields: dict[str, Any], convert: Callable[[Any], object]) -> dict[str, Any]:
    return fields | {role: list(map(convert, fields[role])) for role in ("arguments", "results")}
