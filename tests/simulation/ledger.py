"""A second reading of the Facts, which checks each against the rules as it reaches the disk.

It uses none of the product's rows or rules, so a mistake in those cannot hide itself.
"""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field

DAY_SECONDS = 86400

# The people whom the simulation may add. Any of them may be made an owner.
NAMES = "sam", "kim", "lee"


class Broken(AssertionError):
    pass


def check(holds, name, *evidence):
    if not holds:
        raise Broken(f"not so: {name}. {' '.join(map(repr, evidence))}"[:2000])


@dataclass
class Source:
    origin: object
    verdict: object
    at: float
    state: str = "pending"
    retried: bool = False

    @property
    def place(self):
        return self.origin.bot, self.verdict.route or self.origin.conversation

    @property
    def is_paired(self):
        return (self.origin.kind, self.origin.status) == ("notice", "completed")

    @property
    def is_urgent(self):
        return not self.is_paired and (self.retried or self.verdict.wake == "now")

    @property
    def is_from_a_person(self):
        return (self.origin.kind, self.origin.author) == ("message", "human") and self.is_urgent


@dataclass
class Turn:
    bot: str
    conversation: str
    assignment: int
    number: int
    trusted: bool
    hold: str = ""
    resumes: int = 0
    sources: list = field(default_factory=list)
    reports: list = field(default_factory=list)
    # The last answer's calls that have no result yet.
    open_calls: list = field(default_factory=list)
    replies: int = 0
    passed_on: bool = False
    asking: bool = False
    spent_before: Counter = field(default_factory=Counter, repr=False)
    # Whether the Host has said that it is held, and whether the bot has spoken or chosen not to.
    was_told: bool = False
    spoke: bool = False


@dataclass
class Approval:
    call: tuple
    arguments: object
    expires_at: float
    bot: str
    state: str = "pending"
    uses: int = 0
    # The time that it was given by each start far ahead.
    spared: dict = field(default_factory=dict)


class Reader:
    """Each Fact goes to the method that is named after its type, if there is one."""

    def read(self, commit):
        for record in commit.records:
            if reader := getattr(self, f"_{record.type}", None):
                reader(record.fact, record)
        self.end_of_commit()

    def end_of_commit(self):
        pass


