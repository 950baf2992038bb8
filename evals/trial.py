"""One job's home and its real `wakeful serve`. What a job reads here comes from the journal."""

import json
import os
import shutil
import subprocess
import sys
import time
from base64 import b64decode, b64encode
from functools import cache
from pathlib import Path

import httpx2

from .pages import PageServer

WAKEFUL = str(Path(sys.executable).with_name("wakeful"))
BOT = "/bots/ada"
POLL_SECONDS = 0.1
# Every job has this profile, so a server's cache of the prompt and the tools serves them all.
PROFILE = {
    "persona": "You are a careful, friendly assistant. Be brief.",
    "tools": {"shell": "ask", "write_file": "allow"},
    "policy": [{"name": "events", "match": {"kind": "event"}, "wake": "now"}],
    "limits": {"turn_steps": 8, "assignment_steps": 8, "chain_turns": 6},
    "budget": {"tokens_per_day": 200_000},
}


_pages = cache(PageServer)


class TaskFailed(Exception):
    """What the bot did wrong."""


class NoModel(Exception):
    """The model's server does not answer, so no job can say anything of the model."""


def expect(holds, otherwise):
    if not holds:
        raise TaskFailed(otherwise)


def write_home(home, model, prompts):
    (home / "bots").mkdir(parents=True)
    settings = {"listen": "127.0.0.1:0", "models": {"default": model}}
    host = _pages().host
    search = {"provider": "searxng", "url": f"http://{host}"}
    web = {"given_urls": "allow", "search": search, "hosts": [host]}
    (home / "wakeful.yaml").write_text(json.dumps(settings))
    (home / "bots" / "ada.yaml").write_text(json.dumps(PROFILE | {"web": web}))
    if prompts and prompts.is_dir():
        shutil.copytree(prompts, home / "prompts")


class TaskTrial:
    def __init__(self, home, seconds, wakeful=WAKEFUL):
        self.home, self.workspace = home, home / "workspaces" / "ada"
        self._seconds, self._deadline = seconds, time.monotonic() + seconds
        self._wakeful, self._process, self._client = wakeful, None, None
        self.workspace.mkdir(parents=True)

    def start(self):
        url, token, log = self.home / "data" / "url", os.urandom(16).hex(), self.home / "host.log"
        url.unlink(missing_ok=True)
        with log.open("ab") as output:
            self._process = subprocess.Popen(
                [self._wakeful, "serve", "--home", str(self.home)],
                env=os.environ | {"WAKEFUL_TOKEN": token},
                stdout=output,
                stderr=output,
            )
        while not (url.exists() and url.read_text().strip()):
            if self._process.poll() is not None:
                raise NoModel(f"the Host did not start:\n{log.read_text()}")
            self._wait()
        self._client = httpx2.Client(
            base_url=f"{url.read_text().strip()}/v1",
            headers={"Authorization": f"Bearer {token}"},
            timeout=60,
            trust_env=False,
        )

    def kill(self):
        if self._process:
            self._process.kill()
            self._process.wait()
        if self._client:
            self._client.close()

    def _wait(self):
        expect(time.monotonic() < self._deadline, f"it was not done in {self._seconds:g} seconds")
        time.sleep(POLL_SECONDS)

    def post(self, path, **body):
        return self._client.post(path, json=body).raise_for_status().json()

    def items(self, path, **match):
        page = self._client.get(path, params={"limit": 1000}).raise_for_status().json()
        return [it for it in page["items"] if all(it[key] == match[key] for key in match)]

    def say(self, text, *paths):
        """Writes to the bot as its owner, with these files, and gives the replies."""
        kind = "application/octet-stream"
        files = [
            {"name": it.name, "media_type": kind, "data": b64encode(it.read_bytes()).decode()}
            for it in paths
        ]
        return self._replies_after(lambda: self.post(f"{BOT}/messages", text=text, files=files))

    def files_sent(self):
        sent = [id for it in self.items(f"{BOT}/messages", author="bot") for id in it["file_ids"]]
        files = [self._client.get(f"/files/{id}").raise_for_status().json() for id in sent]
        return [b64decode(it["data"]) for it in files]

    def event(self, topic, text):
        return self._replies_after(lambda: self.post(f"{BOT}/events", topic=topic, text=text))

    def decide(self, decision, reason=""):
        """Decides each call that asks, until none does, and gives the replies.

        Only `shell` is ever allowed, since it runs in a sandbox with no network.
        """
        replies = []
        while waiting := self.approvals(state="pending"):
            body = {"decision": decision if waiting[0]["tool"] == "shell" else "deny"}
            body |= {"reason": reason} if reason else {}
            path = f"/approvals/{waiting[0]['id']}"
            replies += self._replies_after(lambda path=path, body=body: self.post(path, **body))
        return replies

    def _replies_after(self, act):
        before = len(self.replies())
        act()
        # The lists are read one after another, so work could pass between them unseen.
        while (seen := self._work()) is None or seen != self._work():
            self._wait()
        for turn in self.items(f"{BOT}/turns", state="failed"):
            raise TaskFailed(f"a Turn failed: {turn['reason']}")
        return self.replies()[before:]

    def _work(self):
        """All that the bot has done, or None while it has more to do by itself."""
        turns, assignments = self.items(f"{BOT}/turns"), self.assignments()
        for turn in turns:
            if turn["state"] == "held":
                raise (TaskFailed if turn["steps"] else NoModel)(
                    f"a Turn is held: {turn['reason']}"
                )
        is_busy = (
            any(turn["state"] == "running" for turn in turns)
            or any(it["activity"] in ("running", "held") for it in assignments)
            or self.sources(state="pending", wake="now")
        )
        return None if is_busy else (turns, assignments)

    def replies(self):
        return [it["text"] for it in self.items(f"{BOT}/messages", author="bot")]

    def sources(self, **match):
        return self.items(f"{BOT}/inbox", **match)

    def assignments(self):
        return self.items(f"{BOT}/assignments")

    def approvals(self, **match):
        return self.items("/approvals", **match)

    def schedules(self):
        return self.items("/schedules", state="active")

    def transcript(self):
        """The Conversation's entries and its Assignments', in the journal's order."""
        paths = [BOT, *(f"/assignments/{it['id']}" for it in self.assignments())]
        entries = [entry for path in paths for entry in self.items(f"{path}/transcript")]
        return sorted(entries, key=lambda entry: entry["seq"])

    def tools_called(self):
        return [call["name"] for entry in self.transcript() for call in entry["calls"]]
