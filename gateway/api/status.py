"""The route for how the Host stands. Its cost follows the bots and the open work, not history."""

import os
from collections import Counter
from datetime import datetime

from msgspec import Struct
from msgspec.structs import asdict

from ... import __version__
from ...core.alerts.rows import ALERTS
from ...core.alerts.views import AlertView, show_alert
from ...core.approvals.rows import approvals_index
from ...core.bots.views import BotView
from ...core.kernel import ids
from ...core.kernel.reader import Disk
from ...core.kernel.times import moment
from ...core.kernel.vocabulary import Hold
from ...core.lifecycle.rows import host_row
from ...core.sources.tables import sources_index
from ...core.turns.rows import Turn
from ...core.turns.tables import TURNS
from ..channels.refusals import Refused, refusals
from ..site import Role, Site
from .bots import bot_views
from .routing import Routes

ROUTES = Routes()

MAX_HELD_SHOWN = 100


class Held(Struct, frozen=True):
    """A Turn; or, with no `turn_id`, a bot that can start none."""

    bot: str
    turn_id: str | None
    assignment_id: str | None
    hold: Hold
    reason: str


class BotStatus(BotView, frozen=True):
    backlog: int
    needs_repair: int


class RefusedCount(Struct, frozen=True):
    bot: str
    channel: str
    count: int


class Status(Struct, frozen=True):
    pid: int
    version: str
    role: Role
    started_at: datetime
    uptime_seconds: float
    paused: bool
    disk_full: bool
    facts: int
    # Pending Sources, without the silent ones.
    backlog: int
    needs_repair: int
    pending_approvals: int
    # The open Alerts, oldest first.
    alerts: list[AlertView]
    running_turns: int
    held_turns: dict[Hold, int]
    # At most MAX_HELD_SHOWN are listed; `held_count` counts them all.
    held: list[Held]
    held_count: int
    # Since the Host started: what channels refused, and who the latest were.
    refused: list[RefusedCount]
    refused_senders: list[Refused]
    bots: list[BotStatus]


@ROUTES.get("/v1/status", in_thread=True)
def get_status(site: Site, reader: Disk) -> Status:
    """Show how the Host stands: its backlog, what is held and why, and what waits for a person."""
    host, backlog, turns = host_row(reader), site.actors.backlog(), reader.live_rows(TURNS)
    bots = [
        BotStatus(
            **asdict(bot),
            backlog=backlog.get(bot.name, 0),
            needs_repair=_count(reader, sources_index(bot.name, "needs_repair")),
        )
        for bot in bot_views(site, reader, sorted(site.home.profiles))
    ]
    held_turns = [turn for turn in turns if turn.hold]
    held = [] if host.paused else _held_bots(bots, held_turns)
    held_count = len(held) + len(held_turns)
    held += [_held(reader, turn) for turn in held_turns[:MAX_HELD_SHOWN]]
    refused = refusals(site)
    return Status(
        pid=os.getpid(),
        version=__version__,
        role=site.role,
        started_at=moment(site.actors.started_at),
        uptime_seconds=round(max(site.actors.now() - site.actors.started_at, 0), 3),
        paused=host.paused,
        disk_full=not site.actors.has_room(),
        facts=reader.last_seq(),
        backlog=sum(backlog.values()),
        needs_repair=sum(bot.needs_repair for bot in bots),
        pending_approvals=_count(reader, approvals_index("pending")),
        alerts=[show_alert(reader, it) for it in reader.live_rows(ALERTS) if it.state == "open"],
        running_turns=len(turns) - len(held_turns),
        held_turns=dict(Counter(turn.hold for turn in turns if turn.hold)),
        held=held[:MAX_HELD_SHOWN],
        held_count=held_count,
        refused=[RefusedCount(*of, count) for of, count in dict(refused.counts).items()],
        refused_senders=refused.latest(site.home),
        bots=bots,
    )


def _count(reader: Disk, index: str) -> int:
    return sum(1 for _ in reader.walk(index))


def _held_bots(bots: list[BotStatus], held_turns: list[Turn]) -> list[Held]:
    """List the bots that can start no Turn. One that waits for a provider is shown by its Turn."""
    waiting = {turn.bot for turn in held_turns if turn.hold == "provider"}
    return [
        Held(bot.name, None, None, "paused" if bot.state == "paused" else "budget", bot.reason)
        for bot in bots
        if bot.reason and (bot.state == "paused" or bot.name not in waiting)
    ]


def _held(reader: Disk, turn: Turn) -> Held:
    assert turn.hold
    names = ids.public(ids.TURN, turn.id), ids.optional(ids.ASSIGNMENT, turn.assignment)
    return Held(turn.bot, *names, turn.hold, reader.text(turn.reason))
