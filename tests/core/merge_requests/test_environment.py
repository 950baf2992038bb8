"""A project's environment: installed once, copied for each checkout, and tried before any work."""

import pytest
from support.projects import CHECK, add_project, package_index, tickets_for
from support.repositories import Workshop, commit, git
from support.workplaces import needs_sandbox

from wakeful.core.errors import Refusal
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.merge_requests.held_starts import StartWork
from wakeful.core.merge_requests.merging import Abandon
from wakeful.core.merge_requests.trials import StartDelegation
from wakeful.core.tickets.cases import CommentOnTicket, CreateTicket
from wakeful.core.tickets.delegations import Delegate, ReleaseDelegation
from wakeful.core.tickets.rows import DELEGATIONS
from wakeful.core.tickets.views import show_delegation
from wakeful.core.turns.stopping import ResumeAssignment, StopAssignment


def begin(shop):
    shop.coder = shop.start_coder()
    shop.answer("started")
    shop.chores()
    shop.clone = shop.path / (shop.merge_request.clone or "none")


def begin_after_a_change(path, tickets):
    """The profile gains `tickets` once the bot is awake, so only the clone can try them."""
    shop = Workshop(path, start=False)
    shop.coder = shop.start_coder()
    shop.answer("started")
    shop.configure(ada={"extends": "coder", "workspace": str(shop.repo), "tickets": tickets})
    shop.chores()
    return shop


def delegation(shop):
    return show_delegation(shop.disk, shop.disk.find(DELEGATIONS, shop.delegation.id))


def next_ticket(shop):
    if shop.order():
        shop.answer("noted")
    shop.ticket = shop.do(CreateTicket("Another", by=THE_OWNER))
    shop.delegation = shop.do(Delegate(shop.ticket.id, "ada", "", None, by=THE_OWNER))
    begin(shop)


def test_a_real_dependency_is_installed_once_for_two_tickets(tmp_path):
    needs_sandbox()
    with package_index() as index:
        profile = {"sandbox": "bubblewrap", "tools": {"shell": "allow"}}
        shop = Workshop(tmp_path, start=False, tickets=tickets_for(index), **profile)
        add_project(shop.repo)
        begin(shop)
        assert index.downloads == ["idna"], shop.merge_request.trouble
        asked = len(index.requests)
        assert CHECK in shop.ask(shop.coder).news
        spoil = f"{CHECK} && echo 'raise SystemExit(3)' | tee .venv/lib/*/*/idna/__init__.py"
        assert shop.run("shell", shop.coder, command=spoil)["exit_code"] == 0
        assert shop.run("shell", shop.coder, command=CHECK)["exit_code"] == 3
        shop.submit(**{"greet.sh": "echo hello, world\n"})
        assert shop.run("shell", shop.reviewer, command=CHECK)["exit_code"] == 0
        shop.judge("approved")
        shop.hand_off()
        shop.merge()
        assert git(shop.repo, "diff", "--name-only", "main^", "main") == "greet.sh"
        next_ticket(shop)
        assert shop.run("shell", shop.coder, command=CHECK)["exit_code"] == 0
        assert len(index.requests) == asked


def test_set_up_reaches_only_the_hosts_that_are_listed(tmp_path):
    needs_sandbox()
    with package_index() as listed, package_index() as other:
        fetch = (
            f"/usr/bin/python3 -c 'import urllib.request as r; r.urlopen(\"http://{other.host}\")'"
        )
        tickets = {"setup": {"command": fetch, "hosts": [listed.host]}}
        shop = Workshop(tmp_path, start=False, sandbox={"network": True}, tickets=tickets)
        shop.trials()
    assert f"refused {other.host}" in delegation(shop).failure
    assert other.requests == []


def test_only_the_target_fills_the_cache_and_only_its_defining_files_renew_it(tmp_path):
    command = f"mkdir env; cat greeting notes > env/made; echo >> {tmp_path}/runs"
    tickets = {"setup": {"command": command, "files": ["notes"]}, "check": "grep one env/made"}
    shop = Workshop(tmp_path, tickets=tickets)
    shop.submit(notes="one, two\n", greeting="POISON\n")
    assert shop.run("read_file", shop.reviewer, path="env/made")["text"] == "POISON\none, two\n"
    commit(shop.repo, later="no part of the environment\n")
    next_ticket(shop)
    assert (tmp_path / "runs").read_text() == "\n" * 2
    commit(shop.repo, notes="one, two\n")
    next_ticket(shop)
    assert (shop.clone / "env" / "made").read_text() == "hello\none, two\n"


def test_a_submitted_set_up_cannot_change_what_is_reviewed_or_checked(tmp_path):
    setup = {"command": "mkdir env; cp notes env/made; echo masked > greeting", "files": ["notes"]}
    check = "cmp notes env/made && ! grep masked greeting"
    shop = Workshop(tmp_path, tickets={"setup": setup, "check": check})
    shop.submit(notes="new\n", greeting="submitted\n")
    assert shop.run("read_file", shop.reviewer, path="greeting")["text"] == "submitted\n"
    shop.judge("approved")
    shop.hand_off()
    shop.merge()
    assert shop.merge_request.state == "merged", shop.merge_request.trouble


