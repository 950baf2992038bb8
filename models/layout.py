"""The order of an answer's reasoning, text and calls, for APIs that want it back as it came.

It is the answer's opaque part. Text and calls are only marked in it, so each is stored once.
"""

from collections.abc import Iterator

from ..core.prompt import Answer, Call
from .wire import Json


class Layout:
    """The order of an answer's parts, each with the provider's own fields, to be sent back as
    it came."""

    def __init__(self) -> None:
        self.slots: list[Json] = []
        self.texts: list[str] = []
        self.calls: list[Call] = []

    def keep(self, fields: Json) -> None:
        self.slots.append({"is": "kept", "fields": fields})

    def text(self, text: str, fields: Json) -> None:
        self.texts.append(text)
        self.slots.append({"is": "text", "fields": fields, "length": len(text)})

    def call(self, call: Call, fields: Json) -> None:
        self.calls.append(call)
        self.slots.append({"is": "call", "fields": fields})

    def answer(self) -> Answer:
        opaque = self.slots if any(slot["fields"] for slot in self.slots) else None
        return Answer("".join(self.texts), tuple(self.calls), opaque=opaque)


def parts(answer: Answer) -> Iterator[tuple[str | Call | None, Json]]:
    """Return each text, call or kept item (None) with its fields, even if the answer was edited."""
    text, calls = answer.text, iter(answer.calls)
    slots: list[Json] = answer.opaque or []
    texts = [slot for slot in slots if slot["is"] == "text"]
    if not texts:
        texts = [{"is": "text", "fields": {}}]
        place = next((i for i, slot in enumerate(slots) if slot["is"] == "call"), len(slots))
        slots = [*slots[:place], *texts, *slots[place:]]
    # Servers refuse reasoning that nothing follows.
    waiting: list[Json] = []
    for slot in slots:
        part: str | Call | None = None
        if slot["is"] == "kept":
            waiting.append(slot["fields"])
        elif slot["is"] == "call":
            part = next(calls, None)
        else:
            length = len(text) if slot is texts[-1] else slot["length"]
            part, text = text[:length] if text[:length].strip() else None, text[length:]
        if part is not None:
            yield from ((None, fields) for fields in waiting)
            waiting = []
            yield part, slot["fields"]
    yield from ((call, {}) for call in calls)
