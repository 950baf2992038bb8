"""`wakeful alerts`."""

from argparse import Namespace

from ..client import Client, Json, path
from ..command import argument, command
from ..listing import LISTING, print_list
from ..output import headed, local_time


@command(
    argument("--state", choices=("open", "cleared", "any"), default="open", help="default: open"),
    *LISTING,
)
def alerts(arguments: Namespace) -> None:
    """List what needs a person, each with what to do."""
    state = None if arguments.state == "any" else arguments.state
    print_list(Client(arguments.home), path("alerts"), arguments, _print_alerts, state=state)


def _print_alerts(found: list[Json]) -> None:
    print("\n\n".join(map(_alert_text, found)) or "No Alerts.")


def _alert_text(it: Json) -> str:
    facts = [f"opened {local_time(it['opened_at'])}"]
    if it["count"] > 1:
        facts.append(f"{it['count']:,} times, last {local_time(it['raised_at'])}")
    if it["cleared_at"]:
        facts.append(f"cleared {local_time(it['cleared_at'])}")
    paragraphs = it["text"].replace("\n\n", "\n")
    return headed("", f"{it['id']}  {'; '.join(facts)}\n{paragraphs}")
