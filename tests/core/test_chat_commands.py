"""What each of an owner's chat commands does and says."""

import pytest
from support.rig import Rig

from wakeful.core.bots.pausing import SetPause
from wakeful.core.channels.commands import COMMANDS, AnswerChatCommand
from wakeful.core.conversations.rules import announce
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.outbox.rows import DELIVERIES
from wakeful.core.outbox.rules import Attempt


def typed(rig, text, bot="ada"):
    rig.do(AnswerChatCommand(bot, "dm", text, by=THE_OWNER))
    return rig.said("system")[-1]


def test_an_assignment_is_listed_stopped_and_resumed_by_its_own_bots_owner(tmp_path):
    rig = Rig(tmp_path, ada={}, bob={})
    rig.delegate()
    id = rig.assignments()[0].id
    assert id in typed(rig, "/status") and id not in typed(rig, "/status", "bob")
    assert typed(rig, f"/stop {id}", "bob") == f"Not done: {id} is not bob's."
    assert id in typed(rig, "/stop@ada_bot all") and rig.assignments()[0].stopped_by
    assert (
        typed(rig, f"/resume {id}") == f"{id} is resumed." and not rig.assignments()[0].stopped_by
    )


@pytest.mark.parametrize("text", ["/pause now", "/stop a b", "/retry x", "/resume 1", "/deny"])
def test_a_command_that_is_miswritten_does_nothing(tmp_path, text):
    rig = Rig(tmp_path)
    assert typed(rig, text).startswith("Not done: ") and typed(rig, "/status") == "ada is idle."


def test_an_owner_of_a_bot_cannot_resume_the_whole_host(tmp_path):
    rig = Rig(tmp_path)
    rig.do(SetPause("", True, by=THE_OWNER))
    assert "Host is paused" in typed(rig, "/resume") and "Host is paused" in typed(rig, "/status")


def test_an_answer_passes_the_messages_that_a_pause_holds(tmp_path):
    rig = Rig(tmp_path, ada={"channels": {"telegram": {"token_env": "T", "owners": ["1"]}}})
    announce(rig.engine.world, "ada", "telegram:1", "held")
    rig.do(AnswerChatCommand("ada", "telegram:1", "/pause", by=THE_OWNER))
    held, answer = (rig.do(Attempt(it.id)) for it in list(rig.engine.world.live(DELIVERIES)))
    assert held is None and "is paused" in answer.text


def test_help_lists_every_command(tmp_path):
    listed = typed(Rig(tmp_path), "/help")
    assert all(f"/{name}" in listed for name in COMMANDS)


def test_help_speaks_of_slack_only_in_slack(tmp_path):
    owned = {"token_env": "T", "owners": ["1"]}
    slack = {"token_env": "S", "app_token_env": "A", "owners": ["U1"]}
    rig = Rig(tmp_path, ada={"channels": {"telegram": owned, "slack": slack}})
    for conversation in "telegram:1", "slack:U1":
        rig.do(AnswerChatCommand("ada", conversation, "!help", by=THE_OWNER))
    answers = [rig.do(Attempt(it.id)).text for it in list(rig.engine.world.live(DELIVERIES))]
    assert ["write ! in place of /" in it for it in answers] == [False, True]
