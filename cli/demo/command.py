"""`wakeful demo`."""

from argparse import Namespace

from ...core.errors import Mistake
from ...demo.host_process import demo_host
from ..command import command, flag
from .screen import DemoScreen
from .story import Story
from .web import host_console


@command(
    flag("--web", "open the console, and drive the job yourself"),
    flag("--no-browser", "with --web: only print the URL"),
)
def demo(arguments: Namespace) -> None:
    """Play the main job, with a real kill and restart, on a throwaway home and a scripted model.
    It needs no key, and does not touch your own home."""
    if arguments.no_browser and not arguments.web:
        raise Mistake("--no-browser goes with --web")
    screen = DemoScreen()
    screen.title()
    with demo_host() as host:
        if arguments.web:
            host_console(host, screen, opens_browser=not arguments.no_browser)
        else:
            Story(host, screen).play()
