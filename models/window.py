"""A model's real window, which is asked of its server while the model is in use."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, Protocol, runtime_checkable
from urllib.parse import quote

from msgspec.structs import replace

from ..core.model_calls.settings import ModelSettings
from ..core.prompt import BYTES_PER_TOKEN, Answer, ModelError, ModelRequest, Usage
from ..core.settings.home import Home
from .base import Draft, Model
from .endpoint import api_of
from .usage import size_bytes

log = logging.getLogger(__name__)

# These name the window in the model lists of vLLM; OpenRouter, Together and Ollama; Groq; Mistral;
# Anthropic; and llama.cpp.
FIELDS = (
    "max_model_len",
    "context_length",
    "context_window",
    "max_context_length",
    "max_input_tokens",
    "n_ctx",
)
ASK_SECONDS = 10
FIRST_WAIT_SECONDS = 1
ASK_EVERY_SECONDS = 3600
ASK_AGAIN_SECONDS = 30
USUAL_BYTES_PER_TOKEN = 4
# The server reports only on a loaded model, and the first call loads it.
NOT_LOADED = 0


@runtime_checkable
class MetadataReader(Protocol):
    async def read(self, path: str) -> object:
        """The JSON at a path beside the server's /v1. Raises ModelError if it is not up."""


async def ask_window(model: Model, settings: ModelSettings) -> int | None:
    """Return the model's context window, or None if the server does not say.

    Raises ModelError if it is down.
    """
    if not isinstance(model, MetadataReader) or not (
        settings.base_url or settings.provider == "anthropic"
    ):
        return None
    name, pages = settings.model, dict[str, object]()

    async def read(path: str) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(ASK_SECONDS):
                pages[path] = await model.read(path)

    listing = "/v1/models" if api_of(settings) == "messages" else "models"
    paths = [listing, "/props", "/api/ps", "/api/v1/models"]
    if not settings.base_url:  # the list has no aliases
        paths = [listing := f"/v1/models/{quote(name, safe='')}"]
    ends = await asyncio.gather(*map(read, paths), return_exceptions=True)
    if not settings.base_url:
        pages[listing] = [_object(pages.get(listing)) | {"id": name}]
    told = [*_running(pages, name), *_listed(pages.get(listing), name)]
    if size := next((size for size in told if type(size) is int and size > 0), None):
        return size
    for failure in filter(None, ends):
        raise failure
    loads = any("models" in _object(pages.get(path)) for path in ("/api/ps", "/api/v1/models"))
    return NOT_LOADED if loads else None


def _running(pages: dict[str, object], name: str) -> Iterator[object]:
    """The window as llama.cpp, Ollama and LM Studio run the model, which may be below its own."""
    yield _object(_object(pages.get("/props")).get("default_generation_settings")).get("n_ctx")
    for model in _objects(pages.get("/api/ps"), "models"):
        if str(model.get("name")).lower() in (name.lower(), f"{name.lower()}:latest"):
            yield model.get("context_length")
    for model in _objects(pages.get("/api/v1/models"), "models"):
        for loaded in _objects(model, "loaded_instances"):
            if name in (loaded.get("id"), model.get("key")):
                yield _object(loaded.get("config")).get("context_length")


def _listed(page: object, name: str) -> Iterator[object]:
    for model in _objects(page, "data"):
        if model.get("id") == name:
            yield from map((_object(model.get("meta")) | model).get, FIELDS)


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _objects(page: object, key: str) -> list[dict[str, Any]]:
    items = page if isinstance(page, list) else _object(page).get(key)
    return [_object(item) for item in items] if isinstance(items, list) else []


class Window:
    """What is known of one model at one server."""

    def __init__(self) -> None:
        self.tokens: int | None = None
        self.is_unloaded = False
        self.is_awaited = True
        self.due = 0.0
        self.asking: asyncio.Task[None] | None = None


