"""Telegram, by long polling. An update is confirmed by the next poll, so only after admission."""

import asyncio
import logging
import re
import time
import warnings
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import Any

import httpx
import msgspec
from telegram import Bot, InputFile, error
from telegram.request import HTTPXRequest

from ....core.sources.files import File
from ..base import (
    Adapter,
    Channel,
    Incoming,
    Outgoing,
    Port,
    Press,
    Trouble,
    secret,
)
from .entities import styled
from .updates import Callback, Json, MessageReader, Peer, album_of

log = logging.getLogger(__name__)

BASE_URL = "https://api.telegram.org"
POLL_SECONDS = 50
ANSWER_SECONDS = 30
# So that a server which does not hold a poll open is not asked in a busy loop.
# The first poll is short, so that the Host soon learns that a channel which was down works again.
FIRST_POLL_SECONDS = 2
SHORTEST_POLL_SECONDS = 0.1
# After a week with no update, Telegram numbers the next at random, perhaps below the offset.
OFFSET_SECONDS = 86400
# Telegram allows 20 messages a minute in a group, and the first burst counts towards that.
GROUP_GAP_SECONDS = 3.4
MAX_PHOTO_BYTES = 10_000_000
MAX_UPDATES = 100
MAX_ALBUM = 10
# Nothing marks an album's last message, so it is whole once none has come for this long.
ALBUM_SECONDS = 1

_NOT_SENT = httpx.ConnectError | httpx.ConnectTimeout | httpx.PoolTimeout | httpx.ProxyError


def _hide_token(record: logging.LogRecord) -> bool:
    record.msg, record.args = re.sub(r"/bot[^/\s]+", "/bot***", record.getMessage()), ()
    return True


# The token is in every URL, and both libraries log URLs.
logging.getLogger("httpx").addFilter(_hide_token)
logging.getLogger("telegram").setLevel(logging.CRITICAL)
# We use raw calls, as the library's typed ones lose a whole poll to one odd update.
warnings.filterwarnings("ignore", "Please use 'Bot.* instead of 'Bot.do_api_request")


