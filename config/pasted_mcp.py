"""Recognises MCP settings as other programs write them, and gives the YAML to write instead."""

import json
import re

from .problems import Invalid, Keys
from .tree import Node

_FOREIGN_KEYS = {"args", "type", "headers", "serverUrl", "httpUrl"}


def refuse_pasted(node: Node, keys: Keys) -> None:
    if not keys and (block := node.get("mcpServers")):
        servers = _pairs(block)
    elif keys == ("mcp", "mcpServers"):
        block, servers = node, _pairs(node)
    elif len(keys) == 2 and keys[0] == "mcp" and _FOREIGN_KEYS & set(_pairs(node)):
        block, servers = node, {str(keys[1]): node}
    else:
        return
    problems = [
        server.problem(
            "this is another program's way to name an MCP server. In the bot's profile, write "
            f"`mcp: {{{_name(name)}: {json.dumps(_entry(name, server))}}}`, "
            "and set any variable that it names in the Host's environment"
        )
        for name, server in servers.items()
    ]
    raise Invalid(*problems or [block.problem("write MCP servers under `mcp`")])


def _pairs(node: Node | None) -> dict[str, Node]:
    return node.value if node and isinstance(node.value, dict) else {}


def _words(node: Node | None) -> list[str]:
    nodes = node.value if node and isinstance(node.value, list) else [node] if node else []
    return [it.value for it in nodes if isinstance(it.value, str)]


def _name(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")[:32]


def _entry(name: str, server: Node) -> dict[str, object]:
    """Variables and headers often hold secrets, so only their names are repeated."""
    url = _words(server.get("url") or server.get("serverUrl") or server.get("httpUrl"))
    prefix = _name(name).upper().replace("-", "_")
    headers = {
        header: f"{prefix}_{_name(header).upper().replace('-', '_')}"
        for header in _pairs(server.get("headers"))
    }
    has_token = "".join(_words(server.find("headers").get("Authorization"))).startswith("Bearer ")
    if has_token:
        del headers["Authorization"]
    entry = {
        "command": [*_words(server.get("command")), *_words(server.get("args"))],
        "credentials": list(_pairs(server.get("env"))),
        "url": url and url[0],
        "token_env": has_token and f"{prefix}_TOKEN",
        "headers_env": headers,
    }
    return {key: value for key, value in entry.items() if value}
