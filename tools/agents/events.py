"""Turns an agent's messages into the events that a Turn takes, one for each step."""

import asyncio
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from msgspec import Struct, convert, json

from ...core.agents.tools import Action, FinishedAction
from ...core.prompt import Trouble
from .meter import Meter

MAX_TEXT_CHARACTERS = 100_000
# A shorter key, such as a local server's `x`, would be found in ordinary words.
SHORTEST_SECRET = 8
# Codex puts these in a call's input. They differ each time, so no grant would ever fit again.
_PASSING_KEYS = "call_id", "turn_id", "process_id", "started_at_ms", "approval_id"


class _Option(Struct, rename="camel"):
    option_id: str
    kind: str


@dataclass
class PermissionAsked:
    """A request for permission. `reply` takes whether it is allowed, or None to cancel it."""

    text: str
    id: str
    action: Action
    reply: "asyncio.Future[bool | None]"


@dataclass
class Done:
    text: str
    id: str
    action: FinishedAction


@dataclass
class Ended:
    text: str
    stop_reason: str
    was_interrupted: bool


@dataclass
class AgentFailed:
    trouble: Trouble
    message: str


Event = PermissionAsked | Done | Ended | AgentFailed


class Events:
    def __init__(self, meter: Meter, secrets: Sequence[str], output_characters: int) -> None:
        self.waiting: deque[Event] = deque()
        # Set at every message from the agent.
        self.heard = asyncio.Event()
        # Only a prompt's messages count: an agent that loads a session sends all its old ones.
        self.is_prompting = False
        self.is_interrupted = False
        self._meter = meter
        self._secrets = [secret for secret in secrets if len(secret) >= SHORTEST_SECRET]
        self._output_characters = output_characters
        self._text = ""
        self._calls: dict[str, dict[str, Any]] = {}
        # The calls that are in the transcript already, so that their ends are no steps.
        self._settled: set[str] = set()
        self._replies: set[asyncio.Future[bool | None]] = set()

    def add(self, event: Event) -> None:
        self.waiting.append(event)
        self.heard.set()

    def blanked(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[secret]")
        # A JavaScript agent that cuts a text may leave half of a character, which cannot be stored.
        return text.encode(errors="replace").decode()

    def end_prompt(self, stop_reason: str) -> None:
        self.add(Ended(self._take_text(), stop_reason, self.is_interrupted))

    def cancel_requests(self) -> None:
        for reply in self._replies:
            if not reply.done():
                reply.set_result(None)

    def on_update(self, update: dict[str, Any]) -> None:
        self.heard.set()
        if not self.is_prompting:
            return
        match update:
            case {"sessionUpdate": "agent_message_chunk", "content": {"text": str(text)}}:
                self._text = (self._text + text)[-MAX_TEXT_CHARACTERS:]
            case {"sessionUpdate": "tool_call" | "tool_call_update", "toolCallId": str(id)}:
                call = self._merge(id, update)
                if call.get("status") in ("completed", "failed") and id not in self._settled:
                    self._settled.add(id)
                    self.add(Done(self._take_text(), id, self._finished(self._calls.pop(id))))
            case {"sessionUpdate": "usage_update", "used": int(tokens)}:
                self._meter.note_context(tokens)
                match update.get("cost"):
                    case {"amount": int(cost) | float(cost), "currency": "USD"}:
                        self._meter.note_cost(cost)

    async def on_request(self, request: dict[str, Any]) -> dict[str, object]:
        """Only the options for one call are ever chosen, so the agent asks again the next time."""
        options = {it.kind: it.option_id for it in convert(request["options"], list[_Option])}
        id, is_allowed = str(request["toolCall"]["toolCallId"]), None
        if self.is_prompting and not self.is_interrupted and "allow_once" in options:
            action = self._action(self._merge(id, request["toolCall"]))
            reply: asyncio.Future[bool | None] = asyncio.get_running_loop().create_future()
            self._settled.add(id)
            self._replies.add(reply)
            self.add(PermissionAsked(self._take_text(), id, action, reply))
            try:
                is_allowed = await reply
            finally:
                self._replies.discard(reply)
        chosen = options.get("allow_once" if is_allowed else "reject_once")
        if chosen is None or (is_allowed is None and self.is_interrupted):
            return {"outcome": {"outcome": "cancelled"}}
        return {"outcome": {"outcome": "selected", "optionId": chosen}}

    def result_of(self, id: str) -> dict[str, str] | None:
        """The result of a call that was allowed, once it has ended."""
        call = self._calls.get(id, {})
        if call.get("status") not in ("completed", "failed"):
            return None
        return {"status": call["status"], "output": self._output(self._calls.pop(id))}

    def report_later(self, id: str) -> None:
        """The call's end will be a step of its own."""
        self._settled.discard(id)

    def _take_text(self) -> str:
        text, self._text = self._text, ""
        return self.blanked(text)

    def _merge(self, id: str, update: dict[str, Any]) -> dict[str, Any]:
        call = self._calls.setdefault(id, {})
        call.update((key, value) for key, value in update.items() if value is not None)
        return call

    def _action(self, call: dict[str, Any]) -> Action:
        given = call.get("rawInput") or {"content": call.get("content", [])}
        given = given if isinstance(given, dict) else {"value": given}
        kept = {key: value for key, value in given.items() if key not in _PASSING_KEYS}
        return Action(
            title=self.blanked(str(call.get("title", ""))),
            kind=str(call.get("kind", "other")),
            input=self._blanked_within(kept),
        )

    def _blanked_within(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.blanked(key): self._blanked_within(it) for key, it in value.items()}
        if isinstance(value, list):
            return list(map(self._blanked_within, value))
        return self.blanked(value) if isinstance(value, str) else value

    def _finished(self, call: dict[str, Any]) -> FinishedAction:
        action, output = self._action(call), self._output(call)[: self._output_characters]
        return FinishedAction(action.title, action.kind, action.input, call["status"], output)

    def _output(self, call: dict[str, Any]) -> str:
        texts = []
        for part in call.get("content", ()):
            match part:
                case {"content": {"text": str(text)}}:
                    texts.append(text)
        raw = self._blanked_within("\n".join(texts) or call.get("rawOutput", ""))
        return raw if isinstance(raw, str) else json.encode(raw).decode()
