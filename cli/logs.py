"""The Host's log: text or JSON, on standard error, with every configured secret blanked."""

import json
import logging
import os
import re
import sys
import threading
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote, unquote

from ..config.secret_variables import variables_in
from ..core.errors import Mistake
from ..core.settings.home import Home
from ..models.endpoint import key_variable
from .output import safe

log = logging.getLogger(__name__)

BLANK = "[secret]"
# A shorter secret, such as a local server's `x`, is blanked only as a whole word.
LONG_SECRET = 8
_URL_PASSWORD = re.compile(r"(://[^/\s:@]*:)[^/\s]+@")


def secrets_of(home: Home) -> Iterator[str]:
    names = {"WAKEFUL_TOKEN", *variables_in(home.settings), *variables_in(home.profiles)}
    names.update(filter(None, map(key_variable, home.settings.models.values())))
    return (os.environ.get(name, "") for name in names)


class Formatter(logging.Formatter):
    def __init__(self, home: Home) -> None:
        super().__init__()
        self._forms: set[str] = set()
        self._secrets: re.Pattern[str] | None = None
        self.configure(home)

    def configure(self, home: Home) -> None:
        """Take up the home's settings.

        Earlier secrets stay hidden even if they are no longer named.
        """
        self._is_json = home.settings.log_format == "json"
        self.hide(*secrets_of(home))

    def hide(self, *secrets: str) -> None:
        for secret in filter(None, map(str.strip, secrets)):
            raw = secret.encode(errors="surrogateescape")
            escaped = repr(secret)[1:-1], repr(raw)[2:-1], json.dumps(secret)[1:-1]
            self._forms.update((secret, quote(raw), quote(raw, safe=""), unquote(secret), *escaped))
        patterns = [
            re.escape(form) if len(form) >= LONG_SECRET else rf"(?<!\w){re.escape(form)}(?!\w)"
            for form in sorted(self._forms, key=len, reverse=True)
        ]
        self._secrets = re.compile("|".join(patterns)) if patterns else None

    def _blank(self, text: str) -> str:
        text = self._secrets.sub(BLANK, text) if self._secrets else text
        return _URL_PASSWORD.sub(rf"\1{BLANK}@", text)

    def format(self, record: logging.LogRecord) -> str:
        message, trace = record.getMessage(), ""
        if record.exc_info and isinstance(error := record.exc_info[1], Mistake):
            # The error's message says all that a person needs, so it gets no traceback.
            message += f": {error}"
        elif record.exc_info:
            trace = self._blank(self.formatException(record.exc_info))
        message = self._blank(message)
        fields: dict[str, Any] = getattr(record, "fields", {})
        at = datetime.fromtimestamp(getattr(record, "at", record.created), UTC)
        time = at.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        if self._is_json:
            head = {"time": time, "level": record.levelname, "logger": record.name}
            tail = {"traceback": trace} if trace else {}
            return json.dumps(head | {"message": message} | fields | tail)
        pairs = (f"{name}={value}" for name, value in fields.items())
        line = " ".join([time, record.levelname, message, *pairs])
        # Later lines are indented, so that no text can pass for a log line of its own.
        return safe(f"{line}\n{trace}".rstrip()).replace("\n", "\n  ")


class _LogHandler(logging.StreamHandler[Any]):
    def filter(self, record: logging.LogRecord) -> bool:
        """Below WARNING, HTTP and chat libraries log URLs with tokens, and whole messages.

        Some set their own level from a variable, so the root's level is not enough.
        """
        return record.levelno >= logging.WARNING or record.name.partition(".")[0] == "wakeful"

    def handleError(self, record: logging.LogRecord) -> None:
        """Report a logging error without the record's arguments, which may hold secrets."""
        if not isinstance(sys.exception(), OSError):
            log.error("%s:%d could not be logged", record.pathname, record.lineno)


def start_logging(home: Home) -> Formatter:
    formatter, handler = Formatter(home), _LogHandler()
    handler.setFormatter(formatter)
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("wakeful").setLevel(logging.INFO)
    logging.captureWarnings(True)
    sys.excepthook = lambda _, error, __: _uncaught(error)
    threading.excepthook = lambda found: _uncaught(found.exc_value)
    sys.unraisablehook = lambda found: _uncaught(found.exc_value)
    return formatter


def _uncaught(error: BaseException | None) -> None:
    log.error("an error was not caught", exc_info=error)
