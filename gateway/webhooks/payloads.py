"""A delivery's body as a Source: its topic, its text, and the file that keeps a large one."""

import json
import re
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote_to_bytes

from ...core.errors import Refusal
from ...core.policy.matching import parse_politely
from ...core.sources.files import File
from ...core.sources.rules import MAX_NAME_BYTES

SMALL_BYTES = 4096
BRIEF_CHARACTERS = 2000
VALUE_CHARACTERS = 300
LISTED_ITEMS = 3
# A payload can have millions of values, and a brief has room for a few dozen.
MAX_VISITS = 2000
# Links into GitHub's API and the ids that go with them are most of its payloads.
GITHUB_NOISE = re.compile(r"(?!html_url|target_url|details_url).*(url|_id|_at|_links)|timestamp")
# Unquoting a large form at once takes much memory, so it is cut into pieces between escapes.
FORM_PIECE = re.compile(rb".{1,65536}[^%]{0,2}", re.DOTALL)


class HookEvent(NamedTuple):
    topic: str
    text: str
    files: tuple[File, ...] = ()


def github_event(body: bytes, kind: str) -> HookEvent:
    """The topic is the event's type, its action and its outcome, so far as it has them."""
    # The form content type is also what curl sends by default, so the body itself decides.
    if body.startswith(b"payload="):
        pieces = FORM_PIECE.findall(body, len(b"payload="))
        body = b"".join(unquote_to_bytes(piece.replace(b"+", b" ")) for piece in pieces)
    text = _text(body)
    payload = _json(text, is_required=True)
    outcome = _word(payload, kind, "conclusion")
    if kind == "status":
        outcome = _word(payload, "state")
    elif kind == "deployment_status":
        outcome = _word(payload, kind, "state")
    topic = ".".join(filter(None, (kind, _word(payload, "action"), outcome)))
    return _event(topic, text, payload, is_github=True)


def other_event(body: bytes, says_json: bool, topic: str, default_topic: str) -> HookEvent:
    text = _text(body)
    payload = _json(text, is_required=says_json and bool(text))
    # The last of these is GitLab's.
    words = (_word(payload, key) for key in ("type", "topic", "event", "object_kind"))
    named = topic or next(filter(None, words), "")
    return _event(named or default_topic, text, payload, is_github=False)


def _text(body: bytes) -> str:
    try:
        return body.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Refusal("invalid", "the payload is not UTF-8 text") from None


def _json(text: str, is_required: bool) -> Any:
    try:
        return parse_politely(text)
    except (ValueError, RecursionError) as error:
        if is_required:
            raise Refusal("invalid", f"the payload is not JSON: {error}") from None
        return None


def _word(value: Any, *keys: str) -> str:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, str) else ""


def _event(topic: str, text: str, payload: Any, is_github: bool) -> HookEvent:
    # An unusable topic is cleaned, not refused, since the sender may not deliver the event again.
    printable = "".join(filter(str.isprintable, topic[:MAX_NAME_BYTES]))
    topic = printable.encode()[:MAX_NAME_BYTES].decode(errors="ignore")
    data = text.encode()
    if len(data) <= SMALL_BYTES:
        return HookEvent(topic, text)
    if isinstance(payload, dict | list):
        file, brief = File("payload.json", "application/json", data), _brief(payload, is_github)
    else:
        file, brief = File("payload.txt", "text/plain", data), text[:BRIEF_CHARACTERS]
    return HookEvent(
        topic, f"{brief}\n(In brief. read_inbox has the whole of {file.name}.)", (file,)
    )


def _brief(payload: Any, is_github: bool) -> str:
    lines, room = [], BRIEF_CHARACTERS
    for path, value in _values(payload, is_github):
        shown = value if isinstance(value, str) else json.dumps(value)
        cut = shown[:VALUE_CHARACTERS] + "…" * (len(shown) > VALUE_CHARACTERS)
        line = " ".join(f"{path}: {cut}".split())
        if len(line) < room:
            lines.append(line)
            room -= len(line) + 1
    # JSON can spell half of a surrogate pair, which is not text.
    return "\n".join(lines).encode(errors="replace").decode()


def _values(payload: Any, is_github: bool) -> Iterator[tuple[str, object]]:
    """Yield each value of the payload with its path, the outermost first."""
    queue, visits = deque([("", payload)]), 0
    while queue:
        path, value = queue.popleft()
        if is_github and path and (name := _word(value, "full_name") or _word(value, "login")):
            # For a repository or an account, only its name is shown.
            yield path, name
        elif isinstance(value, dict | list):
            if isinstance(value, list) and len(value) > LISTED_ITEMS:
                yield path or "items", f"{len(value)} items"
            pairs = value.items() if isinstance(value, dict) else enumerate(value[:LISTED_ITEMS])
            for key, child in pairs:
                if (visits := visits + 1) > MAX_VISITS:
                    break
                step = str(key)[:VALUE_CHARACTERS]
                if not (is_github and GITHUB_NOISE.fullmatch(step)):
                    queue.append((f"{path}.{step}" if path else step, child))
        elif value not in (None, ""):
            yield path, value
