"""An outside agent as a worker: a job of one step, and what each further step adds."""

import time
from pathlib import Path

import uvloop
from support.agents import delegating, quick_agent, task, with_agent
from support.rig import NOON, write_home

from wakeful.embed import ErrorKeepingModel, Rehearsal, SettableClock
from wakeful.host import Host, load

from ..measure import disk_folder

SIZE = "20 steps of a small agent that starts at once"


async def _measure(folder: Path, command: list[str], steps: int) -> dict[str, float]:
    limits = {"assignment_steps": steps + 2, "repeated_calls": steps + 2}
    ada = {"models": {"worker": "agent"}, "limits": limits}
    home = load(write_home(folder / "home", with_agent(command), ada=ada))
    clock, model = SettableClock(NOON), ErrorKeepingModel(delegating)
    async with Host(home, connect=lambda _: model, now=lambda: clock.now).running(
        listen=False
    ) as site:
        host = Rehearsal(site, clock, model)

        async def milliseconds(count: int) -> float:
            began = time.perf_counter()
            await host.send("ada", task(*["LOOK"] * count))
            await host.settle()
            return (time.perf_counter() - began) * 1000

        # The first job imports the SDK.
        await milliseconds(1)
        return {
            "Agent's job of one step, library": await milliseconds(1),
            "Agent's step, library": await milliseconds(steps) / steps,
        }


def run(scale: int) -> dict[str, float]:
    with disk_folder() as folder, quick_agent(folder) as command:
        return uvloop.run(_measure(folder, command, 20 * scale))
