"""The Host's token, and the file that tells clients where the Host is."""

import os
import secrets
from collections.abc import Callable
from pathlib import Path

from ..tools import atomic_files


def token_for(data: Path, agree: Callable[[bytes], bytes] = lambda ours: ours) -> str:
    """WAKEFUL_TOKEN is never stored. Without it, `agree` may put another in place of the file's."""
    if token := os.environ.get("WAKEFUL_TOKEN", "").strip():
        return token
    path = data / "token"
    ours = path.read_bytes().strip() if path.exists() else b""
    if (agreed := agree(ours or secrets.token_urlsafe(32).encode())) != ours:
        atomic_files.replace(path, agreed)
    return agreed.decode()


def advertise(data: Path, url: str) -> None:
    path = data / "url"
    # An unchanged file is not written again, so that a Host can start on a full disk.
    if not path.exists() or path.read_text() != url:
        atomic_files.replace(path, url.encode())
