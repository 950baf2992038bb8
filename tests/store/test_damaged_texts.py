"""Whichever texts are damaged, the Host starts, shows its history and answers."""

from support.daemon import script
from support.durable_rig import tampering
from support.hosting import in_loop
from support.journals import output

from wakeful.embed import open_host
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
        async with open_host(journal.path, script=script()) as host:
            source = await host.send("ada", "still there?")
            assert (await host.next_message("ada", source.id)).text == "noted", record.type
            assert len(host.messages("ada")) > 4 and host.approvals()