class Ledger(Reader):
    def __init__(self):
        self.sources, self.live, self.approvals, self.answers = {}, {}, {}, {}
        self.pending, self.unread = defaultdict(dict), defaultdict(list)
        self.numbers, self.spent, self.counted = Counter(), Counter(), Counter()
        self.owed_word = set()
        # The gaps that may have been real; each bot's last day, and what it left on earlier ones.
        self.gaps, self.last_day, self.left_spent = {}, {}, Counter()
        self.paused, self.handled, self.texts, self.untrusted = set(), set(), set(), set()
        self.stopped_by, self.started_calls, self.owed_notices = {}, {}, {}
        self.refused_a_slot, self.awaiting_clones, self.people = set(), {}, {}
        # Those of `awaiting_clones` that wait for a person, and so hold no slot.
        self.held_starts = set()
        # By Delegation: the place where only a person wakes the bot until its trial ends.
        self.trials = {}

    def end_of_commit(self):
        missing = {turn: owed for turn, owed in self.owed_notices.items() if owed}
        check(not missing, "a Turn's Notice is in the commit that ends it", missing)
        self.owed_notices.clear()
        check(not self.owed_word, "a person gets an answer or a notice", self.owed_word)

    def waking(self, place, now):
        """The pending Sources that are reason enough for a Turn in that Conversation."""
        has_a_person = (source.is_from_a_person for source in self.pending[place].values())
        if place in self.trials.values() and not any(has_a_person):
            return []
        found, digests = [], defaultdict(list)
        for id, source in self.pending[place].items():
            if source.is_urgent:
                found.append(id)
            elif source.verdict.wake == "digest" and not source.is_paired:
                digests[source.verdict.rule].append(id)
        for members in digests.values():
            ends = self.sources[min(members)], self.sources[max(members)]
            due = min(self.sources[id].at + self.sources[id].verdict.seconds for id in members)
            is_from_ahead = any(it.at - it.verdict.seconds > now for it in ends)
            if (
                due <= now
                or is_from_ahead
                or any(0 < it.verdict.count <= len(members) for it in ends)
            ):
                found += members
        return found

    def is_paused(self, bot):
        return bool(self.paused & {"", bot})

    def _move(self, ids, old, new):
        for id in ids:
            source = self.sources[id]
            check(source.state == old, f"a Source is {old} before it is {new}", id, source.state)
            source.state = new
            if new == "pending":
                self.pending[source.place][id] = source
            else:
                self.pending[source.place].pop(id, None)

    def _source_admitted(self, fact, record):
        origin = fact.origin
        source = self.sources[record.seq] = Source(origin, fact.verdict, record.at)
        self.pending[source.place][record.seq] = source
        if origin.kind in ("message", "event") and origin.author != "bot":
            # A forge's news has no name of its own, so two pushes may read alike.
            is_named = not origin.topic.startswith("forge.pushed")
            check(
                not is_named or record.text not in self.texts,
                "what is sent once is admitted once",
                record.seq,
            )
            self.texts.add(record.text)
        elif origin.kind == "report":
            turn = self.live[origin.turn]
            turn.reports.append(origin)
            home = turn.bot, turn.conversation
            check((origin.bot, origin.conversation) == home, "a Report goes home", record.seq)
        elif origin.status == "slot_free":
            place = origin.bot, origin.conversation
            check(place in self.refused_a_slot, "one slot_free Notice for a refusal", record.seq)
            self.refused_a_slot.remove(place)
        elif origin.kind == "notice" and origin.turn in self.owed_notices:
            owed, self.owed_notices[origin.turn] = self.owed_notices[origin.turn], ()
            check(origin.status in owed, "a Turn has the one Notice of rule 15", owed, origin)

    def _clock_jumped(self, fact, record):
        if not fact.was_set:
            self.gaps[record.seq] = fact.seconds
            for approval in self.approvals.values():
                if fact.seconds > 30 * DAY_SECONDS and approval.expires_at <= record.at:
                    approval.spared[record.seq] = record.at + DAY_SECONDS - approval.expires_at
                    approval.expires_at = record.at + DAY_SECONDS
            return
        gap = self.gaps.pop(fact.undoes, 0)
        for id, approval in self.approvals.items():
            approval.expires_at += fact.seconds + (gap if id < fact.undoes else 0)
            approval.expires_at -= approval.spared.pop(fact.undoes, 0)

    def _budget_day_set_back(self, fact, record):
        today = record.at // DAY_SECONDS
        for bot in fact.bots:
            if (last := self.last_day[bot]) > today:
                self.spent[bot, today] = self.left_spent[bot, today] + self.spent[bot, last]
            self.last_day[bot] = today
        self.spent["", today] = sum(self.spent[bot, today] for bot in fact.bots)
        for later in [it for it in self.spent if it[1] > today]:
            del self.spent[later]

    def _person_added(self, fact, record):
        self.people[record.seq] = fact.name

    def _person_removed(self, fact, record):
        gone = f"person:{self.people[fact.person]}"
        self.refused_a_slot = {it for it in self.refused_a_slot if it[1] != gone}

    def _slot_wish_set(self, fact, record):
        if fact.waiting:
            turn = self.live[fact.turn]
            self.refused_a_slot.add((turn.bot, turn.conversation))

    def _sources_retried(self, fact, record):
        self._move(fact.sources, "needs_repair", "pending")
        for id in fact.sources:
            self.sources[id].retried = True

    def _sources_dismissed(self, fact, record):
        for id in fact.sources:
            was = "pending" if self.sources[id].state == "pending" else "needs_repair"
            self._move([id], was, "dismissed")

    def _chain_stopped(self, fact, record):
        self._move(fact.sources, "pending", "needs_repair")

    def _turn_started(self, fact, record):
        who, place = fact.assignment or fact.bot, (fact.bot, fact.conversation)
        self.numbers[who] += 1
        check(fact.number == self.numbers[who], "Turns are numbered from 1 with no gap", record)
        if fact.assignment:
            check(self.unread[who], "each Turn has a waking cause", record)
        else:
            causes = set(self.waking(place, record.at))
            is_woken = fact.woke_by and causes.issuperset(fact.woke_by)
            check(is_woken, "each Turn has a waking cause", record, causes)
            check(not self.is_paused(fact.bot), "a paused bot starts no Turn", record)
        for other in self.live.values():
            same = (other.bot, other.conversation, other.assignment) == (*place, fact.assignment)
            check(not same, "a transcript has one Turn at a time", record)
        self.live[record.seq] = Turn(*place, fact.assignment, fact.number, trusted=True)

    def _take(self, turn_id, ids):
        turn = self.live[turn_id]
        for source in map(self.sources.get, ids):
            is_here = source.place == (turn.bot, turn.conversation)
            check(is_here, "a Turn sees only its own Conversation", turn_id, source)
            turn.trusted &= source.origin.trusted
        self._move(ids, "pending", "observed")
        turn.sources += ids

    def _harvest_shown(self, fact, record):
        ids = [id for shown in fact.shown for id in (*shown.coalesced, shown.source)]
        for source in map(self.sources.get, ids):
            is_silent = source.verdict.wake == "silent" and not source.retried
            check(not is_silent, "a silent Source is in no harvest", record)
        self._take(fact.turn, ids)

    def _sources_read(self, fact, record):
        self._take(fact.turn, [id for id in fact.sources if self.sources[id].state == "pending"])

    def _request_sent(self, fact, record):
        was_a_person = self.stopped_by.pop(fact.assignment, "") == "owner"
        is_allowed = not was_a_person or fact.sender in ("owner", *NAMES)
        check(is_allowed, "what a person stopped, only a person starts", record)
        self.unread[fact.assignment].append(record.seq)
        if record.cause in self.live and not self.live[record.cause].trusted:
            self.untrusted.add(fact.assignment)

    def _requests_shown(self, fact, record):
        turn = self.live[fact.turn]
        unread = self.unread.pop(turn.assignment, [])
        check(list(fact.requests) == unread, "each request is read once", record, unread)
        turn.reports, turn.trusted = [], turn.assignment not in self.untrusted

    def _assignment_stopped(self, fact, record):
        self.stopped_by[fact.assignment] = fact.by
        self.unread.pop(fact.assignment, None)

    def _merge_request_opened(self, fact, record):
        self.awaiting_clones[record.seq] = fact.assignment

    def _trial_asked(self, fact, record):
        self.trials[fact.delegation] = fact.bot, fact.conversation

    def _trial_ended(self, fact, record):
        del self.trials[fact.delegation]

    def _start_held(self, fact, record):
        self.held_starts.add(fact.merge_request)

    def _start_asked(self, fact, record):
        self.held_starts.remove(fact.merge_request)

    def _clone_made(self, fact, record):
        del self.awaiting_clones[fact.merge_request]

    def _merge_abandoned(self, fact, record):
        self.awaiting_clones.pop(fact.merge_request, None)

    def _turn_passed_on(self, fact, record):
        self.live[fact.turn].passed_on = True

    def _turn_held(self, fact, record):
        self.live[fact.turn].hold = fact.hold

    def _turn_continued(self, fact, record):
        self.live[fact.turn].hold = ""

    def _turn_resumed(self, fact, record):
        turn = self.live[fact.turn]
        turn.resumes += 1
        check(turn.resumes <= 3, "a Turn is resumed three times in a row at most", record)

    def _turn_ended(self, fact, record):
        turn = self.live.pop(fact.turn)
        check(not turn.open_calls, "every call has a result", record)
        check(not turn.asking, "every try that reached the model is counted", record)
        if any(self.sources[id].is_from_a_person for id in turn.sources):
            check(turn.spoke or fact.state != "succeeded", "a person gets an answer or a notice")
            if fact.state == "failed":
                self.owed_word.add(fact.turn)
        if fact.state == "succeeded":
            twice = self.handled.intersection(turn.sources)
            check(not twice, "no Source is in two successful harvests", twice)
            self.handled.update(turn.sources)
        is_settled = fact.state == "stopped" and any(
            self.sources[id].is_from_a_person for id in turn.sources
        )
        end = "handled" if fact.state == "succeeded" or is_settled else "needs_repair"
        self._move(turn.sources, "observed", end)
        if turn.assignment:
            self.owed_notices[fact.turn] = _notices_for(turn, fact.state)

    def _message_sent(self, fact, record):
        self.owed_word.discard(fact.turn)
        if (turn := self.live.get(fact.turn)) and fact.conversation == turn.conversation:
            turn.spoke |= fact.author == "bot"
            turn.was_told |= fact.author == "system"
        if fact.closing:
            self.live[fact.turn].replies += 1
            check(self.live[fact.turn].replies == 1, "a Turn replies once", record)

    def _pause_set(self, fact, record):
        (self.paused.add if fact.paused else self.paused.discard)(fact.bot)

    def _silence_chosen(self, fact, record):
        self.live[fact.turn].spoke = True

    def _model_asked(self, fact, record):
        turn = self.live[fact.turn]
        check(not turn.asking, "every try that reached the model is counted", record)
        turn.asking, turn.spent_before = True, self.spent.copy()

    def _model_unreached(self, fact, record):
        self.live[fact.turn].asking = False

    _notes_shown = _model_unreached

    def _model_failed(self, fact, record):
        turn = self.live[fact.turn]
        check(turn.asking, "a call is recorded before it is sent", record)
        self._spend(turn.bot, fact.usage, record)
        self.counted[turn.bot] += 1
        turn.asking = False

    def _voice_transcribed(self, fact, record):
        self._spend(fact.bot, fact.usage, record)

    def _spend(self, bot, usage, record):
        tokens = usage.input_tokens - 0.9 * usage.cached_tokens + usage.output_tokens
        today, last = record.at // DAY_SECONDS, self.last_day.get(bot, 0)
        if last < today:
            self.left_spent[bot, last] = self.spent[bot, last]
        day = self.last_day[bot] = max(today, last)
        for who in (bot, ""):
            self.spent[who, day] += tokens

    def _compacted(self, fact, record):
        self._model_failed(fact, record)
        self.live[fact.turn].resumes = 0

    _summary_failed = _answer_rejected = _compacted

    def _model_answered(self, fact, record):
        self._compacted(fact, record)
        turn = self.live[fact.turn]
        check(not turn.open_calls, "a recorded answer is not asked for again", record)
        self.answers[record.seq] = json.loads(record.text)["calls"]
        turn.open_calls = [(record.seq, index) for index in range(fact.calls)]

    def _approval_asked(self, fact, record):
        turn = self.live[fact.turn]
        check(turn.assignment, "only an Assignment waits for an approval", record)
        shown = json.loads(record.text)
        call = (turn.open_calls[0][0], fact.call) if fact.first else turn.open_calls[0]
        check(call in turn.open_calls, "an approval is for a call that has not run", record)
        check(all(it.call != call for it in self.approvals.values()), "a call is asked for once")
        self.approvals[record.seq] = Approval(call, shown, fact.expires_at, turn.bot)

    def _proposal_made(self, fact, record):
        bot = self.live[fact.turn].bot
        self.approvals[record.seq] = Approval((), json.loads(record.text), fact.expires_at, bot)

    def _approval_settled(self, fact, record):
        approval = self.approvals[fact.approval]
        check(approval.state == "pending", "an approval is decided once", record)
        is_late = record.at >= approval.expires_at
        on_time = fact.state == "cancelled" or is_late == (fact.state == "expired")
        check(on_time, "an approval expires at its time", record)
        approval.state = fact.state

    def _tool_started(self, fact, record):
        call = fact.answer, fact.call
        check(self.live[fact.turn].open_calls[:1] == [call], "calls run in order", record)
        self.started_calls[call] = fact.approval
        if fact.approval:
            approval = self.approvals[fact.approval]
            approval.uses += 1
            check(approval.uses == 1 and approval.call == call, "no approval is used twice", record)
            check(approval.state == "allowed", "only what was allowed runs", record)
            asked = json.loads(self.answers[fact.answer][fact.call]["arguments"])
            check(asked == approval.arguments, "what runs is what was shown", record)

    def _tool_finished(self, fact, record):
        turn = self.live[fact.turn]
        check(turn.open_calls[:1] == [(fact.answer, fact.call)], "a call has one result", record)
        call = turn.open_calls.pop(0)
        waits = any((it.call, it.state) == (call, "pending") for it in self.approvals.values())
        check(not waits, "no approval outlasts its call", record)
        turn.resumes = 0


def _notices_for(turn, end):
    """Rule 15's table."""
    if end != "succeeded":
        return ("stopped",) if end == "stopped" else ("failed", "interrupted")
    if any(report.status == "completed" for report in turn.reports):
        return ("completed",)
    return () if turn.reports or turn.passed_on else ("unreported",)
