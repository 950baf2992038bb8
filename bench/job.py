"""The homes that Wakeful is measured on, and a model that answers at once."""

import asyncio
import json
import time
from pathlib import Path

from wakeful.core.prompt import Answer, Call, Input, ModelRequest, Usage
from wakeful.models.base import Draft

from .peers.shape import MESSAGE

REPLY = "The build failed because a test timed out."
# A bot with this Policy records messages and does not answer them, as a peer's admission does.
RECORDING = {"policy": [{"name": "record", "wake": "passive"}]}
TOKENS_PER_ENTRY = 60

_CREATE = json.dumps({"title": "Find the cause", "instructions": MESSAGE})
_REPORT = json.dumps({"status": "completed", "summary": REPLY})


def write_home(
    path: Path, bots: int, profile: dict | None = None, url: str = "", **more: object
) -> Path:
    """The defaults, but for the limits that a few seconds at full speed would reach."""
    model = {"provider": "openai", "model": "instant", "base_url": url or "http://127.0.0.1:9/v1"}
    settings = {
        "listen": "127.0.0.1:0",
        "models": {"default": model | more},
        "shutdown_seconds": 0.1,
        "max_running_assignments": 2000,
        "door": {"max_pending": 10_000_000},
    }
    (path / "bots").mkdir()
    (path / "wakeful.yaml").write_text(json.dumps(settings))
    text = json.dumps({"budget": {"tokens_per_day": 10**12}} | (profile or {}))
    for number in range(bots):
        (path / "bots" / f"bot{number}.yaml").write_text(text)
    return path


def next_step(is_assignment: bool, news: str | None, number: int) -> Answer:
    """The five steps of a round trip. `news` is None after a tool's result."""
    if news is None:
        return Answer("Done." if is_assignment else "I am on it.")
    if is_assignment:
        return Answer(calls=(Call(f"call_{number}", "report_to_orchestrator", _REPORT),))
    if MESSAGE in news and not news.startswith("<transcript>"):
        return Answer(calls=(Call(f"call_{number}", "create_assignment", _CREATE),))
    return Answer(REPLY)


class Instant:
    """In process. With `replies_only`, it never delegates; a `slow` Assignment never answers."""

    def __init__(self) -> None:
        self.replies_only = self.slow = False
        self.called_at = 0.0
        self.hears_message = asyncio.Event()

    async def answer(self, request: ModelRequest, draft: Draft) -> tuple[Answer, Usage]:
        self.called_at = time.perf_counter()
        entries, tools = request.entries, request.prompt.tools
        is_assignment = bool(tools) and tools[0].name == "report_to_orchestrator"
        if is_assignment and self.slow:
            await asyncio.Future()
        news = entries[-1].text if isinstance(entries[-1], Input) else None
        if self.replies_only and tools and news and MESSAGE in news:
            self.hears_message.set()
        answer = (
            Answer(REPLY) if self.replies_only else next_step(is_assignment, news, len(entries))
        )
        return answer, Usage(2000 + TOKENS_PER_ENTRY * len(entries), output_tokens=20)

    async def close(self) -> None:
        pass
