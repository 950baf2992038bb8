"""`wakeful demo --web`: the person drives the job in the console, and the Host from here."""

import signal
import sys
import time
import webbrowser
from threading import Thread

from ...demo.host_process import BOT, DemoHost
from ..client import Client, path
from .screen import DemoScreen

# The Host stays down long enough for the console to show that it is gone.
DOWN_SECONDS = 2


def host_console(host: DemoHost, screen: DemoScreen, opens_browser: bool) -> None:
    client, pid = Client(host.home, environ={}), host.start()
    url = _offer_login(client, screen)
    if opens_browser:
        # With some browsers `open` returns only when they exit, so it gets a thread.
        Thread(target=webbrowser.open, args=(url,), daemon=True).start()
    steps = {
        "1": f"Open {BOT} and send any message. Two Reports reach the Inbox, and wake no one.",
        "2": "Come back here and press Enter, to kill the Host. The page loses nothing.",
        "3": f"Allow the command that waits. One Turn harvests the Reports, and {BOT} replies.",
    }
    screen.advice("Try this", steps)
    keys = {
        "Enter": "kill -9 the Host, and start it again",
        "l, Enter": "print a new one-time URL",
        "q, Enter": "end the demo and delete its home, as Ctrl-C does",
    }
    screen.advice("In this terminal", keys)
    for line in sys.stdin:
        match line.strip().lower():
            case "":
                host.kill()
                screen.line("kill -9", f"process {pid} is dead", "bold red")
                time.sleep(DOWN_SECONDS)
                pid = host.start()
                screen.line("restart", f"process {pid} is up", "bold green")
            case "l":
                _offer_login(client, screen)
            case "q":
                return
            case _:
                screen.advice("In this terminal", keys)
    # With no input, as under make or in the background, it serves until a signal ends it.
    while not sys.stdin.isatty():
        signal.pause()


def _offer_login(client: Client, screen: DemoScreen) -> str:
    url: str = client.post(path("login"))["url"]
    screen.advice("Open the console. This URL signs one browser in, once:", {})
    screen.unwrapped(url)
    return url
