"""Putting a history from memory into a home's journal, and running commands on it in process."""

import io
import json
from contextlib import redirect_stdout

from wakeful.cli.main import run
from wakeful.core.kernel.state import State
from wakeful.store.journal import Store, journal_folder


def save(disk, home):
    """Append the Facts that the home's journal does not have yet."""
    with Store(journal_folder(home), writable=True) as store:
        state = State(store)
        for record in disk.history(store.last_seq()):
            state.apply(record)
        if (commit := state.cut()).records:
            store.append(commit)
    return home


def output(home, *words):
    with redirect_stdout(io.StringIO()) as printed:
        assert run([*map(str, words), "--home", str(home)]) == 0
    return printed.getvalue()


def cli(rig, *words):
    return output(save(rig.disk, rig.path), *words)


def cli_json(rig, *words):
    """One object for each line."""
    return [json.loads(line) for line in cli(rig, *words, "--json").splitlines()]
