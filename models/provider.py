"""What every provider does around its own dialect: prepare, send, check and report."""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from types import ModuleType
from typing import Any

import msgspec
from msgspec.structs import replace

from ..core.prompt import Answer, Call, Entry, ModelError, Request, Usage
from ..core.settings import ModelSettings
from .base import Draft
from .endpoint import Endpoint
from .failures import StaleOpaque
from .link import Link
from .prepared import Prepared, Preparer
from .usage import check_prompt_was_read, completed
from .wire import Json, encode, mended

MAX_CAUSE_CHARACTERS = 600
TOOL_FIELDS = ("tools", "tool_choice", "parallel_tool_calls")


class Reader(ABC):
    """Puts one answer together from its events."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft

    @abstractmethod
    def take(self, event: Json) -> None: ...

    @abstractmethod
    def finish(self) -> tuple[Answer, Usage]:
        """Raises ModelError unless the answer is complete."""


class Provider(ABC):
    sdk: ModuleType
    client: Callable[..., Any]
    reader: type[Reader]

    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings
        self.endpoint = Endpoint(settings)
        self.origin = f"{self.endpoint.url} {settings.model}"
        images = settings.base_url is None if settings.images is None else settings.images
        self.preparer = Preparer(self.items, images, words_bounds=bool(settings.base_url))
        self.link = Link(self.endpoint, self.sdk, type(self).client)

    @abstractmethod
    def items(self, entries: Sequence[Entry]) -> Iterator[Json]:
        """Entries in this dialect. No item may hold both an answer and another kind of entry."""

    @abstractmethod
    def fields(self, sent: Prepared, max_output_tokens: int | None) -> Json:
        """The request in this dialect, with the settings' options. Null fields are left out."""

    async def answer(self, request: Request, draft: Draft) -> tuple[Answer, Usage]:
        try:
            try:
                return await self._exchange(request, self.origin, draft)
            except StaleOpaque:
                # Reasoning is signed for one account and one history. After a new key or a
                # summary it would be refused for ever, and the call works without it.
                if not any(isinstance(e, Answer) and e.opaque for e in request.entries):
                    raise
                return await self._exchange(request, None, draft)
        except msgspec.ValidationError as error:
            failure = ModelError("lasting", f"the answer is not in this API's form: {error}")
        except ModelError as error:
            failure = error
        # Raised out here, it has no earlier exception attached that could hold a secret.
        raise ModelError(failure.trouble, self._told(str(failure)), failure.retry_after_seconds)

    async def close(self) -> None:
        await self.link.close()

    async def _exchange(
        self, request: Request, origin: str | None, draft: Draft
    ) -> tuple[Answer, Usage]:
        reader = self.reader(lambda piece: draft(mended(piece)) if piece else None)
        with self.preparer.preparing(request, origin) as sent:
            await self.link.post(self._body(sent, request.max_output_tokens), reader.take)
            answer, usage = reader.finish()
            if self.settings.base_url:
                check_prompt_was_read(usage, sent.prompt.system, sent.entries, sent.characters)
            answer = replace(answer, calls=_settled(answer.calls, sent), origin=self.origin)
            usage = completed(usage, sent.prompt, sent.entries, answer)
        # The round trip leaves only what the journal can store.
        return msgspec.json.decode(encode(answer), type=Answer), usage

    def _body(self, sent: Prepared, max_output_tokens: int | None) -> bytes:
        limit = max_output_tokens or self.settings.max_output_tokens
        fields = {"model": self.settings.model, "stream": True} | self.fields(sent, limit)
        unwanted = () if sent.prompt.tools else TOOL_FIELDS
        return encode({k: v for k, v in fields.items() if v is not None and k not in unwanted})

    def _told(self, cause: str) -> str:
        """One bounded line. Secrets go first, so that the bound cannot leave half of one."""
        cause = self.endpoint.without_secrets(cause)
        if len(cause) > MAX_CAUSE_CHARACTERS:
            cause = f"{cause[: MAX_CAUSE_CHARACTERS - 150]} ... {cause[-145:]}"
        line = "".join(letter if letter.isprintable() else " " for letter in cause)
        return f"{self.endpoint.url}: {' '.join(line.split())}"


def _settled(calls: tuple[Call, ...], sent: Prepared) -> tuple[Call, ...]:
    """The calls under their tools' real names, each with an id that is new to the transcript."""
    settled: dict[str, Call] = {}
    for call in calls:
        is_new = call.id.strip() and call.id not in sent.call_ids and call.id not in settled
        id = call.id if is_new else secrets.token_hex(5)[:9]
        settled[id] = Call(id, sent.names.get(call.name, call.name), call.arguments or "{}")
    return tuple(settled.values())