def test_paths_in_the_environment_lead_to_each_checkouts_own_files(tmp_path):
    setup = 'mkdir env; echo "cat \'$PWD/greeting\'" > env/show; ln -s "$PWD/greeting" "a [link]"'
    (folder := tmp_path / "odd & [name]|.").mkdir()
    check = 'test "$(sh env/show; cat \'a [link]\')" = "$(cat greeting greeting)"'
    shop = Workshop(folder, tickets={"setup": setup, "check": check}).approved()
    shop.merge()
    assert shop.merge_request.state == "merged", shop.merge_request.trouble
    assert git(shop.repo, "ls-files").split() == ["greeting", "notes"]


@pytest.mark.parametrize(
    ("tickets", "said"),
    [({"check": "no-such-program"}, "not found"), ({"setup": "echo NO; false; true"}, "NO")],
)
def test_a_failure_on_the_target_goes_to_the_owner_before_any_work(tmp_path, tickets, said):
    shop = begin_after_a_change(tmp_path, tickets)
    shop.restart()
    shop.chores()
    id = shop.merge_request.id
    assert shop.orders == {} and said in shop.merge_request.trouble
    assert (
        f"wakeful ticket start {id}" in shop.said("system")[-1] and said in shop.said("system")[-1]
    )
    with pytest.raises(Refusal, match="ticket start"):
        shop.do(ResumeAssignment(shop.coder, by=THE_OWNER))
    shop.configure(ada={"extends": "coder", "workspace": str(shop.repo)})
    shop.do(StartWork(id, by=THE_OWNER))
    shop.chores()
    assert "Greet the world." in shop.ask(shop.coder).news
    assert shop.alerts(state="open") == []


@pytest.mark.parametrize("key", ["setup", "check"])
def test_a_ticket_wakes_no_model_until_the_target_passes(tmp_path, key):
    shop = Workshop(tmp_path, start=False, tickets={key: f"cat later && echo >> {tmp_path}/runs"})
    shop.restart()
    assert shop.orders == {} and delegation(shop).trial == "trying"
    shop.trials()
    shop.restart()
    assert shop.orders == {} and delegation(shop).trial == "held"
    told = shop.said("system")[-1]
    assert f"wakeful ticket start {shop.ticket.id}" in told and "cat: later" in told

    shop.send("are you there?")
    assert "Say hello" not in shop.ask().news
    shop.answer("yes")
    assert shop.orders == {}

    commit(shop.repo, later="mended\n")
    shop.do(StartDelegation(shop.delegation.id, by=THE_OWNER))
    begin(shop)
    assert "Greet the world." in shop.ask(shop.coder).news and shop.alerts(state="open") == []
    assert (tmp_path / "runs").read_text() == "\n"
    with pytest.raises(Refusal, match="not waiting"):
        shop.do(StartDelegation(shop.delegation.id, by=THE_OWNER))


@pytest.mark.parametrize("starts", [True, False])
def test_a_ticket_whose_check_fails_is_started_by_one_word_or_released(tmp_path, starts):
    shop = Workshop(tmp_path, start=False, tickets={"check": "grep world greeting"})
    shop.trials()
    assert "--despite-check" in shop.said("system")[-1]
    if starts:
        shop.do(StartDelegation(shop.delegation.id, True, by=THE_OWNER))
        begin(shop)
        assert "Before any change of yours" in shop.ask(shop.coder).news
    else:
        shop.do(ReleaseDelegation(shop.delegation.id, 1, by=THE_OWNER))
    assert shop.alerts(state="open") == [] and delegation(shop).trial is None


def test_a_coder_that_is_stopped_while_its_clone_is_made_stays_stopped(tmp_path):
    shop = begin_after_a_change(tmp_path, {"check": "grep world greeting"})
    shop.do(StartWork(shop.merge_request.id, True, by=THE_OWNER))
    shop.do(StopAssignment(shop.coder, by=THE_OWNER))
    shop.chores()
    assert shop.merge_request.clone and not shop.order(shop.coder)


@pytest.mark.parametrize("starts", [True, False])
def test_the_owner_decides_about_a_check_that_fails_already(tmp_path, starts):
    shop = begin_after_a_change(tmp_path, {"check": "grep world greeting"})
    id = shop.merge_request.id
    assert "--despite-check" in shop.said("system")[-1]
    shop.do(StartWork(id, True, by=THE_OWNER) if starts else Abandon(id, by=THE_OWNER))
    shop.chores()
    assert shop.alerts(state="open") == []
    if starts:
        assert "Before any change of yours" in shop.ask(shop.coder).news
        shop.approved().merge()
    assert shop.merge_request.state == ("merged" if starts else "abandoned")


def test_the_coder_has_the_ticket_and_the_reviewer_the_amendments_and_the_diff(tmp_path):
    shop = Workshop(tmp_path)
    assert "Say hello, world." in shop.ask(shop.coder).news
    shop.do(CommentOnTicket(shop.ticket.id, "IN FRENCH, after all.", by=THE_OWNER))
    to = {"assignment_id": shop.coder, "delegation_id": shop.delegation.id}
    shop.use("send_assignment_request", **to, text="SAY BONJOUR.")
    shop.submit(greeting="bonjour\n")
    for part in ("Greet the world.", "owner: IN FRENCH", "SAY BONJOUR.", "-hello\n+bonjour"):
        assert part in shop.ask(shop.reviewer).news
