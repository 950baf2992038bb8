"""Whichever texts are damaged, the Host starts, shows its history and answers."""

from msgspec.structs import replace
from support.durable_rig import tampering
from support.hosting import eventually, in_loop
from support.journals import output

from wakeful.core.approvals.rows import APPROVALS
from wakeful.core.approvals.rules import DecideApproval
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.embed import open_host
from wakeful.models.scripted import call, say
from wakeful.store.codec import seq_key


@in_loop
async def test_a_host_goes_on_whichever_text_is_damaged(journal):
    whole = journal.file.read_bytes()
    for record in (it for it in journal.disk.facts if it.text):
        journal.file.write_bytes(whole)
        with tampering(journal.folder) as (txn, trees):
            value = txn.get(seq_key(record.seq), db=trees.facts)
            txn.put(seq_key(record.seq), value[:-1] + b"#", db=trees.facts)
        assert record.type in output(journal.path, "journal", "log")
        async with open_host(journal.path, script=lambda ask: say("noted")) as host:
            source = await host.send("ada", "still there?")
            await host.next_message("ada", source.id)
            await eventually(lambda: not any(it.state == "running" for it in host.turns("ada")))
            assert {it.state for it in host.turns("ada")} == {"succeeded"}, record.type
            assert host.messages("ada")[-1].text == "noted"


def test_an_approval_whose_arguments_cannot_be_shown_runs_nothing(rig):
    job = rig.delegate()
    rig.answer(call("shell", command="make"), job)
    [approval] = rig.disk.live_rows(APPROVALS)
    asked = rig.disk.facts[approval.id - 1]
    rig.disk.facts[approval.id - 1] = replace(asked, text="", erased=True, lost=True)
    rig.do(DecideApproval(f"apr_{approval.id:06}", "allow", by=THE_OWNER))
    assert "damaged" in rig.ask(job).results[-1]["error"]
