"""Anthropic's Messages API, with prompt caching."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from msgspec import Struct, convert, json

from ..core.prompt import Answer, Call, Entry, Input, Result, ToolSchema, Usage
from .answer_reader import AnswerReader
from .base import Draft
from .endings import ended
from .forms import RequestForm
from .layout import Layout, parts
from .prepared import Prepared
from .provider import Provider
from .wire import Json, as_text, decode, encode

DEFAULT_OUTPUT_TOKENS = 16_384
# The model thinks without being asked to, and its thinking counts toward this limit.
CLAUDE_OUTPUT_TOKENS = 64_000
SMALL_OUTPUT_TOKENS = 4096
DELTA_FIELDS = ("text", "thinking", "signature", "partial_json")
Counts = dict[str, Any]


class Block(Struct):
    type: str
    text: str = ""
    id: str | None = None
    name: str | None = None
    input: Any = None
    partial_json: str = ""


class StopDetails(Struct):
    explanation: str | None = None


class MessagesBody(Struct):
    """A whole message, its start, or a `delta` to it or to one of its blocks."""

    content: list[Json] | None = None
    usage: Counts | None = None
    stop_reason: str | None = None
    stop_details: StopDetails | None = None
    text: str | None = None
    thinking: str | None = None
    signature: str | None = None
    partial_json: str | None = None


class MessagesEvent(MessagesBody):
    """An event of a stream, or the whole message if there is no stream."""

    type: str = ""
    index: int = 0
    message: MessagesBody | None = None
    content_block: Json | None = None
    delta: MessagesBody | None = None


class MessagesReader(AnswerReader[MessagesEvent]):
    decoder = json.Decoder(MessagesEvent)

    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self.blocks: dict[int, Json] = {}
        self.pieces = defaultdict[tuple[int, str], list[str]](list)
        self.counts: dict[str, int] = {}
        self.ending = MessagesBody()

    def take(self, news: MessagesEvent) -> None:
        message = news.message or news.delta or news
        if news.type == "content_block_delta":
            if news.index not in self.blocks:
                self.blocks[news.index] = {"type": "text"}
            for field in DELTA_FIELDS:
                if piece := getattr(message, field):
                    self.pieces[news.index, field].append(piece)
            self.shown.append(message.text or "")
            return
        if news.content_block:
            self._begin(news.index, news.content_block)
        for index, block in enumerate(message.content or ()):
            self._begin(index, block)
        counts = news.usage or message.usage or {}
        self.counts |= {key: count for key, count in counts.items() if type(count) is int and count}
        self.ending = message if message.stop_reason else self.ending

    def _begin(self, index: int, block: Json) -> None:
        self.blocks[index] = block
        self.shown.append(convert(block, Block).text)

    def finish(self) -> Answer:
        why = (self.ending.stop_details or StopDetails()).explanation
        return ended(self._layout().answer(), self.ending.stop_reason or "", why)

    def usage(self) -> Usage:
        cached = self.counts.get("cache_read_input_tokens", 0)
        written = self.counts.get("cache_creation_input_tokens", 0)
        sent = self.counts.get("input_tokens", 0) + cached + written
        # The count at the start of a stream is of its first token or two.
        output = self.counts.get("output_tokens", 0) if self.ending.stop_reason else 0
        return Usage(sent, cached, written, output)

    def written_bytes(self) -> int:
        parts = [*self.blocks.values(), *map("".join, self.pieces.values())]
        return sum(len(encode(part)) for part in parts)

    def _layout(self) -> Layout:
        for (index, field), pieces in self.pieces.items():
            raw = self.blocks[index]
            raw[field] = as_text(raw.get(field)) + "".join(pieces)
        self.pieces.clear()
        layout = Layout()
        for raw in self.blocks.values():
            block = convert(raw, Block)
            if block.type == "text":
                layout.text(block.text, {})
            elif block.type == "tool_use":
                arguments = block.partial_json or as_text(block.input)
                layout.call(Call(block.id or "", block.name or "", arguments), {})
            elif block.type in ("thinking", "redacted_thinking"):
                layout.keep(raw)
        return layout


class Messages(Provider):
    reader = MessagesReader

    def fields(self, sent: Prepared, max_output_tokens: int | None) -> Json:
        fields = self._limited(sent.form, max_output_tokens)
        system = [{"type": "text", "text": sent.prompt.system}] if sent.prompt.system else []
        last_tool = [self.tool(it) for it in sent.prompt.tools[-1:]]
        messages = list(self.items(sent.recent))
        marker = fields.pop("cache_control", {"type": "ephemeral"})
        if marker and "uncached" not in sent.form:
            # The cache looks only 20 blocks back from a marker, so the last request's end has one.
            ends = [message["content"] for message in messages if message["role"] == "user"][-2:]
            for blocks in filter(None, [system or last_tool, *ends]):
                blocks[-1]["cache_control"] = marker
        tools, every = [*sent.tools[:-1], *last_tool], [*sent.earlier, *messages]
        return fields | {"tools": tools, "system": system or None, "messages": every}

    def tool(self, schema: ToolSchema) -> Json:
        name, description = schema.name, schema.description
        return {"name": name, "description": description, "input_schema": schema.parameters}

    def _limited(self, form: RequestForm, max_output_tokens: int | None) -> Json:
        """The options, with the output limit that this API requires."""
        fields = dict(self.settings.options)
        thinking = fields.get("thinking")
        budget = thinking.get("budget_tokens") if isinstance(thinking, dict) else None
        budget = budget if isinstance(budget, int) else 0
        if budget and "newer" in form:
            fields["thinking"], budget = {"type": "adaptive"}, 0
        is_roomy = "claude" in self.settings.model and not budget
        most = CLAUDE_OUTPUT_TOKENS if is_roomy else DEFAULT_OUTPUT_TOKENS
        usual = min(most, self.settings.context_tokens // 4)
        limit = max_output_tokens or fields.get("max_tokens") or usual + budget
        if "unlimited" in form:
            limit = min(limit, SMALL_OUTPUT_TOKENS)
        if budget and (limit <= budget or "unlimited" in form):
            # The API refuses a thinking budget that the output limit cannot hold.
            del fields["thinking"]
        return fields | {"max_tokens": limit}

    def items(self, entries: Sequence[Entry]) -> Iterator[Json]:
        for is_answer, run in groupby(entries, lambda entry: isinstance(entry, Answer)):
            content = [block for entry in run for block in _blocks(entry)]
            yield {"role": "assistant" if is_answer else "user", "content": content}


def _blocks(entry: Entry) -> Iterator[Json]:
    if isinstance(entry, Input):
        yield {"type": "text", "text": entry.text}
        for image in entry.images:
            source = {"type": "base64", "media_type": image.media_type, "data": image.base64}
            yield {"type": "image", "source": source}
    elif isinstance(entry, Result):
        yield {"type": "tool_result", "tool_use_id": entry.call_id, "content": entry.text}
    else:
        for part, fields in parts(entry):
            if isinstance(part, Call):
                arguments = decode(part.arguments)
                yield {"type": "tool_use", "id": part.id, "name": part.name, "input": arguments}
            else:
                yield fields if part is None else {"type": "text", "text": part}
