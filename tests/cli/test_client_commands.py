import io
import json

import pytest
from support.daemon import script, until
from support.rig import report
from support.shared_host import new_bot

from wakeful.cli.main import run
from wakeful.core.errors import Mistake
from wakeful.core.prompt import ModelError
from wakeful.models.scripted import call, say

HOSTILE = "a\x1b]0;title\x07\x1b[2J\x9b\r\u202eb"


@pytest.fixture
def cli(host, monkeypatch, capsys):
    """In this process, which is quicker."""
    monkeypatch.delenv("WAKEFUL_URL", raising=False)
    monkeypatch.setenv("WAKEFUL_TOKEN", host.env["WAKEFUL_TOKEN"])

    def printed(*words, status=0):
        assert run(["--home", str(host.home), *words]) == status
        return "".join(capsys.readouterr())

    return printed


def test_a_list_shows_the_newest_oldest_first_and_says_there_are_more(host, cli, monkeypatch):
    monkeypatch.setattr("wakeful.cli.listing.PAGE", 2)
    bot = new_bot(host)
    for number in range(5):
        cli("event", bot, "ci.passed", f"run {number}")
    newest = json.loads(cli("inbox", bot, "-n", "3", "--json"))
    assert [it["text"] for it in newest["items"]] == ["run 2", "run 3", "run 4"]
    assert newest["more"]
    assert "newest 3" in cli("inbox", bot, "-n", "3")
    assert "newest" not in cli("inbox", bot, "-n", "5")
    assert len(json.loads(cli("inbox", "--all", bot, "-n", "1", "--json"))["items"]) == 5
    assert cli("inbox", bot, "--state", "handled") == "No Sources.\n"


def test_no_text_controls_the_terminal_and_arguments_are_exact(host, cli):
    command = f"echo {HOSTILE}\u200b {'x' * 5000} end"
    work = script(report("progress", HOSTILE), call("shell", command=command), say("bye"))

    def answer(ask):
        if "DELEGATE" in ask.news:
            return call("create_assignment", title=HOSTILE, instructions=HOSTILE)
        return work(ask) if ask.from_assignment else say(HOSTILE)

    bot = new_bot(host, answer)
    source = cli("send", bot, f"DELEGATE {HOSTILE}").strip()
    approval, (turn,) = host.approval(), host.turns_ended(1, bot)
    work_id = approval["assignment_id"]
    lists = [(name, bot) for name in ("messages", "inbox", "turns", "assignments", "transcript")]
    shows = [("show", id) for id in (source, turn["id"], work_id, approval["id"])]
    others = ("approvals",), ("transcript", work_id), ("bots",), ("conversation", "list", bot)
    for words in *lists, *shows, *others:
        assert not set(cli(*words)) & set("\x1b\x07\x9b\r\u202e"), words
        assert json.loads(cli(*words, "--json")), words
    shown = cli("approvals")
    assert "\\u200b" in shown
    assert json.loads(shown[shown.index("{") : shown.rindex("}") + 1]) == {"command": command}

    assert "is denied" in cli("deny", approval["id"], "--reason", "too long")
    assert "too long" in cli("approvals", "--state", "denied")
    with pytest.raises(Mistake, match="already denied"):
        cli("allow", approval["id"])
    until(lambda: host.items(f"/v1/bots/{bot}/assignments", activity="idle"))


def test_an_assignment_is_stopped_and_resumed_with_a_request(host, cli):
    bot = new_bot(host, script(call("shell", command="true")))
    cli("send", bot, "DELEGATE")
    id = host.approval()["assignment_id"]
    assert f"wakeful resume {id}" in cli("stop", id)
    assert cli("resume", id, "--text", "once more") == f"{id} is running.\n"
    host.approval()
    assert "once more" in cli("transcript", id)
    cli("stop", id)
    until(lambda: len(host.items(f"/v1/bots/{bot}/inbox", kind="notice", state="handled")) == 2)


def test_repairing_several_goes_on_past_one_that_is_refused(host, cli):
    def fail(ask):
        raise ModelError("lasting", "no")

    bot = new_bot(host, fail)
    ids = [cli("send", bot, text).strip() for text in "abc"]
    until(lambda: len(host.items(f"/v1/bots/{bot}/inbox", state="needs_repair")) == 3)
    printed = cli("dismiss", "src_999999", ids[0], status=1)
    assert f"Dismissed {ids[0]}." in printed
    assert "src_999999" in printed
    cli("pause", bot)
    assert cli("retry", ids[1]) == f"Retried {ids[1]}.\n"
    assert cli("dismiss", "--all", bot) == "Dismissed 1 Source.\n"
    states = [it["state"] for it in host.items(f"/v1/bots/{bot}/inbox")]
    assert states == ["dismissed", "pending", "dismissed"]


def test_resuming_a_bot_says_that_the_host_is_still_paused(host, cli):
    cli("pause")
    assert "the Host is paused too" in cli("resume", "ada")
    cli("resume")
    assert "idle" in cli("bots", "ada")


