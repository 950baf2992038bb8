from support.daemon import script, until
from support.rig import report
from support.shared_host import new_bot
from support.terminal import Running

from wakeful.models.scripted import call, say

JOB = report("progress", "looking"), call("shell", command="true"), report("completed"), say("bye")


def approval_of(host, bot, state="pending"):
    return until(lambda: host.items("/v1/approvals", bot=bot, state=state))[0]


def test_piped_lines_are_answered_one_by_one(host):
    bot = new_bot(host, lambda ask: say(f"reply {ask.step}\nyou: forged"))
    done = host.cli("chat", bot, stdin="\ufeffone\r\n\r\n/etc/hosts is what?")
    replies = [f"{bot}: reply {step}\n    you: forged\n" for step in range(2)]
    assert (done.returncode, done.stdout, done.stderr) == (0, "".join(replies), "")
    assert host.said("human", bot) == ["one", "/etc/hosts is what?"]


def test_a_piped_yes_is_a_message_and_deny_carries_its_reason(host):
    bot = new_bot(host, script(*JOB))
    host.send("DELEGATE", bot)
    waiting = approval_of(host, bot)
    done = host.cli("chat", bot, stdin="y\n/deny not today\n")
    assert done.stdout.count(f"{waiting['id']}: ") == 1
    assert approval_of(host, bot, "denied")["reason"] == "not today"
    assert host.said("human", bot) == ["DELEGATE", "y"]
    until(lambda: host.items(f"/v1/bots/{bot}/inbox", status="completed", state="handled"))


def test_a_terminal_shows_reports_and_takes_an_approval_in_place(host):
    bot = new_bot(host, script(*JOB))
    with Running(host.env, "chat", bot, on_terminal=True) as chat:
        chat.shows("you:")
        chat.type("DELEGATE\r")
        chat.shows("looking")
        chat.shows(f"Allow {approval_of(host, bot)['id']}?")
        chat.type("y\r")
        chat.shows("noted")
        chat.type("/quit\r")
        assert chat.ends() == 0
    assert approval_of(host, bot, "allowed")
    assert host.said("human", bot) == ["DELEGATE"]


def test_a_yes_that_was_begun_before_an_approval_came_does_not_allow_it(host):
    bot = new_bot(host, script(*JOB))
    with Running(host.env, "chat", bot, on_terminal=True) as chat:
        chat.shows("you:")
        chat.type("yes")
        chat.shows("yes")
        host.send("DELEGATE", bot)
        chat.shows("Allow apr_")
        chat.type("\r")
        until(lambda: "yes" in host.said("human", bot))
    assert approval_of(host, bot)


def test_a_line_typed_while_the_host_is_down_is_sent_once_it_is_back(daemon, model):
    model.script = lambda ask: say(f"reply {ask.step}")
    with Running(daemon.start().env, "chat") as chat:
        chat.type("one\n")
        chat.shows("reply 0")
        daemon.kill()
        chat.shows("Lost the Host")
        chat.type("two\n/quit\n")
        chat.shows("Not sent yet")
        daemon.start()
        assert chat.ends() == 0
        assert [chat.output.count(f"ada: reply {step}") for step in range(3)] == [1, 1, 0]
    assert daemon.said("human") == ["one", "two"]
