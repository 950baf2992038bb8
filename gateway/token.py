"""The Host's token, and the file that tells clients where the Host is."""

import os
import secrets
from pathlib import Path

from ..tools import atomic_files


def token_for(data: Path) -> str:
    if token := os.environ.get("WAKEFUL_TOKEN", "").strip():
        return token
    path = data / "token"
    if not path.exists() or not path.read_text().strip():
        atomic_files.replace(path, secrets.token_urlsafe(32).encode())
    return path.read_text().strip()


def advertise(data: Path, url: str) -> None:
    path = data / "url"
    # An unchanged file is not written again, so that a Host can start on a full disk.
    if not path.exists() or path.read_text() != url:
        atomic_files.replace(path, url.encode())
