"""One life of the year's Host, from a start to its kill, with the people and services around it."""

import asyncio
import gc
import json
import logging
import os
import pickle
import re
import signal
import subprocess
import sys
from pathlib import Path

import aiohttp
from aiohttp import web
from soak.moved_time import MovedClock, MovedHost, WatchedLoop
from support.webhooks import github, workflow_run

from wakeful.core.erasure.forgetting import ForgetSource
from wakeful.core.kernel import ids
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.outbox.rows import DELIVERIES, outbox_index
from wakeful.core.outbox.rules import RepairDelivery
from wakeful.core.prompt import ModelError
from wakeful.embed import POLL_SECONDS, ErrorKeepingModel
from wakeful.gateway.channels import connection
from wakeful.gateway.channels.base import Adapter, Incoming, Trouble
from wakeful.gateway.upkeep import service as upkeep
from wakeful.gateway.upkeep.heap import share_one_heap
from wakeful.gateway.upkeep.room import used_bytes
from wakeful.host import Host, load
from wakeful.models.scripted import call, say

START = 1_798_761_600.0  # 2027-01-01 00:00 UTC
HOUR_SECONDS = 3600
# The default is a minute, at which the tries during outages would take most of the run.
LONGEST_BACKOFF_SECONDS = 600
OWNER_ID = "1001"
OWNER_HOURS, BUILD_HOURS = (7, 9, 12, 15, 18, 20), range(8, 18)
RED_EVERY = 13
FILLER = "Some ordinary words about the day. "
PRIVATE = "My passport is number"


class Phone(Adapter):
    """The owner's chat. Like a real service, it keeps what they write until the Host has it."""

    def __init__(self, life):
        self.life, self.waiting, self.moved = life, [], asyncio.Event()

    def _reach(self):
        if self.life.is_out("chat"):
            raise Trouble("passing", "the service cannot be reached")

    async def open(self):
        self._reach()

    async def receive(self, port):
        while True:
            self._reach()
            self.moved.clear()
            while self.waiting:
                await port.admit(self.waiting[0])
                del self.waiting[0]
            await self.moved.wait()

    async def send(self, chat, thread, outgoing):
        self._reach()
        self.life.note("phone", id=outgoing.id)

    def gap_seconds(self, chat):
        return 0


