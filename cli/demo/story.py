"""The demo in a terminal. All that it shows is read from the Host's API."""

import time
from typing import NamedTuple

from ...core.errors import Mistake
from ...demo.host_process import BOT, DemoHost
from ..client import Client, Json, path
from ..event_stream import follow
from ..output import count
from .screen import DemoScreen

QUESTION = "Why did last night's build fail?"


class DemoState(NamedTuple):
    sources: list[Json]
    approvals: list[Json]
    turns: list[Json]


class Story:
    def __init__(self, host: DemoHost, screen: DemoScreen) -> None:
        self._host = host
        self._screen = screen
        self._client = Client(host.home, environ={})
        self._pid = host.start()
        self._events = follow(self._client, BOT)
        self._seq = next(self._events)["seq"]

    def play(self) -> None:
        before = self._delegate()
        self._crash(before)
        self._harvest(before.approvals[0])
        self._screen.advice(
            "Next",
            {
                "wakeful demo --web": "drive this job yourself, in the console",
                "wakeful init": "make a home for a bot on a real model",
            },
        )

    def _delegate(self) -> DemoState:
        screen = self._screen
        screen.scene(f"You ask. {BOT} answers at once, and delegates the work.")
        self._client.post(path("bots", BOT, "messages"), text=QUESTION)
        events = self._until("approval_asked", "turn_ended")
        self._narrate([it for it in events if not _is_report(it) and "approval" not in it])
        screen.scene("Progress wakes no one. A command needs your approval.")
        self._narrate([it for it in events if _is_report(it) or "approval" in it])
        return self._show_inbox()

    def _crash(self, before: DemoState) -> None:
        screen = self._screen
        screen.scene("The Host is killed, with no warning, and started again.")
        self._host.kill()
        screen.line("kill -9", f"process {self._pid} is dead", "bold red")
        began, pid = time.monotonic(), self._host.start()
        screen.line(
            "restart", f"process {pid} is up in {time.monotonic() - began:.1f} s", "bold green"
        )
        self._events, after = follow(self._client, BOT, self._seq), self._state()
        pending = count(sum(it["state"] == "pending" for it in after.sources), "Report")
        checks = {
            f"The same {pending} are pending, with the same ids and times.": after.sources
            == before.sources,
            "The same approval waits.": after.approvals == before.approvals,
            f"No Turn has started: the count is still {len(after.turns)}.": after.turns
            == before.turns,
        }
        for text, holds in checks.items():
            screen.check(holds, text)
        if after != before:
            raise Mistake("the restart changed something, which is a bug in Wakeful")

    def _harvest(self, approval: Json) -> None:
        screen = self._screen
        screen.scene("You allow it, once. The outcome wakes one Turn, which harvests all.")
        self._client.post(path("approvals", approval["id"]), decision="allow")
        self._narrate(self._until("turn_ended", "turn_ended"))
        end = self._show_inbox()
        print()
        turns, sources = count(len(end.turns), "Turn"), count(len(end.sources), "Source")
        woke = {id for turn in end.turns for id in turn["woke_by"]}
        quiet = not any(it["kind"] == "notice" and it["id"] in woke for it in end.sources)
        screen.check(quiet, f"{sources}, one crash, {turns}. The Host's own Notice woke no one.")

    def _until(self, *awaited: str) -> list[Json]:
        """Follow the events until each of these has come, in any order."""
        left, events = list(awaited), []
        while left:
            events.append(event := next(self._events))
            self._seq = event.get("seq", self._seq)
            if event["type"] == "lost":
                raise Mistake("the demo's Host has ended")
            if event["type"] == "turn_ended" and (why := event["turn"]["reason"]):
                raise Mistake(f"a Turn of the demo failed: {why}")
            if event["type"] in left:
                left.remove(event["type"])
        return events

    def _narrate(self, events: list[Json]) -> None:
        line = self._screen.line
        for event in events:
            match event:
                case {"source": {"kind": "message"} as it}:
                    line("you", it["text"], "bold blue")
                case {"source": it}:
                    line(it["kind"].title(), f"{it['status']}: {it['text']}", "cyan")
                case {"message": {"author": "bot"} as it}:
                    line(BOT, it["text"], "bold green")
                case {"type": "assignment_created", "assignment": it}:
                    line("delegates", f"Assignment {it['id']}, “{it['title']}”", "cyan")
                case {"type": kind, "approval": it}:
                    head = "asks" if kind == "approval_asked" else it["state"]
                    line(head, f"{it['tool']}: {it['arguments']['command']}", "bold yellow")

    def _state(self) -> DemoState:
        places = path("bots", BOT, "inbox"), path("approvals"), path("bots", BOT, "turns")
        return DemoState(*(list(self._client.items(where)) for where in places))

    def _show_inbox(self) -> DemoState:
        now = self._state()
        self._screen.inbox(now.sources, [_role(source, now.turns) for source in now.sources])
        return now


def _is_report(event: Json) -> bool:
    return "source" in event and event["source"]["kind"] == "report"


def _role(source: Json, turns: list[Json]) -> str:
    for turn in turns:
        if source["id"] in turn["source_ids"]:
            how = "woke" if source["id"] in turn["woke_by"] else "rode along in"
            return f"{how} Turn {turn['number']}"
    return "waits for a Turn"
