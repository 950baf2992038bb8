"""A `forget` that takes many commits, with a death at each."""

from support.crash_sweep import Job, sweep

from wakeful.core.erasure import forgetting
from wakeful.core.erasure.forgetting import ForgetConversation
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.models.scripted import say


def test_a_forget_of_many_passes_has_erased_all_when_it_answers(tmp_path, monkeypatch):
    monkeypatch.setattr(forgetting, "RECORDS_AT_ONCE", 2)

    async def play(host):
        for number in range(2):
            await host.send("ada", "a SECRET", key=f"message {number}")
            await host.settle()
        answer = await host.do(ForgetConversation("ada", "dm", by=THE_OWNER), "forget")
        return answer.erased, [it.seq for it in host.site.disk.history() if "SECRET" in it.text]

    assert sweep(tmp_path, Job(play, lambda ask: say("the SECRET"))) == (6, [])
