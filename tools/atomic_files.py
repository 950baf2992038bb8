"""Small files that people edit and that must survive a crash."""

import os
from pathlib import Path

from ..config.files import decode
from ..syncing import sync


def read_text(path: Path, limit_bytes: int, errors: str = "strict") -> str:
    """UTF-8 or UTF-16 text with any line ending. Raises OSError, or ValueError that says why."""
    with path.open("rb") as file:
        data = file.read(limit_bytes + 1)
    if len(data) > limit_bytes:
        raise ValueError(f"it is over {limit_bytes} bytes; split it")
    try:
        return decode(data, errors).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeError:
        raise ValueError("it is not UTF-8 text; save it as UTF-8") from None


def replace(path: Path, data: bytes) -> None:
    """Puts `data` on disk whole or not at all. One writer at a time for each folder."""
    _make(path.parent)
    # The name is fixed, so that the next write clears away what a crash left.
    draft = path.with_name(".draft")
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync(path.parent)


def rewrite(path: Path, data: bytes | None) -> None:
    """Replaces or removes an owner's file, which keeps its mode and may be a link."""
    if data is None:
        remove(path)
        return
    path = path.resolve()
    mode = path.stat().st_mode if path.exists() else None
    replace(path, data)
    if mode is not None:
        os.chmod(path, mode)


def remove(path: Path) -> None:
    path.unlink(missing_ok=True)
    sync(path.parent)


def _make(folder: Path) -> None:
    if not folder.is_dir():
        _make(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        sync(folder.parent)


def why(error: OSError | ValueError) -> str:
    """Describe the error without its path, which a model has no need to see."""
    return (error.strerror if isinstance(error, OSError) else None) or str(error)
