"""A web site on loopback, whose pages a test sets."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append(self.headers)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.asked.append((self.path, sent))
        status, headers, body = self.server.pages[self.path.partition("?")[0]]
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_):
        pass


class Site(ThreadingHTTPServer):
    def page(self, path, body=b"", kind="text/plain", status=200, **headers):
        self.pages[path] = (status, {"Content-Type": kind, **headers}, body)
        return f"http://site.test:{self.server_port}{path}"


@pytest.fixture
def site():
    with Site(("127.0.0.1", 0), Handler) as server:
        server.pages, server.seen, server.asked = {}, [], []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()
