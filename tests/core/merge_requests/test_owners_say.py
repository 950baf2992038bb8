"""Only what the owner let through enters their repository, and the ticket tells how it went."""

import pytest
from support.repositories import Workshop, commit, git
from support.workplaces import needs_sandbox

from wakeful.core.errors import Refusal
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.merge_requests.merging import Abandon, Merge
from wakeful.core.tickets.cases import CloseTicket, EditTicket, SetCondition, SetTags
from wakeful.core.tickets.delegations import AnswerDelegation, Delegate, ReleaseDelegation
from wakeful.core.tickets.rows import QUESTIONS_INDEX, TICKETS, whole_history
from wakeful.core.tickets.tags import CreateTag, RenameTag
from wakeful.core.tickets.views import show_event, show_ticket
from wakeful.core.turns.stopping import ResumeAssignment
from wakeful.models.scripted import call


def ticket(shop):
    return show_ticket(shop.disk, shop.disk.find(TICKETS, shop.ticket.id))


def history(shop):
    id = shop.disk.find(TICKETS, shop.ticket.id).id
    return [show_event(shop.disk, id, seq) for seq in shop.disk.scan_all(whole_history(id))]


def set_condition(shop, state, commit=None):
    shop.do(SetCondition(shop.ticket.id, state, ticket(shop).version, commit, by=THE_OWNER))


def test_an_approval_is_for_the_commit_whose_diff_was_shown(tmp_path):
    shop = Workshop(tmp_path, tickets={"check": "! grep wrold greeting"})
    set_condition(shop, "required")
    first = shop.approved(greeting="hello, wrold\n").merge_request.commit
    assert "approval" in shop.ask_merge()["error"]
    shop.answer("it waits")
    assert not ticket(shop).delegation.stalled
    assert first[:12] in shop.said("system")[-1] and "+hello, wrold" in shop.said("system")[-1]
    set_condition(shop, "met")
    shop.merge()
    second = shop.approved(greeting="unseen\n").merge_request.commit
    assert second[:12] in shop.ask_merge()["error"]
    shop.answer("it waits again")
    assert "+unseen" in shop.said("system")[-1]
    assert (ticket(shop).condition, ticket(shop).awaited_merge.commit) == ("required", second)
    with pytest.raises(Refusal, match="read the diff again"):
        set_condition(shop, "met", first[:12])
    assert git(shop.repo, "show", "main:greeting") == "hello"
    set_condition(shop, "met", second[:12])
    shop.merge()
    assert git(shop.repo, "show", "main:greeting") == "unseen"
    lines = [it for it in history(shop) if it.merge_request_id]
    rounds = ["review_started", "verdict_given", "merge_asked"]
    assert [it.type for it in lines] == [*rounds, "merge_failed", *rounds, "merge_landed"]
    assert "exited with 1" in lines[3].text and first[:12] in lines[1].summary


@pytest.mark.parametrize("asked", [True, False])
def test_an_approval_does_not_reach_a_commit_that_came_after_the_question(tmp_path, asked):
    shop = Workshop(tmp_path)
    set_condition(shop, "required" if asked else "met")
    shop.approved().ask_merge()
    shop.answer("it waits")
    shop.do(ResumeAssignment(shop.coder, "One more thing.", by=THE_OWNER))
    shop.approved(greeting="unseen\n")
    if asked:
        set_condition(shop, "met")
    assert "approval" in shop.ask_merge()["error"]


def test_approving_a_close_approves_no_merge(tmp_path):
    shop = Workshop(tmp_path, tools={"close_ticket": "allow"}).approved()
    set_condition(shop, "required")
    closure = {"ticket_id": shop.ticket.id, "reason": "obsolete", "explanation": "gone"}
    assert "approval" in shop.use("close_ticket", **closure, expected_version=2)["error"]
    set_condition(shop, "met")
    assert "approval" in shop.ask_merge()["error"]


