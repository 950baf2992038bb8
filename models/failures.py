"""What a server's error means: try again, shorten the prompt, or tell a person."""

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
REFUSED = re.compile(
    r"invalid|authentication|permission|not_found|policy|content_filter|image|mismatch|bad_?request",
    re.IGNORECASE,
)
STALE_OPAQUE = re.compile(r"signature|thinking.{0,3}block|encrypted.content", re.IGNORECASE)
FIXES = {
    401: "Check the key, and that `api_key_env` names its variable.",
    404: "Check `model` and `base_url`, which for Chat Completions usually ends in /v1.",
}


class StaleOpaque(ModelError):
    """The server no longer accepts reasoning that it wrote earlier."""


def ended_early() -> ModelError:
    return ModelError("passing", "the answer ended before it was complete")


def filtered() -> ModelError:
    return ModelError("lasting", "the provider's content filter stopped the answer")


def reported(body: object, status: int = 0, retry_after_seconds: float = 0) -> ModelError:
    """The error in a response's body or, with no status, in an event of its stream."""
    error = _error_in(body)
    kind = " ".join(dict.fromkeys(str(error[k]) for k in ("type", "code") if error.get(k)))
    said = str(error.get("message") or (encode(error).decode() if error else ""))
    if isinstance(metadata := error.get("metadata"), dict) and metadata.get("raw"):
        said += f": {metadata['raw']}"  # OpenRouter keeps the real provider's words here
    cause = f"HTTP {status}" if status else "error in the answer"
    cause += (f" ({kind})" if kind else "") + (f": {said}" if said else "")
    if not status and re.fullmatch(r"[45]\d\d", code := str(error.get("code"))):
        status = int(code)
    trouble = _trouble(status, kind, cause)
    if trouble == "lasting" and status == 400 and STALE_OPAQUE.search(cause):
        return StaleOpaque(trouble, cause)
    if 300 <= status < 400:
        cause += " (a redirect, which is not followed: set `base_url` to where it leads)"
    elif status in FIXES:
        cause = f"{cause.rstrip('.')}. {FIXES[status]}"
    return ModelError(trouble, cause, retry_after_seconds)


def _error_in(body: object) -> Json:
    if isinstance(body, list) and body:
        return _error_in(body[0])
    if isinstance(body, dict):
        return _error_in(body["error"]) if body.get("error") else body
    return {"message": str(body)} if body else {}


def _trouble(status: int, kind: str, cause: str) -> Trouble:
    if SPENT.search(cause):
        return "lasting"
    if status == 413 or OVERFLOW.search(cause):
        return "overflow"
    if status:
        return "passing" if status in (408, 409, 429) or status >= 500 else "lasting"
    return "lasting" if REFUSED.search(kind) else "passing"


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
