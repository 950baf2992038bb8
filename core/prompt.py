"""What is sent to a model and what comes back, in no provider's dialect."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, Literal, cast, overload

from msgspec import Struct

BYTES_PER_TOKEN = 3
IMAGE_TOKENS = 1600


def tokens_in(size_bytes: int) -> int:
    """An estimate that errs high for prose, so that bounds hold for code and other scripts too."""
    return size_bytes // BYTES_PER_TOKEN + 1


class ToolSchema(Struct, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]


class Prompt(Struct, frozen=True):
    """The part of a request that stays the same from step to step."""

    system: str
    tools: tuple[ToolSchema, ...] = ()


class Image(Struct, frozen=True, gc=False):
    media_type: str
    base64: str


class Input(Struct, frozen=True, gc=False, tag="input"):
    """User-role text: a harvest, a request, a reminder or a summary."""

    text: str
    images: tuple[Image, ...] = ()


class Call(Struct, frozen=True, gc=False):
    """`arguments` is what the model wrote, which need not be JSON."""

    id: str
    name: str
    arguments: str


class Answer(Struct, frozen=True, gc=False, tag="answer"):
    """`opaque` is what a provider needs back; only the `origin` that wrote it may be sent it."""

    text: str = ""
    calls: tuple[Call, ...] = ()
    origin: str = ""
    opaque: Any = None
    cut: bool = False
    # Why it is not a whole answer, in words for the model, such as a finish that we do not know.
    flaw: str = ""
    # How the entries before it had to be made plainer for `origin` to take them.
    plainer: tuple[str, ...] = ()


class Result(Struct, frozen=True, gc=False, tag="result"):
    call_id: str
    text: str
    images: tuple[Image, ...] = ()


Entry = Input | Answer | Result


class EntriesSoFar(Sequence[Entry]):
    """What a list holds now, without a copy of it. The list may only be appended to."""

    __slots__ = ("_entries", "_places")

    def __init__(self, entries: list[Entry]) -> None:
        self._entries, self._places = entries, range(len(entries))

    def __repr__(self) -> str:
        return repr(tuple(self))

    def __len__(self) -> int:
        return len(self._places)

    def __iter__(self) -> Iterator[Entry]:
        return islice(self._entries, len(self._places))

    @overload
    def __getitem__(self, index: int) -> Entry: ...

    @overload
    def __getitem__(self, index: slice) -> tuple[Entry, ...]: ...

    def __getitem__(self, index: int | slice) -> Entry | tuple[Entry, ...]:
        if isinstance(index, slice):
            return tuple(map(self._entries.__getitem__, self._places[index]))
        return self._entries[self._places[index]]


class Memo(Struct, dict=True):
    """Where a provider keeps what it has made of a transcript, so that it goes when that does."""

    # Not a field, so a request is compared and encoded without it. It must not lead back to a
    # request with this Memo: the garbage collector does not see requests, and would free neither.
    kept = cast(object, None)


class ModelRequest(Struct, frozen=True, gc=False):
    prompt: Prompt
    entries: Sequence[Entry]
    max_output_tokens: int | None = None
    memo: Memo | None = None
    # How many rounds of tries have already failed for this step.
    tries: int = 0


class Usage(Struct, frozen=True, gc=False):
    """`input_tokens` is all input: cached tokens and those written to a cache are parts of it."""

    input_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens,
            self.cached_tokens + other.cached_tokens,
            self.cache_write_tokens + other.cache_write_tokens,
            self.output_tokens + other.output_tokens,
        )


Trouble = Literal[
    # It may pass, and may be this request's alone: a 500, a timeout, a stream that breaks off.
    "passing",
    # It may pass, and any request would meet it: no connection, 429, 503, a `Retry-After`.
    "busy",
    # The account's credit is spent.
    "spent",
    # The prompt is too long.
    "overflow",
    # The server refused the request in every form.
    "rejected",
    # The model or its content filter would not answer what it was shown.
    "refused",
    # Only a person can mend it: a wrong key, model or URL.
    "lasting",
]


class ModelError(Exception):
    """A model call that gave no answer. The message names the URL and holds no secret.

    `usage` is what the try cost all the same, if it reached a model.
    """

    def __init__(
        self,
        trouble: Trouble,
        message: str,
        retry_after_seconds: float = 0,
        usage: Usage | None = None,
    ) -> None:
        super().__init__(message)
        self.trouble: Trouble = trouble
        self.retry_after_seconds = retry_after_seconds
        self.usage = usage or Usage()
