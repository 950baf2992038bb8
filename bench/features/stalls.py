"""The longest that ordinary work keeps the event loop from all else, by its thread's CPU time."""

import asyncio
import gc
import hashlib
import hmac
import json
import os
import sys
import time
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from unittest import mock

import aiohttp
from support.rig import write_home

from wakeful.cli.commands.serve import GC_OBJECTS
from wakeful.core.erasure.forgetting import ForgetConversation, ForgetSource
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.lifecycle.rules import CheckActivity
from wakeful.core.prompt import Answer, Usage
from wakeful.core.sources.rows import Origin
from wakeful.core.sources.rules import Admit
from wakeful.gateway.site import Site
from wakeful.host import Host, load
from wakeful.tools import plugins

from ..measure import disk_folder

SIZE = "the loop's longest stall, with 10,000 events, 2.4 MB, 50 skills or 20 large notes"
DAY_SECONDS = 86400
SECRET = "a secret for the benchmark"
PLUGIN = """
import time

end = time.thread_time() + 0.2
while time.thread_time() < end:
    pass


def tools(home, bot):
    return []
"""
POLICY = [
    {"name": "red", "match": {"payload": {"runs.state": "red"}}, "wake": "now"},
    {"name": "kept", "match": {"topic": "kept"}, "wake": "passive"},
    {"name": "rest", "match": {"kind": "event"}, "wake": "silent"},
]
PROFILE = {
    "policy": POLICY,
    "hooks": {"ci": {"verify": "github", "secret_env": "BENCH_HOOK_SECRET"}},
}


class _Model:
    async def answer(self, request: object, draft: object) -> tuple[Answer, Usage]:
        return Answer("Noted."), Usage(10, output_tokens=1)

    async def close(self) -> None:
        pass


async def _stall_ms(work: Awaitable[object]) -> float:
    """The most CPU time that the loop spent between two turns of a task that waits a moment."""
    task, worst, last = asyncio.ensure_future(work), 0.0, time.thread_time()
    while not task.done():
        await asyncio.sleep(0.001)
        worst, last = max(worst, time.thread_time() - last), time.thread_time()
    await task
    return worst * 1000


async def _rest(site: Site, within_seconds: float = 0) -> None:
    while True:
        activity = await site.ingress.ask(CheckActivity())
        is_soon = activity.next_due and activity.next_due < site.actors.now() + within_seconds
        if not (activity.is_busy or is_soon):
            return
        await asyncio.sleep(0.01)


async def _talk(site: Site, conversation: str, text: str = "hello there") -> str:
    origin = Origin("ada", conversation, "message", "human", "owner")
    source = await site.ingress.ask(Admit(origin, text, by=THE_OWNER))
    await _rest(site)
    return source.id


async def _wake(site: Site, bots: list[str]) -> None:
    await asyncio.gather(*(site.ingress.ask(Admit.message(it, "hi", by=THE_OWNER)) for it in bots))
    await _rest(site)


async def _flood(
    site: Site, conversation: str, count: int, text: str = "a build passed", topic: str = "ci"
) -> None:
    origin = Origin("ada", conversation, "event", "external", "ci", topic)
    for done in range(0, count, 500):
        events = [Admit(origin, text, by=THE_OWNER)] * min(500, count - done)
        await asyncio.gather(*map(site.ingress.ask, events))


async def _hook(site: Site, session: aiohttp.ClientSession, body: bytes, signature: str) -> None:
    async def pieces():
        for at in range(0, len(body), 1 << 18):
            yield body[at : at + (1 << 18)]

    headers = {"X-Hub-Signature-256": signature, "X-GitHub-Event": "push", "X-GitHub-Delivery": "1"}
    async with session.post(f"{site.url}/hooks/ada/ci", data=pieces(), headers=headers) as reply:
        reply.raise_for_status()


async def _read_slowly(site: Site, session: aiohttp.ClientSession, after: int) -> None:
    headers = {"Authorization": f"Bearer {site.token}"}
    async with session.get(f"{site.url}/v1/events?after={after}", headers=headers) as reply:
        reply.raise_for_status()
        for _ in range(50):
            await reply.content.read(1 << 16)
            await asyncio.sleep(0.005)


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


