"""Slack's Web API: one try of each call, and what its failure means."""

from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from yarl import URL

from ....core.channels.settings import MAX_FILE_BYTES
from ....core.sources.files import File
from ....tools.web.bodies import read_up_to
from ..base import Trouble

BASE_URL = "https://slack.com/api"
TIMEOUT = aiohttp.ClientTimeout(sock_connect=10, sock_read=30)

_BAD_TOKEN = {"invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive"}
_PASSING = {"ratelimited", "rate_limited", "service_unavailable"}
# Slack says of these that part of the call may have succeeded.
_UNKNOWN = {"internal_error", "fatal_error", "request_timeout"}
_ADVICE = {
    "not_in_channel": "invite the bot to the channel",
    "not_allowed_token_type": "`token_env` is for the xoxb- token, `app_token_env` for the xapp-",
} | dict.fromkeys(_BAD_TOKEN, "copy the token again from the app's settings")
_NETWORK = aiohttp.ClientError, TimeoutError


class Api:
    """A client of Slack's Web API. It must be made on the event loop."""

    def __init__(self, token: str, base_url: str | None) -> None:
        self._token, self._url = token, (base_url or BASE_URL).rstrip("/")
        # Connections are not reused: a dead one would leave an unsent message `unknown`.
        connector = aiohttp.TCPConnector(force_close=True)
        self.session = aiohttp.ClientSession(connector=connector, timeout=TIMEOUT, trust_env=True)
        # The library's own retry could post a message twice.
        self._client = AsyncWebClient(base_url=self._url, session=self.session, retry_handlers=[])
        # The channel of each person's direct messages.
        self._directs: dict[str, str] = {}
        self.scopes: set[str] | None = None

    async def call(self, method: str, /, token: str = "", **arguments: object) -> Any:
        headers = {"Authorization": f"Bearer {token or self._token}"}
        try:
            answer = await self._client.api_call(method, data=arguments, headers=headers)
        except SlackApiError as error:
            raise _refused(method, error.response) from None
        except _NETWORK as error:
            raise self.lost(error) from None
        if scopes := answer.headers.get("x-oauth-scopes"):
            self.scopes = {scope.strip() for scope in scopes.split(",")}
        return answer.data

    async def prepare(self, method: str, /, **arguments: object) -> Any:
        """Make a call that has no visible effect, and so is safe to repeat."""
        try:
            return await self.call(method, "", **arguments)
        except Trouble as trouble:
            raise (
                Trouble("passing", str(trouble)) if trouble.kind == "unknown" else trouble
            ) from None

    def lost(self, error: Exception) -> Trouble:
        if isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
            return Trouble("passing", f"no connection to {self._url} ({type(error).__name__})")
        return Trouble("unknown", f"{self._url} did not answer ({type(error).__name__})")

    async def channel_of(self, chat: str) -> str:
        if not chat.startswith(("U", "W")):
            return chat
        if chat not in self._directs:
            opened = await self.prepare("conversations.open", users=chat)
            self._directs[chat] = opened["channel"]["id"]
        return self._directs[chat]

    async def upload(self, file: File) -> str:
        """Upload a file and give its id. No one sees it until the upload is completed."""
        place = await self.prepare(
            "files.getUploadURLExternal", filename=file.name, length=len(file.data)
        )
        try:
            async with self.session.post(place["upload_url"], data=file.data) as response:
                response.raise_for_status()
        except _NETWORK as error:
            raise Trouble("passing", f"the upload failed ({type(error).__name__})") from None
        return str(place["file_id"])

    async def download(self, address: str) -> bytes:
        url = URL(address)
        is_slacks = url.scheme == "https" and (url.host or "").endswith(".slack.com")
        if not (is_slacks or (url.absolute and url.origin() == URL(self._url).origin())):
            raise Trouble("failed", "it is kept outside Slack")
        headers = {"Authorization": f"Bearer {self._token}"}
        try:
            async with self.session.get(url, headers=headers, allow_redirects=False) as response:
                if response.status == 429 or response.status >= 500:
                    raise Trouble("passing", f"Slack answered {response.status}")
                if response.status != 200:
                    raise Trouble("failed", "Slack refused it; the app needs `files:read`")
                return await read_up_to(response, MAX_FILE_BYTES + 1)
        except _NETWORK as error:
            raise self.lost(error) from None


def _refused(method: str, response: Any) -> Trouble:
    data = getattr(response, "data", None)
    data = data if isinstance(data, dict) else {}
    code, status = str(data.get("error", "")), getattr(response, "status_code", 0)
    advice = _ADVICE.get(code, "")
    if code == "missing_scope":
        advice = f"add the scope {data.get('needed')} and reinstall the app"
    said = f"Slack answered {method} with {code or status}" + (f"; {advice}" if advice else "")
    if status == 429 or code in _PASSING | _BAD_TOKEN:
        wait = response.headers.get("Retry-After", "")
        return Trouble("passing", said, int(wait) if wait.isdecimal() else 0)
    is_definite = 400 <= status < 500 or (status == 200 and code and code not in _UNKNOWN)
    return Trouble("failed" if is_definite else "unknown", said)
