"""Removing a checkout."""

import os
import shutil
import stat
from pathlib import Path


def remove_tree(top: Path) -> None:
    """Build tools leave read-only folders, whose files could not be removed."""
    for folder, names, _ in os.walk(top):
        for path in (Path(folder, name) for name in names):
            if not path.is_symlink() and not os.access(path, os.R_OK | os.W_OK | os.X_OK):
                path.chmod(stat.S_IRWXU)
    if top.exists():
        shutil.rmtree(top)
