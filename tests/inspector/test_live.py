import json
import subprocess

from msgspec import convert, to_builtins
from support.daemon import WAKEFUL, script, until
from support.rig import report

from wakeful.core.prompt import Prompt
from wakeful.models.schemas import with_bounds_in_words
from wakeful.models.scripted import say


def lines(daemon, *words):
    done = daemon.cli(*words, "--json")
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def words_of(entries):
    return [(it["type"], it["text"], it.get("calls"), it.get("call_id")) for it in entries]


def test_the_inspector_answers_beside_a_live_host_and_with_none(daemon, model):
    model.script = script(report("progress"), report("completed"), say("done"))
    daemon.configure(ada={"policy": [{"name": "red", "match": {"topic": "red"}, "wake": "now"}]})
    daemon.start()
    follow = [WAKEFUL, "journal", "log", "--follow", "--json", "--type", "source_admitted"]
    with subprocess.Popen(follow, env=daemon.env, stdout=subprocess.PIPE) as follower:
        try:
            daemon.post("/v1/bots/ada/events", topic="other", text="waits")
            assert json.loads(follower.stdout.readline())["text"] == "waits"
            source = daemon.send("DELEGATE this")
            assert json.loads(follower.stdout.readline())["id"] == source["id"]
        finally:
            follower.kill()
    daemon.turns_ended(2)
    for number in range(40):
        daemon.post("/v1/bots/ada/events", topic="red", text=f"event {number}")
    until(lambda: len(daemon.items("/v1/bots/ada/inbox?state=handled", rule="red")) == 40)
    until(lambda: daemon.items("/v1/bots/ada/assignments", activity="idle"))
    turns = daemon.items("/v1/bots/ada/turns")

    chain = daemon.get(f"/v1/why/{turns[1]['id']}")
    assert chain["steps"][-1]["id"] == source["id"]
    assert [chain] == lines(daemon, "journal", "why", turns[1]["id"])
    spent = daemon.get("/v1/usage?by=day,rule")
    assert spent["total"]["calls"] == len(model.asks)
    assert daemon.get("/v1/bots/ada/policy/test?topic=red")["rule"] == "red"
    assert daemon.get(f"/v1/sources/{source['id']}/policy")["passed"][0]["condition"] == "topic"
    assert daemon.request("GET", "/v1/why/src_999999")[0] == 404
    assert daemon.request("GET", "/v1/usage?by=colour")[0] == 400

    daemon.kill()
    journal = (daemon.home / "data" / "journal" / "data.mdb").read_bytes()
    assert [spent] == lines(daemon, "usage", "--by", "day,rule")
    [result] = lines(daemon, "journal", "whatif", "ada", "--profile", daemon.home / "bots/ada.yaml")
    assert result["turns_with_profile"] == result["turns_unchanged"] == len(turns)
    received = [to_builtins(ask.request) for ask in model.asks]
    received = [(*it["prompt"].values(), words_of(it["entries"])) for it in received]
    received = json.loads(json.dumps(received))
    for turn in lines(daemon, "journal", "log", "--type", "turn_started")[:4]:
        steps = lines(daemon, "journal", "prompt", turn["id"])
        assert steps[0]["step"] == 1
        for sent in steps:
            recorded = convert(sent, Prompt)
            worded = Prompt(recorded.system, with_bounds_in_words(recorded.tools))
            prompt = json.loads(json.dumps(to_builtins(worded)))
            received.remove([*prompt.values(), [*map(list, words_of(sent["entries"]))]])
    assert (daemon.home / "data" / "journal" / "data.mdb").read_bytes() == journal
