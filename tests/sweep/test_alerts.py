"""A death before or after any commit of an Alert's life."""

from support.crash_sweep import Job, sweep

from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.prompt import ModelError
from wakeful.core.sources.rules import RepairInbox


def refuse(ask):
    raise ModelError("lasting", "HTTP 401")


def test_an_alert_is_told_reminded_of_and_cleared_once_wherever_the_host_dies(tmp_path):
    async def play(host):
        await host.event("ada", "backup.failed", "no room", key="first")
        await host.settle()
        await host.advance_to(86400 + 60)
        await host.do(RepairInbox("ada", "dismiss", by=THE_OWNER), "second")
        await host.settle()
        said = [it.text.partition(":")[0] for it in host.messages("ada")]
        return said, len(host.records("alert_opened"))

    rule = {"name": "all", "match": {"kind": "event"}, "wake": "now", "route": "ops"}
    job = Job(play, refuse, bots={"ada": {"policy": [rule]}})
    assert sweep(tmp_path, job) == (["Alert", "Still open", "Cleared"], 1)