class Windows:
    """The context windows that servers report.

    `on_change` is called on the loop when one changes.
    """

    def __init__(self, on_change: Callable[[], None]) -> None:
        self.on_change = on_change
        self._known: dict[tuple[object, ...], Window] = {}

    def of(self, settings: ModelSettings) -> Window:
        key = (settings.provider, settings.base_url, settings.model)
        return self._known.setdefault(key, Window())

    def watching(self, model: Model, settings: ModelSettings) -> Model:
        return _WatchedModel(model, settings, self) if isinstance(model, MetadataReader) else model

    def fitted(self, home: Home) -> Home:
        """Return the home with each `context_tokens` capped at the window that its server
        reports."""
        models = dict(home.settings.models)
        for name, model in home.settings.models.items():
            if (tokens := self.of(model).tokens) and tokens < model.context_tokens:
                models[name] = replace(model, context_tokens=tokens)
        if models == home.settings.models:
            return home
        return replace(home, settings=replace(home.settings, models=models))

    def ask_again(self) -> None:
        # This iterates over a copy, since models are connected in another thread.
        for window in list(self._known.values()):
            window.due = 0


class _WatchedModel:
    """A model that asks for its window during a call, so that a silent server delays no call."""

    def __init__(self, model: Model, settings: ModelSettings, windows: Windows) -> None:
        self._model, self._settings, self._windows = model, settings, windows
        self._window = windows.of(settings)

    async def answer(self, request: ModelRequest, draft: Draft) -> tuple[Answer, Usage]:
        window = self._window
        # The server may have been given a larger window since it was asked.
        if self._overflow(request):
            window.due, window.is_awaited = 0, True
            self._ask_if_due()
            await self._wait()
            if not window.is_unloaded and (cause := self._overflow(request)):
                raise ModelError("overflow", cause)
        self._ask_if_due()
        checked = None if window.is_unloaded else window.tokens
        try:
            answer, usage = await self._model.answer(request, draft)
        except ModelError as error:
            # The server may come back with another window.
            if error.trouble == "busy":
                window.due = min(window.due, time.monotonic() + ASK_AGAIN_SECONDS)
            elif error.trouble == "overflow":
                await self._await_window()
                window.due = 0
            elif error.usage.input_tokens:
                await self._check(request, error.usage, checked)
            raise
        await self._check(request, usage, checked)
        return answer, usage

    async def close(self) -> None:
        if asking := self._window.asking:
            asking.cancel()
            await asyncio.wait([asking])
        await self._model.close()

    def _ask_if_due(self) -> None:
        window = self._window
        if not window.asking and window.due <= time.monotonic():
            window.due = time.monotonic() + ASK_EVERY_SECONDS
            window.asking = asyncio.create_task(self._ask())

    async def _wait(self) -> None:
        if asking := self._window.asking:
            await asyncio.wait([asking], timeout=FIRST_WAIT_SECONDS)

    async def _await_window(self) -> None:
        """The first answer waits for the window, since its prompt may have been cut."""
        window = self._window
        if not window.is_awaited:
            return
        await self._wait()
        if not window.asking and (window.is_unloaded or not window.due):
            window.due = 0
            self._ask_if_due()
            await self._wait()
        window.is_awaited = False

    async def _ask(self) -> None:
        window, name = self._window, self._settings.model
        try:
            tokens = await ask_window(self._model, self._settings)
        except ModelError:
            window.due = 0 if window.is_awaited else time.monotonic() + ASK_AGAIN_SECONDS
            return
        finally:
            window.asking = None
        window.is_unloaded = tokens == NOT_LOADED
        window.is_awaited |= window.is_unloaded and window.tokens is not None
        if tokens and tokens != window.tokens:
            window.tokens = tokens
            if tokens < self._settings.context_tokens:
                log.warning("the server runs %s with a window of only %d tokens", name, tokens)
            self._windows.on_change()

    async def _check(self, request: ModelRequest, usage: Usage, checked: int | None) -> None:
        await self._await_window()
        if self._window.tokens != checked and (cause := self._overflow(request)):
            raise ModelError("overflow", cause, usage=usage)

    def _overflow(self, request: ModelRequest) -> str | None:
        if not (tokens := self._window.tokens):
            return None
        # A request that was made for a larger window is best made again if it is at all in doubt.
        is_stale = tokens < self._settings.context_tokens
        size = size_bytes(request.prompt, request.entries)
        estimate = size // (BYTES_PER_TOKEN if is_stale else USUAL_BYTES_PER_TOKEN)
        if estimate <= tokens:
            return None
        return (
            f"the prompt has about {estimate:,} tokens, and the server runs "
            f"{self._settings.model} with a window of {tokens:,} (Ollama sets it with "
            "OLLAMA_CONTEXT_LENGTH, and llama.cpp with -c)"
        )
