"""Makes docs/console.png from a real Host and a scripted model: python docs/screenshot.py"""

import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from support.browser import chromium, sign_in
from support.daemon import Daemon, ModelServer
from support.scenarios import busy_day


def main() -> None:
    program = shutil.which("chromium") or sys.exit("install Chromium: `chromium` is not on PATH")
    with tempfile.TemporaryDirectory() as folder, chromium(program) as browser:
        daemon = Daemon(Path(folder), ModelServer())
        daemon.configure(**busy_day.BOTS)
        try:
            busy_day.morning(daemon.start())
            size = {"viewport": {"width": 1280, "height": 856}, "device_scale_factor": 2}
            page = sign_in(browser, daemon, locale="en-GB", **size)
            page.goto("/bots/ada")
            page.screenshot(path=Path(__file__).with_name("console.png"))
        finally:
            daemon.kill()


if __name__ == "__main__":
    main()