async def _measure(home: Path, scale: int, add_path: Callable[[Path], None]) -> dict[str, float]:
    figures, ahead = {}, [0.0]
    host = Host(load(home), connect=lambda _: _Model(), now=lambda: time.time() + ahead[0])
    async with host.running() as site, aiohttp.ClientSession() as session:
        # The collector is set as `wakeful serve` sets it.
        gc.freeze()
        gc.set_threshold(GC_OBJECTS)

        async def after_reload(conversation: str) -> None:
            await host.reload()
            await _talk(site, conversation)

        first = await _talk(site, "dm", "a message to forget")
        await _flood(site, "dm", 9_500 * scale)
        await _flood(site, "dm", 500 * scale, topic="kept")
        for name, operation in {
            "forget one message beside them": ForgetSource(first, by=THE_OWNER),
            "forget them all": ForgetConversation("ada", "dm", by=THE_OWNER),
        }.items():
            figures[name] = await _stall_ms(site.ingress.submit(operation))

        runs = [{"state": "green", "log": "a line of a log " * 4}] * 26_000 * scale
        body = json.dumps({"runs": runs}).encode()
        signature = "sha256=" + hmac.new(SECRET.encode(), body, hashlib.sha256).hexdigest()
        figures["Policy on a large payload"] = await _stall_ms(
            _hook(site, session, body, signature)
        )

        after = site.disk.last_seq()
        await _flood(site, "large", 20 * scale, "x" * 900_000)
        readers = asyncio.gather(*(_read_slowly(site, session, after) for _ in range(3)))
        figures["three slow readers of large events"] = await _stall_ms(readers)

        figures["a reload, and a Turn"] = await _stall_ms(after_reload("reload"))
        for number in range(50 * scale):
            skill = f"---\ndescription: Use it for job {number}. {'More words. ' * 10}\n---\nDo it."
            _write(home / "skills" / f"job-{number}" / "SKILL.md", skill)
        figures["the same with skills"] = await _stall_ms(after_reload("skills"))
        _write(home / "site" / f"slow_{scale}.py", PLUGIN)
        points = f"[wakeful.tools]\nslow = slow_{scale}:tools\n"
        _write(home / "site" / "slow-1.dist-info" / "entry_points.txt", points)
        add_path(home / "site")
        figures["the same with a slow plug-in"] = await _stall_ms(after_reload("plug-in"))
        for number in range(20 * scale):
            _write(home / "memory" / "ada" / "shared" / f"{number}.md", "A fact to keep.\n" * 1000)
        figures["a Turn that is shown notes"] = await _stall_ms(_talk(site, "notes"))

        bots = [f"bot{number}" for number in range(10 * scale)]
        write_home(home, ada=PROFILE, **{bot: {} for bot in bots})
        figures["a reload that adds 10 bots"] = await _stall_ms(host.reload())
        figures["they all wake together, with the skills"] = await _stall_ms(_wake(site, bots))

        await _flood(site, "old", 10_000 * scale)
        write_home(home, ada=PROFILE | {"retention_days": 1})
        await host.reload()
        ahead[0] = 3 * DAY_SECONDS
        figures["retention"] = await _stall_ms(_rest(site, within_seconds=1))
    return figures


def _add_path(paths: list[str], path: Path) -> None:
    plugins._installed.cache_clear()
    paths.append(str(path))


def run(scale: int) -> dict[str, float]:
    with (
        disk_folder() as folder,
        mock.patch.dict(os.environ, BENCH_HOOK_SECRET=SECRET),
        mock.patch.object(sys, "path", sys.path.copy()) as paths,
    ):
        thresholds = gc.get_threshold()
        home = write_home(folder / "home", ada=PROFILE)
        try:
            return asyncio.run(_measure(home, scale, partial(_add_path, paths)))
        finally:
            plugins._installed.cache_clear()
            gc.unfreeze()
            gc.set_threshold(*thresholds)
