import sys

import pytest
from support.chat_host import SERVERS
from support.daemon import until

# A stdio server that starts only once the file that it is given exists.
MCP_SERVER = """
import json, os, sys
if not os.path.exists(sys.argv[1]):
    sys.exit("SECRET in a traceback")
hello = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
         "serverInfo": {"name": "late", "version": "1"}}
for asked in map(json.loads, sys.stdin):
    result = {"initialize": hello, "tools/list": {"tools": []}}.get(asked["method"])
    answer = {"result": result} if result else {"error": {"code": -32601, "message": "no"}}
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **answer}), flush=True)
"""


def told(host):
    return [record.text for record in host.facts("message_sent")]


def test_a_channel_that_cannot_sign_in_is_an_alert_until_it_can(host, monkeypatch):
    for name in host.server.env:
        monkeypatch.delenv(name)
    host.start(connects=False)
    until(lambda: told(host), "the Alert")
    host.stop()
    for name, value in host.server.env.items():
        monkeypatch.setenv(name, value)
    host.start()
    host.server.to(host.server.owner, 2)
    opened, cleared = told(host)
    assert "is not set" in opened and cleared.startswith("Cleared: The channel")


@pytest.mark.parametrize("server", SERVERS[:1], indirect=True)
def test_an_mcp_server_that_does_not_start_is_an_alert_until_it_does(host, tmp_path, monkeypatch):
    monkeypatch.setattr("wakeful.tools.mcp.server.FIRST_RETRY_SECONDS", 0.01)
    command = [sys.executable, "-c", MCP_SERVER, str(tmp_path / "mended")]
    host.configure({"mcp": {"late": {"command": command, "sandbox": "none"}}})
    host.start()
    until(lambda: told(host), "the Alert")
    (tmp_path / "mended").touch()
    host.server.to(host.server.owner, 2)
    opened, cleared = told(host)
    assert "SECRET" not in opened and cleared.startswith("Cleared: The MCP server `late`")
