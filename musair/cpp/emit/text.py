"""Names and strings from the IR, as C++ text that means nothing else."""

import re
from collections.abc import Iterable

_KEYWORDS = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t
    char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr
    constinit continue decltype default delete do double dynamic_cast else enum explicit export
    extern false float for friend goto if inline int long mutable namespace new noexcept not not_eq
    nullptr operator or or_eq private protected public register reinterpret_cast requires restrict
    return short signed sizeof static static_assert static_cast struct switch template this
    thread_local throw true try typedef typeid typename typeof union unsigned using virtual void
    volatile wchar_t while xor xor_eq
"""
# Macros of compilers and C libraries that _SYSTEM does not match.
_MACROS = """
    alloca assert assert_perror errno i386 linux major makedev math_errhandling minor offsetof
    sched_priority stderr stdin stdout strdupa strndupa toascii unix va_arg va_copy va_end va_start
"""
# What the emitted code itself says, besides the names that _SYSTEM matches and C's mathematics.
_SPOKEN = """
    blockDim blockIdx conv dim3 ei ej free gridDim malloc memcpy mtmusa prefetch printf program
    sqmma threadIdx warpSize wmma
"""
_RESERVED = frozenset(f"{_KEYWORDS} {_MACROS} {_SPOKEN}".split())
_SYSTEM = re.compile(
    r"[A-Z]\w+|\w+_t|(musa|cuda|mu[A-Z]|cu[A-Z]|atomic[A-Z]|htob|htol|[bl]e\d\dtoh)\w*"
    r"|is(alnum|alpha|ascii|blank|cntrl|digit|graph|lower|print|punct|space|upper|xdigit)(_l)?"
    r"|is(finite|inf|nan|normal|subnormal|zero|signaling|canonical)|toascii_l"
)
_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t"}


class Names:
    """Hands out identifiers that clash with nothing, and look like the names asked for."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self.taken = set(taken)
        self._attempts: dict[str, int] = {}

    def fresh(self, wanted: str) -> str:
        spelled = "".join(c if c.isascii() else f"u{ord(c):04x}" for c in wanted)
        stem = re.sub(r"[\W_]+", "_", spelled).strip("_")
        if not stem[:1].isalpha():
            stem = f"v{stem}"
        if stem[0].isupper() and len(stem) > 1:
            # Any capitalised name may be a macro, even with a number after it.
            stem = f"v_{stem}"
        name = f"{stem}_" if stem in _RESERVED or _SYSTEM.fullmatch(stem) else stem
        while name in self.taken:
            attempt = self._attempts[stem] = self._attempts.get(stem, 1) + 1
            name = f"{stem}_{attempt}"
        self.taken.add(name)
        return name


def octal(data: bytes) -> str:
    """Octal escapes end after three digits, whereas hexadecimal ones swallow what follows."""
    return "".join(f"\\{byte:03o}" for byte in data)


def string_literal(text: str) -> str:
    body = "".join(_ESCAPES.get(c) or (c if c.isprintable() else octal(c.encode())) for c in text)
    # Two question marks may start a trigraph.
    return '"' + re.sub(r"(?<=\?)\?", r"\\?", body) + '"'
