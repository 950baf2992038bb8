"""Giving, using, listing and revoking grants."""

from statistics import median

from support.daemon import script, until
from support.rig import Rig, together

from wakeful.core.approvals.rules import DecideApproval
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.models.scripted import call, say

from ..measure import once_ms, typical_ms
from ..scratch import command, scratch_daemon

SIZE = "10 grants"


def run(scale: int) -> dict[str, float]:
    calls = [call("shell", command=f": {n}") for n in range(10 * scale)]
    ada = {"limits": {"step_calls": len(calls)}}
    with scratch_daemon(ada=ada) as daemon:
        rig = Rig(daemon.home.parent / "rules", ada=ada)
        job = rig.delegate()
        times = {"ask a step's approvals, rules": once_ms(rig.answer, together(*calls), job)}
        id = rig.approvals()[0].id
        decision = DecideApproval(id, "allow", scope="always", together=True, by=THE_OWNER)
        times["grant them together, rules"] = once_ms(rig.do, decision)
        times["a granted call starts, rules"] = once_ms(rig.answer, calls[-1], rig.delegate())

        daemon.model.script = script(together(*calls), say("done"))
        daemon.start().send("DELEGATE")
        id = until(lambda: daemon.items("/v1/approvals"))[0]["id"]
        daemon.post("/v1/pause")
        daemon.post(f"/v1/approvals/{id}", decision="allow", scope="always", together=True)
        paths = [f"/v1/grants/{it['id']}/revoke" for it in daemon.items("/v1/grants")]
        return times | {
            "grant list, HTTP": typical_ms(daemon.items, "/v1/grants"),
            "grant list, command": typical_ms(command, daemon, "grants"),
            "grant revoke, HTTP": median(once_ms(daemon.post, path) for path in paths[:30]),
        }
