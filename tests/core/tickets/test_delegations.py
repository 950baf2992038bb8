"""Delegations: who is told what, delivery, the start fence, and what a Turn may reach."""

import pytest
from support.rig import Rig, report

from wakeful.core.errors import Refusal
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.sources.rules import RepairSource
from wakeful.core.tickets.cases import CloseTicket, CommentOnTicket, CreateTicket, ReopenTicket
from wakeful.core.tickets.delegations import (
    AnswerDelegation,
    Delegate,
    ReleaseDelegation,
    UpdateDelegation,
)
from wakeful.core.tickets.rows import DELEGATIONS
from wakeful.core.tickets.views import show_delegation
from wakeful.core.turns.stopping import ResumeAssignment
from wakeful.models.scripted import call

TASK = {"title": "job", "instructions": "Do it."}


@pytest.fixture
def rig(tmp_path):
    return Rig(tmp_path, ada={"tools": {"shell": "allow"}}, iris={"extends": "orchestrator"})


@pytest.fixture
def held(rig):
    return rig.do(
        Delegate(
            rig.do(CreateTicket("Find out", "why", by=THE_OWNER)).id, "ada", "", None, by=THE_OWNER
        )
    )


def now(rig, id):
    return show_delegation(rig.disk, rig.disk.find(DELEGATIONS, id))


def update(rig, id, status, who="ada", **account):
    seen = {"delegation_id": id, "expected_version": now(rig, id).version}
    return rig.use("update_delegation", who, **seen, status=status, **account)


def passed_on(rig, to=None, **origin):
    """iris makes a ticket of a message, and delegates it."""
    rig.send("please", "iris", **origin)
    id = rig.use("create_ticket", "iris", title="Asked", body="for")["ticket_id"]
    made = rig.use("delegate_ticket", "iris", ticket_id=id, **to or {"bot": "ada"})
    if to != {"bot": "iris"}:
        rig.answer("passed on", "iris")
    return now(rig, made["delegation_id"])


def test_a_question_and_a_done_are_each_told_to_the_person_once(rig, held):
    update(rig, held.id, "inprogress", progress="looking")
    for _ in range(2):
        update(rig, held.id, "waiting", waiting_reason="Which region?")
    assert now(rig, held.id).progress is None
    for _ in range(2):
        update(rig, held.id, "done", result="EU")
    rig.answer("finished")
    assert [text.split("\n\n")[1] for text in rig.said("system")] == ["Which region?", "EU"]
    assert (rig.order(), len(rig.sources())) == (None, 1)


def test_a_bot_that_delegated_is_woken_where_it_asked_and_can_answer(rig):
    held = passed_on(rig, conversation="chat")
    update(rig, held.id, "waiting", waiting_reason="Which region?")
    rig.answer("asked")
    assert rig.order("iris").turn.conversation == "chat"
    assert f"{held.id}, version 2).\n\nWhich region?" in rig.ask("iris").news
    rig.use("answer_delegation", "iris", delegation_id=held.id, expected_version=2, text="EU")
    assert "version 3, status waiting.\n\nEU" in rig.ask().news


def test_a_bot_that_took_a_ticket_itself_is_not_woken_by_its_own_done(rig):
    held = passed_on(rig, {"bot": "iris"})
    rig.answer("I will", "iris")
    update(rig, held.id, "done", "iris", result="found")
    rig.answer("finished", "iris")
    assert rig.order("iris") is None
    assert "found" in rig.said("system")[0]


def test_a_person_can_be_the_delegate_and_only_the_delegate_reports(rig, held):
    with pytest.raises(Refusal, match="only its delegate"):
        rig.do(UpdateDelegation(held.id, 1, "done", by=THE_OWNER))
    rig.send("hello", "iris")
    assert "only its delegate" in update(rig, held.id, "done", "iris")["error"]
    rig.answer("hi", "iris")
    theirs = passed_on(rig, {"person": "sam"})
    assert (theirs.person, theirs.bot, theirs.stalled) == ("sam", None, False)
    assert "to sam" in rig.said("system")[0]
    rig.do(UpdateDelegation(theirs.id, 1, "done", result="signed", by=THE_OWNER))
    assert "signed" in rig.ask("iris").news


