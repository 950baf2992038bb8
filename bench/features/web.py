"""`web_fetch` and `web_search`, from a server on loopback."""

import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from support.workplaces import call, workplace

from wakeful.tools.web import tools as web

from ..measure import disk_folder, once_ms, typical_ms

SIZE = "a page of 100 kB; 30 results"
SECTION = (
    '<section><h2>Timeouts</h2><p>A call that takes too long is <em>ended</em>, as <a href="/a">'
    "the page on limits</a> explains. Set <code>tool_seconds</code> to give it longer.</p>"
    "<ul><li>Its output so far is kept.</li><li>Its processes are ended.</li></ul></section>\n"
)


class _Files(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


def run(scale: int) -> dict[str, float]:
    with (
        disk_folder() as folder,
        ThreadingHTTPServer(("127.0.0.1", 0), partial(_Files, directory=folder)) as server,
    ):
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        for name in ("page.html", "page.txt"):
            (folder / name).write_text(SECTION * (100_000 * scale // len(SECTION)))
        hit = {"title": "Timeouts", "url": "https://example.org/timeouts", "content": SECTION}
        (folder / "search").write_text(json.dumps({"results": [hit] * 30 * scale}))
        searxng = {"provider": "searxng", "url": f"http://127.0.0.1:{server.server_port}"}
        place = workplace(folder, web={"hosts": ["127.0.0.1"], "search": searxng})
        search = partial(call, web, place, "web_search", query="timeouts")

        def fetch(name: str) -> None:
            call(web, place, "web_fetch", url=f"http://127.0.0.1:{server.server_port}/{name}")

        try:
            fetch("page.txt")  # loads the client's library
            return {
                "web_fetch (HTML), tool": once_ms(fetch, "page.html"),
                "web_fetch (text), tool": once_ms(fetch, "page.txt"),
                "web_search, tool": typical_ms(search),
            }
        finally:
            server.shutdown()
