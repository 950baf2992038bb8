"""Turning a voice note into words, within the bot's budget."""

import asyncio
import logging

from ...core.budgets.prices import price_of
from ...core.budgets.rules import spent_budget
from ...core.channels.voice import EndTranscription, StartTranscription, VoiceSent
from ...core.model_calls.settings import Transcription
from ...core.prompt import Usage
from ...core.sources.files import File
from ..site import Site
from .base import Trouble

log = logging.getLogger(__name__)

# Later messages wait behind a voice note, so it gets few tries.
WAITS_SECONDS = (0, 0.5, 2)
# For the estimate of a call that gave no answer, to a model that is billed by tokens.
TOKENS_A_SECOND = 17


def _cost(settings: Transcription, usage: Usage, seconds: float) -> tuple[Usage, float]:
    by_length = seconds / 60 * (settings.price_per_minute or 0)
    return usage, price_of(usage, settings.prices) + by_length


async def words_of(site: Site, bot: str, file: File, seconds: float) -> str:
    """Give what was said, or raise Trouble with words that any sender may be told."""
    settings = site.home.settings.transcription
    if settings is None:
        raise Trouble("failed", "no model is set for voice notes")
    if spent_budget(site.disk, site.home, bot, site.actors.now(), for_person=True):
        raise Trouble("failed", "today's budget is spent")
    from ...models.transcription import transcribe

    guess = Usage(round(seconds * TOKENS_A_SECOND) if settings.prices else 0)
    estimate = VoiceSent(bot, settings.model, *_cost(settings, guess, seconds))
    call = await site.ingress.ask(StartTranscription(estimate))
    # If a reload or a stop cancels the call, the estimate stands.
    ending = EndTranscription(call)
    try:
        for wait_seconds in WAITS_SECONDS:
            await asyncio.sleep(wait_seconds)
            if not (heard := await transcribe(settings, file)).may_pass:
                break
        cost = None if heard.why else _cost(settings, heard.usage, heard.seconds or seconds)
        ending = EndTranscription(call, heard.may_have_cost, cost)
    finally:
        site.ingress.tell(ending)
    if heard.why:
        log.warning("%s could not transcribe a voice note: %s", bot, heard.why)
        raise Trouble("failed", "the model for voice notes failed; the Host's log says why")
    if not heard.words:
        raise Trouble("failed", "no words were heard in it")
    return heard.words
