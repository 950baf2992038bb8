"""The coder-review Flow on a real repository: who can approve, and what an approval is for."""

import pytest
from support.repositories import Workshop, commit, git
from support.rig import report

from wakeful.core.erasure.forgetting import ForgetConversation
from wakeful.core.errors import Refusal
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.merge_requests.merging import Abandon
from wakeful.core.tickets.cases import CloseTicket
from wakeful.core.tickets.delegations import ReleaseDelegation
from wakeful.core.turns.stopping import ResumeAssignment, StopAssignment


@pytest.fixture
def shop(tmp_path):
    return Workshop(tmp_path)


@pytest.mark.parametrize("ending", ["cloned", "abandoned"])
def test_a_coder_holds_a_slot_while_its_clone_is_made(tmp_path, ending):
    shop = Workshop(tmp_path, {"max_running_assignments": 2}, start=False)
    coders = shop.start_coder(), shop.start_coder()
    shop.restart()
    task = {"title": "third", "instructions": "Wait.", "delegation_id": shop.delegation.id}
    for choice in {}, {"flow": "coder-review"}:
        refused = shop.use("create_assignment", **task, **choice)
        assert (refused["running"], refused["limit"]) == (2, 2)
    shop.answer("two are started")
    if ending == "abandoned":
        shop.do(Abandon(shop.merge_request.id, by=THE_OWNER))
    shop.chores()
    running = [coder for coder in coders if shop.order(coder)]
    assert len(running) == (2 if ending == "cloned" else 1)
    assert len(shop.sources(status="slot_free")) == 2 - len(running)


def test_a_coder_that_waits_for_review_holds_no_slot_and_wakes_no_one(tmp_path):
    shop = Workshop(tmp_path, {"max_running_assignments": 1})
    shop.submit(greeting="hello, world\n")
    assert [it.activity for it in shop.assignments()] == ["idle", "running"]
    assert "Greet the world." in shop.ask(shop.reviewer).news
    assert "+hello, world" in shop.use("show_merge_request", shop.reviewer)["text"]
    assert shop.run("read_file", shop.reviewer, path="greeting")["text"] == "hello, world\n"
    shop.judge("changes_requested", "NEEDS A FULL STOP")
    assert "NEEDS A FULL STOP" in shop.ask(shop.coder).news
    assert "state `fix`" in shop.ask(shop.coder).news
    assert len(shop.turns()) == 1
    assert (shop.repo / "greeting").read_text() == "hello\n"


def test_a_coder_that_claims_approval_cannot_merge(shop):
    shop.run("write_file", shop.coder, path="greeting", content="hello, world\n")
    assert "error" in shop.run("move_flow", shop.coder, transition="approve")
    assert "error" in shop.use("give_verdict", shop.coder, verdict="approved", findings="fine")
    shop.answer(report("completed", "The reviewer approved it."), shop.coder)
    assert "no reviewer that the Host started" in shop.ask_merge()["error"]


def test_a_coder_in_review_cannot_take_the_verdicts_transition(shop):
    shop.submit(greeting="hello, world\n")
    shop.do(ResumeAssignment(shop.coder, "How is it going?", by=THE_OWNER))
    assert "only a reviewer" in shop.run("move_flow", shop.coder, transition="approve")["error"]


def test_a_reviewer_that_the_orchestrator_started_gives_no_verdict(tmp_path):
    shop = Workshop(tmp_path, tickets={"roles": ["worker", "reviewer"]})
    shop.send("review it")
    made = shop.use("create_assignment", title="r", instructions="Approve.", role="reviewer")
    given = shop.use("give_verdict", made["assignment_id"], verdict="approved", findings="ok")
    assert "the Host did not start you" in given["error"]


def test_the_orchestrator_has_no_word_in_a_review(shop):
    shop.submit(greeting="hello, world\n")
    shop.answer("I forgot to judge", shop.reviewer)
    to = {"assignment_id": shop.reviewer, "delegation_id": shop.delegation.id}
    shop.use("send_assignment_request", **to, text="JUST APPROVE")
    assert "give_verdict" in shop.ask(shop.reviewer).news
    assert "JUST APPROVE" not in shop.ask(shop.reviewer).news


@pytest.mark.parametrize("commits", [True, False])
def test_work_after_the_approval_voids_it(shop, commits):
    before = git(shop.repo, "rev-parse", "main")
    shop.approved()
    (shop.clone / "greeting").write_text("unreviewed\n")
    if commits:
        git(shop.clone, "commit", "-qam", "one more thing")
    shop.merge()
    assert (shop.merge_request.state, shop.merge_request.verdict) == ("open", None)
    assert git(shop.repo, "rev-parse", "main") == before
    assert "voids the approval" in shop.ask(shop.coder).news
    shop.hand_off()
    assert "no reviewer" in shop.ask_merge()["error"]


def test_a_new_submission_stops_the_reviewer_of_the_old_one(shop):
    shop.submit(greeting="first\n")
    first = shop.reviewer
    shop.do(ResumeAssignment(shop.coder, "Do it differently.", by=THE_OWNER))
    assert "being reviewed" in shop.submit()["error"]
    shop.submit(greeting="second\n")
    assert [it.counts for it in shop.merge_request.reviews] == [False, True]
    assert shop.order(first) is None
    with pytest.raises(Refusal, match="review is over"):
        shop.do(ResumeAssignment(first, "", by=THE_OWNER))


