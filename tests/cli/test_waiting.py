import json

from support.daemon import script, until
from support.rig import report
from support.shared_host import new_bot
from support.terminal import Running

from wakeful.core.prompt import Answer, ModelError
from wakeful.models.scripted import call, say


def failing(trouble):
    def answer(ask):
        raise ModelError(trouble, "the model is unwell")

    return answer


def held_open(gate, text="at last"):
    return lambda ask: gate.wait(60) and say(text)


def test_wait_prints_the_reply_alone_and_again_under_the_same_key(host):
    bot = new_bot(host, lambda ask: say(f"reply {ask.step}\x1b[2J"))
    for _ in range(2):
        done = host.cli("send", bot, "--wait", "hello", "--key", "k")
        assert (done.returncode, done.stdout, done.stderr) == (0, "reply 0\\x1b[2J\n", "")
    assert len(host.items(f"/v1/bots/{bot}/inbox")) == 1
    done = host.cli("send", bot, "more", "--wait", "--json")
    assert json.loads(done.stdout)["text"] == "reply 1\x1b[2J"


def test_text_beside_a_tool_call_is_not_printed(host):
    aside = Answer("thinking aloud", call("list_assignments").calls)
    bot = new_bot(host, lambda ask: say("done") if ask.results else aside)
    assert host.cli("send", bot, "hi", "--wait").stdout == "done\n"


def test_a_failed_turn_says_why_and_fails_until_it_is_retried(host):
    bot = new_bot(host, failing("lasting"))
    done = host.cli("send", bot, "hi", "--wait", "--key", "failed")
    assert (done.returncode, done.stdout) == (1, "")
    assert "the model is unwell" in done.stderr
    host.model.script = lambda ask: say("better")
    assert host.cli("retry", "--all", bot).stdout == "Retried 1 Source.\n"
    done = host.cli("send", bot, "hi", "--wait", "--key", "failed")
    assert (done.returncode, done.stdout) == (0, "better\n")


def test_the_first_failed_try_and_the_hold_are_shown_while_it_waits(host):
    bot = new_bot(host, failing("passing"))
    with Running(host.env, "send", bot, "hi", "--wait") as sending:
        sending.shows("is held")
        assert host.model.url in sending.output.splitlines()[0]
        host.model.script = lambda ask: say("back again")
        assert sending.ends() == 0
        assert sending.output.count("will be tried again") == 1
        assert "\nback again\n" in sending.output


def test_silence_is_said(host):
    bot = new_bot(host, lambda ask: call("stay_silent"))
    done = host.cli("send", bot, "hi", "--wait")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", f"{bot} stayed silent.\n")


def test_a_stopped_turn_is_said_and_fails(host, gate):
    bot = new_bot(host, held_open(gate))
    with Running(host.env, "send", bot, "hi", "--wait") as sending:
        (turn,) = until(lambda: host.items(f"/v1/bots/{bot}/turns"))
        assert "waits for your next message" in host.cli("stop", turn["id"]).stdout
        assert sending.ends() == 1
        assert "Turn 1 was stopped by owner" in sending.output


def test_a_pause_is_said_and_outwaited(host):
    bot = new_bot(host, lambda ask: say("awake"))
    host.cli("pause", bot)
    with Running(host.env, "send", bot, "hi", "--wait") as sending:
        sending.shows(f"{bot} is paused; `wakeful resume {bot}`")
        host.cli("resume", bot)
        assert sending.ends() == 0
        assert sending.output.endswith("awake\n")


def test_a_spent_budget_is_said_each_time(host):
    bot = new_bot(host, budget={"tokens_per_day": 0})
    for _ in range(2):
        done = host.cli("send", bot, "hi", "--wait", "--timeout", "1")
        assert done.returncode == 1
        assert "budget is spent" in done.stderr
        assert "stopped waiting after 1 s" in done.stderr


def test_a_message_that_does_not_wake_is_not_waited_for(host):
    bot = new_bot(host, policy=[{"name": "hush", "match": {"kind": "message"}, "wake": "passive"}])
    done = host.cli("send", bot, "hi", "--wait")
    assert (done.returncode, done.stdout) == (0, "")
    assert "as passive (rule hush)" in done.stderr


def test_a_message_sent_during_a_turn_gets_its_own_reply(host, gate):
    bot = new_bot(host, lambda ask: gate.wait(60) and say(f"reply {ask.step}"))
    asked = len(host.model.asks)
    host.send("first", bot)
    until(lambda: len(host.model.asks) > asked)
    with Running(host.env, "send", bot, "second", "--wait") as sending:
        until(lambda: host.items(f"/v1/bots/{bot}/inbox", text="second"))
        gate.set()
        assert (sending.ends(), sending.output) == (0, "reply 1\n")


def test_wait_ends_at_the_first_reply_and_names_the_assignment(host):
    bot = new_bot(host, script(call("shell", command="true")))
    done = host.cli("send", bot, "DELEGATE", "--wait")
    assert (done.returncode, done.stdout) == (0, "started\n")
    assert "The work went to asg_" in done.stderr


def test_follow_stays_for_a_notice_that_comes_with_the_assignments_end(host):
    bot = new_bot(host, script(say("I forgot to report")))
    done = host.cli("send", bot, "DELEGATE", "--follow")
    assert (done.returncode, done.stdout) == (0, "started\nnoted\n")
    assert "(unreported): I forgot to report" in done.stderr


def test_follow_and_watch_cross_a_kill_with_no_line_lost_or_repeated(daemon, model):
    steps = report("progress", "one"), call("shell", command="true"), report("completed", "two")
    model.script = script(*steps, say("bye"))
    daemon.start()
    with (
        Running(daemon.env, "watch", "--after", "0", "--json") as watching,
        Running(daemon.env, "send", "DELEGATE", "--follow") as sending,
    ):
        sending.shows("Answer with")
        watching.shows("approval_asked")
        daemon.restart()
        daemon.cli("allow", daemon.approval()["id"])
        assert sending.ends() == 0
        for line in "\nstarted\n", "): one", "asks to run", "Lost the Host", "): two", "\nnoted\n":
            assert sending.output.count(line) == 1, line
        watching.shows('"text": "noted", "file_ids"')
        lines = watching.output.rpartition("\n")[0].splitlines()
        seqs = [json.loads(line)["seq"] for line in lines if line.startswith('{"seq"')]
        assert seqs == list(range(1, len(seqs) + 1))
