"""Rule 30: a message to a channel is journaled first, and ends as sent, failed or unknown.

A duty says that a Delivery is `Due`. Whoever is ready to send it asks to `Attempt` it, is given
its Outgoing once that is on disk, and reports with `RecordAttempt`. So a channel that is still
connecting costs no attempt, and a restart finds only real attempts open.
"""

from typing import Literal

from msgspec import json
from msgspec.structs import replace

from ..alerts.connections import raise_undelivered
from ..bots.pausing import why_paused
from ..channels.settings import OTHER_PART_UNITS, place_of
from ..clock.reading import corrected
from ..clock.rows import clock_row
from ..clock.rules import JUMP_SECONDS
from ..conversations.facts import MessageSent
from ..errors import Refusal
from ..kernel.backoff import backoff_seconds
from ..kernel.operation import Operation
from ..kernel.record import Effect, Record
from ..kernel.vocabulary import HOST
from ..kernel.world import Change, World
from ..lifecycle.rows import host_row
from ..people.identities import with_people
from ..sources.rules import Repair
from .addressing import addresses, why_closed
from .content import Outgoing, is_decided, is_forgotten, message_in, outgoing_of, parts_of
from .facts import (
    DeliveryAttempted,
    DeliveryDeferred,
    DeliveryDismissed,
    DeliveryEnded,
    DeliveryQueued,
    DeliveryRetried,
)
from .rows import DELIVERIES, Delivery, lane_index
from .views import DeliveryView, show_delivery

# `passing` and `failed` are definite: the service does not have the message.
Result = Literal["sent", "passing", "failed", "unknown"]
GAVE_UP_NOTE = " (for longer than `give_up_seconds`)"


class Due(Effect, frozen=True):
    """It may come more than once for a Delivery, and may be ignored until `OpenChannel`."""

    delivery: Delivery


def queue(world: World, record: Record, message: MessageSent) -> None:
    profile = world.setup.home.profiles.get(message.bot)
    if profile is None:
        return
    for to, form in list(
        addresses(world, with_people(world, message.bot, profile), record, message)
    ):
        name = place_of(to)[0]
        channel = profile.channels.get(name)
        units = channel.part_units(name) if channel else OTHER_PART_UNITS
        parts = parts_of(world, record.seq, form, units)
        for number, part in enumerate(parts, 1):
            queued = DeliveryQueued(
                bot=message.bot,
                conversation=to,
                message=record.seq,
                part=part,
                number=number,
                parts=len(parts),
                is_news=number == 1 and (message.author == "system" or to != message.conversation),
            )
            world.emit(queued, cause=record.seq)


def serve_delivery(world: World, id: int) -> float | None:
    delivery = world.get(DELIVERIES, id)
    if delivery is None:
        return None
    if delivery.state == "sending":
        if id not in world.flights:
            _land(world, delivery, "unknown", "the Host stopped while it was being sent")
        return None
    if (first := _first_in_lane(world, delivery)) != id:
        if first and not delivery.is_live:
            world.touch(DELIVERIES, first)
        return None
    if _is_void(world, delivery):
        world.emit(DeliveryDismissed(id, HOST), cause=id)
        return None
    if why := _why_closed(world, delivery):
        _end(world, delivery, "failed", why)
        return None
    if _is_held(world, delivery):
        return None
    if world.now < (not_before := _not_before(world, delivery)):
        return not_before
    world.do(Due(delivery))
    return None


def _not_before(world: World, delivery: Delivery) -> float:
    return corrected(world, delivery.reason, delivery.not_before) if delivery.reason else 0


def _first_in_lane(world: World, delivery: Delivery) -> int:
    return next(iter(world.scan(lane_index(delivery), limit=1)), 0)


def _is_held(world: World, delivery: Delivery) -> bool:
    is_exempt = delivery.part.form == "answer"
    return world.draining or (not is_exempt and bool(why_paused(world, delivery.bot)))


def _is_void(world: World, delivery: Delivery) -> bool:
    return is_decided(world, delivery) or is_forgotten(world, delivery)


class OpenChannel(Change, frozen=True):
    """The channel is ready to send, so what is due to it is offered again."""

    bot: str
    channel: str

    def decide(self, world: World) -> None:
        for row in _live_on(world, self.bot, self.channel):
            world.touch(DELIVERIES, row.id)


class GiveUp(Change, frozen=True):
    """The channel still cannot sign in, so what has waited past its bound fails."""

    bot: str
    channel: str
    why: str

    def decide(self, world: World) -> None:
        for row in _live_on(world, self.bot, self.channel):
            is_queued = world.need(DELIVERIES, row.id).state == "queued"
            if is_queued and world.now > _deadline(world, row):
                _end(world, row, "failed", self.why + GAVE_UP_NOTE)


def _live_on(world: World, bot: str, channel: str) -> list[Delivery]:
    rows = world.live(DELIVERIES)
    return [it for it in rows if (it.bot, place_of(it.conversation)[0]) == (bot, channel)]