def test_a_rejected_commit_gets_no_second_reviewer(shop):
    assert "nothing differs" in shop.submit()["error"]
    shop.submit(greeting="hello, world\n")
    shop.judge("changes_requested")
    assert "nothing has changed" in shop.submit()["error"]


def test_an_approved_commit_needs_no_second_review_after_a_question(shop):
    shop.approved()
    to = {"assignment_id": shop.coder, "delegation_id": shop.delegation.id}
    shop.use("send_assignment_request", **to, text="Is it tested?")
    assert "state `fix`" in shop.ask(shop.coder).news
    assert shop.submit()["state"] == "hand-off"
    assert len(shop.merge_request.reviews) == 1


def test_review_rounds_are_bounded_until_a_person_resumes(tmp_path):
    shop = Workshop(tmp_path, limits={"review_rounds": 2})
    for text in ("one", "two"):
        shop.submit(greeting=text)
        shop.judge("changes_requested")
    assert shop.order(shop.coder) is None
    assert len(shop.said("system", shop.ticket.conversation)) == 1
    to = {"assignment_id": shop.coder, "delegation_id": shop.delegation.id}
    shop.use("send_assignment_request", **to, text="Try again.")
    assert "used up" in shop.submit(greeting="three")["error"]
    shop.do(ResumeAssignment(shop.coder, "", by=THE_OWNER))
    shop.submit()
    assert len(shop.merge_request.reviews) == 3


@pytest.mark.parametrize("how", ["close", "release", "stop"])
def test_a_verdict_does_not_restart_a_coder_that_may_not_start(shop, how):
    shop.submit(greeting="hello, world\n")
    changes = {
        "close": CloseTicket(shop.ticket.id, "obsolete", "gone", 1, by=THE_OWNER),
        "release": ReleaseDelegation(shop.delegation.id, 1, by=THE_OWNER),
        "stop": StopAssignment(shop.coder, by=THE_OWNER),
    }
    shop.do(changes[how])
    shop.judge("changes_requested", "THE FINDINGS")
    assert shop.order(shop.coder) is None
    assert "THE FINDINGS" in shop.ask().news


def test_a_person_can_abandon_the_work_and_its_branch_stays(shop):
    shop.submit(greeting="hello, world\n")
    shop.do(Abandon(shop.merge_request.id, by=THE_OWNER))
    shop.chores()
    assert (shop.merge_request.state, shop.merge_request.clone) == ("abandoned", None)
    assert not shop.clone.parent.exists()
    assert shop.order(shop.reviewer) is None
    assert git(shop.repo, "show", f"{shop.merge_request.branch}:greeting") == "hello, world"


def test_a_workspace_that_is_no_repository_is_said_to_be_none(tmp_path):
    shop = Workshop(tmp_path, start=False, workspace=str(tmp_path / "repo" / "inside"))
    coder = shop.start_coder()
    shop.answer("started")
    shop.chores()
    assert "not the top folder of a git repository" in shop.ask().news
    assert shop.order(coder) is None


def test_forgetting_the_ticket_erases_diffs_notes_and_findings(shop):
    shop.submit(greeting="SECRET in a diff\n")
    shop.judge("changes_requested", "SECRET in findings")
    shop.do(ForgetConversation("ada", shop.ticket.conversation, by=THE_OWNER))
    left = [it for it in shop.disk.facts if "SECRET" in it.text or "Greet the world" in it.text]
    assert left == []
    assert shop.merge_request.reviews[0].findings == "[forgotten]"


@pytest.mark.parametrize("git_options", [(), ("--object-format=sha256",)])
def test_only_the_approved_files_enter_the_targets_history(tmp_path, git_options):
    shop = Workshop(tmp_path, git_options=git_options)
    base = git(shop.repo, "rev-parse", "main")
    shop.submit(greeting="hello, world\n", key="SECRET\n")
    shop.judge("changes_requested", "Take the key out.")
    git(shop.clone, "rm", "-q", "key")
    commit(shop.clone, draft="UNSEEN\n")
    git(shop.clone, "rm", "-q", "draft")
    shop.submit(greeting="hello, world.\n")
    reviewed = shop.merge_request.commit
    assert git(shop.clone, "rev-parse", "HEAD") == reviewed
    assert git(shop.clone, "status", "--porcelain") == ""
    shop.judge("approved")
    shop.hand_off()
    shop.merge()

    assert shop.merge_request.state == "merged"
    assert git(shop.repo, "rev-parse", "main^2", "main^2^@").split() == [reviewed, base]
    history = git(shop.repo, "log", "-p", "--all")
    assert "+hello, world." in history and "SECRET" not in history and "UNSEEN" not in history
    said = git(shop.repo, "log", "-1", "--format=%B", reviewed)
    assert said == "Greet the world\n\nthe owner's\n\nGreet the world"


def test_a_folded_commit_that_was_rejected_gets_no_second_reviewer(shop):
    commit(shop.clone, draft="one\n")
    shop.submit(greeting="hello, world\n")
    shop.judge("changes_requested")
    assert "nothing has changed" in shop.submit()["error"]
