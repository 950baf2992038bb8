"""The checks that whatever is stuck has an open Alert, and that no Alert outlives its cause."""

from simulation.ledger import DAY_SECONDS, check

from wakeful.core.alerts.rows import ALERTS
from wakeful.core.outbox.rows import DELIVERIES
from wakeful.core.schedules.rows import SCHEDULES
from wakeful.core.sources.tables import SOURCES
from wakeful.core.turns.tables import TURNS
from wakeful.core.watches.rows import WATCHES

TOLD = "whatever is stuck has an open Alert"


class Standing:
    """What is stuck, worked out from the rows on disk and not by the rules."""

    def __init__(self, checks, home, now):
        self.checks, self.home, self.now = checks, home, now
        rows = checks.disk.rows
        self.turns, self.deliveries = rows[TURNS], rows[DELIVERIES].values()
        self.timed = [*rows[SCHEDULES].values(), *rows[WATCHES].values()]
        self.live = [it for it in self.turns.values() if it.is_live]
        self.sources = [
            it for it in rows[SOURCES].values() if it.state not in ("handled", "dismissed")
        ]

    def of(self, bot, *states):
        return [it for it in self.sources if it.origin.bot == bot and it.state in states]

    def failed(self, bot):
        return [
            it
            for it in self.of(bot, "needs_repair")
            if not it.turn or self.turns[it.turn].state != "stopped"
        ]

    def is_tried_again(self, source):
        again = self.of(source.origin.bot, "observed")
        sender = source.origin.sender
        return source.origin.kind == "schedule" and any(it.origin.sender == sender for it in again)

    def backlog(self, bot):
        return sum(not it.is_silent for it in self.of(bot, "pending"))

    def is_full(self, bot):
        return (
            bot in self.home.profiles and self.backlog(bot) >= self.home.settings.door.max_pending
        )

    def is_stranded(self, bot):
        return bot not in self.home.profiles and (
            self.backlog(bot)
            or self.of(bot, "needs_repair")
            or any(it.bot == bot for it in self.live)
            or any(it.plan.bot == bot and it.state == "active" for it in self.timed)
        )

    def is_held(self):
        return any(it.hold == "provider" and it.bot in self.home.profiles for it in self.live)

    def is_spent(self, bot):
        home = self.home
        limit = home.profiles[bot].budget if bot else home.settings.budget
        spent = self.checks.ledger.spent[bot, self.now // DAY_SECONDS]
        return limit.tokens_per_day is not None and spent >= limit.tokens_per_day * 0.9

    def undelivered(self, bot):
        return [it for it in self.deliveries if it.bot == bot and it.state in ("failed", "unknown")]

    def has_cause(self, kind, name):
        is_here = name in self.home.profiles
        match kind:
            case "failed":
                is_retried = any(it.retried for it in self.of(name, "pending", "observed"))
                firings = [it for it in self.of(name, "needs_repair") if self.is_tried_again(it)]
                return is_here and (self.failed(name) or is_retried or firings)
            case "outage" | "credit":
                return self.is_held()
            case "budget":
                return (is_here or not name) and self.is_spent(name)
            case "backlog":
                return self.is_full(name)
            case "gone":
                return self.is_stranded(name)
            case "undelivered":
                retried = any(it.is_live and it.decided_by for it in self.deliveries)
                return self.undelivered(name) or retried
        # Only a later call shows that a model has stopped refusing. Other subjects check their own.
        return True


def check_alerts(checks, home, now):
    """For when all that was decided is on disk."""
    alerts = [it for it in checks.disk.rows[ALERTS].values() if it.state == "open"]
    causes = {it.cause for it in alerts}
    kinds, now_is = {it.partition("/")[0] for it in causes}, Standing(checks, home, now)
    check(len(causes) == len(alerts), "a cause has one Alert", causes)
    for alert in alerts:
        kind, _, name = alert.cause.partition("/")
        check(now_is.has_cause(kind, name), "no Alert outlives its cause", alert)
        check(alert.told == "open", "the owner is told of an open Alert", alert)
    check(not now_is.is_held() or kinds & {"outage", "credit"}, TOLD, "a provider's hold")
    for bot in {it.origin.bot for it in now_is.sources} | {it.bot for it in now_is.live}:
        check(not now_is.is_stranded(bot) or f"gone/{bot}" in causes, TOLD, "no profile", bot)
        check(not now_is.is_full(bot) or f"backlog/{bot}" in causes, TOLD, "a backlog", bot)
    for bot in home.profiles:
        failed = [it for it in now_is.failed(bot) if not now_is.is_tried_again(it)]
        check(not failed or f"failed/{bot}" in causes or "refused" in kinds, TOLD, failed)
        check(not now_is.undelivered(bot) or f"undelivered/{bot}" in causes, TOLD, "a message", bot)
        is_broke = any(it.bot == bot and it.hold == "budget" for it in now_is.live)
        check(not is_broke or causes & {f"budget/{bot}", "budget/"}, TOLD, "a budget", bot)
