"""An outside agent's steps, with a death before and after each commit."""

import importlib

from support.agents import delegating, quick_agent, task, with_agent
from support.crash_sweep import Job, sweep

from wakeful.core.approvals.rules import DecideApproval
from wakeful.core.kernel import ids
from wakeful.core.kernel.caller import THE_OWNER


async def play(host):
    await host.send("ada", task("LOOK", "RUN made"), key="ask")
    decided = 0
    while await host.settle() or len(asked := host.records("approval_asked")) > decided:
        id = ids.public(ids.APPROVAL, asked[decided].seq)
        await host.do(DecideApproval(id, "allow", by=THE_OWNER), id)
        decided += 1
    unknown = sum("outcome unknown" in it.text for it in host.records("tool_finished"))
    origins = [it.fact.origin for it in host.records("source_admitted")]
    return {
        "made": (host.home / "workspaces/ada/made").read_text(),
        "asked again with no cause": decided > 1 + unknown,
        "reports": [it.status for it in origins if it.kind == "report"],
        "turns": len(host.records("turn_started")),
    }


def test_an_agents_job_ends_the_same_wherever_the_host_dies(tmp_path, tmp_path_factory):
    # Each life is a fork of this process, and would otherwise import the SDK anew.
    importlib.import_module("wakeful.tools.agents.session")
    with quick_agent(tmp_path_factory.mktemp("agent")) as command:
        bots = {"ada": {"models": {"worker": "agent"}}}
        assert sweep(tmp_path, Job(play, delegating, with_agent(command), bots)) == {
            "made": "ran\n",
            "asked again with no cause": False,
            "reports": ["completed"],
            "turns": 3,
        }
