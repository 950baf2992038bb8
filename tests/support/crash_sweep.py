"""The sweep: a real Host on a real journal dies before and after each commit of a job in turn.

    async def play(host):
        await host.send("ada", "hello", key="first")
        await host.settle()
        return [message.text for message in host.messages("ada")]

    assert sweep(tmp_path, Job(play, lambda ask: say("hi"))) == ["hello", "hi"]

Each life of the Host is a fork of the test's process, and ends with SIGKILL or a clean stop.
"""

import faulthandler
import logging
import os
import pickle
import shutil
import signal
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count

import uvloop
from msgspec import json
from support.rig import NOON, write_home

from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.prompt import ModelError
from wakeful.core.settings.setup import digest_of
from wakeful.core.sources.rules import Admit
from wakeful.embed import ErrorKeepingModel, Rehearsal, SettableClock
from wakeful.host import Host, load
from wakeful.models.scripted import ScriptedModel
from wakeful.store.journal import Store, journal_folder
from wakeful.store.maintenance.verify import Finding, verify

LIFE_SECONDS = 60


@dataclass
class Job:
    # `await play(life)` runs from its top in each life, as a client that heard no answer would, so
    # its requests need keys. It gives the end: what must not depend on where the Host died.
    play: Callable
    # The model: a function of the request alone. One whose `model` is "down" never answers.
    script: Callable
    settings: dict = field(default_factory=dict)
    bots: dict = field(default_factory=dict)
    listen: bool = False
    # How many model calls can be under way at once, and so be made again after a death.
    calls_at_once: int = 1
    # `prepare(home)` adds to the home before its first start.
    prepare: Callable = lambda home: None


class Life(Rehearsal):
    """A running Host. Its clock starts at its last Fact, and stands still until it is moved."""

    def __init__(self, site, clock, model):
        super().__init__(site, clock, model)
        self.site, self.home = site, site.home.path

    async def do(self, change, key):
        """Any change. Its answer must be the same in every life that hears one."""
        answer = await self.site.ingress.submit(change, key)
        _trace(self.home, "answer", key, digest_of(json.encode(json.decode(json.encode(answer)))))
        return answer

    def _admit(self, origin, text, key):
        return self.do(Admit(origin, text, by=THE_OWNER), key)

    async def until(self, check):
        with self.site.event_bus.commit_event() as commit_event:
            while not (found := check()):
                await commit_event.wait()
                commit_event.clear()
        return found

    async def advance_to(self, seconds):
        """Counted from the job's first start."""
        await self.advance(NOON + seconds - self.now.timestamp())

    def records(self, type):
        return [record for record in self.site.disk.history() if record.type == type]


def sweep(folder, job, moments=("before", "after")):
    """Gives the end of a run with no death, once every death has led to the same."""
    expected, expected_asks = _finish(_home(folder / "whole", job), job)
    for number in count(1):
        for moment in moments:
            home = _home(folder / f"{moment}-{number}", job)
            if _live(home, job, partial(die_at, moment, number)):
                assert number > 2, "the Host's commits are not seen"
                return expected
            where = f"after a death {moment} commit {number}, in {home}"
            end, asks = _finish(home, job)
            assert end == expected, f"{where}, the end is\n{end}\nand not\n{expected}"
            assert asks <= expected_asks + job.calls_at_once, f"{where}, {asks} model calls"


def run_once(home, job):
    """Plays a job with no death, so that a sweep can start from the home that it leaves."""
    return _finish(_home(home, job), job)[0]


def sweep_from_copies(folder, job):
    """`sweep` for a long job whose whole state is in its home, in under half the time.

    One run leaves a copy of the home as each death would, so no life repeats the way there.
    """
    home, copies = _home(folder / "home", job), folder / "copies"
    fresh = shutil.copytree(home, folder / "fresh", symlinks=True)
    copies.mkdir()
    expected, expected_asks = _finish(home, job, partial(_copy_at_each_commit, home, copies))
    deaths = sorted(copies.iterdir())
    assert len(deaths) > 2, "the Host's commits are not seen"
    for copy in deaths:
        number, moment = copy.name.split("-")
        # Every life is at the same path, since a home's files may name it.
        home.rename(folder / f"ended-{copy.name}")
        if copy.is_dir():
            copy.rename(home)
        else:
            shutil.copytree(fresh, home, symlinks=True)
            _live(home, job, partial(die_at, "before" if moment == "0" else "after", int(number)))
        where = f"after a death {'before' if moment == '0' else 'after'} commit {number}, in {home}"
        end, asks = _finish(home, job)
        assert end == expected, f"{where}, the end is\n{end}\nand not\n{expected}"
        assert asks <= expected_asks + job.calls_at_once, f"{where}, {asks} model calls"
    return expected


