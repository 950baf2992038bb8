"""Rule 24: every try that reached a model is counted, also one that gave no answer."""

from ..errors import Damage
from ..kernel.world import World
from ..prompt import Usage, tokens_in
from ..transcripts.facts import ModelFailed, ModelUnreached
from ..transcripts.rows import PROMPTS
from ..transcripts.transcript import Transcript
from ..turns.rows import Turn
from .prices import price_of

# The output that is charged for a call whose answer never arrived.
UNSEEN_OUTPUT_TOKENS = 500


def count_failed(world: World, turn: Turn, usage: Usage) -> None:
    if usage == Usage():
        world.emit(ModelUnreached(turn.id))
        return
    model = world.setup.home.settings.models.get(turn.asking)
    money = price_of(usage, model.prices, world.now) if model else 0
    world.emit(ModelFailed(turn.id, turn.asking, usage, money))


def count_interrupted(world: World, turn: Turn) -> None:
    """A call whose outcome will never come, as after a crash or a stop, is estimated."""
    if not turn.asking:
        return
    prompt_bytes = 0
    try:
        prompt_bytes = len(world.record(world.need(PROMPTS, turn.prompt).seq).text)
        tokens = Transcript.before(world, turn.transcript, 0).tokens(prompt_bytes)
    except Damage:
        # The Turn must still be able to end.
        tokens = tokens_in(prompt_bytes)
    count_failed(world, turn, Usage(tokens, output_tokens=UNSEEN_OUTPUT_TOKENS))
