"""A death before or after any commit around a compaction of the live journal."""

from support.crash_sweep import Job, sweep

from wakeful.core.erasure.forgetting import ForgetSource
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.gateway.upkeep import compaction
from wakeful.gateway.upkeep.copying import Copied
from wakeful.models.scripted import say


def test_work_during_a_compaction_is_kept_and_done_once(tmp_path):
    async def play(host):
        async def copy_and_work_on(job, home, target):
            # LMDB's own copy stands in for the child process, which would start in every life.
            host.site.actors.store.env.copy(str(target))
            await host.do(ForgetSource(secret.id, by=THE_OWNER), "forget")
            return Copied(0, [])

        secret = await host.event("ada", "ci", "a secret", key="event")
        compaction.copy_in_child = copy_and_work_on
        await host.site.compactor.compact()
        await host.send("ada", "hello", key="hello")
        await host.settle()
        return [record.text for record in host.records("source_admitted")], len(host.turns("ada"))

    assert sweep(tmp_path, Job(play, lambda ask: say("hi"))) == (["", "hello"], 1)
