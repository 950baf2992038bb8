"""Settings for the small agent, and a way to start it often without importing the SDK each time."""

import json
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from support.rig import MODEL

from wakeful.models.scripted import call, say

AGENT = str(Path(__file__).parent / "servers" / "agent.py")
# It hands its input, output, folder and variables to the forking server, and waits for the fork.
RELAY = """
import json, os, socket, sys
server = socket.socket(socket.AF_UNIX)
server.connect(sys.argv[1])
socket.send_fds(server, [json.dumps([os.getcwd(), dict(os.environ)]).encode()], [0, 1, 2])
server.recv(1)
"""


@contextmanager
def quick_agent(folder):
    """Gives the command of an agent that starts at once. It is for `sandbox: none`."""
    path = str(folder / "agent.sock")
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(path)
        listener.listen()
        server = subprocess.Popen([sys.executable, AGENT, "--fork"], stdin=listener)
    try:
        yield [sys.executable, "-ISc", RELAY, path]
    finally:
        server.kill()
        server.wait()


def with_agent(command, **agent):
    own = {"provider": "acp", "model": "small", "agent": {"command": command, **agent}}
    return {"models": {"default": MODEL, "agent": own}}


def delegating(ask):
    """An Orchestrator that makes what follows DO in a message the request of an Assignment."""
    if "DO\n" in ask.news:
        task = ask.news.partition("DO\n")[2].partition("\nEND")[0]
        return call("create_assignment", title="job", instructions=f"\n{task}\n", reply="On it.")
    return say("noted")


def task(*lines):
    return "\n".join(["DO", *lines, "END"])


def agents_log(home, key):
    """What the agents noted under that key."""
    texts = (path.read_text() for path in home.glob("agents/*/home/log"))
    events = [json.loads(line) for text in texts for line in text.splitlines()]
    return [event[key] for event in events if key in event]
