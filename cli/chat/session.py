"""A chat's course, apart from its screen: events and typed lines, taken one at a time."""

import os
import re
import shlex
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from threading import Semaphore, Thread

from ...core.errors import Mistake
from ..api_paths import is_id, path_of
from ..client import Client, Json, Unreachable, path
from ..event_stream import RETRY_SECONDS, admit, follow
from ..files import attachment, save
from ..grant_text import grants_text
from .narration import NarratedLine, Narrator, asking, remark
from .waiting import Wait

HELP = (
    "/attach PATH adds a file to your next message, and /save [ID] [PATH] keeps one from the bot."
    " /allow [ID] [assignment|always] and /deny [ID] [REASON] answer an approval; /grants lists"
    " grants, and /revoke ID ends one. /stop stops the bot's Turn, and /quit or Ctrl-D leaves."
    " The bot works on without you."
)
_COMMAND = re.compile(
    r"/(attach|save|allow|deny|grants|revoke|stop|help|quit)(?:\s+(.*))?", re.DOTALL
)


class ChatSession:
    def __init__(
        self,
        client: Client,
        bot: str,
        show: Callable[[NarratedLine], None],
        changed: Callable[[], None],
    ) -> None:
        """`changed` is called whenever `draft`, `asked`, `is_busy` or `is_lost` may have
        changed."""
        self._client = client
        self._bot = bot
        self._show = show
        self._changed = changed
        self._narrator = Narrator(client, bot, saving="/save {}")
        self._attached: list[Json] = []
        self._last_file = ""
        self._jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._approvals: list[str] = []
        self._waits: list[Wait] = []
        self._turn = ""
        self._conversation = "dm"
        self.draft = ""
        self.is_lost = False
        self.failed = False
        # Released for each typed line, once it is dealt with and any answer is complete.
        self.answered = Semaphore(0)

    @property
    def asked(self) -> str:
        """The approval that has waited longest, if any does."""
        return "".join(self._approvals[:1])

    @property
    def is_busy(self) -> bool:
        return bool(self._turn or self._waits)

    def open(self) -> None:
        # Listen first, so that no approval falls between the list and the stream.
        events = follow(self._client, self._bot)
        next(events)
        self._say(self._narrator.bot_status())
        me = self._client.get(path("me"))
        self._conversation = me["conversation"]
        self._narrator.listen_in(self._conversation)
        decides = "approvals" in me["rights"]
        for approval in self._client.items(path("approvals"), state="pending") if decides else ():
            if approval["bot"] == self._bot:
                self._approvals.append(approval["id"])
                self._show(asking(approval))
        self.in_background(lambda: self._queue_all(events))

    def in_background(self, work: Callable[[], None]) -> None:
        """Do this in a thread. If it fails, `run` raises the error."""

        def guarded() -> None:
            try:
                work()
            except Exception as error:
                self._jobs.put(partial(_raise, error))

        Thread(target=guarded, daemon=True).start()

    def take(self, line: str) -> None:
        self._jobs.put(partial(self._handle_line, line))

    def end(self) -> None:
        """`run` returns once the lines that were typed are sent."""
        self._jobs.put(None)

    def run(self) -> None:
        while job := self._jobs.get():
            job()
            self._changed()

    def _queue_all(self, events: Iterable[Json]) -> None:
        for event in events:
            self._jobs.put(partial(self._see, event))

    def _say(self, lines: Iterable[NarratedLine]) -> None:
        for line in lines:
            self._show(line)

    def _remark(self, text: str) -> None:
        self._show(remark(text))

    def _see(self, event: Json) -> None:
        if event["type"] == "approval_asked" and event["approval"]["id"] in self._approvals:
            return
        self._track(event)
        self._say(self._narrator.tell(event))
        for wait in self._waits:
            wait.see(event)
        self._finish_waits()

    def _track(self, event: Json) -> None:
        if (message := event.get("message")) and message["conversation"] == self._conversation:
            self._last_file = "".join(message["file_ids"][-1:]) or self._last_file
        match event:
            case {"type": "draft", "conversation": self._conversation}:
                self._turn = event["turn_id"]
                self.draft = ("" if event["starts"] else self.draft) + event["text"]
            case {
                "type": "turn_started",
                "turn": {"conversation": self._conversation, "assignment_id": None},
            }:
                self._turn = event["turn"]["id"]
            case {"type": "turn_ended", "turn": turn} if turn["id"] == self._turn:
                self._turn = self.draft = ""
            case {"message": {"turn_id": turn}} | {"turn_id": turn} if turn == self._turn:
                self.draft = ""
            case {"type": "approval_asked", "approval": approval}:
                self._approvals.append(approval["id"])
            case {"approval": approval} if approval["id"] in self._approvals:
                self._approvals.remove(approval["id"])
            case {"type": "lost" | "back" as kind}:
                self.draft, self.is_lost = "", kind == "lost"

    def _finish_waits(self) -> None:
        for wait in [wait for wait in self._waits if wait.is_over]:
            self._waits.remove(wait)
            self.failed = self.failed or wait.failed
            self.answered.release()

    def _handle_line(self, line: str) -> None:
        try:
            if command := _COMMAND.fullmatch(line.strip()):
                self._command(command[1], command[2] or "")
            elif line.strip() or self._attached:
                self._send(line)
                return
        except Mistake as mistake:
            self.failed = True
            self._remark(f"Not done: {mistake}")
        self.answered.release()

    def _admit(self, text: str) -> Json:
        where = path("bots", self._bot, "messages")
        # Files that the Host refuses must not go with every later message too.
        body, self._attached = {"text": text, "files": self._attached}, []
        is_told = False
        while True:
            try:
                return admit(self._client, where, key=None, body=body, say=self._remark)
            except Unreachable:
                # The request never reached the Host, so it is safe to send again.
                if not is_told:
                    is_told = True
                    self._remark("Not sent yet: it goes when the Host is back, if you stay.")
                time.sleep(RETRY_SECONDS)

    def _send(self, text: str) -> None:
        source = self._admit(text)
        self._say(self._narrator.sent(source))
        self._waits.append(Wait(self._client, source))
        self._finish_waits()

    def _command(self, name: str, rest: str) -> None:
        if name == "help":
            self._remark(HELP)
        elif name == "quit":
            self.end()
        elif name == "stop":
            self._stop()
        elif name == "attach":
            self._attached.append(attachment(_typed_path(rest)))
            self._remark(f"{self._attached[-1]['name']} goes with your next message.")
        elif name == "save":
            self._save(rest)
        elif name == "grants":
            self._remark(grants_text(list(self._client.items(path("grants"), bot=self._bot))))
        elif name == "revoke":
            self._remark(f"Revoked {self._client.post(path_of(rest, ('grt',), 'revoke'))['id']}.")
        else:
            self._decide(name, rest)

    def _decide(self, decision: str, typed: str) -> None:
        first, _, others = typed.partition(" ")
        id, rest = (first, others) if is_id(first, "apr") else (self.asked, typed)
        if not id:
            raise Mistake("no approval waits")
        is_grant = decision == "allow" and rest in ("assignment", "always")
        if decision == "allow" and id != first and rest and not is_grant:
            raise Mistake(f"{first!r} is not the id of an approval")
        more = {"scope": rest} if is_grant else {"reason": rest or None}
        decided = self._client.post(path("approvals", id), decision=decision, **more)
        self._track({"approval": {"id": id}})
        if is_grant:
            self._remark(f"Granted: {decided['offers'][rest]}.")

    def _save(self, typed: str) -> None:
        first, _, others = typed.partition(" ")
        id, where = (first, others) if is_id(first, "file") else (self._last_file, typed)
        if not id:
            raise Mistake("no file has come in this chat; give a file's id")
        self._remark(save(self._client.get(path("files", id)), Path(_typed_path(where or "."))))

    def _stop(self) -> None:
        recent = self._client.get(path("bots", self._bot, "turns"), newest_first=True)["items"]
        live = [
            it for it in recent if it["conversation"] == self._conversation and not it["ended_at"]
        ]
        if not live:
            raise Mistake(f"{self._bot} has no Turn under way here")
        self._client.post(path("turns", live[0]["id"], "stop"))


def _typed_path(typed: str) -> str:
    """A path as it was typed, or as a terminal quotes a file that is dropped on it."""
    if not typed or "\0" in typed:
        raise Mistake("give a file's path")
    with suppress(ValueError):
        if not os.path.exists(typed) and len(words := shlex.split(typed)) == 1:
            typed = words[0]
    return os.path.expanduser(typed)


def _raise(error: Exception) -> None:
    raise error
