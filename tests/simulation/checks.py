"""The checks on what a simulated Host does, answers and leaves undone."""

from collections import Counter

from msgspec import json
from simulation.agents import KeptApprovals
from simulation.grants import Grants
from simulation.ledger import DAY_SECONDS, Ledger, check
from simulation.people import names_in
from simulation.replies import Replies

from wakeful.core.errors import Refusal
from wakeful.core.kernel import ids
from wakeful.core.kernel.record import Commit
from wakeful.core.kernel.state import State
from wakeful.core.prompt import Answer, EntriesSoFar, Input, Result
from wakeful.core.sources.rules import Admit
from wakeful.core.sources.tables import SOURCES
from wakeful.core.subjects import REGISTRY
from wakeful.core.transcripts.transcript import Transcript
from wakeful.core.turns.effects import AskModel, Cancel, RunTool
from wakeful.core.turns.outcomes import Paid
from wakeful.store.codec import decode_record, encode_record
from wakeful.store.memory import MemoryDisk

# Said here, so that a tool that is wrongly declared safe to repeat is caught.
UNSAFE_TOOLS = {"shell"}
# After one of these a prompt may change before its end (rule 7).
CUTS = {"compacted", "history_set_aside", "transcript_reset", "text_erased"}


class Checks:
    def __init__(self, disk):
        self.disk, self.ledger = disk, Ledger()
        self.grants, self.replies = Grants(self.ledger), Replies()
        self.kept_approvals = KeptApprovals(self.ledger)
        self.replay = State(MemoryDisk(), REGISTRY.tables.values())
        # What the disk was at when its rows were last checked, so that a check is not repeated.
        self.checked = self.rested = None
        self.has_withdrawn = False
        # When any backoff is over; when each model last had trouble, and each Turn last asked.
        self.backoff_ends, self.troubled, self.asked_at = 0, {}, {}
        self.acknowledged, self.first_answers, self.last_prompts = {}, {}, {}
        self.last_requests = {}
        self.runs, self.source_names, self.forgotten = Counter(), {}, set()

    def landed(self, order, outcome, now):
        model = order.turn.asking
        if trouble := getattr(outcome, "trouble", ""):
            self._back_off(now, outcome.retry_after_seconds)
        if trouble in ("passing", "busy", "spent"):
            self.troubled[model] = now
        elif isinstance(outcome, Paid) and self.asked_at[order.turn.id] > self.troubled.get(
            model, 0
        ):
            self.troubled.pop(model, None)

    def _back_off(self, now, retry_after_seconds=0):
        self.backoff_ends = max(self.backoff_ends, now + max(retry_after_seconds, 60))

    def clock_was_set(self, seconds):
        self.backoff_ends += seconds
        for times in (self.troubled, self.asked_at):
            times.update({name: at + seconds for name, at in times.items()})

    def tries_are_counted(self, reached):
        for bot, tries in reached.items():
            asking = sum(turn.bot == bot and turn.asking for turn in self.ledger.live.values())
            counted = self.ledger.counted[bot] + asking
            check(counted >= tries, "every try that reached the model is counted", bot, tries)

    def committed(self, commit, homes, now):
        """`homes` were in force while it was decided, the last of them at its end, `now`."""
        ledger, home = self.ledger, homes[-1]
        slots_before, voices_before = self._slots_held(), self._running()
        ledger.read(commit)
        self.grants.read(commit)
        self.replies.read(commit)
        self.kept_approvals.read(commit)
        for record in commit.records:
            self.replay.apply(decode_record(record.seq, encode_record(record)))
            self._note_forgetting(record)
            self.has_withdrawn |= record.type == "input_withdrawn"
            if self.has_withdrawn and record.type == "turn_started":
                self.last_prompts.clear()
            if record.type in CUTS or getattr(record.fact, "state", "") in ("failed", "stopped"):
                self.last_prompts.clear()
        self.replay.disk.append(self.replay.cut() if commit.records else Commit())
        self.replay.synced(self.replay.disk.last_seq())
        most = max(slots_before, *(it.settings.max_running_assignments for it in homes))
        check(self._slots_held() <= most, "no more Assignments run than there are slots")
        for bot, voices in self._running().items():
            limits = [it.profiles[bot].limits.parallel_turns for it in homes if bot in it.profiles]
            check(voices <= max([voices_before[bot], *limits]), "a bot runs few Turns at once", bot)
        cancelled = {order.flight for order in commit.effects if isinstance(order, Cancel)}
        for order in commit.effects:
            if isinstance(order, AskModel) and order.turn.asking in self.troubled:
                # A call that probes a troubled endpoint renews its backoff, even if cancelled.
                self._back_off(now)
            if isinstance(order, AskModel | RunTool) and order.flight not in cancelled:
                turn = ledger.live[order.turn.id]
                check(not ledger.is_paused(turn.bot), "a paused bot takes no step", turn)
                if isinstance(order, RunTool):
                    self._may_run(order, turn)
                else:
                    self.asked_at[order.turn.id] = now
                    for_person = self._has_a_person(turn)
                    can_pay = self._has_budget(turn.bot, home, now, for_person, turn.spent_before)
                    check(can_pay, "the budget bounds model calls", turn)

    def _note_forgetting(self, record):
        if record.type == "source_admitted" and record.fact.origin.kind in ("message", "event"):
            self.source_names[record.seq] = names_in(record.text)
        elif record.type == "text_erased" and record.fact.by == "owner":
            self.forgotten.update(*(self.source_names.get(seq, ()) for seq in record.fact.seqs))

    def _may_run(self, order, turn):
        call, name = turn.open_calls[0], order.tool.name
        check(call in self.ledger.started_calls, "a call is recorded before it starts", call)
        permission = order.home.profiles[turn.bot].tools.get(name, order.tool.default)
        is_free = permission == "allow" and (turn.trusted or order.tool.exempt)
        is_approved = any(
            (it.call, it.state) == (call, "allowed") for it in self.ledger.approvals.values()
        )
        is_free = is_free or self.grants.cover(turn, name)
        is_free = is_free or self.kept_approvals.cover(order.turn.id, call)
        check(permission != "deny" and (is_free or is_approved), "a call has its permission", call)

    def tool_runs(self, order):
        call = order.turn.answer, order.turn.calls_done
        self.runs[call] += 1
        is_safe = order.tool.safe_to_repeat and order.tool.name not in UNSAFE_TOOLS
        check(is_safe or self.runs[call] == 1, "no unsafe tool call starts twice", call)

    def model_is_asked(self, order, transcript):
        name, entries = order.turn.transcript, transcript.entries
        _check_form(entries)
        check(not isinstance(entries[-1], Answer), "a recorded answer is not asked for again", name)
        cold = Transcript.before(self.disk, name, 0).entries
        check(entries == cold, "a transcript is the same after a restart", name)
        kept = self.forgotten and self.forgotten & names_in("".join(it.text for it in entries))
        check(not kept, "forgotten text is in no later prompt", name, kept)
        before = self.last_prompts.get(name, [])
        check(entries[: len(before)] == before, "a prompt grows only at its end", name)
        self.last_prompts[name] = list(entries)
        request, as_built = self.last_requests.get(name, ((), []))
        check(list(request) == as_built, "a request stays as it was built", name)
        self.last_requests[name] = EntriesSoFar(entries), list(entries)

    def answered(self, change, key, answer):
        """Someone outside has the answer."""
        # A caller who has lost their rights since is refused before the key is looked at.
        is_shut_out = getattr(answer, "code", "") in ("unauthorized", "forbidden")
        if key in self.first_answers and not (is_shut_out and change.by.holder):
            first_change, first_answer = self.first_answers[key]
            if change != first_change:
                is_refused = isinstance(answer, Refusal) and answer.code == "key_reused"
                check(is_refused, "a key with other input is refused", key, answer)
            elif isinstance(change, Admit) or not self._has_forgotten():
                is_same = not isinstance(answer, Refusal) and _plain(answer) == first_answer
                check(is_same, "a repeated key gives the first answer", key, answer, first_answer)
        if isinstance(answer, Refusal):
            return
        if key:
            self.first_answers.setdefault(key, (change, _plain(answer)))
        if isinstance(change, Admit):
            self.acknowledged[ids.parse(ids.SOURCE, answer.id)] = change.text

    def _has_forgotten(self):
        return any(record.erased for record in self.disk.facts)

    def after_each_step(self):
        moment = self.disk.last_seq(), len(self.acknowledged)
        if moment == self.checked:
            return
        self.checked = moment
        for id, text in self.acknowledged.items():
            record = self.disk.record(id) if self.disk.get(SOURCES, id) else None
            exists = record and (record.erased or record.text == text)
            check(exists, "an acknowledged Source exists", id)
        replayed = self.replay.disk
        for table in REGISTRY.tables.values():
            rows = self.disk.rows[table]
            check(replayed.rows[table] == rows, "replay equals live state", table.name)
            # They are equal, and comparing a row with itself next time costs nothing.
            replayed.rows[table].update(rows)
        check(replayed.indexes == self.disk.indexes, "replay equals live state", "indexes")

    def at_rest(self, world, home, now, orders):
        """All that was decided is on disk, and `orders` are under way."""
        ledger, busy_turns = self.ledger, {order.turn.id for order in orders}
        calls = Counter(order.turn.asking for order in orders if isinstance(order, AskModel))
        is_capped = any(n >= home.settings.models[it].max_calls for it, n in calls.items())
        if self.rested != self.disk.last_seq():
            self.rested = self.disk.last_seq()
            self._compare_rows(world)
        for id, turn in ledger.live.items():
            may_wait = id in busy_turns or self._has_cause_to_wait(turn, home, now)
            if turn.hold in ("", "provider") and not turn.open_calls:
                may_wait = may_wait or is_capped or now < self.backoff_ends
            if turn.hold == "provider" and id not in busy_turns and self._has_a_person(turn):
                check(turn.was_told, "a person who waits for a provider is told", id, turn)
            check(may_wait, "no Turn waits without a cause", id, turn)
        for place in list(ledger.pending):
            check(not self._is_owed_a_turn(place, home, now), "what should wake, wakes", place)
        in_turn = {turn.assignment for turn in ledger.live.values()}
        unread = {id for id, requests in ledger.unread.items() if requests} - in_turn
        unread.difference_update(ledger.awaiting_clones.values())
        check(not unread, "an unread request starts a Turn", unread)
        is_full = self._slots_held() >= home.settings.max_running_assignments
        check(is_full or not ledger.refused_a_slot, "a free slot is told", ledger.refused_a_slot)

    def _compare_rows(self, world):
        for table in REGISTRY.tables.values():
            if world.memory[table] or self.disk.rows[table]:
                live = sorted(world.live(table), key=lambda row: row.id)
                check(live == self.disk.live_rows(table), "replay equals live state", table.name)
        sources, rows = self.ledger.sources, self.disk.rows[SOURCES].values()
        wrong = [row for row in rows if row.state != sources[row.id].state]
        check(not wrong, "a Source's state follows rule 5", wrong)

    def at_the_end(self, now):
        ledger = self.ledger
        left = [id for place in list(ledger.pending) for id in ledger.waking(place, now)]
        check(not left and not ledger.live, "nothing is left waiting", left, ledger.live)

    def _slots_held(self):
        turns = self.ledger.live.values()
        working = sum(bool(turn.assignment) and not turn.hold for turn in turns)
        return working + len(self.ledger.awaiting_clones.keys() - self.ledger.held_starts)

    def _running(self):
        return Counter(t.bot for t in self.ledger.live.values() if not (t.assignment or t.hold))

    def _has_voice(self, bot, home, for_person):
        most = home.profiles[bot].limits.parallel_turns
        return self._running()[bot] < (most if for_person or most == 1 else most - 1)

    def _has_budget(self, bot, home, now, for_person, spent=None):
        share, day = 1 if for_person else 0.9, now // DAY_SECONDS
        spent = self.ledger.spent if spent is None else spent
        of_all = home.settings.budget.tokens_per_day
        return spent[bot, day] < home.profiles[bot].budget.tokens_per_day * share and (
            of_all is None or spent["", day] < of_all * share
        )

    def _has_a_person(self, turn):
        ledger = self.ledger
        waiting = () if turn.assignment else ledger.pending[turn.bot, turn.conversation]
        return any(ledger.sources[id].is_from_a_person for id in (*turn.sources, *waiting))

    def _can_pay(self, turn, home, now):
        return self._has_budget(turn.bot, home, now, self._has_a_person(turn))

    def is_halted(self, bot, home):
        return bot not in home.profiles or self.ledger.is_paused(bot)

    def _voices(self, bot):
        return [t for t in self.ledger.live.values() if t.bot == bot and not t.assignment]

    def _has_cause_to_wait(self, turn, home, now):
        if self.is_halted(turn.bot, home):
            return bool(turn.hold)
        for approval in self.ledger.approvals.values():
            if approval.state == "pending" and approval.call in turn.open_calls[:1]:
                return turn.hold == "approval" and now < approval.expires_at
        if turn.hold == "slot" and turn.assignment:
            return self._slots_held() >= home.settings.max_running_assignments
        if turn.hold == "slot":
            return not self._has_voice(turn.bot, home, self._has_a_person(turn))
        return turn.hold == "budget" and not self._can_pay(turn, home, now)

    def _is_owed_a_turn(self, place, home, now):
        bot, conversation = place
        if self.is_halted(bot, home) or any(
            turn.conversation == conversation for turn in self._voices(bot)
        ):
            return False
        causes = [self.ledger.sources[id] for id in self.ledger.waking(place, now)]
        for_person = any(source.is_from_a_person for source in causes)
        has_room = self._has_voice(bot, home, for_person)
        return causes and has_room and self._has_budget(bot, home, now, for_person)


def _plain(answer):
    return json.decode(json.encode(answer))


def _check_form(entries):
    """As providers demand: input comes first, and each call is followed by its one result."""
    name, owed = "each transcript is well formed", []
    check(entries and isinstance(entries[0], Input), name, "it does not start with input")
    for entry in entries:
        if isinstance(entry, Result):
            check(owed and owed.pop(0) == entry.call_id, name, "a result has no call", entry)
            check(isinstance(json.decode(entry.text), dict), name, entry)
            continue
        check(not owed, name, "calls have no result", owed)
        check(entry.text or getattr(entry, "calls", ()), name, "an entry is empty")
        owed = [call.id for call in entry.calls] if isinstance(entry, Answer) else []
    check(not owed, name, "calls have no result", owed)
