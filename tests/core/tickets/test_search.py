"""Filters and text search, against a plain scan of the same tickets."""

import random

import pytest

from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.tickets import cases, search_index, tags
from wakeful.core.tickets.delegations import Delegate
from wakeful.core.tickets.search import TicketFilter, find_tickets

WORDS = ["build", "red", "slow", "login", "cache", "rare"]


@pytest.mark.parametrize("seed", range(3))
def test_every_filter_agrees_with_a_scan_in_both_directions(rig, monkeypatch, seed):
    monkeypatch.setattr(search_index, "BLOCK_TICKETS", 16)
    monkeypatch.setattr(search_index, "MAX_LISTED", 4)
    dice, made = random.Random(seed), []
    known = [rig.do(tags.CreateTag(name, by=THE_OWNER)).id for name in "abc"]
    for _ in range(70):
        id = rig.do(cases.CreateTicket(" ".join(dice.sample(WORDS, 3)), by=THE_OWNER)).id
        words, on = dice.sample(WORDS, 3), tuple(dice.sample(known, dice.randrange(3)))
        rig.do(cases.EditTicket(id, 1, words[0], " ".join(words), by=THE_OWNER))
        rig.do(cases.SetTags(id, on, (), by=THE_OWNER))
        if person := dice.choice(["", "sam", "kim"]):
            rig.do(Delegate(id, "", person, None, by=THE_OWNER))
        if (state := dice.choice(["open", "closed"])) == "closed":
            rig.do(cases.CloseTicket(id, "completed", "ok", 3, by=THE_OWNER))
        made.append({*words, *on, person, state})
    for _ in range(200):
        words, on = dice.sample(WORDS, dice.randrange(3)), dice.sample(known, dice.randrange(2))
        state, person = dice.choice([None, "open", "closed"]), dice.choice(["", "", "sam"])
        needed, after = {*words, *on, state, person} - {None, ""}, dice.randrange(80)
        fits = [number for number, has in enumerate(made, 1) if needed <= has]
        wanted = TicketFilter(state, tuple(on), person, " ".join(words))
        up, down = (find_tickets(rig.disk, wanted, after, way) for way in (False, True))
        assert [it.number for it in up] == [it for it in fits if it > after]
        assert [it.number for it in down] == [it for it in fits[::-1] if it < (after or 99)]


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        ("Café closed", "CAFE"),
        ("Straße", "strasse"),
        ("fix parse_args()", "parse_args"),
        ("登录页面很慢", "页面"),
        ("non\u00a0breaking soft\u00adware", "software breaking"),
    ],
)
def test_words_are_found_as_people_type_them(rig, written, typed):
    rig.do(cases.CreateTicket("Other", by=THE_OWNER))
    rig.do(cases.CreateTicket(written, by=THE_OWNER))
    assert [it.number for it in find_tickets(rig.disk, TicketFilter(text=typed))] == [2]


def test_a_word_that_only_shares_a_hash_is_not_found(rig, monkeypatch):
    monkeypatch.setattr(search_index, "HASH_BYTES", 1)
    rig.do(cases.CreateTicket("Many", " ".join(f"word{n}" for n in range(3000)), by=THE_OWNER))
    assert list(find_tickets(rig.disk, TicketFilter(text="absent"))) == []
