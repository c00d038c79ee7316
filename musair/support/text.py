"""Source text, from bytes in any of the encodings that editors write."""

from contextlib import suppress
from pathlib import Path


def normalize(text: str) -> str:
    text = text.removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def decode(data: bytes, errors: str = "replace") -> str:
    """Reads UTF-8, UTF-16, UTF-32 or GBK. Text that fits none is UTF-8 with stray bytes.

    `errors` says what becomes of those, as in `bytes.decode`.
    """
    if data.isascii() and b"\0" not in data:
        return normalize(data.decode())
    import json

    # Source code, like JSON, starts with a byte order mark or with ASCII, so this is exact.
    # A detector that goes by statistics takes some UTF-8 with one stray byte for UTF-16.
    encoding = json.detect_encoding(data)
    if encoding == "utf-8":
        for narrow in ("utf-8", "gb18030"):
            with suppress(UnicodeDecodeError):
                return normalize(data.decode(narrow))
    return normalize(data.decode(encoding, errors if encoding.startswith("utf-8") else "replace"))


def read_text(path: Path) -> str:
    """Empty unless the path leads to a regular file that can be read."""
    with suppress(OSError, ValueError):
        return decode(path.read_bytes()) if path.is_file() else ""
    return ""


def narrow_encoding(path: Path) -> str:
    """That of the bytes which a compiler has read for this file. Wide text reaches it as UTF-8."""
    with suppress(OSError, ValueError):
        data = path.read_bytes() if path.is_file() else b""
        if data.decode(errors="ignore").encode() != data and data.decode("gb18030"):
            return "gb18030"
    return "utf-8"
