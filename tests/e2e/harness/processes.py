"""What /proc says of a process."""

import os
import time
from pathlib import Path


def cpu_seconds(pid):
    """Of all its threads, also those that have ended."""
    return time.clock_gettime(~pid << 3 | 2)  # What clock_getcpuclockid gives.


def mebibytes(pid=None, field="VmRSS"):
    lines = Path(f"/proc/{pid or os.getpid()}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{field}:")) / 1024


def peak_mebibytes(pid):
    return mebibytes(pid, "VmHWM")


def count_descriptors(pid):
    return len(os.listdir(f"/proc/{pid}/fd"))


def await_rest(pid):
    """Waits until the process has used almost no CPU for longer than its periodic tasks rest."""
    used = -1
    while cpu_seconds(pid) - used > 0.03:
        used = cpu_seconds(pid)
        time.sleep(1.5)
