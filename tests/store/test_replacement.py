"""A writer goes on in a compacted copy, beside a reader in another process and at any kill."""

import os
import signal
import subprocess
import sys
from itertools import count

from support.durable_rig import DurableRig

from wakeful.core.erasure.forgetting import ForgetSource
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.store.journal import Store
from wakeful.store.lock import Busy, sharing
from wakeful.store.maintenance.verify import verify

READER = """
import pathlib, sys
from wakeful.store.journal import Store
with Store(pathlib.Path(sys.argv[1])) as store:
    while sys.stdin.readline():
        print(len(list(store.history())), flush=True)
"""


def copy_of(store, folder):
    folder.mkdir()
    store.env.copy(str(folder))
    return folder / "data.mdb"


def test_what_came_after_the_copy_is_in_it_and_a_snapshot_stays_whole(tmp_path):
    with DurableRig(tmp_path / "home") as rig:
        secret = rig.event(text="a secret")
        copy = copy_of(rig.store, tmp_path / "copy")
        rig.send("after the copy")
        rig.store.checkpoint()
        rig.do(ForgetSource(secret.id, by=THE_OWNER))
        with sharing(rig.folder):
            assert isinstance(rig.store.adopt(copy), Busy)
        with rig.store.snapshot() as old:
            before = list(rig.disk.facts)
            assert rig.store.adopt(copy) is None
            rig.answer("in the new file")
            assert list(old.history()) == before
        assert list(rig.store.history()) == rig.disk.facts
    assert verify(rig.folder) == len(rig.disk.facts)


def _adopt_and_die(folder, copy, step):
    steps = count(1)

    def dying(call):
        def called(*arguments, **options):
            if next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)
            return call(*arguments, **options)

        return called

    if not (pid := os.fork()):
        try:
            store = Store(folder, writable=True)
            file = copy_of(store, copy)
            for name in ("replace", "unlink", "fsync"):
                setattr(os, name, dying(getattr(os, name)))
            os._exit(store.adopt(file) is not None)
        finally:
            os._exit(1)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def test_a_kill_at_any_step_loses_nothing_and_a_reader_follows(journal, tmp_path):
    command, pipe = [sys.executable, "-P", "-c", READER, journal.folder], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as reader:

        def seen():
            print(file=reader.stdin, flush=True)
            return int(reader.stdout.readline())

        for step in count(1):
            assert seen() == len(journal.disk.facts)
            status = _adopt_and_die(journal.folder, tmp_path / f"copy-{step}", step)
            assert seen() == len(journal.disk.facts)
            journal.store = Store(journal.folder, writable=True)
            with journal:
                journal.event(text=f"after step {step}")
            if status != -signal.SIGKILL:
                break
        assert (status, step > 5, seen()) == (0, True, len(journal.disk.facts))
    assert verify(journal.folder) == len(journal.disk.facts)