class Telegram(Adapter):
    # "Typing" lasts five seconds.
    working_seconds = 4

    def __init__(self, settings: Channel) -> None:
        super().__init__(settings)
        self._url = (settings.base_url or BASE_URL).rstrip("/")
        self._token = secret(settings.token_env)
        self._http = HTTPXRequest(
            connect_timeout=10, read_timeout=ANSWER_SECONDS, media_write_timeout=ANSWER_SECONDS
        )
        self._bot = Bot(
            self._token, f"{self._url}/bot", request=self._http, get_updates_request=self._http
        )
        self._me = Peer(0)
        self._offset: int | None = None
        self._heard_at = 0.0

    async def _call(self, method: str, wait_seconds: int = 0, /, **arguments: object) -> Any:
        seconds = wait_seconds + ANSWER_SECONDS
        try:
            return await self._bot.do_api_request(method, arguments, read_timeout=seconds)
        except error.TelegramError as fault:
            raise self._trouble(fault) from None

    def _trouble(self, fault: error.TelegramError) -> Trouble:
        said = f"Telegram said: {fault.message}"
        match fault:
            case error.RetryAfter(retry_after=wait):
                seconds = wait.total_seconds() if isinstance(wait, timedelta) else wait
                return Trouble("passing", said, seconds)
            case error.InvalidToken():
                advice = "copy it again from @BotFather, and leave `/bot` out of any `base_url`"
                return Trouble("passing", f"Telegram refused {self.settings.token_env}; {advice}")
            case error.Conflict():
                return Trouble("passing", f"{said}. Only one program can use a token at a time")
            case error.BadRequest() | error.Forbidden() | error.ChatMigrated():
                return Trouble("failed", said)
        if isinstance(fault.__cause__, _NOT_SENT):
            return Trouble("passing", f"no connection to {self._url} ({fault.message})")
        is_refusal = fault.message.lower().startswith("too many requests")
        return Trouble("passing" if is_refusal else "unknown", f"{self._url}: {fault.message}")

    async def open(self) -> None:
        self._me = msgspec.convert(await self._call("getMe"), Peer)

    async def check(self) -> None:
        hook = await self._call("getWebhookInfo")
        if isinstance(hook, dict) and hook.get("url"):
            advice = "remove it with Telegram's deleteWebhook, or use another token"
            raise Trouble("failed", f"a webhook takes this bot's messages; {advice}")

    async def close(self) -> None:
        await self._http.shutdown()

    async def receive(self, port: Port) -> None:
        poll_seconds = FIRST_POLL_SECONDS
        while True:
            began = time.monotonic()
            updates = await self._poll(poll_seconds)
            poll_seconds = POLL_SECONDS
            if not updates:
                # An empty poll tells the Host that the channel works.
                await port.admit()
                await asyncio.sleep(max(began + SHORTEST_POLL_SECONDS - time.monotonic(), 0))
                continue
            updates = await self._with_whole_albums(updates)
            await self._take(port, updates)
            self._offset, self._heard_at = updates[-1]["update_id"] + 1, time.monotonic()

    async def _poll(self, seconds: int) -> list[Json]:
        is_recent = time.monotonic() - self._heard_at < OFFSET_SECONDS
        updates: list[Json] = await self._call(
            "getUpdates",
            POLL_SECONDS,
            offset=self._offset if is_recent else None,
            timeout=seconds,
            allowed_updates=["message", "edited_message", "callback_query"],
        )
        return updates

    async def _with_whole_albums(self, updates: list[Json]) -> list[Json]:
        """Wait for the rest of any album. Telegram keeps it meanwhile, so a kill loses none."""
        parts = 0
        while len(updates) < MAX_UPDATES and parts < (parts := len([*filter(album_of, updates)])):
            await asyncio.sleep(ALBUM_SECONDS)
            updates = await self._poll(0) or updates
        if len(updates) < MAX_UPDATES:
            return updates
        # An album at the end of a full poll may go on in the next, so all of it is left for that.
        last = set(map(album_of, updates[-MAX_ALBUM:])) - {""}
        cut = next((at for at, it in enumerate(updates) if album_of(it) in last), 0)
        return updates[:cut] or updates

    async def _take(self, port: Port, updates: list[Json]) -> None:
        reader = MessageReader(self._me, self._download)
        messages, presses = [], []
        for update in updates:
            try:
                if message := update.get("message") or update.get("edited_message"):
                    messages.append(reader.incoming(message))
                elif press := update.get("callback_query"):
                    presses.append(msgspec.convert(press, Callback))
            except (msgspec.ValidationError, UnicodeError) as fault:
                log.warning("an update from Telegram cannot be read, and is left out: %s", fault)
        await port.admit(*filter(None, messages))
        for callback in presses:
            await self._press(port, callback)

    async def show_working(self, message: Incoming, is_working: bool) -> None:
        if is_working:
            place = {"chat_id": message.chat, "message_thread_id": message.thread or None}
            await self._call("sendChatAction", action="typing", **place)

    async def _download(self, file_id: str) -> bytes:
        found = await self._call("getFile", file_id=file_id)
        if not (path := isinstance(found, dict) and found.get("file_path")):
            raise Trouble("failed", "Telegram does not offer it")
        try:
            return await self._http.retrieve(f"{self._url}/file/bot{self._token}/{path}")
        except error.TelegramError:
            raise Trouble("passing", "Telegram did not hand it over") from None

    async def _press(self, port: Port, callback: Callback) -> None:
        decision, _, buttons = callback.data.partition(":")
        pressed = await port.decide(Press(str(callback.sender.id), decision, buttons))
        # The decision is on disk. Telegram refuses to answer a press that has waited long.
        with suppress(Trouble):
            await self._call(
                "answerCallbackQuery", callback_query_id=callback.id, text=pressed.text[:200]
            )
        if pressed.is_settled and (message := callback.message):
            outcome = {"text": pressed.text, "callback_data": callback.data}
            with suppress(Trouble):
                await self._call(
                    "editMessageReplyMarkup",
                    chat_id=message.chat.id,
                    message_id=message.message_id,
                    reply_markup={"inline_keyboard": [[outcome]]},
                )

    def gap_seconds(self, chat: str) -> float:
        return GROUP_GAP_SECONDS if chat.startswith("-") else 1

    async def send(self, chat: str, thread: str, outgoing: Outgoing) -> None:
        call = partial(self._call, chat_id=chat, message_thread_id=thread or None)
        if file := outgoing.file:
            if file.media_type in ("image/jpeg", "image/png") and len(file.data) <= MAX_PHOTO_BYTES:
                try:
                    await call("sendPhoto", photo=_upload(file))
                    return
                except Trouble as trouble:
                    # An image of a shape that no photo may have still goes as a document.
                    if trouble.kind != "failed":
                        raise
            await call("sendDocument", document=_upload(file))
            return
        text, entities = styled(outgoing)
        row = [
            {"text": v, "callback_data": f"{k}:{outgoing.buttons}"}
            for k, v in outgoing.labels.items()
        ]
        rows = [row[start : start + 2] for start in range(0, len(row), 2)]
        await call(
            "sendMessage",
            text=text,
            entities=entities or None,
            link_preview_options={"is_disabled": True},
            reply_markup={"inline_keyboard": rows} if outgoing.buttons else None,
        )


def _upload(file: File) -> InputFile:
    return InputFile(file.data, file.name)
