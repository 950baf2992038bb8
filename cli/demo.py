"""`wakeful demo`."""

from argparse import Namespace

from ..core.errors import Mistake
from ..demo.stage import staged
from .command import command, flag
from .demo_page import Page
from .demo_story import Story
from .demo_web import host_console


@command(
    flag("--web", "open the console, and drive the job yourself"),
    flag("--no-browser", "with --web: only print the URL"),
)
def demo(arguments: Namespace) -> None:
    """Play the main job, with a real kill and restart, on a throwaway home and a scripted model.
    It needs no key, and does not touch your own home."""
    if arguments.no_browser and not arguments.web:
        raise Mistake("--no-browser goes with --web")
    page = Page()
    page.title()
    with staged() as stage:
        if arguments.web:
            host_console(stage, page, opens_browser=not arguments.no_browser)
        else:
            Story(stage, page).play()
