"""What a step sends to its model: the transcript, a request to summarise it, or only its input."""

from msgspec.structs import replace

from ..prompt import EntriesSoFar, Input, ModelRequest, Prompt
from ..settings.setup import window_tokens
from ..turns.effects import AskModel
from . import compaction
from .compaction import CompactionPlan
from .transcript import SET_ASIDE, Transcript

PROBE = ModelRequest(Prompt(""), (Input("Answer with the word OK."),))


def next_request(transcript: Transcript, order: AskModel) -> ModelRequest | CompactionPlan:
    turn, kit = order.turn, order.kit
    if order.sending == "probe":
        return PROBE
    if order.sending == "input":
        entries = Input(SET_ASIDE), *(item.entry for item in transcript.open_input(turn))
        return ModelRequest(kit.prompt, entries, tries=order.rounds)
    window = window_tokens(order.home, turn.bot, turn.role)
    if plan := compaction.plan(transcript, turn, kit.size_bytes, window, order.overflowed):
        return replace(plan, request=replace(plan.request, tries=order.rounds))
    return ModelRequest(
        kit.prompt, EntriesSoFar(transcript.entries), memo=transcript.memo, tries=order.rounds
    )