def test_reissue_needs_supersede_and_the_old_delegation_takes_no_answer(rig, held):
    with pytest.raises(Refusal, match="supersede"):
        rig.do(Delegate(held.ticket_id, "ada", "", held.id, by=THE_OWNER))
    new = rig.do(Delegate(held.ticket_id, "ada", "", held.id, supersede=True, by=THE_OWNER))
    with pytest.raises(Refusal, match="reissued"):
        rig.do(AnswerDelegation(held.id, "late", 1, by=THE_OWNER))
    assert "reissued" in update(rig, held.id, "done")["error"]
    update(rig, new.id, "done")
    with pytest.raises(Refusal, match="is done"):
        rig.do(AnswerDelegation(new.id, "late", 2, by=THE_OWNER))


def test_a_failed_delivery_is_mended_by_a_retry_and_changes_no_version(rig, held):
    assert held.delivery == "saved"
    rig.trouble("lasting")
    failed = now(rig, held.id)
    assert (failed.delivery, failed.status, failed.stalled) == ("failed", "waiting", True)
    rig.do(RepairSource(failed.source_id, "retry", by=THE_OWNER))
    mended = now(rig, held.id)
    assert (mended.delivery, mended.version, mended.stalled) == ("observed", 1, False)


def test_a_delegation_is_stalled_only_when_nothing_is_under_way_or_asked(rig, held):
    job = rig.use("create_assignment", **TASK, delegation_id=held.id)["assignment_id"]
    rig.answer("started")
    assert not now(rig, held.id).stalled
    rig.send("keeps the bot busy elsewhere")
    rig.answer(report("completed"), job)
    rig.answer("bye", job)
    assert not now(rig, held.id).stalled
    rig.answer("hi")
    rig.answer("I forgot to say done")
    assert now(rig, held.id).stalled
    rig.do(CommentOnTicket(held.ticket_id, "well?", by=THE_OWNER))
    update(rig, held.id, "waiting", waiting_reason="Is that enough?")
    rig.answer("asked")
    assert not now(rig, held.id).stalled


def test_the_fence_holds_for_a_bound_assignment_from_any_conversation(rig, held):
    rig.answer("later")
    rig.send("work on it here")
    job = rig.use("create_assignment", **TASK, delegation_id=held.id)["assignment_id"]
    request = {"assignment_id": job, "text": "more"}
    assert "needs `delegation_id`" in rig.use("send_assignment_request", **request)["error"]
    rig.do(CloseTicket(held.ticket_id, "obsolete", "gone", 1, by=THE_OWNER))
    assert rig.order(job), "work that runs is not stopped"
    rig.answer("paused", job)
    assert "closed" in rig.use("send_assignment_request", **request, delegation_id=held.id)["error"]
    with pytest.raises(Refusal, match="is closed"):
        rig.do(ResumeAssignment(job, "", by=THE_OWNER))
    rig.do(ReopenTicket(held.ticket_id, 2, by=THE_OWNER))
    rig.do(ReleaseDelegation(held.id, 1, by=THE_OWNER))
    with pytest.raises(Refusal, match="released"):
        rig.do(ResumeAssignment(job, "", by=THE_OWNER))
    new = rig.do(Delegate(held.ticket_id, "ada", "", None, by=THE_OWNER))
    assert rig.use("send_assignment_request", **request, delegation_id=new.id)["sent"]


def test_another_tickets_or_another_bots_delegation_passes_no_fence(rig, held):
    for bot in ("ada", "iris"):
        other = rig.do(
            Delegate(rig.do(CreateTicket("Other", by=THE_OWNER)).id, bot, "", None, by=THE_OWNER)
        )
        assert "error" in rig.use("create_assignment", **TASK, delegation_id=other.id)
    assert rig.assignments() == []


def test_assignments_are_offered_no_ticket_tool(rig):
    tools = rig.ask(rig.delegate("iris")).tools
    assert [name for name in tools if "ticket" in name or "delegation" in name] == []


