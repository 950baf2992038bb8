"""Reading the event stream and sending, across restarts of the Host."""

import json
import os
import time
from collections.abc import Callable, Iterator

from ..core.errors import Mistake, Refusal
from .client import Client, Json, Unreachable, path

RETRY_SECONDS = 0.25
PATIENCE_SECONDS = 30


def follow(client: Client, bot: str | None, after: int | None = None) -> Iterator[Json]:
    """Yield each event once, reconnecting for ever. Raises if the Host is down at first.

    Three types are the reader's own: `caught_up`, `lost`, and `back` in place of a later `ready`.
    """
    began = is_lost = False
    while True:
        try:
            for event in _events(client, bot, after):
                after, is_lost = event.get("seq", after), False
                yield {"type": "back"} if began and event["type"] == "ready" else event
                began = True
        except Unreachable:
            if not began:
                raise
        if not is_lost:
            is_lost = True
            yield {"type": "lost"}
        time.sleep(RETRY_SECONDS)


def _events(client: Client, bot: str | None, after: int | None) -> Iterator[Json]:
    with client.request("GET", path("events"), {"bot": bot, "after": after}) as response:
        for line in response:
            # A line that a crash cut short is skipped, since it is sent again on reconnecting.
            if line.startswith(b"data: ") and line.endswith(b"\n"):
                yield json.loads(line.removeprefix(b"data: "))
            elif line == b": caught up\n":
                yield {"type": "caught_up"}


def get_with_retries(client: Client, where: str) -> Json:
    """GET a path, and keep trying for as long as the Host is down."""
    while True:
        try:
            return client.get(where)
        except Unreachable:
            time.sleep(RETRY_SECONDS)


def admit(
    client: Client, where: str, key: str | None, body: Json, say: Callable[[str], None]
) -> Json:
    """Post a Source. If the outcome is unknown it is posted again, under the same key (rule 1)."""
    key, deadline = key or os.urandom(12).hex(), None
    while True:
        try:
            return client.post(where, key, **body)
        except (Unreachable, Refusal) as trouble:
            is_refusal = isinstance(trouble, Refusal) and trouble.code != "unavailable"
            if is_refusal or (deadline is None and type(trouble) is Unreachable):
                raise
            if deadline is None:
                deadline = time.monotonic() + PATIENCE_SECONDS
                say(f"{trouble}. Trying again under the key {key}, which admits it once at most.")
            if time.monotonic() >= deadline:
                advice = f"To settle it, send the same again with `--key {key}`."
                raise Mistake(f"it is not known whether the Host has this. {advice}") from None
        time.sleep(RETRY_SECONDS)
