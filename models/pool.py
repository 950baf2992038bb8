"""The models that the Host has connected to."""

import asyncio
from collections.abc import Callable

from msgspec import json

from ..core.model_calls.settings import ModelSettings
from .base import Model

Connect = Callable[[ModelSettings], Model]


class Pool:
    def __init__(self, connect: Connect) -> None:
        self._connect = connect
        self._models: dict[bytes, Model] = {}
        self._connecting = asyncio.Lock()

    async def model(self, settings: ModelSettings) -> Model:
        key = json.encode(settings)
        if key not in self._models:
            async with self._connecting:
                if key not in self._models:
                    self._models[key] = await asyncio.to_thread(self._connect, settings)
        return self._models[key]

    async def close(self) -> None:
        for model in self._models.values():
            await model.close()
