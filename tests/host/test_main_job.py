from support.daemon import script, until
from support.rig import report

from wakeful.models.scripted import call, say


def test_the_main_job_crosses_a_kill_and_wakes_one_turn_to_harvest(daemon, model):
    model.script = script(
        report("progress", "one"),
        report("progress", "two"),
        call("shell", command="echo ran >> count"),
        report("completed", "done"),
        say("bye"),
    )
    daemon.start().send("DELEGATE")
    approval = daemon.approval()
    daemon.turns_ended(1)
    before, asked = daemon.items("/v1/bots/ada/inbox"), len(model.asks)
    assert [it["state"] for it in before] == ["handled", "pending", "pending"]

    daemon.restart()
    assert daemon.items("/v1/bots/ada/inbox") == before
    assert (daemon.approval(), len(model.asks)) == (approval, asked)
    assert len(daemon.items("/v1/bots/ada/turns")) == 1

    daemon.post(f"/v1/approvals/{approval['id']}", decision="allow")
    until(lambda: daemon.items("/v1/bots/ada/inbox", kind="notice"), "the Notice")
    _, harvest = daemon.turns_ended(2)
    reports = daemon.items("/v1/bots/ada/inbox", kind="report", state="handled")
    assert harvest["source_ids"][:3] == [it["id"] for it in reports]
    assert harvest["woke_by"] == [reports[2]["id"]]
    assert daemon.said() == ["started", "noted"]
    assert (daemon.home / "workspaces/ada/count").read_text() == "ran\n"
    assert daemon.stop() == 0
