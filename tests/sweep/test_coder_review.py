"""The coder-review job, with a death before and after each commit."""

from support.crash_sweep import Job, sweep_from_copies
from support.repositories import git, repository
from support.scenarios.coding import coding

from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.merge_requests.trials import StartDelegation
from wakeful.core.tickets.cases import CloseTicket, CreateTicket
from wakeful.core.tickets.delegations import Delegate
from wakeful.core.tickets.rows import DELEGATIONS

# A set-up that was cut short must never pass for a whole one. The check fails on the target, which
# has no greet.sh, so the owner has to start the work.
TICKETS = {
    "setup": "mkdir env; echo half > env/made; echo world > env/made",
    "check": "grep -qf env/made greet.sh",
}
ADA = {"extends": "coder", "workspace": "repo", "tickets": TICKETS}


def prepare(home):
    (repository(home / "repo") / "notes").write_text("the owner's, not committed\n")


async def play(host):
    ticket = await host.do(CreateTicket("Greet the world", by=THE_OWNER), "create")
    id = ticket["id"] if isinstance(ticket, dict) else ticket.id
    await host.do(Delegate(id, "ada", "", None, by=THE_OWNER), "delegate")
    (held,) = await host.until(lambda: host.records("trial_failed"))
    await host.do(StartDelegation(f"dlg_{held.fact.delegation}", True, by=THE_OWNER), "start")
    await host.until(lambda: host.records("clone_removed") and host.records("delegation_updated"))
    await host.settle()
    await host.do(CloseTicket(id, "completed", "It does.", 1, by=THE_OWNER), "close")
    repo, (delegated,) = host.home / "repo", host.records("ticket_delegated")
    return {
        "status": host.site.disk.need(DELEGATIONS, delegated.seq).status,
        "verdicts": [it.fact.verdict for it in host.records("verdict_given")],
        "alerts": [len(host.records(type)) for type in ("alert_opened", "alert_cleared")],
        "merges": len(host.records("merge_landed")),
        "commits": git(repo, "rev-list", "--count", "main"),
        "greeting": (repo / "greet.sh").read_text(),
        "changes": git(repo, "status", "--short"),
        "left": [it.name for it in (*(host.home / "clones").iterdir(), *repo.rglob("*.lock"))],
    }


def test_the_coder_review_job_ends_the_same_wherever_the_host_dies(tmp_path):
    job = Job(play, coding, bots={"ada": ADA}, calls_at_once=3, prepare=prepare)
    assert sweep_from_copies(tmp_path, job) == {
        "status": "done",
        "verdicts": ["changes_requested", "approved"],
        "alerts": [1, 1],
        "merges": 1,
        "commits": "3",
        "greeting": "echo hello, world\n",
        "changes": " M notes",
        "left": [],
    }
