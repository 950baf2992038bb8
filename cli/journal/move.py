"""`wakeful journal move`."""

from argparse import Namespace

from ...core.errors import Mistake
from ..command import argument, command
from ..progress import progress


@command(argument("to", choices=("postgres", "local"), help="where the journal is to be"))
def move(arguments: Namespace) -> None:
    """Take the journal into PostgreSQL, or back, with every Host of the home stopped."""
    from ...config.home import load_home
    from ..environment_file import load_environment

    load_environment(arguments.home)
    if not (settings := load_home(arguments.home).settings.journal):
        raise Mistake(
            "wakeful.yaml must name the database, such as `journal: {postgres_env: JOURNAL_URL}`"
        )
    from ...gateway.cluster.moving import carry_in, carry_out
    from ...store.postgres.move import move_in, move_out

    with progress("Moving") as report:
        mover, carry = (move_in, carry_in) if arguments.to == "postgres" else (move_out, carry_out)
        facts = mover(arguments.home, settings, report, carry)
    if arguments.to == "postgres":
        print(f"Moved {facts:,} Facts into PostgreSQL. Start this Host, and then any standbys.")
    else:
        print(f"Moved {facts:,} Facts to this home, and removed them from the database.")
        print("Remove `journal` from wakeful.yaml, and data/ and memory/ from the other Hosts.")
