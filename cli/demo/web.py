"""`wakeful demo --web`: the person drives the job in the console, and the Host from here."""

import signal
import sys
import time
import webbrowser
from threading import Thread

from ...demo.host_process import BOT, DemoHost
from ..client import Client, path
from .screen import DemoScreen

# Long enough to see the console notice.
DOWN_SECONDS = 2


def host_console(stage: DemoHost, page: DemoScreen, opens_browser: bool) -> None:
    client, pid = Client(stage.home, environ={}), stage.start()
    url = _offer_login(client, page)
    if opens_browser:
        # With some browsers the call lasts as long as they do.
        Thread(target=webbrowser.open, args=(url,), daemon=True).start()
    steps = {
        "1": f"Open {BOT} and send any message. Two Reports reach the Inbox, and wake no one.",
        "2": "Come back here and press Enter, to kill the Host. The page loses nothing.",
        "3": f"Allow the command that waits. One Turn harvests the Reports, and {BOT} replies.",
    }
    page.advice("Try this", steps)
    keys = {
        "Enter": "kill -9 the Host, and start it again",
        "l, Enter": "print a new one-time URL",
        "q, Enter": "end the demo and delete its home, as Ctrl-C does",
    }
    page.advice("In this terminal", keys)
    for line in sys.stdin:
        match line.strip().lower():
            case "":
                stage.kill()
                page.line("kill -9", f"process {pid} is dead", "bold red")
                time.sleep(DOWN_SECONDS)
                pid = stage.start()
                page.line("restart", f"process {pid} is up", "bold green")
            case "l":
                _offer_login(client, page)
            case "q":
                return
            case _:
                page.advice("In this terminal", keys)
    # With no input, as under make or in the background, it serves until a signal ends it.
    while not sys.stdin.isatty():
        signal.pause()


def _offer_login(client: Client, page: DemoScreen) -> str:
    url: str = client.post(path("login"))["url"]
    page.advice("Open the console. This URL signs one browser in, once:", {})
    page.unwrapped(url)
    return url
