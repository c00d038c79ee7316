"""What a whole command costs."""

import ctypes
import os
import subprocess
import sysconfig
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

# The commands of this version of musair.
OWN = Path(sysconfig.get_path("scripts"))
PR_SET_CHILD_SUBREAPER = 36


class Usage(NamedTuple):
    """The CPU time of all of a command's processes, and the peak memory of the largest."""

    seconds: float
    megabytes: float

    def then(self, other):
        return Usage(self.seconds + other.seconds, max(self.megabytes, other.megabytes))


def usage(command, **options):
    """Runs a command, which must succeed. The caller must have no other child."""
    # A process that outlives its parent, as libmusart's Python may, then becomes our child.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    process = subprocess.Popen(list(map(str, command)), **{"stdout": subprocess.DEVNULL} | options)
    total = Usage(0, 0)
    with suppress(ChildProcessError):
        while True:
            child, status, used = os.wait4(-1, 0)
            total = total.then(Usage(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024))
            if child == process.pid:
                process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return total
