"""Requests are built during both of a commit's waits, and sent only after the second."""

import asyncio
import threading

from support.hosting import eventually, in_loop
from support.postgres import hosting

from wakeful.actors import runner
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.sources.rows import Origin
from wakeful.core.sources.rules import Admit
from wakeful.models.scripted import ScriptedModel, say
from wakeful.store.journal import Store
from wakeful.store.postgres.lease import Lease


@in_loop
async def test_each_request_is_built_once_and_waits_for_the_database_and_the_copy(
    tmp_path, postgres, monkeypatch
):
    monkeypatch.setenv("JOURNAL_URL", postgres.new_url())
    built, asks, in_database, in_copy = [], [], threading.Event(), threading.Event()
    build, to_database, to_copy = runner.next_request, Lease.append, Store.append

    def slow_database(lease, after, records, *rest):
        if any(b"model_asked" in it for it in records):
            in_database.wait(60)
        to_database(lease, after, records, *rest)

    def slow_copy(store, commit, on_wait, encoded):
        to_copy(
            store, commit, on_wait and (lambda left: (on_wait(left), in_copy.wait(60))), encoded
        )

    model = ScriptedModel(lambda ask: asks.append(ask) or say("ok"))
    async with hosting(tmp_path, model) as site:
        monkeypatch.setattr(runner, "next_request", lambda *it: built.append(it) or build(*it))
        monkeypatch.setattr(Lease, "append", slow_database)
        monkeypatch.setattr(Store, "append", slow_copy)
        origins = [Origin("ada", f"talk-{n}", "message", "human", "owner") for n in range(3)]
        sent = asyncio.gather(
            *(site.ingress.submit(Admit(it, "hi", by=THE_OWNER)) for it in origins)
        )
        try:
            for count, written in ((2, in_database), (3, in_copy)):
                await eventually(lambda count=count: len(built) == count)
                assert (sent.done(), asks) == (False, [])
                written.set()
        finally:
            in_database.set()
            in_copy.set()
        await sent
        await eventually(lambda: len(asks) == 3)
    assert len(built) == 3
