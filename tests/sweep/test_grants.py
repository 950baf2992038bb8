from support.crash_sweep import Job, sweep
from support.daemon import script
from support.rig import report, together

from wakeful.core.approvals.grants import RevokeGrant
from wakeful.core.approvals.rules import DecideApproval
from wakeful.core.kernel import ids
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.models.scripted import call, say

ONE, TWO = call("shell", command="echo 1"), call("shell", command="echo 2")
WORK = script(together(ONE, TWO), ONE, report("completed", "done", final=True))


def model(ask):
    if ask.from_assignment:
        return WORK(ask)
    if "DELEGATE" in ask.news:
        return call("create_assignment", title="job", instructions="Do it.", reply="On it.")
    return say("noted")


async def job(host):
    await host.send("ada", "DELEGATE", key="ask")
    await host.settle()
    id = ids.public(ids.APPROVAL, host.records("approval_asked")[0].seq)
    await host.do(DecideApproval(id, "allow", "", "always", together=True, by=THE_OWNER), "yes")
    await host.settle()
    await host.do(
        RevokeGrant(ids.public("grt", host.records("grant_given")[0].seq), by=THE_OWNER), "no"
    )
    kinds = "approval_asked", "grant_given", "grant_revoked", "model_answered"
    return {
        "facts": [len(host.records(kind)) for kind in kinds],
        "said": [it.text if it.author == "bot" else it.author for it in host.messages("ada")[1:]],
    }


def test_a_short_job_with_a_grant_ends_the_same_wherever_the_host_dies(tmp_path):
    assert sweep(tmp_path, Job(job, model)) == {
        "facts": [2, 2, 1, 5],
        "said": ["On it.", "system", "noted"],
    }
