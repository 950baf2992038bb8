"""The protocol that every provider, and every scripted model, follows."""

from collections.abc import Callable
from typing import Protocol

from ..core.prompt import Answer, ModelRequest, Usage

Draft = Callable[[str], None]


class Model(Protocol):
    async def answer(self, request: ModelRequest, draft: Draft) -> tuple[Answer, Usage]:
        """Make one try, passing each piece of text to `draft` as it comes. Raises ModelError."""

    async def close(self) -> None: ...
