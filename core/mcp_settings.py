"""The settings of an MCP server."""

from .section import Section


class McpServer(Section, frozen=True):
    """An MCP server."""
