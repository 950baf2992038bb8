"""A `forget` that is too large for one commit."""

import pytest
from support.rig import Rig

from wakeful.core.erasure import forgetting
from wakeful.core.erasure.forgetting import ForgetConversation, ForgetSource, Forgotten
from wakeful.core.kernel.caller import THE_OWNER

EVERYTHING = ForgetConversation("ada", "dm", by=THE_OWNER)


@pytest.fixture
def rig(tmp_path, monkeypatch):
    monkeypatch.setattr(forgetting, "RECORDS_AT_ONCE", 4)
    rig = Rig(tmp_path)
    for _ in range(5):
        rig.send("the SECRET word")
        rig.answer("You said: the SECRET word")
    return rig


def holding(rig):
    return [it.type for it in rig.disk.facts if "SECRET" in it.text]


def outcome(rig, later):
    for _ in range(100):
        if answer := later.outcome(rig.engine.world):
            return answer
        rig.wait(1)
    raise AssertionError("it does not end")


def test_it_answers_only_when_all_is_gone_and_a_repeated_key_gives_that_answer(rig):
    texts = len(holding(rig))
    later = rig.do(EVERYTHING, "key")
    assert holding(rig) and later.outcome(rig.engine.world) is None
    answer = outcome(rig, later)
    assert (holding(rig), answer) == ([], Forgotten(texts, forgetting.NOTE))
    assert outcome(rig, rig.do(EVERYTHING, "key")) == answer
    assert max(len(it.fact.seqs) for it in rig.disk.facts if it.type == "text_erased") <= 4


@pytest.mark.parametrize("passes", range(4))
def test_after_a_kill_it_finishes_by_itself_and_spares_what_came_later(rig, passes):
    for _ in range(25):
        rig.event(text="a SECRET event")
    rig.do(EVERYTHING)
    rig.send("something new")
    for _ in range(passes):
        rig.wait(1)
    rig.restart()
    for _ in range(20):
        assert not (holding(rig) and rig.order())
        rig.wait(1)
    assert holding(rig) == []
    prompt = str(rig.ask().request.entries)
    assert "something new" in prompt and "SECRET" not in prompt


def test_a_sources_copies_are_found_in_every_pass_and_in_what_is_written_meanwhile(rig):
    rig.send("again, please")
    later = rig.do(ForgetSource(rig.sources()[0].id, by=THE_OWNER))
    rig.answer("It was: the SECRET word")
    outcome(rig, later)
    assert holding(rig) == ["source_admitted"] * 4
    assert rig.sources()[0].text == "[forgotten]"
