"""OpenAI's Responses API, with nothing stored by the provider."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct, convert, json

from ..core.prompt import Answer, Call, Entry, Input, Result, ToolSchema, Usage
from .answer_reader import AnswerReader
from .base import Draft
from .endings import ended
from .failures import ended_early, refused, reported
from .layout import Layout, parts
from .normalizer import data_url
from .prepared import Prepared
from .provider import Provider
from .usage import InputDetails, openai_usage
from .wire import Json, as_text, encode

MIN_OUTPUT_TOKENS = 16
ENDINGS = ("response.completed", "response.incomplete", "response.failed")


class Content(Struct):
    type: str = ""
    text: str | None = None
    refusal: str | None = None


class ResponsesItem(Struct):
    type: str
    content: list[Content] | None = None
    call_id: str | None = None
    name: str | None = None
    arguments: Any = None


class ResponsesUsage(Struct):
    input_tokens: int | None = None
    output_tokens: int | None = None
    total_tokens: int | None = None
    input_tokens_details: InputDetails | None = None


class Incomplete(Struct):
    reason: str | None = None


class Response(Struct):
    status: str | None = None
    output: list[Json] | None = None
    usage: ResponsesUsage | None = None
    error: Json | str | None = None
    incomplete_details: Incomplete | None = None


class ResponsesEvent(Response):
    """An event of a stream, or the whole response if there is no stream."""

    type: str = ""
    delta: Any = None
    item: Json | None = None
    response: Response | None = None


class ResponsesReader(AnswerReader[ResponsesEvent]):
    decoder = json.Decoder(ResponsesEvent)

    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self.items: list[Json] = []
        self.response: Response | None = None
        self.deltas: list[str] = []
        self.is_commentary = False

    def take(self, news: ResponsesEvent) -> None:
        if isinstance(news.delta, str):
            self.deltas.append(news.delta)
            if news.type == "response.output_text.delta" and not self.is_commentary:
                self.shown.append(news.delta)
        elif news.type == "response.output_item.added" and news.item:
            self.is_commentary = news.item.get("phase") == "commentary"
        elif news.type == "response.output_item.done" and news.item:
            self.items.append(news.item)
        elif news.type in ENDINGS:
            self.response = news.response or Response()
            self.response.status = self.response.status or news.type.removeprefix("response.")
        elif not news.type.startswith("response.") and (news.output is not None or news.status):
            self.response = news

    def finish(self) -> Answer:
        response = self.response
        if response and response.error:
            raise reported(response.error)
        if not response or response.status not in (None, "completed", "incomplete"):
            raise ended_early()
        layout = Layout()
        for item in self._output():
            _place(item, layout)
        if response.status != "incomplete":
            return layout.answer()
        return ended(
            layout.answer(), (response.incomplete_details or Incomplete()).reason or "length"
        )

    def usage(self) -> Usage:
        counts = (self.response and self.response.usage) or ResponsesUsage()
        return openai_usage(
            counts.input_tokens,
            counts.input_tokens_details,
            counts.output_tokens,
            counts.total_tokens,
        )

    def written_bytes(self) -> int:
        parts = ("".join(self.deltas), self._output())
        return max(len(encode(part)) if part else 0 for part in parts)

    def _output(self) -> list[Json]:
        return max(self.items, (self.response and self.response.output) or [], key=len)


def _place(raw: Json, layout: Layout) -> None:
    item = convert(raw, ResponsesItem)
    fields = {key: raw[key] for key in ("id", "phase") if raw.get(key)}
    if item.type == "message":
        content = item.content or ()
        if why := "".join(part.refusal or "" for part in content):
            raise refused(why)
        text = "".join(part.text or "" for part in content if part.type != "reasoning_text")
        # The model must be sent this item again, but it is not the answer.
        if raw.get("phase") == "commentary":
            layout.keep(_said(text, fields))
        else:
            layout.text(text, fields)
    elif item.type == "function_call":
        layout.call(Call(item.call_id or "", item.name or "", as_text(item.arguments)), fields)
    elif item.type == "reasoning" and (raw.get("encrypted_content") or item.content):
        # With neither, the item only points at something that was not stored.
        layout.keep({k: v for k, v in raw.items() if v is not None and k != "status"})


class Responses(Provider):
    reader = ResponsesReader

    def fields(self, sent: Prepared, max_output_tokens: int | None) -> Json:
        include = None if "extras" in sent.form else ["reasoning.encrypted_content"]
        fields: Json = {"store": False, "include": include} | self.settings.options
        if "unlimited" in sent.form:
            fields["max_output_tokens"] = None
        elif max_output_tokens:
            fields["max_output_tokens"] = max(max_output_tokens, MIN_OUTPUT_TOKENS)
        items = [*sent.earlier, *self.items(sent.recent)]
        system = sent.prompt.system or None
        return fields | {"instructions": system, "tools": sent.tools, "input": items}

    def tool(self, schema: ToolSchema) -> Json:
        return {
            "type": "function",
            "name": schema.name,
            "description": schema.description,
            "parameters": schema.parameters,
            # Strict mode, the default, would make every argument required.
            "strict": False,
        }

    def items(self, entries: Sequence[Entry]) -> Iterator[Json]:
        return (item for entry in entries for item in _items(entry))


def _items(entry: Entry) -> Iterator[Json]:
    if isinstance(entry, Input):
        content = [{"type": "input_text", "text": entry.text}]
        content += [
            {"type": "input_image", "image_url": data_url(image), "detail": "auto"}
            for image in entry.images
        ]
        yield {"type": "message", "role": "user", "content": content}
    elif isinstance(entry, Result):
        yield {"type": "function_call_output", "call_id": entry.call_id, "output": entry.text}
    else:
        yield from (_said(part, fields) for part, fields in parts(entry))


def _said(part: str | Call | None, fields: Json) -> Json:
    if isinstance(part, Call):
        call = {"call_id": part.id, "name": part.name, "arguments": part.arguments}
        return {"type": "function_call", **call, **fields}
    if part is None:
        return fields
    message = {"type": "message", "role": "assistant", **fields}
    if "id" not in fields:
        return message | {"content": part}
    content = [{"type": "output_text", "text": part, "annotations": []}]
    return message | {"status": "completed", "content": content}
