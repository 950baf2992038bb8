"""The tools that an MCP server last listed, kept on disk so that a bot's tools stay the same."""

import hashlib
import logging
from pathlib import Path
from typing import Any

from msgspec import Struct, json

from ...core.settings.tools import McpServer
from .. import atomic_files

log = logging.getLogger(__name__)


class Listed(Struct, frozen=True):
    name: str
    description: str
    schema: dict[str, Any]
    read_only: bool


Listing = tuple[Listed, ...]


class _SavedListing(Struct, frozen=True):
    server: str
    tools: Listing


def load(path: Path, entry: McpServer) -> Listing | None:
    """Return the saved tool list, or None if there is none.

    The next listing replaces a damaged one.
    """
    try:
        kept = json.decode(path.read_bytes(), type=_SavedListing)
    except (OSError, ValueError):
        return None
    return kept.tools if kept.server == _identity(entry) else None


def keep(path: Path, entry: McpServer, listing: Listing) -> None:
    try:
        atomic_files.replace(path, json.encode(_SavedListing(_identity(entry), listing)))
    except OSError as error:
        log.warning("an MCP server's tools could not be kept for the next start: %s", error)


def _identity(entry: McpServer) -> str:
    which = json.encode([entry.command, entry.env, entry.url], order="sorted")
    return hashlib.sha256(which).hexdigest()
