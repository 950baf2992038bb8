"""A message through each adapter and back, and the outbox, with 100 waiting for each of scale."""

import time
from collections.abc import Callable
from statistics import median

from chat_host import SERVERS, profile_on
from chat_server import ChatServer
from daemon import Daemon, ModelServer, until
from rig import Rig

from ...core.facts.sources import MessageSent
from ...core.reach.outbox import Attempt, Due, RecordAttempt
from ...core.world import Change, World
from ..measure import disk_folder, median_ms

SECONDS = 0.3
# Each is written to once, so that no reply waits for a chat's pace.
PEOPLE = 12
PARAGRAPH = "Run `make test`, then **look** at https://example.com/log 😀 and more words.\n\n"


def _seconds(act: Callable[[], object]) -> float:
    began = time.perf_counter()
    act()
    return time.perf_counter() - began


class _Say(Change, frozen=True):
    text: str

    def decide(self, world: World) -> None:
        world.emit(MessageSent("ada", "telegram:1", "bot"), self.text)


def _drain(rig: Rig) -> None:
    while rig.effects:
        if isinstance(due := rig.effects.pop(), Due) and rig.do(Attempt(due.delivery.id)):
            rig.do(RecordAttempt(due.delivery.id, "sent"))


def _round_trip_seconds(server: ChatServer, person: str, text: str) -> float:
    began = time.monotonic()
    server.say(person, text)
    return server.to(person)[0].at - began


def run(scale: int) -> dict[str, float]:
    with disk_folder() as folder, ModelServer() as model:
        rig = Rig(folder / "rules", ada={"channels": {"telegram": {"owners": [1]}}})
        times = {
            "reply split and queued, rules": _seconds(lambda: rig.do(_Say(PARAGRAPH * 100 * scale)))
        }
        for _ in range(100 * scale):
            rig.do(_Say("A short reply."))
        times["outbox backlog sent, rules"] = _seconds(lambda: _drain(rig))
        daemon = Daemon(folder, model)
        with SERVERS[0]() as telegram, SERVERS[1]() as slack:
            people = {it: [f"{it.owner}{n}" for n in range(PEOPLE)] for it in (telegram, slack)}
            channels = {}
            for server, ids in people.items():
                renamed = {"token_env": server.name.upper(), "senders": ids}
                channels |= profile_on(server, **renamed)["channels"]
                daemon.env |= server.env | {server.name.upper(): server.env["CHAT_TOKEN"]}
            daemon.configure(ada={"channels": channels})
            try:
                daemon.start()
                until(lambda: slack.socket is not None and "getUpdates" in telegram.calls)
                for server, ids in people.items():
                    took = [_round_trip_seconds(server, id, PARAGRAPH * 4 * scale) for id in ids]
                    times[f"message to reply, {server.name}"] = median(took)
                times = {name: seconds * 1000 for name, seconds in times.items()}
                for name, act in {
                    "outbox list, HTTP": lambda: daemon.items("/v1/outbox"),
                    "outbox list, CLI": lambda: daemon.cli("outbox", "list", "--all"),
                }.items():
                    times[name] = median_ms(lambda act=act: _seconds(act), SECONDS)
                return times
            finally:
                daemon.kill()
                model.shutdown()
