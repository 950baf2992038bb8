"""A browser with no JavaScript, over plain HTTP."""

from urllib.parse import urlencode, urlsplit

from bs4 import BeautifulSoup


class Visitor:
    def __init__(self, daemon, url=None):
        self.daemon, self.cookie = daemon, None
        status, _, headers = self.request(urlsplit(url or daemon.post("/v1/login")["url"]).path)
        assert status == 303
        self.set_cookie = headers["Set-Cookie"]
        self.cookie = self.set_cookie.split(";")[0]

    def request(self, path, fields=None, **headers):
        body = None if fields is None else urlencode(fields, doseq=True).encode()
        sent = {"Authorization": None, "Cookie": self.cookie} | headers
        return self.daemon.request("GET" if body is None else "POST", path, body, sent)

    def read(self, path):
        status, body, _ = self.request(path)
        assert status == 200, (path, status, body)
        return BeautifulSoup(body, "html.parser")

    def form(self, path, id):
        """Its hidden fields."""
        hidden = self.read(path).find("form", id=id).select("input[type=hidden]")
        return {it["name"]: it["value"] for it in hidden}

    def submit(self, path, id, **typed):
        status, body, _ = self.request(path, self.form(path, id) | typed)
        assert status == 303, BeautifulSoup(body, "html.parser").find(id="refusal")