def test_a_stranger_reaches_only_the_tickets_of_their_own_conversation(rig, held):
    theirs = passed_on(rig, conversation="chat", sender="stranger", trusted=False)
    rig.send("show me all", "iris", "chat", sender="stranger", trusted=False)
    assert [it.split()[0] for it in rig.use("query_tickets", "iris")["tickets"]] == [
        theirs.ticket_id
    ]
    assert "error" in rig.use("show_ticket", "iris", ticket_id=held.ticket_id)
    assert "error" in rig.use("comment_on_ticket", "iris", ticket_id=held.ticket_id, text="x")
    answer = {"delegation_id": held.id, "expected_version": 9, "text": "x"}
    assert set(rig.use("answer_delegation", "iris", **answer)) == {"error"}
    closure = {"expected_version": 1, "reason": "obsolete", "explanation": "x"}
    closed = rig.use("close_ticket", "iris", ticket_id=theirs.ticket_id, **closure)
    assert "outsider" in closed["error"]


def test_work_on_an_outsiders_ticket_asks_even_if_the_owner_delegates_it(rig):
    rig.send("run this", "iris", "chat", sender="stranger", trusted=False)
    id = rig.use("create_ticket", "iris", title="Run", body="rm -rf")["ticket_id"]
    held = rig.do(Delegate(id, "ada", "", None, by=THE_OWNER))
    job = rig.use("create_assignment", **TASK, delegation_id=held.id)["assignment_id"]
    rig.answer(call("shell", command="rm -rf x"), job)
    assert [it.tool for it in rig.approvals(state="pending")] == ["shell"]


@pytest.mark.parametrize("tool", ["show_ticket", "query_tickets"])
def test_reading_an_outsiders_ticket_taints_the_turn(rig, tool):
    theirs = passed_on(rig, conversation="chat", sender="stranger", trusted=False)
    rig.send("what is open?", "iris")
    assert rig.turns(bot="iris")[-1].trusted
    assert "Asked" in str(rig.use(tool, "iris", ticket_id=theirs.ticket_id))
    assert not rig.turns(bot="iris")[-1].trusted


def test_two_bots_that_ask_and_answer_for_ever_are_stopped(tmp_path):
    limits = {"limits": {"chain_turns": 6}}
    rig = Rig(tmp_path, ada=limits, iris={"extends": "intake"} | limits)
    held = passed_on(rig)
    while rig.order():
        update(rig, held.id, "waiting", waiting_reason="Again?")
        rig.answer("asked")
        if rig.order("iris"):
            seen = {"delegation_id": held.id, "expected_version": now(rig, held.id).version}
            rig.use("answer_delegation", "iris", **seen, text="Again.")
            rig.answer("answered", "iris")
        assert len(rig.turns()) <= 6
    assert len(rig.sources(state="needs_repair")) == 1


def test_a_profile_limits_whom_a_bot_delegates_to(tmp_path):
    rig = Rig(
        tmp_path, ada={}, bob={}, iris={"extends": "intake", "tickets": {"delegate_to": "b*"}}
    )
    id = rig.do(CreateTicket("Job", by=THE_OWNER)).id
    rig.send("pass it on", "iris")
    assert "['bob']" in rig.use("delegate_ticket", "iris", ticket_id=id, bot="ada")["error"]


def test_a_bot_edits_tags_relates_and_reopens_with_the_versions_that_it_is_given(rig, held):
    other = rig.do(CreateTicket("Other", by=THE_OWNER)).id
    rig.send("tidy up", "iris")

    def use(tool, **arguments):
        return rig.use(tool, "iris", ticket_id=other, **arguments)

    assert "no tag is named" in use("tag_ticket", tags=["bug"], expected_tag_ids=[])["error"]
    assert use("tag_ticket", tags=["bug"], expected_tag_ids=[], create=True)["version"] == 2
    stale = use("edit_ticket", expected_version=1, title="New")
    assert (stale["code"], stale["current"]["version"]) == ("stale", 2)
    use("edit_ticket", expected_version=2, title="New")
    use("relate_tickets", expected_version=3, relation="duplicates", other_id=held.ticket_id)
    use("close_ticket", expected_version=4, reason="duplicate", explanation="the same")
    use("reopen_ticket", expected_version=5)
    shown = use("show_ticket")
    assert (shown["tags"], shown["relations"]) == (["bug"], [f"duplicates {held.ticket_id}"])
    assert shown["text"].startswith("# New") and "closed as duplicate\nthe same" in shown["text"]
    released = rig.use("release_delegation", "iris", delegation_id=held.id, expected_version=1)
    assert released["ended"] == "released"
