"""The commands' client of the HTTP API. It imports little, so that a command starts quickly."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, quote, urlencode, urlsplit

from ..core.errors import Mistake, Refusal
from .command import only_bot
from .environment_file import read_environment

Json = dict[str, Any]

TIMEOUT_SECONDS = 60


class Unreachable(Mistake):
    pass


class Lost(Unreachable):
    """The connection broke, and the request may or may not have reached the Host."""


def path(*parts: str) -> str:
    """Build a path under `/v1/`, quoting each part so that it stays one segment."""
    return "/v1/" + "/".join(quote(part, safe="", errors="replace") for part in parts)


class Client:
    def __init__(self, home: Path, environ: Mapping[str, str] = os.environ) -> None:
        self.home = home
        self._environ = environ
        # For a request whose answer takes longer than most.
        self.timeout_seconds: float | None = None

    def bot(self, name: str | None) -> str:
        """The bot that was named, or else the only one."""
        if name is not None:
            return name
        return only_bot(bot["name"] for bot in self.get(path("bots"), limit=11)["items"])

    def get(self, where: str, **query: object) -> Json:
        with self.request("GET", where, query) as response:
            return _answer(response)

    def post(self, where: str, key: str | None = None, /, **body: object) -> Json:
        """A field that is None is sent as null."""
        headers = {"Content-Type": "application/json"}
        headers |= {"Idempotency-Key": quote(os.fsencode(key), safe=" /:@+=")} if key else {}
        encoded = json.dumps(body, ensure_ascii=False).encode(errors="surrogateescape")
        with self.request("POST", where, query={}, body=encoded, headers=headers) as response:
            return _answer(response)

    def items(self, where: str, **query: object) -> Iterator[Json]:
        """Every item of a list, a page at a time."""
        query = {"limit": 1000} | query
        while True:
            page = self.get(where, **query)
            yield from page["items"]
            if page["next"] is None:
                return
            query["after"] = page["next"]

    @contextmanager
    def request(
        self,
        method: str,
        where: str,
        query: dict[str, object],
        body: bytes | None = None,
        headers: dict[str, str] | None = None,
    ) -> Iterator[HTTPResponse]:
        """Raises Refusal for an error answer. A query parameter that is None is left out."""
        url = self._url()
        headers = {"Authorization": f"Bearer {self._token()}"} | (headers or {})
        given = {
            k: str(v).lower() if isinstance(v, bool) else v
            for k, v in query.items()
            if v is not None
        }
        target = f"{url.path.rstrip('/')}{where}?{urlencode(given, errors='replace')}".rstrip("?")
        kind = HTTPSConnection if url.scheme == "https" else HTTPConnection
        try:
            connection = kind(url.netloc, timeout=TIMEOUT_SECONDS)
            connection.connect()
            if self.timeout_seconds:
                connection.sock.settimeout(self.timeout_seconds)
        except (OSError, HTTPException) as error:
            why = "" if isinstance(error, ConnectionRefusedError) else f" ({error})"
            raise Unreachable(f"no Host answers at {url.geturl()}{why}; {self._advice()}") from None
        try:
            with closing(connection):
                connection.request(method, target, body, headers)
                response = connection.getresponse()
                if response.status >= 400:
                    raise _refusal(response)
                yield response
        except (OSError, HTTPException) as error:
            unknown = "; it may or may not have been done" if method == "POST" else ""
            raise Lost(f"lost the Host at {url.geturl()} ({error}){unknown}") from None

    def _url(self) -> SplitResult:
        text = self._setting("WAKEFUL_URL", "url")
        with suppress(ValueError):
            url = urlsplit(text)
            if (
                url.scheme in ("http", "https")
                and url.hostname
                and url.port != 0
                and text.isascii()
            ):
                return url
        raise Mistake(f"the Host's address {text!r} (WAKEFUL_URL) is not like http://HOST:PORT")

    def _token(self) -> str:
        token = self._setting("WAKEFUL_TOKEN", "token")
        if not (token.isascii() and token.isprintable()):
            raise Mistake("the token must be one line of ASCII; check WAKEFUL_TOKEN")
        return token

    def _setting(self, variable: str, file: str) -> str:
        given = self._environ.get(variable)
        # A script whose own token is missing must not act as the owner, or on another Host.
        if given is not None and not given.strip():
            raise Mistake(f"{variable} is empty; give it a value, or unset it to use the home's")
        if not given and file == "token":
            given = read_environment(self.home).get(variable)
        try:
            return (given or (self.home / "data" / file).read_text()).strip()
        except FileNotFoundError:
            if file == "token":
                raise Mistake("this Host's token is not in its home; set WAKEFUL_TOKEN") from None
            raise Unreachable(f"no Host has run on {self.home}; {self._advice()}") from None

    def _advice(self) -> str:
        if self._environ.get("WAKEFUL_URL"):
            return "start it with `wakeful serve`, or correct WAKEFUL_URL"
        from ..config.home import command_for

        if not self.home.exists():
            init = command_for(self.home, "init")
            return f"there is no such folder, so run `{init}`, or name your home with --home"
        return f"start one with `{command_for(self.home, 'serve')}`"


def _answer(response: HTTPResponse) -> Json:
    try:
        answer: Json = json.load(response)
    except ValueError:
        raise _foreign(response) from None
    return answer


def _refusal(response: HTTPResponse) -> Mistake:
    try:
        error = _answer(response)["error"]
        return Refusal(error["code"], error["message"], error.get("current"))
    except (KeyError, TypeError):
        return _foreign(response)


def _foreign(response: HTTPResponse) -> Lost:
    return Lost(f"the answer was {response.status} {response.reason}, and not Wakeful's")
