"""`wakeful handover`."""

from argparse import Namespace

from ..client import Client, path
from ..command import command
from ..output import safe

# The leader first lets the steps under way end, for as long as `shutdown_seconds` allows.
WAIT_SECONDS = 3600


@command()
def handover(arguments: Namespace) -> None:
    """Have a standby lead in place of the leader, which becomes a standby. No request fails."""
    client = Client(arguments.home)
    client.timeout_seconds = WAIT_SECONDS
    print(safe(f"The Host at {client.post(path('handover'))['leader_url']} now leads."))
