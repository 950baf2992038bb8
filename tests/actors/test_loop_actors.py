"""An actor on the event loop keeps pykka's promises."""

import asyncio
import threading

import pykka
import pytest
from support.hosting import eventually, in_loop

from wakeful.actors.base import Drained, LoopActor, tell


class Noting(LoopActor):
    def __init__(self, notes):
        super().__init__(notes.append)
        self.notes = notes

    def on_start(self):
        self.notes.append("started")

    def on_receive(self, message):
        if isinstance(message, BaseException):
            raise message
        if message == "again":
            tell(self.actor_ref, "from itself")
        self.notes.append(message)
        return threading.get_ident()

    def on_stop(self):
        self.notes.append("stopped")


@in_loop
async def test_it_takes_messages_later_one_at_a_time_and_in_order_until_it_is_stopped():
    actor = Noting.start(notes := [])
    for message in (1, "again", 2):
        actor.tell(message)
    assert notes == ["started"]
    await eventually(lambda: "from itself" in notes)
    actor.stop(block=False)
    late = actor.ask("too late", block=False)
    await eventually(lambda: not actor.is_alive())
    assert notes == ["started", 1, "again", 2, "from itself", "stopped"]
    assert actor not in pykka.ActorRegistry.get_all()
    with pytest.raises(pykka.ActorDeadError):
        late.get(timeout=0)


@in_loop
async def test_any_thread_may_ask_it_and_it_answers_on_the_loop():
    actor = Noting.start(notes := [])

    def asking(name):
        return {actor.ask((name, number)) for number in range(200)}

    threads = await asyncio.gather(*(asyncio.to_thread(asking, name) for name in "abc"))
    assert threads == [{threading.get_ident()}] * 3
    assert [it for it in notes if it[0] == "b"] == [("b", number) for number in range(200)]
    assert await asyncio.to_thread(actor.stop)


@pytest.mark.parametrize("error", [ZeroDivisionError, SystemExit, asyncio.CancelledError])
@in_loop
async def test_an_error_of_any_kind_ends_that_actor_alone_and_its_owner_hears(error):
    actor, other = Noting.start(notes := []), Noting.start([])
    actor.tell(error())
    actor.tell("dropped")
    await eventually(lambda: not actor.is_alive())
    [_, death] = notes
    assert isinstance(death.__cause__ or death, error)
    assert await asyncio.to_thread(other.stop)


def test_an_interrupt_inside_it_still_reaches_the_program():
    async def program():
        Noting.start([]).tell(KeyboardInterrupt())
        await asyncio.sleep(60)

    with pytest.raises(KeyboardInterrupt):
        asyncio.run(program())


# LoopActor relies on four methods that pykka does not document. Run these before raising its pin.


@in_loop
async def test_pykkas_loop_setup_runs_on_start_and_takes_no_message():
    actor = Noting(notes := [])
    actor.actor_inbox.work = lambda: None
    actor.actor_ref.tell("waiting")
    actor._actor_loop_setup()
    assert notes == ["started"]


@in_loop
async def test_pykkas_running_loop_lets_the_mailbox_leave_it_and_can_be_entered_again():
    actor = Noting(notes := [])
    actor.actor_inbox.work = lambda: None
    for message in (1, 2):
        actor.actor_ref.tell(message)
        with pytest.raises(Drained):
            actor._actor_loop_running()
    actor.stop()
    actor._actor_loop_running()
    assert notes == [1, 2, "stopped"]


@in_loop
async def test_pykkas_loop_teardown_answers_those_who_still_wait():
    actor = Noting(notes := [])
    actor.actor_inbox.work = lambda: None
    waiting = actor.actor_ref.ask("never taken", block=False)
    actor._actor_loop_teardown()
    assert notes == []
    with pytest.raises(pykka.ActorDeadError):
        waiting.get(timeout=0)


@in_loop
async def test_pykka_passes_every_message_through_handle_receive():
    class Counting(Noting):
        def _handle_receive(self, message):
            self.notes.append("handling")
            return super()._handle_receive(message)

    actor = Counting.start(notes := [])
    actor.tell(1)
    actor.stop(block=False)
    await eventually(lambda: not actor.is_alive())
    assert notes == ["started", "handling", 1, "handling", "stopped"]
