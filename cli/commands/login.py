"""`wakeful login`."""

import sys
from argparse import Namespace

from ..client import Client, path
from ..command import JSON, argument, command
from ..output import print_json


@command(argument("name", metavar="NAME", nargs="?", help="a person; default: yourself"), JSON)
def login(given: Namespace) -> None:
    """Print a URL that signs one browser in to the console. It works once."""
    answer = Client(given.home).post(path("login"), name=given.name)
    if given.json:
        print_json(answer)
        return
    print(answer["url"])
    if sys.stdout.isatty():
        print(f"Open it within {answer['expires_in_seconds'] // 60} minutes. It works once.")
