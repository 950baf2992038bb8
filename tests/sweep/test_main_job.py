from support.crash_sweep import Job, sweep
from support.daemon import script
from support.rig import report

from wakeful.actors import inbox
from wakeful.core.approvals.rules import DecideApproval
from wakeful.core.kernel import ids
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.models.scripted import call, say
from wakeful.store import tail

STEPS = (
    report("progress", "one"),
    report("progress", "two"),
    call("shell", command="echo ran >> count"),
    report("completed", "done"),
    say("bye"),
)


async def main_job(host):
    await host.send("ada", "DELEGATE", key="ask")
    await host.settle()
    (asked,) = host.records("approval_asked")
    await host.do(
        DecideApproval(ids.public(ids.APPROVAL, asked.seq), "allow", "", by=THE_OWNER), "yes"
    )
    await host.settle()

    count = host.home / "workspaces/ada/count"
    runs = count.read_text().count("ran") if count.exists() else 0
    (result,) = [it.text for it in host.records("tool_finished") if it.fact.tool == "shell"]
    assert runs == 1 or (runs == 0 and "outcome unknown" in result), (runs, result)
    # Rule 16: the paired Notice is in the harvest only if it came in time.
    sources = [(it.status, it.kind == "notice" or it.state) for it in host.inbox("ada")]
    return {
        "inbox": sources,
        "turns": [(turn.number, turn.state) for turn in host.turns("ada")],
        "assignments": [(it.activity, it.turns) for it in host.assignments("ada")],
        "said": [it.text for it in host.messages("ada") if it.author == "bot"],
    }


END = {
    "inbox": [
        (None, "handled"),
        ("progress", "handled"),
        ("progress", "handled"),
        ("completed", "handled"),
        ("completed", True),
    ],
    "turns": [(1, "succeeded"), (2, "succeeded")],
    "assignments": [("idle", 1)],
    "said": ["started", "noted"],
}


def test_the_main_job_ends_the_same_wherever_the_host_dies(tmp_path):
    assert sweep(tmp_path, Job(main_job, script(*STEPS), calls_at_once=2)) == END


def test_it_ends_the_same_when_each_commit_is_tidied_and_followed_by_a_checkpoint(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(inbox, "LARGE_COMMIT_RECORDS", 1)
    monkeypatch.setattr(tail, "NEARLY_FULL", 0)
    job = Job(main_job, script(*STEPS), calls_at_once=2)
    assert sweep(tmp_path, job, ("after", "checkpointing")) == END
