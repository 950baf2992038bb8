"""Watches and proposals in the simulation, and their rules."""

from collections import Counter

from simulation.ledger import Reader, check
from simulation.subject import Subject

from wakeful.core.kernel import ids
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.proposals.revisions import EndRevision, ProposeRevision, RevisionOwed
from wakeful.core.proposals.rows import REVISIONS, Edit
from wakeful.core.watches.looks import (
    Entries,
    LookFailed,
    LookOwed,
    RecordLook,
    Unchanged,
    WatchSnapshot,
)
from wakeful.core.watches.rows import WATCHES
from wakeful.core.watches.rules import CancelWatch
from wakeful.models.scripted import call


class Watching(Subject):
    name = "watches"

    def __init__(self, simulation):
        super().__init__(simulation)
        self.ledger = WatchLedger()

    def change(self):
        if self.random.random() < 0.95:
            return self.people.change()
        return CancelWatch(self.people.id(WATCHES, lambda row: row.state == "active"), by=THE_OWNER)

    def call(self, turn):
        if self.simulation.model.is_calm:
            return None
        return self.random.choice(
            [
                call("set_watch", text="Tell me.", folder="in", every_seconds=20_000, reply="Ok."),
                call("set_watch", text="Tell me.", command="df", every_seconds=20_000, reply="Ok."),
                call("propose_change", part="persona", text="Be kind."),
            ]
        )

    def result(self, order):
        if order.tool.name == "propose_change":
            return ProposeRevision(order.turn.id, Edit("persona", "", "Be kind."), "", "+Be kind.")

    def heard(self, effect):
        work = self.simulation.pending_work
        if isinstance(effect, LookOwed):
            work["look", effect.watch.id] = RecordLook(effect, self._finding(effect.watch))
        elif isinstance(effect, RevisionOwed):
            is_allowed = self.ledger.revisions[effect.revision] in self.ledger.allowed
            check(is_allowed, "only an approved revision is written", effect)
            written = self.random.random() < 0.8
            work["revision", effect.revision] = EndRevision(effect.revision, written)

    def _finding(self, watch):
        if self.simulation.model.is_calm:
            return Unchanged()
        if self.random.random() < 0.3:
            return LookFailed("no answer")
        if watch.plan.kind == "feed":
            return Entries({key: f"entry {key}" for key in self.random.sample("abcdefgh", 3)})
        seen = self.random.choice("xy")
        return WatchSnapshot(seen, seen, f"+{seen}")

    def calm_down(self):
        for row in self.simulation.disk.live_rows(WATCHES):
            self.simulation.decide(CancelWatch(ids.public(WATCHES.prefix, row.id), by=THE_OWNER))

    def is_work_left(self):
        rows = self.simulation.disk.live_rows(REVISIONS)
        return any(row.approval in self.ledger.allowed for row in rows)


class WatchLedger(Reader):
    def __init__(self):
        # For each active watch: what it has seen, as its last digest and its entries.
        self.seen, self.ended, self.made = {}, {}, Counter()
        self.revisions, self.allowed, self.over = {}, set(), set()

    def _watch_set(self, fact, record):
        self.seen[record.seq] = self.ended[fact.follows] if fact.follows else ("", frozenset())

    def _watch_ended(self, fact, record):
        self.ended[fact.watch] = self.seen.pop(fact.watch, None)

    def _source_admitted(self, fact, record):
        if fact.origin.kind == "watch":
            check(record.cause in self.seen, "only an active watch tells of a change", record)
            self.made[record.cause] += 1

    def _watch_looked(self, fact, record):
        digest, entries = self.seen[fact.watch]
        check(entries.isdisjoint(fact.entries), "an entry is new only once", record)
        check(not fact.digest or fact.digest != digest, "a change is recorded once", record)
        changes = (len(fact.entries) or bool(fact.digest)) if digest else 0
        made = self.made.pop(fact.watch, 0)
        check(made == changes, "each change after the baseline is one Source", record)
        self.seen[fact.watch] = fact.digest or digest, entries.union(fact.entries)

    def _approval_settled(self, fact, record):
        if fact.state == "allowed":
            self.allowed.add(fact.approval)

    def _revision_drafted(self, fact, record):
        self.revisions[record.seq] = fact.approval

    def _revision_ended(self, fact, record):
        check(fact.revision not in self.over, "a revision ends once", record)
        self.over.add(fact.revision)
