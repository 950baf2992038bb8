"""The commands' client of the HTTP API. It imports little, so that a command starts quickly."""

import json
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from ..core.errors import Mistake, Refusal

Json = dict[str, Any]

TIMEOUT_SECONDS = 60


class Unreachable(Mistake):
    pass


def path(*parts: str) -> str:
    """`/v1/…`, with each part kept as one."""
    return "/v1/" + "/".join(quote(part, safe="", errors="replace") for part in parts)


class Client:
    def __init__(self, home: Path) -> None:
        self.home = home

    def get(self, where: str, **query: object) -> Json:
        with self.request("GET", where, query) as response:
            answer: Json = json.load(response)
        return answer

    def post(self, where: str, key: str | None = None, /, **body: object) -> Json:
        """A field that is None is sent as null."""
        headers = {"Content-Type": "application/json"}
        headers |= {"Idempotency-Key": quote(key, safe=" /:@+=")} if key else {}
        encoded = json.dumps(body, ensure_ascii=False).encode(errors="surrogateescape")
        with self.request("POST", where, {}, encoded, headers) as response:
            answer: Json = json.load(response)
        return answer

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
        url = urlsplit(self._setting("WAKEFUL_URL", "url"))
        headers = {"Authorization": f"Bearer {self._setting('WAKEFUL_TOKEN', 'token')}"} | (
            headers or {}
        )
        given = {
            k: str(v).lower() if isinstance(v, bool) else v
            for k, v in query.items()
            if v is not None
        }
        target = (
            url.path.rstrip("/")
            + where
            + ("?" + urlencode(given, errors="replace") if given else "")
        )
        kind = HTTPSConnection if url.scheme == "https" else HTTPConnection
        try:
            with closing(kind(url.netloc, timeout=TIMEOUT_SECONDS)) as connection:
                connection.request(method, target, body, headers)
                response = connection.getresponse()
                if response.status >= 400:
                    raise _refusal(response)
                yield response
        except ConnectionRefusedError:
            raise Unreachable(f"no Host answers at {url.geturl()}; {self._advice()}") from None
        except (OSError, HTTPException) as error:
            unknown = "; it may or may not have been done" if method == "POST" else ""
            raise Unreachable(f"lost the Host at {url.geturl()} ({error}){unknown}") from None

    def _setting(self, variable: str, file: str) -> str:
        try:
            return (os.environ.get(variable) or (self.home / "data" / file).read_text()).strip()
        except FileNotFoundError:
            if file == "token":
                raise Mistake("this Host's token is not in its home; set WAKEFUL_TOKEN") from None
            raise Unreachable(f"no Host has run on {self.home}; {self._advice()}") from None

    def _advice(self) -> str:
        return f"start one with `wakeful serve --home {self.home}`"


def _refusal(response: HTTPResponse) -> Mistake:
    try:
        error = json.load(response)["error"]
        return Refusal(error["code"], error["message"], error.get("current"))
    except (ValueError, KeyError, TypeError):
        return Unreachable(f"the answer was {response.status} {response.reason}, and not Wakeful's")
