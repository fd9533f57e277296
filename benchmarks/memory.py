"""This process's memory, on Linux."""

import re
from pathlib import Path


def megabytes(field):
    """`field` is VmRSS for what is resident now, or VmHWM for the most that has been."""
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) // 1024
