import json
from random import Random

import pytest
from msgspec.structs import replace
from simulation import homes
from simulation.run import history
from support.journals import cli_json
from support.rig import Rig

from wakeful.config.problems import Invalid
from wakeful.core.bots.pausing import SetPause
from wakeful.core.budgets.settings import Budget
from wakeful.core.erasure.forgetting import ForgetSource
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.prompt import Usage
from wakeful.inspector.whatif.comparison import whatif

EVENTS = {"name": "events", "match": {"kind": "event"}}
NOW = EVENTS | {"wake": "now"}
TUNED = [
    NOW | {"name": "a", "match": {"payload": {"n": [0, 1]}}, "cooldown_seconds": 300},
    NOW | {"name": "b", "match": {"kind": "event", "topic": "b"}, "route": "ci"},
    {"name": "c", "match": {"topic": "c"}, "wake": "passive", "coalesce": "payload.n"},
    EVENTS | {"wake": "digest", "after": {"count": 3, "seconds": 200}},
]


def assert_unchanged(result):
    assert result.turns_recorded == result.turns_with_profile == result.turns_unchanged
    assert result.recorded == result.with_profile


def tried(rig, *policy, **profile):
    file = rig.path / "elsewhere.yaml"
    file.write_text(json.dumps({"policy": policy} | profile))
    return cli_json(rig, "journal", "whatif", "ada", "--profile", file)[0]


@pytest.mark.parametrize("seed", range(20))
def test_the_unchanged_profile_gives_the_recorded_turns_and_another_gives_some_answer(seed):
    run, others = history(seed, reloads=False), homes.setup(seed, homes.BOTS, False, "").home
    for bot, profile in run.home.profiles.items():
        assert_unchanged(same := whatif(run.disk, run.home, bot, profile))
        other = whatif(run.disk, run.home, bot, others.profiles[bot])
        assert other.recorded == same.recorded and other.with_profile.never_shown >= 0


def play(path, seed, policy):
    """The same arrivals whatever the Policy. Each Turn takes four seconds."""
    rig, random = Rig(path, ada={"policy": policy}), Random(seed)
    for _ in range(60):
        rig.event(random.choice("abc"), json.dumps({"n": random.randrange(6)}))
        pass_time(rig, random.choice([0.5, 3, 40, 500]) + random.random())
    pass_time(rig, 1000)
    return rig


def pass_time(rig, seconds):
    end = rig.now + seconds
    while True:
        order = rig.order()
        due = order.turn.started_at + 4 if order else rig.engine.timers.next()
        if due is None or due > end:
            return rig.wait(end - rig.now)
        rig.wait(due - rig.now)
        if order:
            rig.answer()


@pytest.mark.parametrize("seed", range(4))
def test_it_foretells_the_turns_that_a_host_with_the_other_profile_really_has(tmp_path, seed):
    rigs = play(tmp_path / "each", seed, [NOW]), play(tmp_path / "tuned", seed, TUNED)
    assert len(rigs[0].turns()) > len(rigs[1].turns())
    for rig, other in rigs, rigs[::-1]:
        home = other.setup.home
        assert_unchanged(real := whatif(other.disk, home, "ada", home.profiles["ada"]))
        foretold = whatif(rig.disk, home, "ada", home.profiles["ada"]).with_profile
        assert foretold.turns == len(other.turns())
        assert foretold.longest_wait_seconds == pytest.approx(real.recorded.longest_wait_seconds)


def test_a_turn_that_would_come_after_the_records_end_counts_only_if_it_is_new(rig):
    rig.event()
    assert tried(rig)["turns_with_profile"] == 0
    assert tried(rig, NOW)["turns_with_profile"] == 1
    assert tried(rig, NOW, budget={"tokens_per_day": 0})["turns_with_profile"] == 0
    assert tried(rig, EVENTS | {"wake": "silent"})["with_profile"]["never_shown"] == 1


def test_nothing_wakes_while_the_host_was_down_or_the_bot_paused(tmp_path):
    rig = Rig(tmp_path, ada={"policy": [EVENTS | {"wake": "silent"}]})
    rig.event()
    rig.restart(after_seconds=5000)
    assert tried(rig)["with_profile"]["longest_wait_seconds"] == 5000
    rig.wait(60)
    rig.do(SetPause("ada", True, by=THE_OWNER))
    rig.event()
    rig.wait(70)
    rig.do(SetPause("ada", False, by=THE_OWNER))
    words = "journal", "whatif", "ada", "--since", "2027-01-15T13:00Z"
    rig.configure(ada={"policy": [NOW]})
    assert cli_json(rig, *words)[0]["with_profile"]["longest_wait_seconds"] == 70


def test_a_larger_budget_ends_a_wait_and_a_smaller_one_makes_one(tmp_path):
    rig = Rig(tmp_path, ada={"policy": [NOW], "budget": {"tokens_per_day": 3000}})
    for _ in range(3):
        rig.wait(100)
        rig.event()
        if rig.order():
            rig.answer(usage=Usage(1500))
    rig.wait(43_000)
    rig.answer()
    home = rig.setup.home

    def wait(tokens):
        profile = replace(home.profiles["ada"], budget=Budget(tokens))
        return whatif(rig.disk, home, "ada", profile).with_profile.longest_wait_seconds

    assert (wait(100_000), wait(3000), wait(1000)) == (0, 43_000, 43_100)


def test_it_says_what_it_cannot_know(rig):
    source = rig.event(text='{"n": 1}')
    rig.do(ForgetSource(source.id, by=THE_OWNER))
    notes = " ".join(tried(rig, *TUNED)["cannot_know"])
    assert "Reports" in notes and "1 forgotten" in notes


def test_the_file_is_loaded_as_a_profile_is(tmp_path):
    rig = Rig(tmp_path, ada={"policy": [NOW]})
    rig.event()
    assert tried(rig, extends="ada")["turns_with_profile"] == 1
    with pytest.raises(Invalid, match=r"elsewhere\.yaml:1.*has no `other`"):
        tried(rig, model="other")
