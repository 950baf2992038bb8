"""A search service and two pages on loopback, for the research job."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# By path: the title that a search gives, and the page. No search result holds the answer.
PAGES = {
    "/times": ("Skerry Island ferry times", "<p>In winter the last ferry back leaves at 16:45."),
    "/fares": ("Skerry Island ferry fares", "<p>An adult return costs 23 pounds."),
}


class PageServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _PageHandler)
        self.host = f"127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _PageHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path in PAGES:
            kind, body = "text/html", PAGES[self.path][1]
        else:
            results = [
                {"url": f"http://{self.server.host}{path}", "title": title, "content": title}
                for path, (title, _) in PAGES.items()
            ]
            kind, body = "application/json", json.dumps({"results": results})
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
