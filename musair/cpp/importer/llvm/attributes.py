"""The flags and attributes that the reader knows, from LLVM 14 to 22."""

_LINKAGES = """
    private internal available_externally linkonce linkonce_odr weak weak_odr external dso_local
    dso_preemptable hidden protected
"""
_CONVENTIONS = "ccc fastcc coldcc ptx_kernel ptx_device"
# These promise something or allow something. The result without them is one of those allowed.
_FLAGS = "nuw nsw nusw exact disjoint nneg samesign inbounds weak"
_FAST_MATH = "nnan ninf nsz arcp contract afn reassoc fast"
_PROMISES = """
    noundef nonnull nocapture captures nofree returned readnone readonly writeonly writable
    initializes dead_on_unwind dead_on_return dereferenceable_or_null nofpclass range immarg
    allocalign allocptr elementtype sret inrange
"""
# These say how registers and the stack hold a value, and imported code has neither.
_PASSING = "zeroext signext noext inreg alignstack"
_MEANINGFUL = "align byval noalias dereferenceable volatile atomic"

KNOWN = frozenset(
    " ".join(
        (_LINKAGES, _CONVENTIONS, _FLAGS, _FAST_MATH, _PROMISES, _PASSING, _MEANINGFUL)
    ).split()
)
# A bracket after one of these opens the operands of a constant expression.
BARE = frozenset(_FLAGS.split())
