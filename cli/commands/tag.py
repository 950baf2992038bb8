"""`wakeful tag`."""

from argparse import Namespace

from ..client import Client, Json, path
from ..command import JSON, Group, argument, command
from ..listing import print_items
from ..output import print_table
from .ticket_requests import CHANGE, EXPECT, change, version_of

NAME = argument("name", metavar="NAME", help="one that no other tag has")
OLD = argument("tag", metavar="TAG", help="its name or its id")


@command(JSON)
def list_tags(arguments: Namespace) -> None:
    """List the tags."""
    print_items(list(Client(arguments.home).items(path("tags"))), arguments, _print_tags)


def _print_tags(found: list[Json]) -> None:
    heads = "id", "version", "name"
    print_table(heads, ([tag[head] for head in heads] for tag in found), "No tags.")


@command(NAME, *CHANGE)
def create(arguments: Namespace) -> None:
    """Create a tag, and print its id."""
    change(arguments, path("tags"), "{id}", name=arguments.name)


def _change(arguments: Namespace, action: str, said: str, **body: object) -> None:
    tag = Client(arguments.home).get(path("tags", arguments.tag))
    where = path("tags", tag["id"], action)
    change(arguments, where, said, expected_version=version_of(arguments, tag), **body)


@command(OLD, NAME, EXPECT, *CHANGE)
def rename(arguments: Namespace) -> None:
    """Rename a tag. No ticket changes."""
    _change(arguments, "rename", "{id} is named {name}.", name=arguments.name)


@command(OLD, EXPECT, *CHANGE)
def delete(arguments: Namespace) -> None:
    """Delete a tag. No ticket shows it afterwards."""
    _change(arguments, "delete", "Deleted {name}.")


TAG: Group = {"list": list_tags, "create": create, "rename": rename, "delete": delete}
