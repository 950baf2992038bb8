"""Rules that can never match. It reports only what is certain."""

from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import Any, get_args

from ..kernel.vocabulary import Kind, NoticeStatus, ReportStatus
from .matching import FLAG_FIELDS, GLOB_FIELDS, fits
from .settings import DAY_MINUTES, Hours, Match, Rule

STATUSES: dict[Kind, tuple[str, ...]] = {
    "report": get_args(ReportStatus),
    "notice": get_args(NoticeStatus),
}
WITHOUT_TOPIC: tuple[Kind, ...] = "message", "report", "notice"
MAX_CASES = 2000

# One value, or one glob, for each condition.
Case = dict[str, Any]


def unreachable(rules: Sequence[Rule]) -> Iterator[tuple[int, str]]:
    """The index of each rule that can never take a Source, and why."""
    for index, rule in enumerate(rules):
        kinds = rule.match.kind or get_args(Kind)
        contradictions = {kind: _contradiction(rule.match, kind) for kind in kinds}
        possible = [kind for kind, cause in contradictions.items() if not cause]
        if not possible:
            cause = "; ".join(contradictions.values())
        elif takers := _takers(rules[:index], rule.match, possible):
            names = " and ".join(f"`{name}`" for name in takers)
            cause = f"all that it would match is taken first by {names}; move it up or remove it"
        else:
            continue
        yield index, f"the rule `{rule.name}` can never match: {cause}"


def _contradiction(match: Match, kind: Kind) -> str:
    if match.topic and kind in WITHOUT_TOPIC and not fits("", match.topic):
        return f"kind `{kind}` has no topic"
    statuses = STATUSES.get(kind, ())
    if match.status and not any(fits(status, match.status) for status in statuses or ("",)):
        known = f"a status from: {', '.join(statuses)}" if statuses else "no status"
        return f"kind `{kind}` has {known}"
    if match.expects_reply and kind != "report":
        return f"kind `{kind}` never expects a reply"
    return ""


def _takers(earlier: Sequence[Rule], match: Match, kinds: list[Kind]) -> list[str]:
    """The earlier rules that between them take every case; none if a case gets through."""
    names: dict[str, None] = {}
    for count, case in enumerate(_cases(match, kinds)):
        covering = [rule for rule in earlier if _covers(rule.match, case)]
        always = list(islice((rule for rule in covering if not rule.match.hours), 1))
        if count == MAX_CASES or not (always or _fill(covering, match.hours)):
            return []
        names |= dict.fromkeys(rule.name for rule in always or covering)
    return list(names)


def _cases(match: Match, kinds: list[Kind]) -> Iterator[Case]:
    choices: dict[str, Sequence[object]] = {"kind": kinds}
    choices |= {name: getattr(match, name) or ("*",) for name in GLOB_FIELDS}
    for name in FLAG_FIELDS:
        choices[name] = (True, False) if getattr(match, name) is None else (getattr(match, name),)
    choices |= {f"payload.{path}": globs for path, globs in match.payload.items()}
    return (dict(zip(choices, values, strict=True)) for values in product(*choices.values()))


def _covers(match: Match, case: Case) -> bool:
    """Whether the conditions take every Source of this case, leaving `hours` aside."""
    globs = {name: getattr(match, name) for name in GLOB_FIELDS if getattr(match, name)}
    globs |= {f"payload.{path}": wanted for path, wanted in match.payload.items()}
    return (
        (not match.kind or case["kind"] in match.kind)
        and all(getattr(match, name) in (None, case[name]) for name in FLAG_FIELDS)
        and all(name in case and _includes(globs[name], case[name]) for name in globs)
    )


def _includes(wide: tuple[str, ...], narrow: str) -> bool:
    # A glob that fits another's own text fits all that the other does, unless a `?` took a `*`.
    safe = tuple(glob for glob in wide if "?" not in glob or "*" not in narrow)
    return narrow in wide or (bool(safe) and fits(narrow, safe))


def _fill(rules: list[Rule], hours: Hours | None) -> bool:
    """Whether the rules' hours in one time zone together cover all of `hours`."""
    spans = [rule.match.hours for rule in rules if rule.match.hours]
    for zone in {span.timezone for span in spans}:
        own = hours if hours and hours.timezone == zone else None
        minutes = filter(own.has, range(DAY_MINUTES)) if own else range(DAY_MINUTES)
        if all(any(it.timezone == zone and it.has(at) for it in spans) for at in minutes):
            return True
    return False
