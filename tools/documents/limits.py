"""The bounds of a converter's process, and how it says that a file cannot be read."""

import resource
import sys

MAX_MEMORY_BYTES = 1 << 30  # a small table can span billions of cells
MAX_TEXT_CHARACTERS = 8 << 20
MAX_CPU_SECONDS = 60
# The exit code after which the last line of standard error is the cause.
UNREADABLE = 3


class Unreadable(Exception):
    """Its message tells a person why the file gives no text."""


def limit_this_process() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (MAX_CPU_SECONDS, MAX_CPU_SECONDS))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
