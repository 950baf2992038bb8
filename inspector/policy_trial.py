"""Which rule takes a Source, and why each earlier one did not."""

from typing import Annotated

from msgspec import Meta, Struct, json

from ..core.kernel.reader import Reader
from ..core.kernel.record import Record
from ..core.kernel.vocabulary import DM, OWNER, Author, Kind, Status, Wake
from ..core.policy.matching import Arrival
from ..core.policy.rules import classify
from ..core.policy.settings import Match, Rule
from ..core.sources.facts import SourceAdmitted
from ..core.sources.files import read_file
from ..core.sources.rows import Origin, Verdict

Short = Annotated[str, Meta(max_length=200)]
_AUTHORS: dict[Kind, Author] = {"message": "human", "event": "external", "report": "bot"}


class Described(Struct, frozen=True, forbid_unknown_fields=True):
    """A Source that has not come. An `outsider` is an untrusted webhook, or not an owner."""

    kind: Kind = "event"
    topic: Short = ""
    sender: Short = OWNER
    conversation: Short = DM
    status: Status = ""
    text: str = ""
    addressed: bool = True
    expects_reply: bool = False
    outsider: bool = False

    def arrival(self, bot: str, at: float) -> Arrival:
        origin = Origin(
            bot=bot,
            conversation=self.conversation,
            kind=self.kind,
            author=_AUTHORS.get(self.kind, "system"),
            sender=self.sender,
            topic=self.topic,
            status=self.status,
            addressed=self.addressed,
            expects_reply=self.expects_reply,
            trusted=not self.outsider,
        )
        return Arrival(origin, self.text, (), at)


def recorded_arrival(reader: Reader, record: Record) -> Arrival:
    fact = record.fact
    assert isinstance(fact, SourceAdmitted)
    files = tuple(read_file(reader, seq) for seq in fact.files)
    return Arrival(fact.origin, record.text, files, record.at)


def verdict_for(rules: tuple[Rule, ...], arrival: Arrival) -> Verdict:
    return classify(rules, arrival.origin, arrival.text, arrival.files, arrival.at)


class Passed(Struct, frozen=True):
    rule: str
    condition: str
    why: str


class PolicyTrial(Struct, frozen=True):
    rule: str
    wake: Wake
    conversation: str
    # What follows from the rule, in words.
    effects: list[str]
    passed: list[Passed]
    # For a recorded Source, the rule that took it when it came.
    recorded_rule: str | None = None


def trial(rules: tuple[Rule, ...], arrival: Arrival) -> PolicyTrial:
    passed, taker = [], None
    for rule in rules:
        if (condition := arrival.unmet(rule.match)) is None:
            taker = rule
            break
        passed.append(Passed(rule.name, condition, _why_not(arrival, rule.match, condition)))
    verdict, origin = verdict_for(rules, arrival), arrival.origin
    effects = [_waking(verdict), *(_effects(taker, verdict, origin) if taker else ())]
    return PolicyTrial(
        verdict.rule, verdict.wake, verdict.route or origin.conversation, effects, passed
    )


def recorded_trial(reader: Reader, rules: tuple[Rule, ...], record: Record) -> PolicyTrial:
    assert isinstance(record.fact, SourceAdmitted)
    tried = trial(rules, recorded_arrival(reader, record))
    lost = ["Its text is forgotten, so no payload condition can match."] if record.erased else []
    return PolicyTrial(
        rule=tried.rule,
        wake=tried.wake,
        conversation=tried.conversation,
        effects=tried.effects + lost,
        passed=tried.passed,
        recorded_rule=record.fact.verdict.rule,
    )


def _why_not(arrival: Arrival, match: Match, condition: str) -> str:
    name, _, path = condition.partition(".")
    if name == "hours" and (hours := match.hours):
        local = arrival.local_time(hours.timezone)
        return f"it is {local:%H:%M} in {hours.timezone}, not from {hours.start} to {hours.end}"
    found = arrival.values_at(path) if path else [getattr(arrival.origin, name)]
    wanted = match.payload[path] if path else getattr(match, name)
    has = f"its {condition} is {_listed(found, ', ')}"
    if found in ([], [""]):
        has = f"it has no {condition}"
    return f"{has}; the rule wants {_listed(wanted, ' or ')}"


def _listed(values: bool | list[str] | tuple[str, ...], between: str) -> str:
    some = [values] if isinstance(values, bool) else list(values[:10])
    cut = (it[:100].encode(errors="replace").decode() if isinstance(it, str) else it for it in some)
    return between.join(json.encode(it).decode() for it in cut)


def _waking(verdict: Verdict) -> str:
    return {
        "now": "It starts a Turn.",
        "digest": f"A Turn starts at {verdict.count} such Sources, or {verdict.seconds:g} seconds"
        " after the first.",
        "passive": "It starts no Turn, and is shown to the next.",
        "silent": "It starts no Turn, and is seen only if the bot reads it on purpose.",
    }[verdict.wake]


def _effects(rule: Rule, verdict: Verdict, origin: Origin) -> list[str]:
    if verdict.rule != rule.name:
        return [f"{rule.name} matches, but a paired Notice never starts a Turn."]
    effects = []
    if verdict.route:
        effects.append(f"It is routed from {origin.conversation} to {verdict.route}.")
    elif rule.route and rule.route != origin.conversation:
        effects.append("It is not routed: it is an outsider's, and `route_outsiders` is not set.")
    if rule.coalesce:
        key = " and ".join(rule.coalesce)
        joined = f"Of those pending with the same {key}, only the newest is shown."
        effects.append(joined if verdict.coalesce else f"It is not coalesced: that needs {key}.")
    if seconds := rule.cooldown_seconds:
        effects.append(
            f"It waits if a Turn took one of this rule's in the last {seconds:g} seconds."
        )
    return effects
