"""Chat Completions: Ollama, vLLM, llama.cpp, OpenRouter and most other servers."""

from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest

from msgspec import Struct, convert, json

from ..core.prompt import Answer, Entry, Input, Result, ToolSchema, Usage
from .answer_reader import DONE, AnswerReader
from .base import Draft
from .chat_deltas import Calls, joined, unknown
from .endings import ended
from .failures import GARBLED, refused, reported
from .normalizer import data_url
from .prepared import Prepared
from .provider import Provider
from .usage import InputDetails, openai_usage
from .wire import Json, encode

NOT_OPAQUE = ("role", "content", "refusal", "tool_calls", "function_call", "annotations", "index")


class ChatPart(Struct):
    type: str = "text"
    text: str = ""


class Delta(Struct):
    content: str | list[ChatPart] | None = None
    refusal: str | None = None
    tool_calls: list[Json] | None = None


class Choice(Struct, gc=False):
    index: int | None = 0
    delta: Json | None = None
    message: Json | None = None
    finish_reason: str | None = None
    native_finish_reason: str | None = None  # OpenRouter
    error: Json | str | None = None


class ChatUsage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: InputDetails | None = None
    prompt_cache_hit_tokens: int | None = None  # DeepSeek


class Chunk(Struct, gc=False):
    type: object = None
    choices: list[Choice] | None = None
    usage: ChatUsage | None = None


class ChatReader(AnswerReader[Chunk]):
    decoder = json.Decoder(Chunk)

    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self.refusal: list[str] = []
        self.thoughts: list[object] = []
        self.extras: list[Json] = []
        self.calls = Calls()
        self.counts = ChatUsage()
        self.reason = ""
        self.has_begun = False

    def take(self, chunk: Chunk) -> None:
        if chunk.usage:
            self.counts = chunk.usage
        if not chunk.choices:
            if chunk.type == DONE and self.has_begun:
                self.reason = self.reason or "stop"
            return
        for choice in chunk.choices:
            if choice.error:
                raise reported(choice.error)
            if choice.index:
                continue
            if choice.finish_reason:
                self.reason = choice.finish_reason
            if choice.native_finish_reason and GARBLED.search(choice.native_finish_reason):
                self.reason = choice.native_finish_reason
            if choice.delta is not None:
                self._add(choice.delta)
            elif choice.message is not None and not self.has_begun:
                self._add(choice.message)
                self.reason = self.reason or "stop"

    def _add(self, fields: Json) -> None:
        self.has_begun = True
        text = fields.get("content")
        # Nearly every delta is text and nothing else, but for the role that some servers repeat.
        if type(text) is not str or len(fields) > 1 + ("role" in fields):
            text = self._add_other_fields(fields)
        self.shown.append(text)

    def _add_other_fields(self, fields: Json) -> str:
        """Keeps all but the text, and returns that."""
        delta = convert(fields, Delta)
        text = delta.content or ""
        if not isinstance(text, str):
            self.thoughts.append(fields["content"])
            text = "".join(part.text for part in text if part.type in ("text", "output_text"))
        if delta.refusal:
            self.refusal.append(delta.refusal)
        for piece in delta.tool_calls or ():
            self.calls.add(piece)
        if extra := unknown(fields, NOT_OPAQUE):
            self.extras.append(extra)
        return text

    def finish(self) -> Answer:
        if self.refusal:
            raise refused("".join(self.refusal))
        made = self.calls.finish()
        on_message, on_calls = joined(self.extras), [extra for _, extra in made]
        opaque = {"message": on_message, "calls": on_calls} if on_message or any(on_calls) else None
        calls = tuple(call for call, _ in made)
        return ended(Answer("".join(self.drafted), calls, opaque=opaque), self.reason)

    def usage(self) -> Usage:
        counts = self.counts
        details = counts.prompt_tokens_details or InputDetails(counts.prompt_cache_hit_tokens)
        return openai_usage(
            counts.prompt_tokens, details, counts.completion_tokens, counts.total_tokens
        )

    def written_bytes(self) -> int:
        arguments = ["".join(call.arguments) for call in self.calls.all]
        parts = [
            "".join(self.drafted + self.refusal),
            arguments,
            joined(self.extras),
            self.thoughts,
        ]
        return sum(len(encode(part)) for part in parts if part)


class Chat(Provider):
    reader = ChatReader

    def fields(self, sent: Prepared, max_output_tokens: int | None) -> Json:
        options, form = self.settings.options, sent.form
        fields: Json = {}
        if options.get("stream", True) and "extras" not in form:
            fields["stream_options"] = {"include_usage": True}
        # This is OpenRouter's name for Claude, whose prompts it caches only when asked to.
        if self.settings.model.lstrip("~").startswith("anthropic/") and "uncached" not in form:
            fields["cache_control"] = {"type": "ephemeral"}
        fields |= options
        # OpenAI's reasoning models refuse the older name, and Ollama knows no other.
        is_newer = not self.settings.base_url or "max_completion_tokens" in options
        older, newer = fields.pop("max_tokens", None), fields.pop("max_completion_tokens", None)
        if "unlimited" not in form:
            name = "max_completion_tokens" if is_newer or "newer" in form else "max_tokens"
            fields[name] = max_output_tokens or newer or older
        system = [{"role": "system", "content": sent.prompt.system}] if sent.prompt.system else []
        messages = [*system, *sent.earlier, *self.items(sent.recent)]
        return fields | {"tools": sent.tools, "messages": messages}

    def tool(self, schema: ToolSchema) -> Json:
        return {"type": "function", "function": schema}

    def items(self, entries: Sequence[Entry]) -> Iterator[Json]:
        for _, group in groupby(entries, type):
            run = list(group)
            # Many chat templates refuse two user messages in a row.
            if inputs := [entry for entry in run if isinstance(entry, Input)]:
                yield {"role": "user", "content": _content(inputs)}
            for entry in run:
                if isinstance(entry, Result):
                    yield {"role": "tool", "tool_call_id": entry.call_id, "content": entry.text}
                elif isinstance(entry, Answer):
                    yield _assistant(entry)


def _content(inputs: list[Input]) -> str | list[Json]:
    if not any(entry.images for entry in inputs):
        return "\n\n".join(entry.text for entry in inputs)
    parts: list[Json] = []
    for entry in inputs:
        parts.append({"type": "text", "text": entry.text})
        parts += [{"type": "image_url", "image_url": {"url": data_url(i)}} for i in entry.images]
    return parts


def _assistant(answer: Answer) -> Json:
    opaque = answer.opaque or {"message": {}, "calls": []}
    message: Json = {"role": "assistant", "content": answer.text or None, **opaque["message"]}
    if answer.calls:
        extras = opaque["calls"][: len(answer.calls)]
        message["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": call.arguments},
                **(extra or {}),
            }
            for call, extra in zip_longest(answer.calls, extras)
        ]
    return message
