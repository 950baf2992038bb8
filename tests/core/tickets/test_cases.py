"""A ticket's case, tags, relations and comments; replay, and compare-and-set."""

import pytest

from wakeful.core.erasure.forgetting import ForgetConversation
from wakeful.core.errors import Refusal
from wakeful.core.kernel.caller import THE_OWNER, Caller
from wakeful.core.tickets import cases, tags
from wakeful.core.tickets.delegations import AnswerDelegation, Delegate, ReleaseDelegation
from wakeful.core.tickets.rows import TICKETS, history_index
from wakeful.core.tickets.search import TicketFilter, find_tickets
from wakeful.core.tickets.views import show_event, show_ticket


def now(rig, id):
    return show_ticket(rig.disk, rig.disk.find(TICKETS, id))


def history(rig, id):
    ticket = rig.disk.find(TICKETS, id).id
    return [show_event(rig.disk, ticket, seq) for seq in rig.disk.walk(history_index(ticket))]


def refused(rig, change, key=""):
    """The Refusal of a change, which must have written nothing."""
    seq = rig.disk.last_seq()
    with pytest.raises(Refusal) as caught:
        rig.do(change, key)
    assert rig.disk.last_seq() == seq
    return caught.value


@pytest.fixture
def id(rig):
    return rig.do(cases.CreateTicket("  Fix the\r\nbuild ", "It is red.", by=THE_OWNER)).id


def test_a_title_is_one_line_and_bad_text_is_refused(rig, id):
    assert (now(rig, id).title, now(rig, id).body) == ("Fix the build", "It is red.")
    assert refused(rig, cases.CreateTicket(" \n", by=THE_OWNER)).code == "invalid"
    assert refused(rig, cases.CreateTicket("t", "x" * 100_001, by=THE_OWNER)).code == "too_large"
    assert refused(rig, cases.CloseTicket(id, "obsolete", " ", 1, by=THE_OWNER)).code == "invalid"


def test_of_racing_changes_one_wins_and_the_others_get_the_current_value(rig, id):
    other = rig.do(cases.CreateTicket("Other", by=THE_OWNER)).id
    racers = [
        cases.CloseTicket(id, "completed", "done", 1, by=THE_OWNER),
        cases.CloseTicket(id, "obsolete", "gone", 1, by=THE_OWNER),
        cases.EditTicket(id, 1, "New", None, by=THE_OWNER),
        cases.SetCondition(id, "required", 1, by=THE_OWNER),
        cases.RelateTickets(id, "blocks", other, 1, by=THE_OWNER),
    ]
    # Decided in one commit, so none sees another's write on the disk.
    winner, *losers = [rig.engine.decide(change, rig.now) for change in racers]
    assert [(it.code, it.current) for it in losers] == [("stale", winner)] * 4


def test_racing_delegations_make_one_and_one_source(rig, id):
    answers = [
        rig.engine.decide(Delegate(id, "ada", "", None, by=THE_OWNER), rig.now) for _ in range(3)
    ]
    rig.wait(0)
    assert [getattr(it, "code", None) for it in answers] == [None, "stale", "stale"]
    assert len(rig.sources()) == 1


def test_a_key_gives_the_first_answer_after_a_release_and_a_restart(rig, id):
    first = rig.do(Delegate(id, "ada", "", None, by=THE_OWNER), "key")
    rig.do(ReleaseDelegation(first.id, 1, by=THE_OWNER))
    rig.restart()
    seq = rig.disk.last_seq()
    again = rig.do(Delegate(id, "ada", "", None, by=THE_OWNER), "key")
    assert (again["id"], again["ended"], rig.disk.last_seq()) == (first.id, None, seq)
    assert refused(rig, Delegate(id, "", "sam", None, by=THE_OWNER), "key").code == "key_reused"
    assert now(rig, id).delegation is None


def test_a_closure_can_be_corrected_and_history_is_kept(rig, id):
    rig.do(cases.CloseTicket(id, "completed", "first", 1, by=THE_OWNER))
    assert (
        rig.do(cases.CloseTicket(id, "duplicate", "second", 2, by=THE_OWNER)).closure.reason
        == "duplicate"
    )
    assert rig.do(cases.ReopenTicket(id, 3, by=THE_OWNER)).closure is None
    assert refused(rig, cases.ReopenTicket(id, 4, by=THE_OWNER)).code == "conflict"
    assert [(it.summary, it.text) for it in history(rig, id)[1:]] == [
        ("closed as completed", "first"),
        ("closed as duplicate", "second"),
        ("reopened", ""),
    ]


def test_no_bot_sets_a_condition_and_reopening_asks_for_approval_again(rig, id):
    assert refused(rig, cases.SetCondition(id, "none", 1, by=Caller("ada", 1))).code == "forbidden"
    rig.do(cases.SetCondition(id, "met", 1, by=THE_OWNER))
    rig.do(cases.CloseTicket(id, "completed", "ok", 2, by=THE_OWNER))
    assert rig.do(cases.ReopenTicket(id, 3, by=THE_OWNER)).condition == "required"
    assert (
        rig.do(cases.CloseTicket(id, "completed", "a person may", 4, by=THE_OWNER)).state
        == "closed"
    )


