"""Who gets the console's cookie, in Chromium."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from playwright.sync_api import expect
from support.browser import press, sign_in
from support.daemon import until


class Neighbour(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.heard.append(str(self.headers))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


def test_a_server_on_another_port_gets_no_cookie_and_plain_addresses_still_work(browser, daemon):
    page = sign_in(browser, daemon.start())
    (first,) = page.context.cookies()
    with HTTPServer(("127.0.0.1", 0), Neighbour) as neighbour:
        neighbour.heard = []
        threading.Thread(target=neighbour.serve_forever, args=(0.05,), daemon=True).start()
        for path in "/", "/bots/ada", "/b/", "/events":
            page.goto(f"http://127.0.0.1:{neighbour.server_port}{path}")
        neighbour.shutdown()
    assert len(neighbour.heard) >= 4
    assert not [it for it in neighbour.heard if "Cookie" in it or first["path"] in it]

    page.goto("/bots/ada/inbox?open=x#main")
    expect(page.locator("h1")).to_have_text("ada")
    assert page.url == f"{daemon.url}/bots/ada/inbox?open=x#main"

    # A second sign-in ends the first, so that Sign out leaves none.
    link = daemon.post("/v1/login")["url"]
    for _ in "new", "spent":
        page.goto(link)
        expect(page.locator("h1")).to_have_text("Needs you")
    old = {"Authorization": None, "Cookie": f"{first['name']}={first['value']}"}
    until(lambda: daemon.request("GET", first["path"], None, old)[0] == 401)
    press(page, "Sign out")
    # The old page's banner names the command too, so wait until that page is gone.
    expect(page.get_by_role("button", name="Sign out")).to_have_count(0)
    page.wait_for_load_state()
    expect(page.get_by_text("wakeful login")).to_be_visible()
    page.goto("/bots")
    expect(page.get_by_text("wakeful login")).to_be_visible()
    assert page.faults == []
