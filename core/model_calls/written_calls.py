"""Whether a model wrote a tool call as text, in whatever notation it was trained on."""

import re
from collections.abc import Sequence

from msgspec import DecodeError, json

from ..prompt import ToolSchema

_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)
_ONLY_CODE = re.compile(r"```[\w-]*\n((?:(?!```).)*)```|`([^`\n]*)`", re.DOTALL)
# A tag that opens a call, with no prose after it.
_TAG = re.compile(
    r"[<\[][|/\w: ]{0,12}(?:tool|function).?calls?\b[^\w\s]{0,3}[>\]](?: *(?:[\n{<\[]|\Z)|\w)",
    re.IGNORECASE,
)
_LABEL = re.compile(r"\A\w{1,40}:?\s*(?=\{)")
_NAME = r"([\w.-]{1,80})"
# Each finds a name where a call would have it.
_NOTATIONS = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        rf"""["'](?:name|tool|function|action|tool_name)["']\s*:\s*["']{_NAME}["']\s*[,}}]""",
        rf"""<(?:function|invoke|tool)\b[^<>\n]{{0,12}}=\s*["']?{_NAME}""",
        rf"""\b{_NAME}["']?[ :>(\n]{{0,3}}\{{\s*["}}]""",
        rf"""^[ \t\[]{{0,8}}{_NAME}\(\s*(?:\w+\s*[=:]|["']|\)\]?\s*$)""",
    )
]


def is_written_call(text: str, tools: Sequence[ToolSchema]) -> bool:
    """Code beside prose is a quotation, and is left alone."""
    if "`" in text:
        only = _ONLY_CODE.fullmatch(text)
        text = (only[1] or only[2] or "").strip() if only else _CODE.sub("", text)
    if "_" in text[:80] and len(text) < 100:
        # A name that is also a word, such as `merge`, may be a real answer.
        bare = text.strip(" .[]<>*")
        if any(tool.name == bare for tool in tools):
            return True
    if not ("{" in text or "<" in text or "[" in text or "(" in text):
        return False
    names = {tool.name for tool in tools}
    return (
        bool(_TAG.search(text))
        or any(
            found.removeprefix("functions.") in names
            for notation in _NOTATIONS
            for found in notation.findall(text)
        )
        or _is_arguments(text, tools)
    )


def _is_arguments(text: str, tools: Sequence[ToolSchema]) -> bool:
    """Whether it is the arguments of one of the tools, after at most one word."""
    try:
        given = json.decode(_LABEL.sub("", text), type=dict[str, object]).keys()
    except (DecodeError, RecursionError):
        return False
    # One key, such as `text` or `id`, is as likely a real answer.
    return len(given) > 1 and any(
        (required := set(tool.parameters.get("required") or ()))
        and required <= given <= set(tool.parameters.get("properties") or ())
        for tool in tools
    )
