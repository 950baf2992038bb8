import json

from support.daemon import until

from wakeful.core.prompt import ModelError


def test_an_owner_finds_what_is_stuck_and_clears_it_with_commands(daemon, model):
    def refuse(ask):
        raise ModelError("lasting", "invalid api key")

    model.script = refuse
    rule = {"name": "log", "match": {"kind": "event"}, "wake": "passive", "route": "void"}
    settings = {"door": {"max_pending": 2}}
    daemon.configure(settings, ada={"policy": [rule]})
    daemon.start()
    ticket = daemon.post("/v1/tickets", title="Fix it")["id"]
    daemon.cli("ticket", "delegate", ticket, "ada")
    until(lambda: daemon.items("/v1/alerts?state=open"), "the Alert")
    assert "invalid api key" in daemon.cli("ticket", "show", ticket).stdout
    for _ in range(2):
        daemon.post("/v1/bots/ada/events", topic="ci", text="green")

    shown = daemon.cli("alerts").stdout
    assert "invalid api key" in shown and "wakeful dismiss --pending ada" in shown
    assert "The backlog of ada is full" in daemon.cli("status").stdout
    assert b"wakeful_alerts_open 2" in daemon.request("GET", "/metrics")[1]

    (daemon.home / "bots" / "ada.yaml").unlink()
    daemon.configure(settings, eve={})
    daemon.post("/v1/reload")
    assert [it["cause"] for it in daemon.items("/v1/alerts?state=open")][-1] == "gone/ada"
    assert len(daemon.items("/v1/bots/ada/inbox")) == 3
    assert daemon.request("GET", "/v1/bots/nobody/inbox")[0] == 404
    dismissed = daemon.cli("dismiss", "--all", "--pending", "ada").stdout
    assert dismissed == "Dismissed 2 pending Sources.\nDismissed 1 Source.\n"
    states = [it["state"] for it in daemon.items("/v1/alerts")]
    assert states == ["cleared"] * 3
    assert json.loads(daemon.cli("alerts", "--json").stdout)["items"] == []