def _why_closed(world: World, delivery: Delivery) -> str:
    profile = world.setup.home.profiles.get(delivery.bot)
    return why_closed(profile and with_people(world, delivery.bot, profile), delivery.conversation)


class Attempt(Change, frozen=True):
    """The answer is None if the Delivery is no longer due."""

    delivery: int
    repeatable: bool = False

    def decide(self, world: World) -> Outgoing | None:
        delivery = world.need(DELIVERIES, self.delivery)
        if delivery.state != "queued":
            return None
        if (
            world.now < _not_before(world, delivery)
            or _is_held(world, delivery)
            or _first_in_lane(world, delivery) != delivery.id
            or _is_void(world, delivery)
            or _why_closed(world, delivery)
        ):
            world.touch(DELIVERIES, delivery.id)
            return None
        outgoing = outgoing_of(world, delivery)
        # The attempt counts as a flight, so that a clean stop waits for it.
        attempted = DeliveryAttempted(delivery.id, self.repeatable)
        world.flights[delivery.id] = world.emit(attempted, cause=delivery.id)
        return outgoing


class RecordAttempt(Change, frozen=True):
    is_retried = True

    delivery: int
    result: Result
    why: str = ""
    retry_after_seconds: float = 0

    def decide(self, world: World) -> None:
        if world.flights.pop(self.delivery, None):
            delivery = world.need(DELIVERIES, self.delivery)
            _land(world, delivery, self.result, self.why, self.retry_after_seconds)


def _land(
    world: World, delivery: Delivery, result: Result, why: str, retry_after_seconds: float = 0
) -> None:
    may_repeat = result == "passing" or (result == "unknown" and delivery.repeatable)
    retry = world.setup.home.settings.retry
    seconds = backoff_seconds(delivery.tries, retry.first_seconds, retry.max_seconds)
    until = world.now + (retry_after_seconds or seconds)
    if may_repeat and until <= _deadline(world, delivery):
        world.emit(DeliveryDeferred(delivery.id, until), why, delivery.id)
    elif result == "passing":
        _end(world, delivery, "failed", why + GAVE_UP_NOTE)
    else:
        _end(world, delivery, result, why)


def _deadline(world: World, delivery: Delivery) -> float:
    """Time in which the Host was down does not count against a Delivery, nor does a jump."""
    profile = world.setup.home.profiles.get(delivery.bot)
    channel = profile.channels.get(place_of(delivery.conversation)[0]) if profile else None
    times = delivery.queued_at, host_row(world).started_at, clock_row(world).at
    since = max(at for at in (0, *times) if at <= world.now + JUMP_SECONDS)
    return since + (channel.give_up_seconds if channel else 0)


def _end(
    world: World, delivery: Delivery, state: Literal["sent", "failed", "unknown"], why: str
) -> None:
    ended = [delivery.id]
    if state == "failed":
        # The rest would be a message with a hole in it, or buttons without their arguments.
        rest = range(delivery.id + 1, delivery.id + 1 + delivery.parts - delivery.number)
        ended += [id for id in rest if world.need(DELIVERIES, id).state == "queued"]
    for id in ended:
        world.emit(DeliveryEnded(id, state), why, id)
    if state == "sent":
        return
    if message_in(world, delivery.message).alert:
        # An Alert stays in view and is told again, so its own loss is no work for a person.
        for id in ended:
            world.emit(DeliveryDismissed(id, HOST), cause=id)
    else:
        raise_undelivered(world, world.need(DELIVERIES, delivery.id), ended)


class RepairDelivery(Operation, frozen=True):
    """Retries or dismisses a failed or unknown Delivery. A queued one can be dismissed too."""

    id: str
    repair: Repair

    def carry_out(self, world: World) -> DeliveryView:
        row = world.find(DELIVERIES, self.id)
        is_withdrawn = row.state == "queued" and self.repair == "dismiss"
        if row.state not in ("failed", "unknown") and not is_withdrawn:
            raise Refusal("conflict", f"{self.id} is {row.state}, so there is nothing to decide")
        if self.repair == "retry" and is_forgotten(world, row):
            raise Refusal("conflict", f"the text of {self.id} has been forgotten; dismiss it")
        kind = DeliveryRetried if self.repair == "retry" else DeliveryDismissed
        world.emit(kind(row.id, self.by.name), cause=row.id)
        return show_delivery(world, world.need(DELIVERIES, row.id))

    def remember(self, answer: object) -> str:
        # The answer holds the message's text, which must have no second copy.
        assert isinstance(answer, DeliveryView)
        return json.encode(replace(answer, text="")).decode()

    def recall(self, world: World, kept: Record) -> DeliveryView:
        now = show_delivery(world, world.find(DELIVERIES, self.id))
        if kept.erased:
            return now
        return replace(json.decode(kept.text, type=DeliveryView), text=now.text)
