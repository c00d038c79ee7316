"""The flags that say what to run a program on, and what to expect of it."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from musair.diagnostics import UsageError
from musair.runtime.options import not_negative

if TYPE_CHECKING:
    from musair.driver.signature import Signature
    from musair.runtime.arrays import Array

DATA_FLAGS = ("entry", "input", "seed", "extent", "expect", "rtol", "atol")


def flag_type(convert: Callable[[str], object]) -> Callable[[str], object]:
    """argparse would drop the message of a `ValueError`."""

    def parse(text: str) -> object:
        try:
            return convert(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return parse


def _whole(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"needs a whole number that is not negative, got '{text}'")
    return int(text)


def add_files_flag(parser: argparse._ActionsContainer, flag: str, name: str, help: str) -> None:
    parser.add_argument(flag, action="append", default=[], type=Path, metavar=name, help=help)


def add_data_flags(parser: argparse._ActionsContainer) -> None:
    add = parser.add_argument
    add("--entry", metavar="NAME", help="the function to run")
    add_files_flag(parser, "--input", "A.npy", "an argument; give one for each")
    add("--seed", type=_whole, metavar="N", help="make random arguments from this seed")
    add(
        "--extent",
        action="extend",
        default=[],
        type=lambda text: [[_whole(n) for n in each.split("x")] for each in text.split(",")],
        metavar="N|NxM,...",
        help="the dynamic extents of random arguments: one number for all, or one for each",
    )
    add_files_flag(parser, "--expect", "E.npy", "what a result must be; give one for each")
    number = flag_type(not_negative)
    add("--rtol", type=number, metavar="X", help="relative tolerance (default: by type)")
    add("--atol", type=number, metavar="X", help="absolute tolerance (default: by the values)")


def add_sign_flags(parser: argparse._ActionsContainer) -> None:
    for sign in ("signed", "unsigned"):
        parser.add_argument(
            f"--{sign}",
            action="extend",
            default=[],
            type=lambda text: [_whole(word) for word in text.split(",")],
            metavar="N,M",
            help=f"read these signless integer results as {sign}",
        )


def require_one_source(flags: argparse.Namespace) -> None:
    if flags.input and (flags.seed is not None or flags.extent):
        other = "--extent" if flags.seed is None else "--seed"
        raise UsageError(f"give either --input or {other}, not both")


def arguments_from(flags: argparse.Namespace, signature: Signature) -> list[Array]:
    from musair.driver.arrays import load_array

    require_one_source(flags)
    if len(flags.extent) > 1 or (flags.extent and flags.seed is None):
        raise UsageError("--extent gives the one size of the arguments that --seed makes")
    if flags.seed is not None:
        return signature.random_arguments(flags.seed, *flags.extent)
    signature.require_count(signature.arguments, len(flags.input), "argument", "--input files")
    return signature.accept([load_array(path) for path in flags.input])


def expectations_from(flags: argparse.Namespace, signature: Signature) -> list[Array] | None:
    from musair.driver.arrays import load_array

    if not flags.expect:
        return None
    signature.require_output_count(len(flags.expect), "--expect files")
    return [load_array(path) for path in flags.expect]
