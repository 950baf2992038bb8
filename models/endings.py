"""What the reason that a server gives for the end of an answer means."""

from msgspec.structs import replace

from ..core.prompt import Answer, ModelError
from .failures import GARBLED, ended_early, refused

WHOLE = {
    "stop",
    "stop_sequence",
    "end_turn",
    "end",
    "eos",
    "eos_token",
    "normal",
    "complete",
    "completed",
    "finished",
    "done",
    "tool_calls",
    "tool_call",
    "tool_use",
    "function_call",
}
CUT = {"length", "max_tokens", "max_output_tokens", "model_length"}
BROKEN_OFF = {"", "error", "abort", "network_error", "insufficient_system_resource"}
FILTERED = {
    "refusal",
    "content_filter",
    "content_filtered",
    "guardrail_intervened",
    "safety",
    "sensitive",
    "recitation",
    "prohibited_content",
    "blocklist",
    "spii",
}
UNREADABLE_CALL = "its tool call was malformed, so the server could not read it"


def ended(answer: Answer, reason: str, explanation: str | None = None) -> Answer:
    """Mark the answer if it is cut or flawed. Raises ModelError if it is no answer at all."""
    word, _, detail = reason.lower().partition(":")
    if word in WHOLE:
        return answer
    if word in CUT:
        return replace(answer, cut=True)
    if word in BROKEN_OFF:
        raise ended_early()
    if word in FILTERED:
        raise refused(explanation or detail or answer.text)
    if word == "model_context_window_exceeded":
        raise ModelError("overflow", "the context window filled up during the answer")
    if GARBLED.search(reason):
        return replace(answer, flaw=UNREADABLE_CALL)
    return replace(answer, flaw=f"the server ended it early, for the reason {reason[:80]!r}")
