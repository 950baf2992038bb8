"""Slack, in Socket Mode. An envelope is acknowledged only after admission."""

import asyncio
import json
from contextlib import suppress
from functools import cached_property, partial
from math import inf

import aiohttp

from ..base import Adapter, Channel, Incoming, Outgoing, Port, Press, Trouble, secret
from .api import Api
from .events import EventReader
from .history import Event, History
from .text import blocks_of, fallback, with_outcome

SCOPES = {"chat:write", "im:history", "im:write", "files:read", "files:write"}
PING_SECONDS = 30
MAX_WAITING_ENVELOPES = 1000
# Live events wait this long behind older messages. Slack allows three seconds for an answer.
HEAD_START_SECONDS = 2
WORKING_EMOJI = "eyes"


class Slack(Adapter):
    # A reaction stays until it is taken down.
    working_seconds = inf

    def __init__(self, settings: Channel) -> None:
        super().__init__(settings)
        self._app_token = secret(settings.app_token_env)
        self._token = secret(settings.token_env)
        self._me = self._name = ""

    @cached_property
    def _api(self) -> Api:
        return Api(self._token, self.settings.base_url)

    async def open(self) -> None:
        me = await self._api.call("auth.test")
        self._me, self._name = me["user_id"], me["user"]

    async def check(self) -> None:
        if self._api.scopes and (missing := SCOPES - self._api.scopes):
            listed = ", ".join(sorted(missing))
            raise Trouble("failed", f"add the scopes {listed} to the app, and reinstall it")
        await self._socket_url()

    async def _socket_url(self) -> str:
        return str((await self._api.call("apps.connections.open", token=self._app_token))["url"])

    async def close(self) -> None:
        await self._api.session.close()

    async def receive(self, port: Port) -> None:
        url = await self._socket_url()
        try:
            async with self._api.session.ws_connect(url, heartbeat=PING_SECONDS) as socket:
                await self._serve(port, socket)
        except* Trouble as troubles:
            raise troubles.exceptions[0] from None
        except* (aiohttp.ClientError, OSError) as errors:
            raise self._api.lost(errors.exceptions[0]) from None

    async def _serve(self, port: Port, socket: aiohttp.ClientWebSocketResponse) -> None:
        """Serve one socket until it ends. Unacknowledged events come again or from history."""
        history = History(self._api, port, partial(self._admit, port))
        waiting: asyncio.Queue[Event] = asyncio.Queue(MAX_WAITING_ENVELOPES)

        async def answer() -> None:
            await asyncio.wait([catching_up], timeout=HEAD_START_SECONDS)
            while True:
                await self._take(port, socket, history, await waiting.get())

        async with asyncio.TaskGroup() as tasks:
            catching_up = tasks.create_task(history.catch_up())
            answering = tasks.create_task(answer())
            async for frame in socket:
                envelope = frame.json() if frame.type is aiohttp.WSMsgType.TEXT else {}
                if envelope.get("type") == "disconnect":
                    break
                if "envelope_id" in envelope:
                    await waiting.put(envelope)
            catching_up.cancel()
            answering.cancel()

    async def _take(
        self, port: Port, socket: aiohttp.ClientWebSocketResponse, history: History, envelope: Event
    ) -> None:
        payload = envelope.get("payload", {})
        acknowledge = partial(socket.send_json, {"envelope_id": envelope["envelope_id"]})
        if payload.get("type") == "block_actions":
            action, user = payload["actions"][0], payload["user"]["id"]
            pressed = await port.decide(Press(user, action["action_id"], action.get("value", "")))
            await acknowledge()
            # The decision is already on disk, so a failure to show it loses nothing.
            with suppress(Trouble):
                await self._show(payload, pressed.text, pressed.is_settled)
            return
        event = payload.get("event", {})
        if event.get("type") in ("message", "app_mention"):
            await self._admit(port, [event])
            await history.keep_up()
        await acknowledge()

    async def _show(self, press: Event, outcome: str, is_settled: bool) -> None:
        call = partial(self._api.call, channel=press["channel"]["id"], text=fallback(outcome))
        if is_settled:
            blocks = with_outcome(press["message"].get("blocks", []), outcome)
            await call("chat.update", ts=press["message"]["ts"], blocks=json.dumps(blocks))
        else:
            await call("chat.postEphemeral", user=press["user"]["id"])

    async def _admit(self, port: Port, events: list[Event]) -> None:
        reader = EventReader(self._api, self._me, self._name)
        await port.admit(*filter(None, map(reader.incoming, events)))

    async def show_working(self, message: Incoming, is_working: bool) -> None:
        """Slack cannot show a bot as typing in a channel, so the message gets a reaction."""
        channel, ts = message.id.split("/")[:2]
        method = "reactions.add" if is_working else "reactions.remove"
        await self._api.call(method, channel=channel, timestamp=ts, name=WORKING_EMOJI)

    async def send(self, chat: str, thread: str, outgoing: Outgoing) -> None:
        channel = await self._api.channel_of(chat)
        call = partial(self._api.call, thread_ts=thread or None)
        if outgoing.file:
            files = json.dumps([{"id": await self._api.upload(outgoing.file)}])
            await call("files.completeUploadExternal", channel_id=channel, files=files)
            return
        await call(
            "chat.postMessage",
            channel=channel,
            text=fallback(outgoing.text),
            blocks=json.dumps(blocks_of(outgoing)),
            mrkdwn="false",
            unfurl_links="false",
            unfurl_media="false",
        )
