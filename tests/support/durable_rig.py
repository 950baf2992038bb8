"""Small real journals, and ways to harm them."""

from contextlib import contextmanager

import lmdb
from support.rig import Rig, report

from wakeful.core.erasure.forgetting import ForgetSource
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.models.scripted import call
from wakeful.store.journal import Store, journal_folder
from wakeful.store.snapshot import Trees


class DurableRig(Rig):
    """A Rig that writes each commit to the home's real journal too, until it is closed."""

    def __init__(self, path, settings=None, **bots):
        self.folder = journal_folder(path)
        self.file = self.folder / "data.mdb"
        self.store = Store(self.folder, writable=True)
        super().__init__(path, settings, **bots)

    def restart(self, *arguments, **options):
        if "append" not in vars(self.disk):
            in_memory = self.disk.append

            def append(commit):
                in_memory(commit)
                if commit.records:
                    self.store.append(commit)

            self.disk.append = append
        super().restart(*arguments, **options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.store.checkpoint()
        self.store.close()


def small_journal(home):
    """Some Turns, an overflow page, an erased text and an approval that waits."""
    with DurableRig(home) as rig:
        rig.send("the first message", key="owner/1")
        rig.answer("long " * 1200)
        secret = rig.send("something to forget")
        rig.answer("noted")
        rig.do(ForgetSource(secret.id, by=THE_OWNER))
        job = rig.delegate()
        rig.answer(report("progress"), job)
        rig.answer(call("shell", command="make"), job)
        rig.event(text="the last text")
    return rig


@contextmanager
def tampering(folder):
    """A write transaction and the journal's trees, with none of the Store's care."""
    with lmdb.open(str(folder), map_size=1 << 30, max_dbs=8, lib_version=0) as env:
        trees = Trees(*(env.open_db(name.encode()) for name in Trees._fields))
        with env.begin(write=True) as txn:
            yield txn, trees


def contents(folder):
    with Store(folder) as store, store.snapshot() as reader:
        return [list(reader.txn.cursor(tree)) for tree in reader.trees]


def garble(file, text):
    """Change a byte of each copy of a text."""
    data = file.read_bytes()
    assert text.encode() in data
    file.write_bytes(data.replace(text.encode(), b"#" + text[1:].encode()))


def garble_fact(folder, seq):
    """Change a byte of a record's Fact, and not of its text."""
    with tampering(folder) as (txn, trees):
        value = bytearray(txn.get(seq.to_bytes(8), db=trees.facts))
        value[16] ^= 1
        txn.put(seq.to_bytes(8), bytes(value), db=trees.facts)


def seq_of(rig, text):
    return next(record.seq for record in rig.disk.facts if text in record.text)