def _copy_at_each_commit(home, copies):
    """Where other work was changing the home, it leaves a file: that death has to be played."""
    append, numbers, last = Store.append, count(1), {}

    def keep(name):
        state, copy = _files_at_rest(home), copies / name
        with suppress(OSError):
            # Closing the journal's lock file would give up this process's locks on it.
            shutil.copytree(home, copy, symlinks=True, ignore=shutil.ignore_patterns("lock.mdb"))
        if not state or state != _files_at_rest(home):
            shutil.rmtree(copy, ignore_errors=True)
            copy.touch()
            state = None
        elif name.endswith("-0") and state == last.get("state"):
            # The death after the last commit leaves these same files, and a shorter trace.
            shutil.rmtree(last["copy"])
        last.update(state=state, copy=copy)

    def appending(store, commit, *rest):
        number = next(numbers)
        keep(f"{number:04}-0")
        append(store, commit, *rest)
        keep(f"{number:04}-1")

    Store.append = appending


def _files_at_rest(home):
    """The size and time of each file, or None if a program is running or a file has just gone."""
    with suppress(ChildProcessError):
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        return None
    with suppress(OSError):
        paths = (it for it in home.rglob("*") if it.name not in ("trace", "log"))
        return {it: ((status := it.lstat()).st_size, status.st_mtime_ns) for it in paths}
    return None


def _home(path, job):
    job.prepare(write_home(path, job.settings, **job.bots))
    return path


def _finish(home, job, on_birth=None):
    """One more life, to the end. Gives that, and the model calls of all lives."""
    assert _live(home, job, on_birth), f"the Host in {home} died by itself"
    assert not isinstance(found := verify(journal_folder(home)), Finding), (home, found)
    lines = [line.split("\t") for line in (home / "trace").read_text().splitlines()]
    answers = Counter(key for key, _ in {tuple(it[1:]) for it in lines if it[0] == "answer"})
    assert max(answers.values(), default=1) == 1, f"a key got two answers in {home}: {answers}"
    return pickle.loads((home / "end").read_bytes()), lines.count(["ask"])


def _trace(home, *words):
    with (home / "trace").open("a") as trace:
        print(*words, sep="\t", file=trace)


def _live(home, job, on_birth):
    """False if it died."""
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if not child:
        _be_the_host(home, job, on_birth)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    log = (home / "log").read_text()
    assert status in (0, -signal.SIGKILL) and "Traceback" not in log, f"{home}: {status}\n{log}"
    return status == 0


def _be_the_host(home, job, on_birth):
    status = 1
    log = (home / "log").open("a", buffering=1)
    try:
        logging.basicConfig(stream=log, force=True)
        faulthandler.register(signal.SIGALRM, log, chain=True)
        signal.alarm(LIFE_SECONDS)
        if on_birth:
            on_birth()
        (home / "end").write_bytes(pickle.dumps(uvloop.run(_play(home, job))))
        status = 0
    except BaseException:
        traceback.print_exc(file=log)
    finally:
        os._exit(status)


def die_at(moment, number):
    """From now on this process dies "before" or "after" its commit of that number.

    With "checkpointing" it dies in its checkpoint of that number, once answers may have gone.
    """
    if moment == "checkpointing":
        _die_in_checkpoint(number)
        return
    append, numbers = Store.append, count(1)

    def appending(store, commit, *rest):
        is_last = next(numbers) == number
        if not (is_last and moment == "before"):
            append(store, commit, *rest)
        if is_last:
            os.kill(os.getpid(), signal.SIGKILL)

    Store.append = appending


def _die_in_checkpoint(number):
    checkpoint, numbers = Store.checkpoint, count(1)

    def checkpointing(store, on_wait=None):
        def die(waits_left):
            on_wait(waits_left)
            # The event loop acts on the commit meanwhile.
            time.sleep(0.02)
            os.kill(os.getpid(), signal.SIGKILL)

        checkpoint(store, die if on_wait and next(numbers) == number else on_wait)

    Store.checkpoint = checkpointing


async def _play(home, job):
    model = ErrorKeepingModel(lambda ask: _trace(home, "ask") or job.script(ask))

    def connect(settings):
        return ScriptedModel(_refuse) if settings.model == "down" else model

    (home / "trace").touch()
    clock = SettableClock(_last_time(journal_folder(home)))
    host = Host(load(home), connect=connect, now=lambda: clock.now)
    async with host.running(listen=job.listen) as site:
        return await job.play(Life(site, clock, model))


def _refuse(ask):
    raise ModelError("passing", "no connection")


def _last_time(folder):
    if not folder.exists():
        return NOON
    with Store(folder) as store:
        return store.record(store.last_seq()).at if store.last_seq() else NOON
