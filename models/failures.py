"""What a server's error means: wait, try again, change the request, or tell a person."""

import math
import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz

from ..core.prompt import ModelError, Trouble
from .wire import Json, encode

OVERFLOW = re.compile(
    r"context.(length|window|size).{0,20}exceed"  # OpenAI's code, llama.cpp in mid-answer
    r"|exceed.{0,40}context.(length|window|size|limit)"  # Responses, llama.cpp, Ollama
    r"|maximum (context|prompt|model) length"  # OpenAI, vLLM, OpenRouter, xAI
    r"|(prompt|input) (is )?too long"  # Anthropic, Bedrock, Ollama
    r"|(greater|longer|larger) than.{0,30}context (length|size)|context length (is|of) only"
    r"|input token count.{0,30}exceeds"  # Gemini
    r"|reduce the length of the messages|exceeded model token limit"  # Groq, Moonshot
    r"|request.too.large",  # more than a request may hold, or than a whole minute's tokens
    re.IGNORECASE,
)
SPENT = re.compile(
    r"insufficient.(quota|credit|balance|funds)|credit.balance|billing_(error|hard_limit|not)"
    r"|spend(ing)?.limit|budget.{0,10}exceeded",
    re.IGNORECASE,
)
FILTERED = re.compile(
    r"content.(filter|policy|management)|(usage|safety).polic|\bflagged|data_inspection",
    re.IGNORECASE,
)
# The model wrote a call that the server could not read. Another try may well pass.
GARBLED = re.compile(
    r"tool_use_failed|output_parse_failed|error parsing tool call|malformed.function.call",
    re.IGNORECASE,
)
# Gemini and xAI answer a wrong key with 400.
WRONG_KEY = re.compile(
    r"api.key.{0,3}(not valid|invalid)|(invalid|incorrect).api.key", re.IGNORECASE
)
NO_IMAGES = re.compile(r"support.{0,10}image|image.{0,20}not supported", re.IGNORECASE)
OVERLOADED = re.compile("overloaded", re.IGNORECASE)
# A phrase is the request's own if this much before or after it is in the request too.
ECHO_CHARACTERS = 6
MAX_READ_CHARACTERS = 4000
# An error in a stream has no status, so its type stands for one.
STATUS_OF_KIND = {
    401: re.compile("authentication|permission|not_found", re.IGNORECASE),
    429: re.compile("rate.?limit|overload|unavailable", re.IGNORECASE),
    400: re.compile("invalid|image|mismatch|bad_?request", re.IGNORECASE),
}
FIXES = {
    401: "Check the key, and that `api_key_env` names its variable.",
    404: "Check `model` and `base_url`, which for Chat Completions usually ends in /v1.",
}


class Unserved(ModelError):
    """No model worked on the request, so it cost nothing."""

    # This marks a bare 500, which is also how a chat template refuses a form of history.
    is_crash = False


class Garbled(ModelError):
    """The server threw away what the model wrote."""


def ended_early() -> ModelError:
    return ModelError("passing", "the answer ended before it was complete")


def refused(why: str | None = None) -> ModelError:
    said = f": {why.strip()}" if why and why.strip() else ""
    return ModelError("refused", f"the model or its content filter refused to answer{said}")


def reported(
    body: object, status: int = 0, retry_after_seconds: float = 0, request: bytes = b""
) -> ModelError:
    """The error in a response's body or, with no status, in an event of its stream."""
    error = _error_in(body)
    kind = " ".join(dict.fromkeys(str(error[k]) for k in ("type", "code") if error.get(k)))
    said = str(error.get("message") or (encode(error).decode() if error else ""))
    if isinstance(metadata := error.get("metadata"), dict) and metadata.get("raw"):
        # OpenRouter puts the real provider's message here.
        said += f": {metadata['raw']}"
    cause = f"HTTP {status}" if status else "error in the answer"
    cause += (f" ({kind})" if kind else "") + (f": {said}" if said else "")
    if not status and re.fullmatch(r"[45]\d\d", code := str(error.get("code"))):
        status = int(code)
    if "failed_generation" in error or GARBLED.search(cause):
        return Garbled("passing", cause)
    meant = status or next((n for n, kinds in STATUS_OF_KIND.items() if kinds.search(kind)), 0)
    trouble = _trouble(meant, _without_echoes(cause, request), retry_after_seconds)
    if 300 <= status < 400:
        cause += " (a redirect, which is not followed: set `base_url` to where it leads)"
    elif status in FIXES:
        cause = f"{cause.rstrip('.')}. {FIXES[status]}"
    failure = Unserved(trouble, cause, retry_after_seconds)
    failure.is_crash = status == 500 and trouble == "passing"
    return failure


def _without_echoes(cause: str, request: bytes) -> str:
    """A server may quote the request, and what a person or a model wrote there is no verdict."""

    def unless_quoted(found: re.Match[str]) -> str:
        start, end = found.span()
        around = cause[max(start - ECHO_CHARACTERS, 0) : end], cause[start : end + ECHO_CHARACTERS]
        is_quoted = any(it != found[0] and encode(it)[1:-1] in request for it in around)
        return "" if is_quoted else found[0]

    cause = cause[:MAX_READ_CHARACTERS]
    for pattern in (SPENT, OVERFLOW, FILTERED, WRONG_KEY, OVERLOADED):
        cause = pattern.sub(unless_quoted, cause)
    return cause


def _error_in(body: object) -> Json:
    if isinstance(body, list) and body:
        return _error_in(body[0])
    if isinstance(body, dict):
        return _error_in(body["error"]) if body.get("error") else body
    return {"message": str(body)} if body else {}


def _trouble(status: int, cause: str, wait_seconds: float) -> Trouble:
    if status == 402 or SPENT.search(cause):
        return "spent"
    if status == 413 or OVERFLOW.search(cause):
        return "overflow"
    if wait_seconds or status in (429, 503, 529) or OVERLOADED.search(cause):
        return "busy"
    if status < 500 and FILTERED.search(cause):
        return "refused"
    if WRONG_KEY.search(cause):
        return "lasting"
    if status in (400, 415, 422) or NO_IMAGES.search(cause):
        return "rejected"
    return "passing" if status in (0, 408, 409) or status >= 500 else "lasting"


def retry_after_seconds(headers: Mapping[str, str]) -> float:
    for name, unit_seconds in (("retry-after-ms", 0.001), ("retry-after", 1)):
        value = headers.get(name, "")
        try:
            seconds = float(value) * unit_seconds
        except ValueError:
            date = parsedate_tz(value)
            seconds = mktime_tz(date) - time.time() if date and date[0] < 10_000 else 0
        if 0 < seconds < math.inf:
            return seconds
    return 0
