"""A message through each adapter and back, and the outbox."""

import time
from statistics import median

from support.chat_host import SERVERS, profile_on
from support.daemon import until
from support.rig import Rig
from support.servers.chat import ChatServer

from wakeful.core.channels.commands import AnswerChatCommand
from wakeful.core.conversations.facts import MessageSent
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.kernel.world import Change, World
from wakeful.core.outbox.content import Outgoing
from wakeful.core.outbox.rules import Attempt, Due, RecordAttempt
from wakeful.gateway.channels.telegram.entities import styled

from ..measure import once_ms, typical_ms
from ..scratch import command, scratch_daemon

SIZE = "100 replies waiting; a reply of 100 paragraphs, a message of 4"
# Each is written to once, so that no reply waits for a chat's pace.
PEOPLE = 12
PARAGRAPH = "Run `make test`, then **look** at https://example.com/log 😀 and more words.\n\n"


class _Say(Change, frozen=True):
    text: str

    def decide(self, world: World) -> None:
        world.emit(MessageSent("ada", "telegram:1", "bot"), self.text)


def _drain(rig: Rig) -> None:
    while rig.effects:
        if isinstance(due := rig.effects.pop(), Due) and rig.do(Attempt(due.delivery.id)):
            rig.do(RecordAttempt(due.delivery.id, "sent"))


def _round_trip_ms(server: ChatServer, person: str, text: str) -> float:
    began = time.monotonic()
    server.say(person, text)
    return (server.to(person)[0].at - began) * 1000


def run(scale: int) -> dict[str, float]:
    with scratch_daemon() as daemon, SERVERS[0]() as telegram, SERVERS[1]() as slack:
        rig = Rig(daemon.home.parent / "rules", ada={"channels": {"telegram": {"owners": [1]}}})
        times = {"reply split and queued, rules": once_ms(rig.do, _Say(PARAGRAPH * 100 * scale))}
        for _ in range(100 * scale):
            rig.do(_Say("A short reply."))
        times["outbox backlog sent, rules"] = once_ms(_drain, rig)
        status = AnswerChatCommand("ada", "telegram:1", "/status", by=THE_OWNER)
        times["/status, rules"] = typical_ms(rig.do, status)
        times["part rendered"] = typical_ms(styled, Outgoing("id", PARAGRAPH * 4 * scale, True))
        people = {it: [f"{it.owner}{n}" for n in range(PEOPLE)] for it in (telegram, slack)}
        channels = {}
        for server, ids in people.items():
            channels |= profile_on(server, token_env=server.name.upper(), senders=ids)["channels"]
            daemon.env |= server.env | {server.name.upper(): server.env["CHAT_TOKEN"]}
        daemon.configure(ada={"channels": channels})
        daemon.start()
        until(lambda: slack.socket is not None and "getUpdates" in telegram.calls)
        for server, ids in people.items():
            took = [_round_trip_ms(server, id, PARAGRAPH * 4 * scale) for id in ids]
            times[f"message to reply, {server.name.title()}"] = median(took)
        times["outbox list, HTTP"] = typical_ms(daemon.items, "/v1/outbox")
        times["outbox list, command"] = typical_ms(command, daemon, "outbox", "list", "--all")
        # While its chats still answer.
        daemon.kill()
        return times
