import signal
import socket

from support.daemon import Daemon, script, until
from support.rig import MODEL

from wakeful.core.prompt import ModelError
from wakeful.models.scripted import call, say


def test_sigterm_lets_the_step_under_way_finish(daemon, model, gate):
    model.script = lambda ask: gate.wait(60) and say("finished")
    daemon.start().send("hello")
    until(lambda: model.asks)
    daemon.process.terminate()
    until(lambda: "stopping" in daemon.log.read_text())
    assert daemon.refusal("/v1/bots/ada/messages", text="late") == (503, "unavailable")
    gate.set()
    assert daemon.process.wait(60) == 0
    assert (daemon.start().said(), len(model.asks)) == (["finished"], 1)


def test_sigterm_waits_for_a_bounded_time_and_the_cut_call_is_not_run_again(daemon, model):
    daemon.configure({"shutdown_seconds": 0.2}, ada={"tools": {"shell": "allow"}})
    model.script = script(call("shell", command="echo ran >> count; sleep 600"), say("bye"))
    daemon.start().send("DELEGATE")
    count = daemon.home / "workspaces/ada/count"
    until(lambda: count.exists() and count.read_text())
    assert daemon.stop() == 0
    daemon.start()
    until(lambda: any("outcome unknown" in str(ask.results) for ask in model.asks))
    assert count.read_text() == "ran\n"


def test_a_second_host_and_a_taken_port_are_refused_clearly(daemon, model, tmp_path):
    daemon.start()
    second = daemon.cli("serve")
    assert second.returncode == 1 and "already running" in second.stderr
    other = Daemon(tmp_path / "other", model)
    with socket.create_server(("127.0.0.1", other.port)):
        third = other.cli("serve")
    assert third.returncode == 1 and "`listen`" in third.stderr


def test_a_reload_takes_effect_and_a_bad_one_keeps_the_last_good_settings(daemon, model):
    daemon.start()
    daemon.configure(ada={"persona": "SECOND"}, bob={})
    daemon.process.send_signal(signal.SIGHUP)
    until(lambda: len(daemon.items("/v1/bots")) == 2)

    (daemon.home / "bots/ada.yaml").write_text("persona: THIRD\ntools:\n  shel: deny\n")
    status, answer, _ = daemon.request("POST", "/v1/reload")
    assert status == 400 and "ada.yaml:3" in answer["error"]["message"]
    assert "shell" in answer["error"]["message"]
    daemon.send("hello")
    daemon.turns_ended(1)
    assert "SECOND" in model.asks[0].request.prompt.system


def test_a_missing_key_fails_the_turn_by_name_and_loses_nothing(daemon, model):
    keyed = MODEL | {"base_url": model.url, "api_key_env": "SOME_KEY"}
    daemon.configure({"models": {"default": keyed}})
    source = daemon.start().send("hello")
    daemon.turns_ended(1)
    assert "SOME_KEY" in daemon.said("system")[0] and "SOME_KEY" in daemon.log.read_text()

    daemon.env["SOME_KEY"] = "sk-test"
    daemon.restart()
    daemon.post(f"/v1/sources/{source['id']}/retry")
    daemon.turns_ended(2)
    assert daemon.said() == ["noted"]


def test_a_provider_that_is_down_holds_the_turn_until_it_is_back(daemon, model):
    def down(ask):
        raise ModelError("passing", "overloaded")

    daemon.configure({"retry": {"first_seconds": 0.01, "max_seconds": 0.05}})
    model.script = down
    daemon.start().send("hello")
    until(lambda: daemon.get("/v1/bots/ada")["state"] == "held")
    model.script = lambda ask: say("back")
    assert [it["state"] for it in daemon.turns_ended(1)] == ["succeeded"]
    assert [model.url in text for text in daemon.said("system")] == [True, False]


def test_a_taken_port_for_hooks_is_refused_before_anything_is_journaled(daemon):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        daemon.configure({"hooks_listen": f"127.0.0.1:{taken.getsockname()[1]}"})
        refused = daemon.cli("serve")
    assert refused.returncode == 1 and "`hooks_listen`" in refused.stderr
    assert not (daemon.home / "data/journal").exists()
