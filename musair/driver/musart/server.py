"""Serves a program's calls until it ends."""

from __future__ import annotations

import time
from importlib import import_module

from musair.diagnostics import Note, Timeout
from musair.driver.musart.session import Session

for _part in ("crash", "device", "encoder", "kernel", "memory", "stream"):
    import_module(f"{__package__}.{_part}_calls")


def serve(session: Session, timeout: float | None) -> None:
    """Returns when the program exits, and leaves it waiting for the verdict."""
    channel, code = session.channel, session.code
    deadline = None if timeout is None else time.monotonic() + timeout
    while call := channel.next_call(None if deadline is None else deadline - time.monotonic()):
        if call.name == "add_bundle":
            code.add_bundle(*call.words)
        elif call.name == "drop_bundle":
            code.drop_bundle(*call.words)
        elif call.name == "add_name":
            code.add_name(call.words[0], call.words[1], call.text)
        elif call.name != "exit":
            channel.is_waiting = True
            channel.give_result(session.serve(call))
        else:
            channel.is_waiting = True
            if failure := session.unfetched:
                failure.notes.append(Note("the program never asked musaGetLastError about it"))
                raise failure
            return
    raise Timeout(f"the program ran for more than {timeout:g} seconds; it was in host code")