class Life:
    def __init__(self, folder, plan, first_hour):
        self.folder, self.plan, self.hour = folder, plan, first_hour
        self.home, self.is_doomed = folder / "home", False
        self.clock = MovedClock(START + first_hour * HOUR_SECONDS)
        self.phone = Phone(self)

    def note(self, kind, **figures):
        with (self.folder / f"{kind}.jsonl").open("a") as file:
            print(json.dumps(figures), file=file)

    def is_out(self, kind):
        return any(it.kind == kind and self.hour in it.hours for it in self.plan.outages)

    def answer(self, ask):
        if self.is_doomed:
            os.kill(os.getpid(), signal.SIGKILL)
        if self.is_out("model"):
            raise ModelError("passing", "503 Service Unavailable")
        if self.is_out("credit"):
            raise ModelError("spent", "402 Your credit balance is too low")
        if not ask.tools:
            return say("A summary. " + FILLER * 40)
        if ask.from_assignment:
            if not ask.step:
                return call("github", command="gh run view 1 --repo example/shop --log-failed")
            summary = "test_rounding failed."
            return call("report_to_orchestrator", status="completed", summary=summary, final=True)
        if "conclusion: failure" in ask.news:
            return call("create_assignment", title="Red", instructions="Read it.", reply="Looking.")
        answers = [f"answer:{it}." for it in re.findall(r"question:(\d+)", ask.news)]
        return say(" ".join([*answers, FILLER * 8]))

    async def page(self, request):
        status = 503 if self.is_out("page") else 200
        return web.Response(status=status, text=f"The price is {100 + self.hour // (7 * 24)}.")

    async def live(self):
        connection.make_adapter = lambda name, settings: self.phone
        upkeep.LOOK_SECONDS = 2 * HOUR_SECONDS
        pages = web.ServerRunner(web.Server(self.page, access_log=None))
        await pages.setup()
        await web.TCPSite(pages, "127.0.0.1", self.plan.page_port).start()
        model = ErrorKeepingModel(self.answer)
        host = Host(load(self.home), connect=lambda _: model, now=lambda: self.clock.now)
        async with host.running() as self.site, aiohttp.ClientSession() as self.web:
            self.host = MovedHost(self.site, self.clock, model)
            while self.hour < self.plan.days * 24:
                await self.pass_an_hour()
                self.hour += 1
        await pages.cleanup()

    async def pass_an_hour(self):
        day, hour = divmod(self.hour, 24)
        self.phone.moved.set()
        await self.host.settle()
        if hour in BUILD_HOURS:
            await self.build()
        if hour in OWNER_HOURS:
            await self.attend()
            # Other work ends first, so that no kill comes before the message is admitted.
            await self.host.settle()
            text = f"question:{self.hour} {FILLER * 3}"
            said = Incoming(id=str(self.hour), chat=OWNER_ID, sender=OWNER_ID, text=text)
            self.phone.waiting.append(said)
            self.phone.moved.set()
            # It dies in its next model call, and is down for the rest of the hour.
            self.is_doomed = self.hour in self.plan.kills
            while self.phone.waiting and not (self.is_out("chat") or self.was_out("chat")):
                await asyncio.sleep(POLL_SECONDS)
        if hour == 21 and day % 7 == 1:
            await self.edit_the_persona(day)
        if hour == 22 and day % 30 == 0:
            source = await self.host.send("ada", f"{PRIVATE} {day}.")
            await self.host.settle()
            await self.site.ingress.submit(ForgetSource(source.id, by=THE_OWNER))
        if hour == 22 and day % 30 == 1:
            self.note("searches", found=self.files_with(PRIVATE))
        if hour == 23:
            self.measure(day)
        # A channel's own waits are unknown to the rules, so the clock must not leap over them.
        is_watched = self.is_out("chat") or self.was_out("chat")
        steps = 2 * HOUR_SECONDS // LONGEST_BACKOFF_SECONDS if is_watched else 1
        for _ in range(steps):
            await self.host.advance(HOUR_SECONDS / steps)
        assert not self.is_doomed

    def was_out(self, kind):
        return any(it.kind == kind and self.hour == it.hours.stop for it in self.plan.outages)

    async def build(self):
        conclusion = "success" if self.hour % RED_EVERY else "failure"
        for run in workflow_run(None, self.hour, "requested"), workflow_run(conclusion, self.hour):
            body, headers = github(run, "workflow_run")
            url, headers = f"{self.site.url}/hooks/ci/github", headers | {"Connection": "close"}
            async with self.web.post(url, data=body, headers=headers) as response:
                assert response.ok, await response.text()

    async def attend(self):
        """The owner does what they have been asked to."""
        for approval in self.host.approvals():
            await self.host.decide(approval.id, "allow")
        if not self.is_out("chat"):
            for id in list(self.site.disk.walk(outbox_index("failed", "ada"))):
                retry = RepairDelivery(ids.public(DELIVERIES.prefix, id), "retry", by=THE_OWNER)
                await self.site.ingress.submit(retry)

    async def edit_the_persona(self, day):
        file = self.home / "bots" / "ada.yaml"
        profile = json.loads(file.read_text())
        profile["persona"] = f"{profile['persona'].partition('Edited')[0]}Edited on day {day}."
        file.write_text(json.dumps(profile))
        await self.site.reload()
        self.note("reloads")

    def files_with(self, text):
        """Another process reads them, since closing a file would drop this one's locks on it."""
        found = subprocess.run(["grep", "-rlF", text, self.home], capture_output=True, text=True)
        return (found.stdout + found.stderr).splitlines()

    def measure(self, day):
        gc.collect()
        status = Path("/proc/self/status").read_text()
        self.note(
            "days",
            day=day,
            cpu_seconds=round(sum(os.times()[:4]), 1),
            heap_kib=int(re.search(r"RssAnon:\s+(\d+)", status)[1]),
            blocks=sys.getallocatedblocks(),
            open_files=len(os.listdir("/proc/self/fd")),
            disk_bytes=used_bytes(self.site.home),
        )


if __name__ == "__main__":
    logging.basicConfig(level=logging.WARNING)
    # As `wakeful serve` does.
    share_one_heap()
    life = Life(*pickle.load(sys.stdin.buffer))
    with asyncio.Runner(loop_factory=WatchedLoop) as runner:
        runner.run(life.live())
