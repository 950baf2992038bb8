"""A proposal and a watch, as an owner meets them in the commands and the console."""

from support.daemon import until
from support.plain_browser import Visitor
from support.rig import together

from wakeful.models.scripted import call, say


def test_an_owner_reads_and_allows_proposals_and_cancels_a_watch(daemon, model):
    both = together(
        call("propose_change", part="persona", text="Be <b>kind</b>.", why="You\nasked."),
        call("set_watch", text="Warn me.", command="echo broken >&2; exit 3"),
    )
    model.script = lambda ask: say("Asked.") if ask.results else both
    daemon.start()
    (daemon.home / "bots/ada.yaml").write_text("sandbox: none\npersona: Old.\n")
    daemon.send("please")
    daemon.turns_ended(1)
    change, watch = daemon.items("/v1/approvals")
    assert change["is_proposal"] and change["assignment_id"] is None
    lines = ["-persona: Old.", '+persona: "Be <b>kind</b>."']
    assert "\n".join(lines) in daemon.cli("approvals").stdout
    visitor = Visitor(daemon)
    shown = visitor.read("/").find(id=change["id"]).select(".removed, .added")
    assert [it.text for it in shown] == lines
    daemon.refusal(f"/v1/approvals/{change['id']}", decision="allow", scope="always")
    for it in change, watch:
        daemon.post(f"/v1/approvals/{it['id']}", decision="allow")
    until(lambda: any("in effect" in it for it in daemon.said("system")))
    (failing,) = until(lambda: [it for it in daemon.items("/v1/watches") if it["error"]])
    assert "exit code 3: broken" in daemon.cli("watches", "list").stdout
    assert "propose_change" in visitor.read("/bots/ada").text
    form = visitor.read("/bots/ada/watches").find(id=failing["id"]).form
    visitor.submit("/bots/ada/watches", form["id"])
    assert daemon.get(f"/v1/watches/{failing['id']}")["state"] == "cancelled"
