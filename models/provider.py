"""What every provider does around its own dialect: prepare, send, check and report."""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from ..core.model_calls.settings import ModelSettings
from ..core.prompt import Answer, Call, Entry, ModelError, ModelRequest, ToolSchema, Usage
from .answer_reader import AnswerReader
from .base import Draft
from .endings import UNREADABLE_CALL
from .endpoint import Endpoint
from .failures import Garbled, Unserved
from .forms import RequestForm
from .ladder import Accepted, Ladder
from .prepared import Prepared, Preparer
from .reasoning import Drafter, lone_closing, without_reasoning
from .transport import Transport
from .usage import check_prompt_was_read, completed
from .wire import Json, encode, repair_surrogates

MAX_CAUSE_CHARACTERS = 600
TOOL_FIELDS = ("tools", "tool_choice", "parallel_tool_calls")


class Provider(ABC):
    reader: type[AnswerReader[Any]]

    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings
        self.endpoint = Endpoint(settings)
        self.origin = f"{self.endpoint.url} {settings.model}"
        images = settings.base_url is None if settings.images is None else settings.images
        self.preparer = Preparer(
            self.items, self.tool, self.origin, images, words_bounds=bool(settings.base_url)
        )
        self.link = Transport(self.endpoint)
        self.ladder = Ladder(self.origin)
        self.notes = self.ladder.notes
        self._starts_in_reasoning = False

    @abstractmethod
    def items(self, entries: Sequence[Entry]) -> Iterator[Json]:
        """Entries in this dialect. No item may hold both an answer and another kind of entry."""

    @abstractmethod
    def tool(self, schema: ToolSchema) -> Json:
        """A tool in this dialect."""

    @abstractmethod
    def fields(self, sent: Prepared, max_output_tokens: int | None) -> Json:
        """The request in this dialect, with the settings' options. Null fields are left out."""

    async def answer(self, request: ModelRequest, draft: Draft) -> tuple[Answer, Usage]:
        costs: list[Usage] = []
        fitted = await self.preparer.fit_images(request)

        async def send(
            asked: ModelRequest, form: RequestForm, refused: set[int]
        ) -> Accepted | None:
            with self.preparer.preparing(asked, form, fitted) as sent:
                body = self._body(sent, asked.max_output_tokens)
                if refused and hash(body) in refused:
                    return None
                try:
                    # The ladder's own small requests are not for the person to see.
                    heard = draft if asked is request else lambda _: None
                    answer = await self._exchange(sent, body, heard, costs)
                except Unserved:
                    refused.add(hash(body))
                    raise
                return Accepted(answer, sent.normalizer.unchanged)

        try:
            return await self.ladder.answer(request, send), sum(costs, Usage())
        except ModelError as error:
            trouble, cause, wait_seconds = error.trouble, str(error), error.retry_after_seconds
        # Raised outside the handler, the error has no earlier one attached that could hold a
        # secret.
        raise ModelError(trouble, self._safe_message(cause), wait_seconds, sum(costs, Usage()))

    async def read(self, path: str) -> object:
        """GET a path, relative to the parent of /v1 if it starts with a slash, or else to the
        API's base."""
        base = self.endpoint.base
        beside = base.removesuffix("/v1") if path.startswith("/") else f"{base}/"
        return await self.link.get(beside + path)

    async def close(self) -> None:
        await self.link.close()

    async def _exchange(
        self, sent: Prepared, body: bytes, draft: Draft, costs: list[Usage]
    ) -> Answer:
        """Send one request, and add its cost to `costs` however it ends."""
        drafter = Drafter(lambda piece: draft(repair_surrogates(piece)), self._starts_in_reasoning)
        reader = self.reader(drafter.add)
        is_free = False
        try:
            await self.link.post(body, reader.take_all)
            answer = reader.finish()
        except Garbled:
            answer = Answer(flaw=UNREADABLE_CALL)
        except msgspec.ValidationError as error:
            raise ModelError("lasting", f"the answer is not in this API's form: {error}") from None
        except Unserved as error:
            # A model did work on the request, so its form was not the cause.
            if reader.written_bytes():
                raise ModelError(error.trouble, str(error), error.retry_after_seconds) from None
            is_free = reader.usage() == Usage()
            raise
        finally:
            usage = reader.usage()
            if not is_free:
                written_bytes = 0 if usage.output_tokens > 0 else reader.written_bytes()
                costs.append(completed(usage, sent.prompt, sent.entries, written_bytes))
        if self.settings.base_url:
            check_prompt_was_read(usage, sent.prompt.system, sent.entries, sent.characters)
        self._starts_in_reasoning |= lone_closing(answer.text) > 0
        text = without_reasoning(answer.text)
        drafter.finish(text)
        answer = replace(
            answer, text=text, calls=_with_real_names(answer.calls, sent), origin=self.origin
        )
        # Encoding and decoding leaves only what the journal can store.
        return msgspec.json.decode(encode(answer), type=Answer)

    def _body(self, sent: Prepared, max_output_tokens: int | None) -> bytes:
        limit = max_output_tokens or self.settings.max_output_tokens
        fields = {"model": self.settings.model, "stream": True} | self.fields(sent, limit)
        unwanted = () if sent.prompt.tools else TOOL_FIELDS
        return encode({k: v for k, v in fields.items() if v is not None and k not in unwanted})

    def _safe_message(self, cause: str) -> str:
        """Make the message one short line, removing secrets first so that a cut cannot leave
        half of one."""
        cause = self.endpoint.without_secrets(cause)
        if len(cause) > MAX_CAUSE_CHARACTERS:
            cause = f"{cause[: MAX_CAUSE_CHARACTERS - 150]} ... {cause[-145:]}"
        line = "".join(letter if letter.isprintable() else " " for letter in cause)
        return f"{self.endpoint.url}: {' '.join(line.split())}"


def _with_real_names(calls: tuple[Call, ...], sent: Prepared) -> tuple[Call, ...]:
    """Give each call its tool's real name, and an id that is new to the transcript."""
    settled: dict[str, Call] = {}
    for call in calls:
        is_new = call.id.strip() and call.id not in sent.call_ids and call.id not in settled
        id = call.id if is_new else secrets.token_hex(5)[:9]
        settled[id] = Call(id, sent.names.get(call.name, call.name), call.arguments or "{}")
    return tuple(settled.values())
