"""Makes what was written survive a loss of power."""

import os
from pathlib import Path


def sync(*paths: Path) -> None:
    """A file's content is synced with the file, and its name with its folder."""
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
