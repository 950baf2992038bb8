"""A model that follows a script, for tests and for the demo."""

from collections.abc import Awaitable, Callable, Sequence
from inspect import isawaitable

from msgspec import Struct, json
from msgspec.structs import replace

from ..core.prompt import Answer, Call, Input, ModelRequest, Result, Usage
from .base import Draft

BYTES_PER_TOKEN = 4


class Ask(Struct, frozen=True):
    """One request to the model."""

    request: ModelRequest

    @property
    def tools(self) -> list[str]:
        return [tool.name for tool in self.request.prompt.tools]

    @property
    def from_assignment(self) -> bool:
        return "report_to_orchestrator" in self.tools

    @property
    def step(self) -> int:
        """How many answers the transcript has."""
        return sum(isinstance(entry, Answer) for entry in self.request.entries)

    @property
    def news(self) -> str:
        """The input since the last answer."""
        return "\n".join(entry.text for entry in self._latest() if isinstance(entry, Input))

    @property
    def results(self) -> list[dict[str, object]]:
        """The results of the last answer's calls."""
        return [json.decode(entry.text) for entry in self._latest() if isinstance(entry, Result)]

    def _latest(self) -> Sequence[Answer | Input | Result]:
        entries, start = self.request.entries, len(self.request.entries)
        while start and not isinstance(entries[start - 1], Answer):
            start -= 1
        return entries[start:]


Script = Callable[[Ask], Answer | Awaitable[Answer]]


def say(text: str) -> Answer:
    return Answer(text)


def call(tool: str, /, **arguments: object) -> Answer:
    return Answer(calls=(Call("", tool, json.encode(arguments).decode()),))


def numbered(answer: Answer, ask: Ask) -> Answer:
    """With an id for each call."""
    place = len(ask.request.entries)
    calls = [replace(it, id=f"call_{place}_{index}") for index, it in enumerate(answer.calls)]
    return replace(answer, calls=tuple(calls))


class ScriptedModel:
    """The script may wait, and may raise ModelError. Usage is estimated from the bytes."""

    def __init__(self, script: Script) -> None:
        self.script = script

    async def answer(self, request: ModelRequest, draft: Draft) -> tuple[Answer, Usage]:
        request = replace(request, entries=tuple(request.entries))
        ask = Ask(request)
        given = self.script(ask)
        answer = numbered(await given if isawaitable(given) else given, ask)
        if answer.text:
            draft(answer.text)
        sent, got = len(json.encode(request)), len(json.encode(answer))
        return answer, Usage(sent // BYTES_PER_TOKEN, output_tokens=got // BYTES_PER_TOKEN)

    async def close(self) -> None:
        pass
