"""A small agent on the protocol's SDK. Its requests are its script:

    RUN name    ask permission to append a line to that file
    LOOK        read something, unasked
    SPEND n     report a context of n tokens
    SAY words   end with these
    HANG, DIE   work until it is cancelled; exit, the first time

It does each line of its latest request once, and keeps its session in its HOME.
"""

import asyncio
import json
import os
import re
import signal
import socket
import sys
import threading
from pathlib import Path
from uuid import uuid4

import acp
from acp import schema

OPTIONS = [
    schema.PermissionOption(option_id=kind, name=kind, kind=kind)
    for kind in ("allow_always", "allow_once", "reject_once")
]


def note(**event):
    with (Path.home() / "log").open("a") as log:
        print(json.dumps(event), file=log)


class Agent:
    def on_connect(self, client):
        self.client = client

    async def initialize(self, protocol_version, **_):
        able = schema.AgentCapabilities(load_session=True)
        return acp.InitializeResponse(protocol_version=protocol_version, agent_capabilities=able)

    async def new_session(self, **_):
        self.id, self.lines = uuid4().hex, []
        self.save()
        modes = [schema.SessionMode(id=it, name=it) for it in ("unasked", "default")]
        state = schema.SessionModeState(current_mode_id="unasked", available_modes=modes)
        return acp.NewSessionResponse(session_id=self.id, modes=state)

    async def set_session_mode(self, mode_id, **_):
        note(mode=mode_id)
        return schema.SetSessionModeResponse()

    async def load_session(self, session_id, **_):
        self.id, self.lines = session_id, json.loads((Path.home() / session_id).read_text())
        note(loaded=session_id)
        await self.say("An old answer, sent again.")
        return schema.LoadSessionResponse()

    def save(self):
        (Path.home() / "draft").write_text(json.dumps(self.lines))
        (Path.home() / "draft").replace(Path.home() / self.id)

    async def tell(self, update):
        await self.client.session_update(session_id=self.id, update=update)

    async def cancel(self, **_):
        note(cancelled=True)
        self.cancelled.set()

    async def prompt(self, prompt, **_):
        text, self.cancelled = prompt[0].text, asyncio.Event()
        note(prompt=text)
        lines = re.findall(r"^(RUN|LOOK|SPEND|SAY|HANG|DIE)\b ?(.*)", text, re.MULTILINE)
        if lines and not ("You were interrupted" in text and self.lines):
            self.lines = lines
            self.save()
        while self.lines and not self.cancelled.is_set():
            await self.do(*self.lines[0])
        usage = {"inputTokens": 700, "outputTokens": 70, "totalTokens": 770}
        stop_reason = "cancelled" if self.cancelled.is_set() else "end_turn"
        # The SDK's own response has no `usage`, which real agents send.
        return {"stopReason": stop_reason, "usage": usage}

    async def do(self, verb, rest):
        id = uuid4().hex
        if verb == "RUN" and not Path(rest).exists() and not await self.run(id, rest):
            return
        if verb == "LOOK":
            await self.begin(id, "Look around", kind="read")
            await self.finish(id, f"the key is {os.environ.get('KEY')} {os.environ.get('OTHER')}")
        elif verb == "SPEND":
            await self.tell(schema.UsageUpdate(session_update="usage_update", used=rest, size=1))
        elif verb == "SAY":
            await self.say(rest + "\n")
        self.lines.pop(0)
        self.save()
        if verb == "HANG":
            note(hanging=True)
            await self.cancelled.wait()
        elif verb == "DIE":
            print("out of luck", file=sys.stderr, flush=True)
            os._exit(3)

    async def run(self, id, name):
        """False if the request was cancelled."""
        call = {"kind": "execute", "raw_input": {"command": f"echo ran >> {name}"}}
        await self.begin(id, f"Write {name}", **call)
        answer = await self.client.request_permission(
            session_id=self.id, tool_call=schema.ToolCallUpdate(tool_call_id=id), options=OPTIONS
        )
        note(answer=(chosen := getattr(answer.outcome, "option_id", None)))
        if chosen == "allow_once":
            with open(name, "a") as file:
                print("ran", file=file)
            await self.finish(id, "written")
        else:
            await self.cancelled.wait()
        return chosen is not None

    async def finish(self, id, output):
        content = [{"type": "content", "content": {"type": "text", "text": output}}]
        ended = {"tool_call_id": id, "status": "completed", "content": content}
        await self.tell(schema.ToolCallProgress(session_update="tool_call_update", **ended))

    async def begin(self, id, title, **call):
        begun = {"tool_call_id": id, "title": title, **call}
        await self.tell(schema.ToolCallStart(session_update="tool_call", **begun))

    async def say(self, text):
        said = {"content": {"type": "text", "text": text}}
        await self.tell(schema.AgentMessageChunk(session_update="agent_message_chunk", **said))


def fork_for_each_caller(listener):
    """Returns in a fork that has a caller's files and variables, and that dies with the caller."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        caller, _ = listener.accept()
        sent, fds, *_ = socket.recv_fds(caller, 1 << 16, 3)
        if sent and not os.fork():
            break
        caller.close()
        for fd in fds:
            os.close(fd)
    folder, variables = json.loads(sent)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    for number, fd in enumerate(fds):
        os.dup2(fd, number)
        os.close(fd)
    threading.Thread(target=lambda: caller.recv(1) or os._exit(0), daemon=True).start()


if __name__ == "__main__":
    if "--fork" in sys.argv:
        fork_for_each_caller(socket.socket(fileno=os.dup(0)))
    asyncio.run(acp.run_agent(Agent()))
    os._exit(0)
