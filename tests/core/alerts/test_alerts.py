import pytest
from support.rig import Rig

from wakeful.core.alerts.rules import ClearAlert, RaiseAlert

DAY = 86400
DOWN = RaiseAlert("pump", "The pump is down.\n\nKick it.")
UP = ClearAlert("pump")


@pytest.fixture
def rig(tmp_path):
    return Rig(tmp_path)


def test_an_outage_costs_two_messages_and_a_reminder_a_day_across_restarts(rig):
    for _ in range(50):
        rig.do(DOWN)
        rig.restart(after_seconds=3600)
    rig.do(UP)
    rig.restart(after_seconds=9 * DAY)
    assert rig.said("system") == [
        "Alert: The pump is down.\n\nKick it.",
        "Still open (24 times): The pump is down.\n\nKick it.",
        "Still open (48 times): The pump is down.\n\nKick it.",
        "Cleared: The pump is down.",
    ]
    assert [(it.state, it.count) for it in rig.alerts()] == [("cleared", 50)]
    assert not rig.turns()


@pytest.mark.parametrize("seconds", [30, 1000, 3 * 3600, 5 * 3600])
def test_a_cause_that_comes_and_goes_does_not_flood(rig, seconds):
    for _ in range(2 * DAY // seconds // 2):
        for change in (DOWN, UP):
            rig.do(change)
            rig.wait(seconds)
    rig.wait(DAY)
    assert len(rig.said("system")) <= 9
    assert rig.said("system")[-1].startswith("Cleared")
    assert [it.state for it in rig.alerts()] == ["cleared"]


def test_a_cause_that_returns_days_later_is_a_new_alert(rig):
    for _ in range(2):
        rig.do(DOWN)
        rig.do(UP)
        rig.wait(2 * DAY)
    assert [it.count for it in rig.alerts()] == [1, 1]
    assert len(rig.said("system")) == 4


def test_clearing_what_is_not_open_and_seeing_one_trouble_twice_write_nothing(rig):
    rig.do(DOWN)
    before = rig.disk.last_seq()
    rig.do(ClearAlert("pum"))
    rig.do(RaiseAlert("pump", "The pump is down.", counts=False))
    assert rig.disk.last_seq() == before
