"""What a terminal is sent, through a real pseudo-terminal."""

import os
import pty
import re
import tty
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

# As clang 22 writes them.
RESET, BOLD = "\x1b[0m", "\x1b[1m"
RED, GREEN, MAGENTA, CYAN = (f"\x1b[0;1;{number}m" for number in (31, 32, 35, 36))


def on_terminal(write):
    """Calls `write` with the terminal's descriptor."""
    reader, terminal = pty.openpty()
    tty.setraw(terminal)

    def read():
        shown = b""
        # Linux ends the text with an error.
        with suppress(OSError):
            while piece := os.read(reader, 4096):
                shown += piece
        os.close(reader)
        return shown.decode()

    with ThreadPoolExecutor(1) as pool:
        shown = pool.submit(read)
        try:
            write(terminal)
        finally:
            os.close(terminal)
        return shown.result()


def uncoloured(text):
    return re.sub("\x1b\\[[0-9;]*m", "", text)
