import random
import re

import pytest
from support.rig import Rig, report

from wakeful.config.problems import Invalid
from wakeful.core.conversations.facts import MessageSent
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.sources.rules import RepairInbox
from wakeful.core.turns.tables import TURNS
from wakeful.models.scripted import call


@pytest.fixture
def pair(tmp_path):
    return Rig(tmp_path, ada={"send_to": ["bot:bob", "team"]}, bob={})


def ask_bob(rig, text="Is it green?", **message):
    rig.send("ask bob", **message)
    rig.use("send_message", text=text, to="bot:bob")
    rig.answer("I have asked.")


def offered(rig, bot):
    tools = rig.setup.kit(bot, "orchestrator").prompt.tools
    return next(it for it in tools if it.name == "send_message").parameters["properties"]


def test_to_is_offered_and_obeyed_only_for_those_that_the_profile_lists(pair):
    assert offered(pair, "ada")["to"]["enum"] == ["bot:bob", "team"]
    assert list(offered(pair, "bob")) == ["text"]
    for bot, to in ("ada", "secret"), ("bob", "bot:ada"), ("bob", "team"):
        pair.send(bot=bot)
        assert "may not write" in pair.use("send_message", bot, text="psst", to=to)["error"]
        pair.answer("no", bot)
    assert pair.said() == ["no"] * 3
    assert pair.sources(author="bot") == []


def test_an_answer_wakes_the_conversation_that_asked_and_the_exchange_ends(pair):
    ask_bob(pair)
    (asked,) = pair.sources(bot="bob")
    assert (asked.kind, asked.author, asked.sender) == ("message", "bot", "bot:ada")
    assert (asked.conversation, asked.text) == ("bot:ada", "Is it green?")
    pair.restart()
    pair.answer("It is.", "bob")
    assert 'sender="bot:bob"' in pair.ask().news
    pair.answer("Thank you! Bob says that it is green.")
    assert pair.orders == {}
    assert pair.said() == ["I have asked.", "Thank you! Bob says that it is green."]


def test_an_answer_that_took_an_assignment_comes_back_too(pair):
    ask_bob(pair)
    worker = pair.use("create_assignment", "bob", title="t", instructions="Look.")["assignment_id"]
    pair.use("send_message", "bob", text="Looking.", to="bot:ada")
    pair.answer("Soon.", "bob")
    pair.answer(report("completed"), worker)
    pair.answer("It is green.", "bob")
    answers = pair.sources(bot="ada", sender="bot:bob", conversation="dm")
    assert [it.text for it in answers] == ["Looking.", "Soon.", "It is green."]


@pytest.mark.parametrize("other", ["team", "é" * 100], ids=len)
def test_what_two_conversations_ask_one_bot_stays_apart(pair, other):
    ask_bob(pair, "private question")
    ask_bob(pair, "public question", conversation=other)
    pair.answer("private answer", "bob")
    assert "private" not in repr(pair.ask("bob"))
    pair.answer("public answer", "bob")
    answers = {it.conversation: it.text for it in pair.sources(sender="bot:bob")}
    assert answers == {"dm": "private answer", other: "public answer"}


def test_distrust_goes_to_the_other_bot_and_comes_back(pair):
    ask_bob(pair, sender="guest", trusted=False)
    pair.answer("It is.", "bob")
    assert [it.trusted for it in pair.sources(author="bot")] == [False, False]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("bound", [50, 5])
def test_two_bots_that_answer_each_other_stop_at_the_bound_and_say_so_once(tmp_path, bound, seed):
    limits = {"limits": {"chain_turns": bound}}
    rig = Rig(
        tmp_path, ada={"send_to": ["bot:bob"]} | limits, bob={"send_to": ["bot:ada"]} | limits
    )
    chance = random.Random(seed)

    def chatter():
        before = len(rig.turns())
        while rig.orders:
            bot = chance.choice([order.turn.bot for order in rig.orders.values()])
            other = "bot:bob" if bot == "ada" else "bot:ada"
            again = call("send_message", text="No, thank you!", to=other)
            rig.answer("Thanks." if rig.ask(bot).results else again, bot)
            assert len(rig.turns()) <= before + bound + 1
        rig.restart(after_seconds=86400)
        assert rig.orders == {}
        return [it for it in rig.said("system") if "chain_turns" in it]

    rig.send("say hello to bob")
    (said,) = chatter()
    assert "limits.chain_turns" in said and rig.alerts(state="open")
    assert len(rig.turns()) <= bound == max(turn.depth for turn in rig.disk.rows[TURNS].values())
    rig.send("and again")
    _, said = chatter()
    rig.do(RepairInbox(re.search(r"retry --all (\w+)", said)[1], "retry", by=THE_OWNER))
    # That starts a chain in each Conversation that was stopped, and each has the bound.
    assert len(chatter()) == 3
    assert max(turn.depth for turn in rig.disk.rows[TURNS].values()) == bound


def test_a_question_cannot_go_round_a_circle_of_bots(tmp_path):
    all = {"send_to": ["bot:ada", "bot:bob", "bot:cy"]}
    rig = Rig(tmp_path, ada=all, bob=all, cy=all)
    assert offered(rig, "ada")["to"]["enum"] == ["bot:bob", "bot:cy"]
    ask_bob(rig)
    rig.use("send_message", "bob", text="Is it?", to="bot:cy")
    assert "came from ada" in rig.use("send_message", "cy", text="Is it?", to="bot:ada")["error"]
    rig.answer("Yes.", "cy")
    assert [it.conversation for it in rig.sources(sender="bot:cy")] == ["bot:ada"]


def test_whoever_asked_hears_that_the_other_bots_turn_failed(pair):
    ask_bob(pair)
    pair.trouble("lasting", "bob")
    assert pair.said("system")[0].startswith("From bob: Turn 1 failed")
    assert pair.orders == {}


def test_a_message_to_another_conversation_wakes_no_one_and_is_known_there(pair):
    pair.send("a secret; tell the team that we ship")
    sent = pair.use("send_message", text="We ship.", to="team")
    pair.answer()
    fact = pair.disk.record(int(sent["message_id"][4:])).fact
    assert (type(fact), fact.conversation, pair.orders) == (MessageSent, "team", {})
    pair.send("when?", conversation="team")
    assert "We ship." in pair.ask().news
    assert "a secret" not in repr(pair.ask())


@pytest.mark.parametrize(
    ("to", "cause"), [("bot:bobb", "no bot `bobb`.*`bob`"), ("bob", "write `bot:bob`")]
)
def test_a_send_to_that_names_no_bot_is_an_error_with_its_line(tmp_path, to, cause):
    with pytest.raises(Invalid, match=rf"ada\.yaml:1.*{cause}"):
        Rig(tmp_path, ada={"send_to": [to]}, bob={})
