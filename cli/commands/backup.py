"""`wakeful backup` and `wakeful restore`."""

from argparse import Namespace
from pathlib import Path

from ...config.home import command_for
from ...store.maintenance import backup as backups
from ..command import argument, command
from ..journal.maintenance import name_lost_texts
from ..output import local_time, safe
from ..progress import progress


def _folder(word: str) -> Path:
    return Path(word).expanduser().absolute()


@command(argument("folder", metavar="DIR", type=_folder, help="a new or empty folder"))
def backup(arguments: Namespace) -> None:
    """Copy the journal, settings, memory, skills, outputs, clones and workspaces of a home."""
    with progress("Backing up") as report:
        made = backups.backup(arguments.home, arguments.folder, report)
    print(safe(f"Backed up {_contents(made)} to {arguments.folder}."))
    name_lost_texts(arguments.home, made.lost)
    _say_what_is_left_out(made)


@command(argument("folder", metavar="DIR", type=_folder, help="what `wakeful backup` made"))
def restore(arguments: Namespace) -> None:
    """Verify a backup and make a home from it. The home must be new or empty."""
    with progress("Restoring") as report:
        made = backups.restore(arguments.folder, arguments.home, report)
    moment = local_time(made.made_at.isoformat())
    print(safe(f"Restored {_contents(made)} to {arguments.home}, as they were at {moment}."))
    _say_what_is_left_out(made)
    serve, status, resume = (
        safe(command_for(arguments.home, words)) for words in ("serve", "status", "resume")
    )
    if not backups.is_paused(arguments.home):
        print(f"It has no work that would go on by itself. Start it with `{serve}`.")
        return
    print("The Host is paused, since it may repeat a tool call or a message made after the backup.")
    print(f"  Start it:        {serve}\n  See what waits:  {status}\n  Let it go on:    {resume}")


def _contents(made: backups.Manifest) -> str:
    parts = [part for part in (*backups.SETTINGS, *backups.WORK) if part in made.entries]
    return ", ".join([f"{made.facts:,} Facts", *parts])


def _say_what_is_left_out(made: backups.Manifest) -> None:
    always = "secrets in the environment, and workspaces and skills outside the home"
    print(safe(f"Left out: {', '.join([*made.left_out, always])}."))
