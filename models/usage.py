"""Usage that a server left out, and usage that shows it dropped part of the prompt."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import astuple, replace

from ..core.prompt import Answer, Entry, Input, ModelError, Prompt, Usage, tokens_in
from .wire import encode

IMAGE_TOKENS = 1500
SMALL_PROMPT_WORDS = 1500
# No call is this large, so a server that says so is not believed.
MAX_TOKENS = 100_000_000
# Each match is at least one token to any tokenizer, however the text repeats itself.
WORD = re.compile(r"[A-Za-z0-9]{2,}|[^\x00-\x7f\W]{3,6}")


class InputDetails(Struct):
    """The parts of the input, as both of OpenAI's APIs give them."""

    cached_tokens: int | None = None
    cache_write_tokens: int | None = None


def openai_usage(
    sent: int | None, details: InputDetails | None, written: int | None, in_all: int | None
) -> Usage:
    details = details or InputDetails()
    total, cached = sent or 0, details.cached_tokens or 0
    if cached > total:  # this server counts cached tokens apart
        total += cached
    # Some servers count reasoning only in the total.
    written = max(written or 0, (in_all or 0) - total if total else 0)
    return Usage(total, cached, details.cache_write_tokens or 0, written)


def completed(usage: Usage, prompt: Prompt, entries: Sequence[Entry], written_bytes: int) -> Usage:
    """Estimates what was not reported, so that a budget still runs down."""
    if not all(0 <= count <= MAX_TOKENS for count in astuple(usage)):
        usage = Usage()
    if usage.input_tokens <= 0:
        images = sum(len(entry.images) for entry in entries if isinstance(entry, Input))
        sent = tokens_in(size_bytes(prompt, entries)) + images * IMAGE_TOKENS
        usage = replace(usage, input_tokens=sent)
    if usage.output_tokens <= 0:
        usage = replace(usage, output_tokens=tokens_in(written_bytes))
    return usage


def size_bytes(prompt: Prompt, entries: Sequence[Entry]) -> int:
    return len(encode([prompt, list(texts_of(entries))]))


def check_prompt_was_read(
    usage: Usage, system: str, entries: Sequence[Entry], characters: int
) -> None:
    # A few servers count cached and fresh input apart.
    read = usage.input_tokens + usage.cached_tokens
    # The usual case is settled without counting words.
    if read <= 0 or read * 6 > characters:
        return
    words = sum(len(WORD.findall(text)) for text in (system, *texts_of(entries)))
    if words > SMALL_PROMPT_WORDS and read < words * 0.7:
        raise ModelError(
            "lasting",
            f"the server read {usage.input_tokens} tokens of a prompt of more than {words}, so it "
            "cut the prompt to fit its context. Raise the server's context length (Ollama: "
            "OLLAMA_CONTEXT_LENGTH; llama.cpp: -c), and set `context_tokens` no higher than that.",
        )


def texts_of(entries: Sequence[Entry]) -> Iterator[str]:
    for entry in entries:
        yield entry.text
        if isinstance(entry, Answer):
            yield from (call.arguments for call in entry.calls)
