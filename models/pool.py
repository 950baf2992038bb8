"""The models that the Host has connected to, and the fallback from one to the next."""

import asyncio
from collections.abc import Callable

from msgspec import Struct, json

from ..core.prompt import Answer, ModelError, Request, Usage
from ..core.settings import ModelSettings
from .base import Draft, Model

Connect = Callable[[ModelSettings], Model]


class Answered(Struct, frozen=True):
    model: str
    answer: Answer
    usage: Usage


class Pool:
    def __init__(self, connect: Connect) -> None:
        self._connect = connect
        self._models: dict[bytes, Model] = {}
        self._connecting = asyncio.Lock()

    async def answer(
        self, choices: dict[str, ModelSettings], request: Request, new_draft: Callable[[], Draft]
    ) -> Answered:
        """One try of each model in order, until one answers."""
        errors = []
        for name, settings in choices.items():
            try:
                model = await self._model(settings)
                return Answered(name, *await model.answer(request, new_draft()))
            except ModelError as error:
                if error.trouble == "overflow":
                    raise
                errors.append(error)
        waits = [error.retry_after_seconds for error in errors if error.trouble == "passing"]
        message = "; then ".join(map(str, errors))
        raise ModelError("passing" if waits else "lasting", message, min(waits, default=0))

    async def _model(self, settings: ModelSettings) -> Model:
        key = json.encode(settings)
        if key not in self._models:
            async with self._connecting:
                if key not in self._models:
                    self._models[key] = await asyncio.to_thread(self._connect, settings)
        return self._models[key]

    async def close(self) -> None:
        for model in self._models.values():
            await model.close()
