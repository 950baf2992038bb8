"""`GET /metrics`, in Prometheus's text format: the figures of `status`, and the process's own."""

import asyncio
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, get_args

from aiohttp import web
from msgspec.structs import replace

from ..actors.loop_lag import LoopLag
from ..core.kernel.vocabulary import Hold
from ..core.people.rights import Rights
from .access import admit_to
from .api.status import Status, get_status
from .site import SITE, Site

if TYPE_CHECKING:
    from prometheus_client import Metric

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

# Each entry has a metric's name, its kind, the field of Status that it shows, and its help text.
OF_THE_HOST = (
    ("uptime_seconds", "gauge", "uptime_seconds", "Time since the Host started."),
    ("paused", "gauge", "paused", "1 while the Host is paused."),
    ("disk_full", "gauge", "disk_full", "1 while the journal cannot be written."),
    ("facts", "counter", "facts", "Facts in the journal."),
    ("approvals_pending", "gauge", "pending_approvals", "Approvals that wait for a person."),
    ("turns_running", "gauge", "running_turns", "Turns under way, Assignments' too."),
)
OF_EACH_BOT = (
    ("sources_pending", "gauge", "backlog", "Pending Sources, without the silent ones."),
    ("sources_needing_repair", "gauge", "needs_repair", "Sources to retry or dismiss."),
    ("turns", "counter", "turns", "Orchestrator Turns started."),
    ("assignments_running", "gauge", "running_assignments", "Assignments that hold a slot."),
    ("budget_used_tokens", "gauge", "tokens_today", "Tokens counted against today's budget."),
    ("budget_tokens", "gauge", "tokens_per_day", "The budget for a UTC day."),
    ("budget_used_money", "gauge", "money_today", "Money spent today, at the models' prices."),
)


def mount(app: web.Application) -> None:
    app.router.add_get("/metrics", _metrics)


async def _metrics(request: web.Request) -> web.Response:
    site = request.app[SITE]
    rights = admit_to(site, request, "/metrics")
    body = await asyncio.to_thread(_render, site, rights)
    return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE})


def _render(site: Site, rights: Rights) -> bytes:
    from prometheus_client import PROCESS_COLLECTOR, generate_latest

    with site.disk.snapshot() as reader:
        status = get_status(site, reader)
    # The Host's own figures stay, and those of bots that the token is not given are left out.
    status = replace(
        status,
        bots=[it for it in status.bots if rights.has_bot(it.name)],
        alerts=[it for it in status.alerts if not it.bot or rights.has_bot(it.bot)],
        refused=[it for it in status.refused if rights.has_bot(it.bot)],
    )
    return generate_latest(_Collector(status, site.actors.lag)) + generate_latest(PROCESS_COLLECTOR)


class _Collector:
    def __init__(self, status: Status, lag: LoopLag) -> None:
        self._status = status
        self._lag = lag

    def collect(self) -> Iterator["Metric"]:
        status, bots = self._status, self._status.bots
        yield _family("info", "gauge", "The Host's version.", [({"version": status.version}, 1)])
        for name, kind, field, help in OF_THE_HOST:
            yield _family(name, kind, help, [({}, getattr(status, field))])
        yield _family("alerts_open", "gauge", "Open Alerts.", [({}, len(status.alerts))])
        kinds = Counter((it.cause.partition("/")[0], it.bot or "") for it in status.alerts)
        alerts = [({"kind": kind, "bot": bot}, float(n)) for (kind, bot), n in kinds.items()]
        yield _family("alerts", "gauge", "Open Alerts, by kind and bot.", alerts)
        about = "The longest that the event loop was late in the last minute."
        yield _family("loop_lag_seconds", "gauge", about, [({}, self._lag.worst_seconds)])
        about = "Samples in which the event loop was over 50 ms late."
        yield _family("loop_stalls", "counter", about, [({}, self._lag.stalls)])
        holds = [({"hold": hold}, status.held_turns.get(hold, 0)) for hold in get_args(Hold)]
        yield _family("turns_held", "gauge", "Held Turns, by what they wait for.", holds)
        held = [({"bot": bot.name}, float(bot.state in ("held", "paused"))) for bot in bots]
        yield _family("bot_held", "gauge", "1 while the bot is held or paused.", held)
        refused = [({"bot": it.bot, "channel": it.channel}, it.count) for it in status.refused]
        yield _family("channel_refusals", "counter", "What unlisted senders sent.", refused)
        for name, kind, field, help in OF_EACH_BOT:
            yield _family(name, kind, help, [({"bot": it.name}, getattr(it, field)) for it in bots])


def _family(
    name: str, kind: str, help: str, samples: Sequence[tuple[dict[str, str], float]]
) -> "Metric":
    from prometheus_client import Metric

    family = Metric(f"wakeful_{name}", help, kind)
    for labels, value in samples:
        family.add_sample(family.name + ("_total" if kind == "counter" else ""), labels, value)
    return family