def test_renaming_or_deleting_a_tag_touches_no_ticket(rig, id):
    tag = rig.do(tags.CreateTag("Bug", by=THE_OWNER))
    assert refused(rig, tags.CreateTag(" bug ", by=THE_OWNER)).current == tag
    tagged = rig.do(cases.SetTags(id, (tag.id, tag.id), (), by=THE_OWNER))
    rig.do(tags.RenameTag(tag.id, "fault", 1, by=THE_OWNER))
    assert now(rig, id) == tagged
    assert refused(rig, tags.DeleteTag(tag.id, 1, by=THE_OWNER)).code == "stale"
    rig.do(tags.DeleteTag(tag.id, 2, by=THE_OWNER))
    assert (now(rig, id).tag_ids, now(rig, id).version) == ([], tagged.version)
    assert refused(rig, cases.SetTags(id, (tag.id,), (), by=THE_OWNER)).code == "not_found"
    assert rig.do(tags.CreateTag("fault", by=THE_OWNER)).id != tag.id


def test_a_relation_shows_on_both_tickets_and_either_can_remove_it(rig, id):
    other = rig.do(cases.CreateTicket("Other", by=THE_OWNER)).id
    rig.do(cases.RelateTickets(id, "blocks", other, 1, by=THE_OWNER))
    assert [(it.relation, it.ticket_id) for it in now(rig, other).relations] == [("blocked_by", id)]
    assert (
        refused(rig, cases.RelateTickets(other, "blocked_by", id, 2, by=THE_OWNER)).code
        == "conflict"
    )
    assert refused(rig, cases.RelateTickets(id, "relates", id, 2, by=THE_OWNER)).code == "invalid"
    rig.do(cases.RelateTickets(other, "blocked_by", id, 2, remove=True, by=THE_OWNER))
    assert [(it.relations, it.version) for it in (now(rig, id), now(rig, other))] == [([], 3)] * 2


def test_closing_a_blocker_wakes_the_delegate_once(rig, id):
    blocker = rig.do(cases.CreateTicket("First", by=THE_OWNER)).id
    rig.do(cases.RelateTickets(blocker, "blocks", id, 1, by=THE_OWNER))
    rig.do(Delegate(id, "ada", "", None, by=THE_OWNER))
    rig.answer("I wait")
    rig.do(cases.CloseTicket(blocker, "completed", "ok", 2, by=THE_OWNER))
    assert f"{blocker}, which blocks it, was closed" in rig.ask().news
    rig.answer("going on")
    rig.do(cases.CloseTicket(blocker, "obsolete", "corrected", 3, by=THE_OWNER))
    assert rig.order() is None


def test_a_persons_comment_wakes_the_delegate_and_its_reply_is_a_comment(rig, id):
    rig.do(cases.CommentOnTicket(id, "no one holds it", by=THE_OWNER))
    assert rig.sources() == []
    rig.do(Delegate(id, "ada", "", None, by=THE_OWNER))
    rig.answer("on it")
    rig.do(cases.CommentOnTicket(id, "hurry", by=THE_OWNER))
    assert "hurry" in rig.ask().news
    rig.answer("I will")
    comments = [(it.by, it.text) for it in history(rig, id) if it.type == "ticket_commented"]
    assert comments[1:] == [("ada", "on it"), ("owner", "hurry"), ("ada", "I will")]
    assert rig.order() is None


def test_forgetting_leaves_none_of_a_tickets_text_and_every_view_copes(rig):
    ticket = rig.do(cases.CreateTicket("Zebra title", "zebra body", by=THE_OWNER), "create")
    id = ticket.id
    rig.do(cases.EditTicket(id, 1, None, "zebra edit", by=THE_OWNER), "edit")
    held = rig.do(Delegate(id, "ada", "", None, by=THE_OWNER), "delegate")
    seen = {"delegation_id": held.id, "expected_version": 1}
    rig.use("update_delegation", **seen, status="waiting", waiting_reason="Which zebra?")
    rig.answer("zebra reply")
    rig.do(AnswerDelegation(held.id, "zebra answer", 2, by=THE_OWNER), "answer")
    rig.do(cases.CommentOnTicket(id, "zebra comment", by=THE_OWNER), "comment")
    rig.do(cases.CloseTicket(id, "completed", "zebra closure", 2, by=THE_OWNER), "close")
    rig.do(ForgetConversation("ada", ticket.conversation, by=THE_OWNER))
    assert [it for it in rig.disk.facts if "zebra" in repr(it).lower()] == []
    assert "zebra" not in repr([rig.disk.rows.values(), rig.disk.indexes]).lower()
    assert (now(rig, id).title, now(rig, id).closure.explanation) == ("[forgotten]",) * 2
    assert len(history(rig, id)) == 8
    assert list(find_tickets(rig.disk, TicketFilter(text="zebra"))) == []
    assert rig.do(cases.EditTicket(id, 3, "Afresh", "", by=THE_OWNER)).title == "Afresh"
