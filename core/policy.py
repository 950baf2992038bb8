"""Rules 3 and 4: the wake class of a Source, decided with no model call."""

from fnmatch import fnmatchcase

from .files import File
from .policy_settings import After, Match, Rule
from .rows import Origin, Verdict

_DIRECT = Verdict("now", "default:message")
_GROUP_TALK = Verdict("passive", "default:group-talk")
_PROGRESS = Verdict("passive", "default:progress")
_OUTCOME = Verdict("now", "default:report")
_PAIRED = Verdict("passive", "default:paired-notice")
_OWN_STOP = Verdict("passive", "default:own-stop")
_NOTICE = Verdict("now", "default:notice")
_SCHEDULE = Verdict("now", "default:schedule")
_TICKET = Verdict("now", "default:ticket")
_EVENT = Verdict("digest", "default:event", After().count, After().seconds)


def classify(
    rules: tuple[Rule, ...], origin: Origin, text: str, files: tuple[File, ...], now: float
) -> Verdict:
    for rule in rules:
        if _matches(rule.match, origin):
            if origin.is_paired and rule.wake in ("now", "digest"):
                return _PAIRED
            if rule.wake != "digest":
                return Verdict(rule.wake, rule.name)
            after = rule.after or After()
            return Verdict("digest", rule.name, after.count, after.seconds)
    return _by_default(origin)


def _matches(match: Match, origin: Origin) -> bool:
    return match.kind in (None, origin.kind) and (
        match.topic is None or fnmatchcase(origin.topic, match.topic)
    )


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
        case "ticket":
            return _TICKET
