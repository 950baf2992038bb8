"""The one-time links and the signed-in browsers. They are kept beside the journal, not in it."""

import hmac
import secrets
from contextlib import suppress

from msgspec import DecodeError, Struct, field, json

from ..core.errors import Refusal
from ..core.kernel.times import DAY_SECONDS
from ..tools import atomic_files
from .site import Site

LINK_SECONDS = 600
BROWSER_SECONDS = 30 * DAY_SECONDS
MAX_KEPT = 200


class _Kept(Struct):
    # Browsers do not keep cookies apart by port, so each home's cookie has a name of its own.
    cookie: str = field(default_factory=lambda: f"wakeful_{secrets.token_hex(4)}")
    # When each link and each browser's sign-in expires, by the digest of its secret.
    links: dict[str, float] = {}
    browsers: dict[str, float] = {}


class SignIns:
    """The file of sign-ins. Use it on the loop, with no `await` between reading and changing it."""

    def __init__(self, site: Site) -> None:
        self._token = site.token.encode()
        self._now = site.actors.now()
        self._path = site.home.data / "console" / "sign-ins.json"
        self._kept = _Kept()
        # A missing or damaged file is treated as empty, which costs only a new login.
        with suppress(FileNotFoundError, DecodeError):
            self._kept = json.decode(self._path.read_bytes(), type=_Kept)

    @property
    def cookie_name(self) -> str:
        return self._kept.cookie

    def new_link(self) -> str:
        return self._issue(self._kept.links, "link", LINK_SECONDS)

    def has_link(self, code: str) -> bool:
        return self._kept.links.get(self._digest(f"link/{code}"), 0) > self._now

    def spend_link(self, code: str) -> str:
        """Use up a link, and give the secret for the browser's cookie."""
        del self._kept.links[self._digest(f"link/{code}")]
        return self._issue(self._kept.browsers, "browser", BROWSER_SECONDS)

    def has_browser(self, secret: str) -> bool:
        return self._kept.browsers.get(self._digest(f"browser/{secret}"), 0) > self._now

    def sign_out(self, secret: str) -> None:
        self._kept.browsers.pop(self._digest(f"browser/{secret}"), None)
        self._save()

    def proof(self, secret: str) -> str:
        """Give the CSRF token for that browser's forms, which no other site can know."""
        return self._digest(f"form/{secret}")

    def path_key(self, secret: str) -> str:
        """Give the secret part of the only path to which that browser sends its cookie."""
        return self._digest(f"path/{secret}")[:24]

    def _issue(self, ends: dict[str, float], kind: str, seconds: float) -> str:
        secret = secrets.token_hex(20)
        ends[self._digest(f"{kind}/{secret}")] = self._now + seconds
        for oldest in list(ends)[:-MAX_KEPT]:
            del ends[oldest]
        self._save()
        return secret

    def _digest(self, secret: str) -> str:
        """Hash a secret with the Host's token, so that a new token signs every browser out."""
        return hmac.new(self._token, secret.encode(errors="replace"), "sha256").hexdigest()

    def _save(self) -> None:
        try:
            atomic_files.replace(self._path, json.encode(self._kept))
        except OSError as error:
            message = f"cannot write data/console/{self._path.name}: {atomic_files.why(error)}"
            raise Refusal("unavailable", message) from None
