"""Rules 3 and 4: the wake class of a Source, decided with no model call."""

from hashlib import blake2b

from ..sources.files import File
from ..sources.rows import Origin, Verdict
from .matching import Arrival
from .settings import After, Rule

_DIRECT = Verdict("now", "default:message")
_GROUP_TALK = Verdict("passive", "default:group-talk")
_PROGRESS = Verdict("passive", "default:progress")
_OUTCOME = Verdict("now", "default:report")
_PAIRED = Verdict("passive", "default:paired-notice")
_OWN_STOP = Verdict("passive", "default:own-stop")
_NOTICE = Verdict("now", "default:notice")
_SCHEDULE = Verdict("now", "default:schedule")
_WATCH = Verdict("now", "default:watch")
_TICKET = Verdict("now", "default:ticket")
_EVENT = Verdict("digest", "default:event", After().count, After().seconds)
_DEFAULTS = (
    _DIRECT,
    _GROUP_TALK,
    _PROGRESS,
    _OUTCOME,
    _PAIRED,
    _OWN_STOP,
    _NOTICE,
    _SCHEDULE,
    _WATCH,
    _TICKET,
    _EVENT,
)


def is_from_policy(verdict: Verdict) -> bool:
    """False for a class that the Host gave a Source of its own, and that no rule can change."""
    return not verdict.rule.startswith("default:") or any(
        verdict.rule == it.rule for it in _DEFAULTS
    )


def classify(
    rules: tuple[Rule, ...], origin: Origin, text: str, files: tuple[File, ...], now: float
) -> Verdict:
    if rules:
        arrival = Arrival(origin, text, files, now)
        for rule in rules:
            if arrival.unmet(rule.match) is None:
                return _by_rule(rule, arrival)
    return _by_default(origin)


def _by_rule(rule: Rule, arrival: Arrival) -> Verdict:
    origin = arrival.origin
    if origin.is_paired and rule.wake in ("now", "digest"):
        return _PAIRED
    after = (rule.after or After()) if rule.wake == "digest" else None
    may_move = origin.trusted or rule.route_outsiders
    return Verdict(
        rule.wake,
        rule.name,
        count=after.count if after else 0,
        seconds=after.seconds if after else 0,
        route=rule.route if rule.route and may_move and rule.route != origin.conversation else "",
        coalesce=_coalescing_key(rule, arrival) if rule.coalesce else "",
        cooldown_seconds=rule.cooldown_seconds or 0,
    )


def _coalescing_key(rule: Rule, arrival: Arrival) -> str:
    """Empty for a Source that lacks part of the key: nothing says that it repeats another."""
    origin = arrival.origin
    values = [
        arrival.values_at(path) if path else [getattr(origin, name)]
        for name, _, path in (part.partition(".") for part in rule.coalesce)
    ]
    if not all(values):
        return ""
    # Whatever the key, a Notice never hides a Report, progress an outcome or a question, one
    # Assignment another, nor an outsider's text an owner's.
    sort = origin.kind, origin.status, origin.expects_reply, origin.assignment
    key = rule.name, sort, origin.trusted, origin.addressed, values
    return blake2b(ascii(key).encode(), digest_size=12).hexdigest()


def _by_default(origin: Origin) -> Verdict:
    match origin.kind:
        case "message":
            return _DIRECT if origin.addressed else _GROUP_TALK
        case "event":
            return _EVENT
        case "report":
            return _OUTCOME if origin.status != "progress" or origin.expects_reply else _PROGRESS
        case "notice":
            return _PAIRED if origin.is_paired else _NOTICE if origin.addressed else _OWN_STOP
        case "schedule":
            return _SCHEDULE
        case "watch":
            return _WATCH
        case "ticket":
            return _TICKET
