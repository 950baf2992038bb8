"""What a person who waits on a bot is told: events, as lines."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from ...core.proposals.wording import readable
from ..client import Client, Json, path
from ..event_stream import get_with_retries
from ..output import exact

Voice = Literal["reply", "person", "work", "approval", "remark"]

LOST = "Lost the Host. Waiting for it to come back."
BACK = "The Host is back."
_WHEN = {
    "digest": "it waits until its digest is due",
    "passive": "it waits for a Turn that something else starts",
    "silent": "the bot sees it only if it looks",
}


class NarratedLine(NamedTuple):
    voice: Voice
    head: str
    text: str


def remark(text: str) -> NarratedLine:
    return NarratedLine("remark", "", text)


def asking(approval: Json) -> NarratedLine:
    if approval["is_proposal"]:
        head = f"{approval['id']}: {approval['bot']} proposes"
        return NarratedLine("approval", head, readable(approval["arguments"]))
    head = f"{approval['id']}: {approval['assignment_id']} asks to run {approval['tool']} with"
    return NarratedLine("approval", head, exact(approval["arguments"]))


def not_waking(source: Json) -> str:
    how = f"Policy classed {source['id']} as {source['wake']} (rule {source['rule']})"
    return f"{how}, so it starts no Turn now: {_WHEN[source['wake']]}."


class Narrator:
    def __init__(self, client: Client, bot: str, saving: str = "wakeful show {} --save .") -> None:
        """`saving` is what the person types to keep a file, with a place for its id."""
        self._saving = saving
        self._client = client
        self._bot = bot
        self._conversations = {"dm"}
        self._own_sources: set[str] = set()
        self._is_paused = False
        # These are the running Turns that have sent a message, and those whose model failure was
        # shown.
        self._spoke: set[str] = set()
        self._failure_shown: set[str] = set()

    def listen_in(self, conversation: str) -> None:
        self._conversations = {conversation}

    def sent(self, source: Json) -> Iterator[NarratedLine]:
        """Explain anything that will delay the reply to a message that the person has just sent."""
        self._own_sources.add(source["id"])
        self._conversations.add(source["conversation"])
        if source["wake"] == "now":
            yield from self.bot_status()
        else:
            yield remark(not_waking(source))

    def bot_status(self, only_news: bool = False) -> Iterator[NarratedLine]:
        bot = get_with_retries(self._client, path("bots", self._bot))
        was_paused, self._is_paused = self._is_paused, bot["state"] == "paused"
        if only_news and was_paused == self._is_paused:
            return
        if self._is_paused:
            whom = "" if bot["reason"].startswith("the Host ") else f" {self._bot}"
            yield remark(
                f"Messages wait, as {bot['reason']}; `wakeful resume{whom}` lets it go on."
            )
        elif bot["state"] == "held":
            yield remark(f"{self._bot} is held: {bot['reason']}")
        elif only_news:
            yield remark(f"{self._bot} goes on.")

    def tell(self, event: Json) -> Iterator[NarratedLine]:
        match event:
            case {"type": "lost"}:
                yield remark(LOST)
            case {"type": "back"}:
                yield remark(BACK)
            case {"type": "pause_set"}:
                yield from self.bot_status(only_news=True)
            case {"type": "try_failed", "turn_id": turn}:
                if event["starts"] or turn not in self._failure_shown:
                    self._failure_shown.add(turn)
                    yield remark(f"A model call failed, and will be tried again: {event['text']}")
            case {"type": "approval_asked", "approval": approval}:
                yield asking(approval)
            case {"type": "approval_settled", "approval": approval}:
                yield remark(f"{approval['id']} is {approval['state']}.")
            case {"type": "assignment_created", "assignment": it} if self._is_here(it):
                yield NarratedLine("work", f"{it['id']} started:", it["title"])
            case {"source": source} if self._is_here(source):
                yield from self._source(source)
            case {"message": message} if self._is_here(message):
                yield from self._message(message)
            case {"turn": turn}:
                yield from self._turn(event["type"], turn)

    def _is_here(self, thing: Json) -> bool:
        return thing["conversation"] in self._conversations

    def _source(self, source: Json) -> Iterator[NarratedLine]:
        if source["kind"] == "message" and source["id"] not in self._own_sources:
            yield NarratedLine("person", f"{source['sender']}:", source["text"])
        elif source["assignment_id"] and not source["related_report_id"]:
            head = f"{source['kind'].title()} from {source['assignment_id']} ({source['status']}):"
            yield NarratedLine("work", head, source["text"])

    def _message(self, message: Json) -> Iterator[NarratedLine]:
        if message["author"] == "bot":
            self._spoke.add(message["turn_id"])
            yield NarratedLine("reply", f"{self._bot}:", message["text"])
            for id in message["file_ids"]:
                name = get_with_retries(self._client, path("files", id, "label"))["name"]
                yield remark(f"{self._bot} sent {name!r}; `{self._saving.format(id)}` keeps it.")
        elif not message["approval_id"]:
            yield remark(message["text"])

    def _turn(self, kind: str, turn: Json) -> Iterator[NarratedLine]:
        """Tell of a Turn, except for failures and provider holds, which the Host announces
        itself."""
        who, id = turn["assignment_id"] or f"Turn {turn['number']}", turn["id"]
        if kind == "turn_held" and turn["hold"] in ("budget", "slot") and self._is_here(turn):
            yield remark(f"{who} is held: {turn['reason']}")
        if kind != "turn_ended":
            return
        if self._is_here(turn) and not turn["assignment_id"]:
            if turn["state"] == "stopped":
                yield remark(f"{who} was {turn['reason']}.")
            elif turn["state"] == "succeeded" and id not in self._spoke:
                yield remark(f"{self._bot} stayed silent.")
        self._spoke.discard(id)
        self._failure_shown.discard(id)