def test_text_comes_from_standard_input_and_a_file_comes_back_whole(host, cli, tmp_path):
    bot, picture = new_bot(host, lambda ask: say("ok")), tmp_path / "a b.png"
    picture.write_bytes(bytes(range(256)))
    sent = host.cli("send", bot, "-", "--file", picture, "--json", stdin="\ufeffé\r\nb\r\n")
    source = json.loads(sent.stdout)
    assert source["text"] == "é\nb"
    (id,) = source["file_ids"]
    assert "image/png" in cli("show", id)
    cli("show", id, "--save", str(tmp_path / "copy"))
    assert (tmp_path / "copy").read_bytes() == picture.read_bytes()
    with pytest.raises(Mistake, match="exists"):
        cli("show", id, "--save", str(picture))


def test_a_reset_conversation_starts_afresh(host, cli):
    bot = new_bot(host, lambda ask: say(f"step {ask.step}"))
    assert cli("send", bot, "one", "--wait") == "step 0\n"
    cli("conversation", "reset", bot)
    assert cli("send", bot, "two", "--wait") == "step 0\n"
    assert cli("conversation", "list", bot) == "dm\n"


def test_forgetting_says_how_much_and_what_removes_the_old_bytes(host, cli):
    bot = new_bot(host, lambda ask: say("ok"))
    first, _ = (cli("send", bot, text).strip() for text in ("my secret", "my other"))
    until(lambda: len(host.items(f"/v1/bots/{bot}/inbox", state="handled")) == 2)
    assert "journal compact" in cli("forget", first)
    assert host.said("human", bot) == ["[forgotten]", "my other"]
    assert cli("forget", "--bot", bot, "--conversation", "dm").startswith("Erased the text of ")
    assert host.said("human", bot) == ["[forgotten]"] * 2


def test_a_bad_reload_names_the_line(host, cli):
    bad = host.home / "bots/bad.yaml"
    bad.write_text("personna: x\n")
    with pytest.raises(Mistake, match=r"bad.yaml:1"):
        cli("reload")
    bad.unlink()
    assert cli("reload").startswith("Reloaded: ")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["send", "hello"], "say which bot: ada, bot"),
        (["send", "nobody", "hello"], "there is no bot 'nobody'"),
        (["send", "ada", " "], "needs some text"),
        (["send", "ada", "x" * 5_000_000], "max_body_bytes"),
        (["send", "ada", "\udcff"], "not UTF-8"),
        (["send", "ada", "hi", "--file", "/no/such"], "cannot read /no/such"),
        (["watch", "nobody"], "there is no bot"),
        (["allow", "src_000001"], "not the id of an approval"),
        (["show", "../x"], "not the id of"),
        (["retry"], "give either"),
        (["forget"], "give either"),
        (["forget", "--bot", "ada"], "give either"),
        (["forget", "src_000002", "--conversation", "dm"], "give either"),
    ],
    ids=lambda it: it if isinstance(it, str) else "",
)
def test_a_mistake_names_its_cause(host, cli, words, cause):
    new_bot(host)
    with pytest.raises(Mistake, match=cause):
        cli(*words)


def test_a_note_is_written_replaced_read_and_deleted(host, cli, monkeypatch):
    bot = new_bot(host)
    for text, shown in (("tea", "tea"), ("coffee\nblack", "coffee\nblack"), ("", "No notes")):
        monkeypatch.setattr("sys.stdin", io.StringIO(text))
        cli("notes", bot, "--write", "drinks")
        assert shown in cli("notes", bot)


def test_notes_are_only_for_a_conversation_that_someone_can_have(host, cli, monkeypatch):
    bot = new_bot(host)
    host.post("/v1/people", name="noor", role="member")
    monkeypatch.setattr("sys.stdin", io.StringIO("tea"))
    cli("notes", bot, "--conversation", "person:noor", "--write", "drinks")
    assert "tea" in cli("notes", bot, "--conversation", "person:noor")
    assert cli("notes", bot) == "No notes.\n"
    for name in "noor", "person:Noor", "person:nor", "telegram:1001", "x" * 2000, "\0":
        body = {"name": "drinks", "text": "tea", "conversation": name}
        assert host.refusal(f"/v1/bots/{bot}/notes", **body) == (404, "not_found")
    with pytest.raises(Mistake, match=r"no Conversation 'DM'.*conversation list"):
        cli("notes", bot, "--conversation", "DM")


def test_a_token_is_revoked_by_a_name_that_only_it_has(host, cli):
    old, new = (host.post("/v1/tokens", name="build", scopes=["events"])["id"] for _ in range(2))
    with pytest.raises(Mistake, match=f"give one id: {old}, {new}"):
        cli("token", "revoke", "build")
    assert cli("token", "revoke", old) == f"Revoked {old}.\n"
    assert cli("token", "revoke", "build") == f"Revoked {new}.\n"
    with pytest.raises(Mistake, match="no active token is named 'build'"):
        cli("token", "revoke", "build")


def test_a_turns_id_tries_it_now_and_then_repairs_its_sources(host, cli):
    troubles = ["passing"]

    def model(ask):
        if troubles:
            raise ModelError(troubles[0], "no")
        return say("at last")

    def turn(state):
        items = json.loads(cli("turns", bot, "--json"))["items"]
        return next((it["id"] for it in items if it["state"] == state), None)

    bot = new_bot(host, model)
    cli("send", bot, "hello")
    assert "tries now" in cli("retry", "--now", until(lambda: turn("held")))
    troubles[0] = "lasting"
    failed = until(lambda: turn("failed"))
    troubles.clear()
    assert cli("retry", failed) == "Retried 1 Source.\n"
    assert until(lambda: turn("succeeded"))