@pytest.mark.parametrize("role", ["worker", "coder"])
def test_work_outside_the_flow_reads_the_repository_and_cannot_change_it(tmp_path, role):
    needs_sandbox()
    tools = {"shell": "allow", "write_file": "allow"}
    profile = {"sandbox": {"write_git": True}, "tools": tools, "tickets": {"roles": [role]}}
    shop = Workshop(tmp_path, start=False, **profile)
    task = {"title": "t", "instructions": "Append.", "delegation_id": shop.delegation.id}
    job = shop.use("create_assignment", **task)["assignment_id"]
    ran = shop.run("shell", job, command="cat greeting; echo x >> greeting; git branch x")
    assert ran["output"].startswith("hello") and "only through a Flow" in ran["hint"]
    assert "only through a Flow" in shop.run("write_file", job, path="new", content="x")["error"]
    assert (git(shop.repo, "status", "--short"), git(shop.repo, "branch")) == ("", "* main")


def test_with_no_sandbox_a_command_in_the_repository_asks(tmp_path):
    shop = Workshop(tmp_path, tools={"shell": "allow"})
    assert shop.run("shell", shop.coder, command="true")["exit_code"] == 0
    shop.answer(call("shell", command="echo x >> greeting"), shop.delegate())
    assert len(shop.approvals(state="pending")) == 1


@pytest.mark.parametrize("how", ["released", "reissued"])
def test_a_person_merges_approved_work_whose_delegation_has_ended(tmp_path, how):
    shop = Workshop(tmp_path).approved()
    held, merge = shop.delegation.id, shop.merge_request
    again = Delegate(shop.ticket.id, "", "sam", held, True, by=THE_OWNER)
    shop.do(ReleaseDelegation(held, 1, by=THE_OWNER) if how == "released" else again)
    assert how in shop.ask_merge()["error"]
    commit(shop.repo, later="x\n")
    shop.do(Merge(merge.id, merge.commit, by=THE_OWNER))
    shop.chores()
    assert git(shop.repo, "show", "main:greeting") == "hello, world"


def test_a_question_goes_when_the_case_closes(tmp_path):
    shop = Workshop(tmp_path, start=False)
    question = {"delegation_id": shop.delegation.id, "status": "waiting", "waiting_reason": "Who?"}
    shop.use("update_delegation", **question, expected_version=1)
    assert shop.disk.scan(QUESTIONS_INDEX)
    shop.do(CloseTicket(shop.ticket.id, "obsolete", "gone", 1, by=THE_OWNER))
    assert "closed" in shop.use("update_delegation", **question, expected_version=2)["error"]
    shop.answer("asked")
    with pytest.raises(Refusal, match="is closed"):
        shop.do(AnswerDelegation(shop.delegation.id, "Me", 2, by=THE_OWNER))
    held = ticket(shop).delegation
    assert not (shop.disk.scan(QUESTIONS_INDEX) or held.open_question or held.stalled)
    assert shop.order() is None


def test_the_history_keeps_old_text_old_tag_names_and_an_abandon(tmp_path):
    shop = Workshop(tmp_path)
    tag = shop.do(CreateTag("urgent", by=THE_OWNER))
    shop.do(SetTags(shop.ticket.id, (tag.id,), (), by=THE_OWNER))
    shop.do(RenameTag(tag.id, "someday", 1, by=THE_OWNER))
    for version, title in (2, "Second"), (3, "Third"):
        shop.do(EditTicket(shop.ticket.id, version, title, by=THE_OWNER))
    shop.do(Abandon(shop.merge_request.id, by=THE_OWNER))
    tagged, *edits, abandoned = history(shop)[-4:]
    assert tagged.summary == "set the tags to urgent"
    assert [it.old_text.split("\n")[0] for it in edits] == ["Greet the world", "Second"]
    assert (abandoned.by, abandoned.summary) == ("owner", f"abandoned {shop.merge_request.id}")
