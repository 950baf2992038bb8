"""What the three APIs' readers share: from the bytes of events to typed events and drafts."""

from abc import ABC, abstractmethod
from typing import Generic, TypeVar

from msgspec import DecodeError, convert, json

from ..core.prompt import Answer, Usage
from .base import Draft
from .failures import Unserved, ended_early, reported
from .wire import Json, decode

DONE = "[DONE]"
E = TypeVar("E")


class AnswerReader(ABC, Generic[E]):
    """Puts one answer together from its events."""

    decoder: json.Decoder[E]

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        # The text for the person to see: the pieces of this read, and each earlier read's joined.
        self.shown: list[str] = []
        self.drafted: list[str] = []

    def take_all(self, events: list[tuple[bytes, bytes]]) -> None:
        """Takes the events of one read, and makes one draft of their text."""
        decode_event, take = self.decoder.decode, self.take
        try:
            for name, data in events:
                # Most events are well formed and name no error, and are decoded in one step.
                if name != b"error" and b'"error"' not in data:
                    try:
                        event = decode_event(data)
                    except (DecodeError, UnicodeError, RecursionError):
                        pass
                    else:
                        take(event)
                        continue
                if (text := data.decode(errors="replace").strip()) or name == b"error":
                    take(convert(_checked(name, text), self.decoder.type))
        finally:
            if text := "".join(self.shown):
                self.drafted.append(text)
                self._draft(text)
            self.shown.clear()

    @abstractmethod
    def take(self, event: E) -> None: ...

    @abstractmethod
    def finish(self) -> Answer:
        """Raises ModelError unless the answer came to an end."""

    @abstractmethod
    def usage(self) -> Usage:
        """What the server has reported so far."""

    @abstractmethod
    def written_bytes(self) -> int:
        """The size of what the model has written so far, with its reasoning."""


def _checked(name: bytes, text: str) -> Json:
    """The event as an object. Raises ModelError if it is not one, or if it reports an error."""
    if name == b"error" and not text.startswith("{"):
        raise reported(text)
    if text == DONE:
        return {"type": DONE}
    try:
        event = decode(text)
    except (ValueError, RecursionError):
        raise ended_early() from None
    if not isinstance(event, dict):
        raise Unserved("lasting", "the answer is not a JSON object. Check `base_url`.")
    kinds = event.get("type"), event.get("object")
    if name == b"error" or event.get("error") or "error" in kinds:
        raise reported(event)
    return event
