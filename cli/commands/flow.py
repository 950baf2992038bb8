"""`wakeful flow`. It reads the home's files, and needs no Host."""

from argparse import Namespace
from collections.abc import Iterator

from msgspec import to_builtins

from ...config.home import load_home
from ...config.problems import advice
from ...core.errors import Mistake
from ...core.flows.settings import Flow
from ..client import Json
from ..command import JSON, Group, argument, command
from ..listing import print_items
from ..output import print_json, print_table


@command(JSON)
def list_flows(arguments: Namespace) -> None:
    """List the Flows: those built in, and those in the home's flows/."""
    flows = load_home(arguments.home).flows
    items = [{"name": name} | to_builtins(it) for name, it in flows.items()]
    print_items(items, arguments, _print_flows)


def _print_flows(items: list[Json]) -> None:
    rows = ((it["name"], it["role"], len(it["states"]), it["description"]) for it in items)
    print_table(("name", "role", "states", "description"), rows, "No Flows.")


def mermaid(flow: Flow) -> Iterator[str]:
    # Mermaid's ids cannot hold a hyphen or a dot, and some words are its own.
    ids = {name: f"s{number}" for number, name in enumerate(flow.states, 1)}
    yield from (f'state "{name}" as {id}' for name, id in ids.items())
    yield f"[*] --> {ids[flow.start]}"
    for name, state in flow.states.items():
        for transition, way in state.ways_out.items():
            guard = f" [{way.guard}]" if way.guard else ""
            yield f"{ids[name]} --> {ids[way.to]}: {transition}{guard}"
        if state.terminal and flow.rework:
            yield f"{ids[name]} --> {ids[flow.rework]}: (rework)"
        if state.terminal:
            yield f"{ids[name]} --> [*]"


@command(argument("name", metavar="FLOW", help="as `wakeful flow list` shows it"), JSON)
def show(arguments: Namespace) -> None:
    """Print a Flow as a Mermaid diagram."""
    flows = load_home(arguments.home).flows
    if arguments.name not in flows:
        raise Mistake(f"there is no Flow {arguments.name!r}; {advice(arguments.name, flows)}")
    if arguments.json:
        print_json(to_builtins(flows[arguments.name]))
    else:
        print("stateDiagram-v2", *mermaid(flows[arguments.name]), sep="\n    ")


FLOW: Group = {"list": list_flows, "show": show}
