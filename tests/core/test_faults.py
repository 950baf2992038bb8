"""A contained fault loses no timer and no wake."""

import errno

import pytest
from support.rig import Rig

from wakeful.core import engine
from wakeful.core.alerts.rules import open_alert
from wakeful.core.faults import MAX_SECONDS
from wakeful.core.kernel.world import World
from wakeful.core.turns.effects import AskModel

NO_FILES = OSError(errno.EMFILE, "Too many open files")


class Faulty(Rig):
    """A rig that counts contained faults, where the usual one raises them."""

    contained = 0

    def restart(self):
        super().restart()
        self.engine.faults = Counting(self)

    def run_for(self, seconds):
        end = self.now + seconds
        while (due := self.engine.timers.next()) is not None and due <= end:
            self.wait(max(due - self.now, 0))
        self.wait(end - self.now)

    @property
    def alert(self):
        return open_alert(self.engine.world, "fault")


class Counting(list):
    def __init__(self, rig):
        self.rig = rig

    def append(self, fault):
        self.rig.contained += 1


def break_after(monkeypatch, tag, fault=NO_FILES):
    """Each rule that emits such a Fact fails just after it."""
    emit = World.emit

    def failing(world, fact, text="", cause=0):
        seq = emit(world, fact, text, cause)
        if fact.__struct_config__.tag == tag:
            raise fault
        return seq

    monkeypatch.setattr(World, "emit", failing)


@pytest.mark.parametrize("tag", ["turn_started", "model_asked"])
def test_a_wake_outlasts_a_passing_fault_and_no_one_is_told(tmp_path, monkeypatch, tag):
    rig = Faulty(tmp_path)
    break_after(monkeypatch, tag)
    rig.send()
    rig.run_for(1)
    assert (rig.contained, rig.order()) == (3, None)
    monkeypatch.undo()
    rig.run_for(1)
    rig.answer("here")
    assert (rig.said(), rig.said("system")) == (["here"], [])


@pytest.mark.parametrize("restarts", [False, True])
def test_a_lasting_fault_is_one_alert_and_its_timer_still_fires(tmp_path, monkeypatch, restarts):
    tea = {"name": "tea", "every_seconds": 3600, "text": "Tea.", "plain": True}
    rig = Faulty(tmp_path, ada={"schedules": [tea]})
    break_after(monkeypatch, "schedule_fired")
    rig.run_for(3600 + 600)
    assert rig.alert.count == 1 and rig.contained < 10 + 600 / MAX_SECONDS
    assert "Too many open files" in rig.said("system")[0]
    monkeypatch.undo()
    if restarts:
        rig.restart()
    rig.run_for(MAX_SECONDS)
    assert (len(rig.said()), len(rig.said("system")), rig.alert) == (1, 2, None)


def test_an_answer_that_could_not_be_recorded_is_not_asked_for_again(tmp_path, monkeypatch):
    rig = Faulty(tmp_path)
    rig.send()
    flights = dict(rig.engine.world.flights)
    break_after(monkeypatch, "message_sent")
    with pytest.raises(OSError):
        rig.answer("paid for")
    assert rig.engine.world.flights == flights
    monkeypatch.undo()
    rig.run_for(1)
    assert (rig.said(), rig.order(), rig.engine.world.failing) == (["paid for"], None, {})


def test_a_lasting_bug_costs_only_its_turn(tmp_path, monkeypatch):
    rig = Faulty(tmp_path)
    break_after(monkeypatch, "model_asked", KeyError("a secret"))
    rig.send()
    rig.run_for(60)
    assert [it.state for it in rig.turns()] == ["failed"] and not rig.alert
    assert "KeyError" in rig.said("system")[0] and "secret" not in rig.said("system")[0]


def test_a_rollback_takes_back_the_flight_and_the_endpoints_call(tmp_path, monkeypatch):
    rig = Faulty(tmp_path)
    monkeypatch.setattr(World, "do", lambda world, effect: 1 / 0)
    rig.send()
    world = rig.engine.world
    assert not (world.flights or world.calling or world.tries or world.endpoints)
    monkeypatch.undo()
    rig.run_for(1)
    assert isinstance(rig.order(), AskModel)


@pytest.mark.parametrize("rule", ["serve_slots", "serve_endpoint"])
def test_the_rules_that_belong_to_no_row_are_tried_again(tmp_path, monkeypatch, rule):
    rig, real, calls = Faulty(tmp_path), getattr(engine, rule), []

    def failing_once(world, **more):
        calls.append(world.now)
        if len(calls) == 1:
            raise NO_FILES
        real(world, **more)

    monkeypatch.setattr(engine, rule, failing_once)
    rig.configure()
    rig.send()
    rig.trouble("busy", retry_after_seconds=5)
    rig.run_for(6)
    assert rig.contained == 1 and len(calls) > 1 and isinstance(rig.order(), AskModel)
