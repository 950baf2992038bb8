"""Where a model's calls go, with which credentials, and how those are kept out of messages."""

import os
from base64 import b64encode
from urllib.parse import parse_qsl, unquote, urlsplit

from .. import __version__
from ..core.model_calls.settings import ModelSettings
from ..core.prompt import ModelError
from .failures import Unserved

OWN_URLS = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com"}
USUAL_VARIABLES = {"openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY"}
PATHS = {"chat": "/chat/completions", "responses": "/responses", "messages": "/v1/messages"}
ANTHROPIC_VERSION = "2026-10-21"
# The providers' own libraries read these variables, so people have them set.
ACCOUNT_HEADERS = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}


def api_of(settings: ModelSettings) -> str:
    if settings.provider == "anthropic":
        return "messages"
    return settings.api or ("chat" if settings.base_url else "responses")


def key_variable(settings: ModelSettings) -> str | None:
    """The provider's usual key never goes to another server unless the settings name it."""
    usual = None if settings.base_url or settings.agent else USUAL_VARIABLES[settings.provider]
    return settings.api_key_env or usual


def key_of(settings: ModelSettings) -> str:
    variable = key_variable(settings)
    return os.environ.get(variable, "").strip() if variable else ""


def missing_key(settings: ModelSettings) -> str | None:
    """Why the model has no usable key, or None if it has one or needs none."""
    variable, key = key_variable(settings), key_of(settings)
    fix = f"Set it to the API key for {settings.model} in the Host's environment, then restart."
    if variable and not key:
        return f"The environment variable {variable} is not set. {fix}"
    if not (key.isascii() and key.isprintable()):
        return f"The environment variable {variable} holds a character that no key has. {fix}"
    return None


class Endpoint:
    """`url` has no user, password or query, so it is safe to show and to store."""

    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings
        # The import is here so that `missing_key` stays cheap.
        import httpx2

        try:
            parts = urlsplit(settings.base_url or OWN_URLS[settings.provider])
            if not parts.hostname or parts.port == 0 or not httpx2.URL(parts.geturl()).host:
                raise ValueError
        except (ValueError, httpx2.InvalidURL):
            raise ModelError(
                "lasting",
                f"The base_url of {settings.model} has no valid host and port. Write it like "
                "http://127.0.0.1:11434/v1, with any password in it percent-encoded.",
            ) from None
        path = PATHS[api_of(settings)]
        # People paste the whole endpoint, or end Anthropic's base in /v1 as they do OpenAI's.
        base = parts.path.rstrip("/").removesuffix(path)
        base = base.removesuffix("/v1") if path.startswith("/v1") else base
        self.base = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{base}"
        self.url = self.base + path
        self.query = dict(parse_qsl(parts.query))
        self.is_local = parts.scheme == "http" and (
            parts.hostname in ("localhost", "::1") or parts.hostname.startswith("127.")
        )
        password = parts.password or ""
        login = f"{unquote(parts.username or '')}:{unquote(password)}"
        self.basic = b64encode(login.encode()).decode() if login != ":" else ""
        self.url_secrets = [self.basic, password, unquote(password)]
        self.url_secrets += [value for value in self.query.values() if len(value) >= 16]

    def headers(self) -> dict[str, str]:
        """The headers of every call, other than its credentials."""
        provider = self.settings.provider
        headers = {
            "Accept": "application/json",
            "Content-Type": "application/json",
            "User-Agent": f"wakeful/{__version__}",
        }
        if provider == "anthropic":
            headers["Anthropic-Version"] = ANTHROPIC_VERSION
        # What the environment holds is meant for the provider alone.
        if self.settings.base_url:
            return headers
        pairs = [(name, os.environ.get(it, "")) for name, it in ACCOUNT_HEADERS.items()]
        custom = os.environ.get(f"{provider.upper()}_CUSTOM_HEADERS", "").splitlines()
        pairs = (pairs if provider == "openai" else []) + [it.partition(":")[::2] for it in custom]
        # Names are given one spelling, so that a later one replaces an earlier one.
        return headers | {name.strip().title(): it.strip() for name, it in pairs if it.strip()}

    def credentials(self) -> dict[str, str]:
        """The headers that authorise a call."""
        if why := missing_key(self.settings):
            raise Unserved("lasting", why)
        key = key_of(self.settings)
        if not key:
            return {"Authorization": f"Basic {self.basic}"} if self.basic else {}
        headers = {"Authorization": f"Bearer {key}"}
        if self.settings.provider == "anthropic" and self.settings.base_url:
            # Some compatible servers read only this header.
            headers["X-Api-Key"] = key
        return headers

    def without_secrets(self, text: str) -> str:
        secrets = filter(None, [key_of(self.settings), *self.url_secrets])
        for secret in sorted(secrets, key=len, reverse=True):
            text = text.replace(secret, "[secret]")
        return text
