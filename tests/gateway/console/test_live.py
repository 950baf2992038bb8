"""Live updates in Chromium: drafts, load, hidden tabs, and a TLS proxy in between."""

import signal
import socket
import subprocess
import time

import pytest
from playwright.sync_api import expect
from support import system_programs
from support.browser import press, sign_in
from support.daemon import free_port, until
from support.scenarios.busy_day import POLICY
from support.streaming import streamed

NGINX = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate cert.pem;
        ssl_certificate_key key.pem;
        location /wakeful/ {{ proxy_pass {url}/; }}
    }}
}}
"""
HIDE = """(hidden) => {
    Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
}"""


@pytest.fixture
def proxy(daemon, tmp_path):
    """The public URL of a Daemon behind nginx."""
    nginx, openssl, port = (
        system_programs.program("nginx"),
        system_programs.program("openssl"),
        free_port(),
    )
    certify = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out cert.pem"
    subprocess.run([openssl, *certify.split()], cwd=tmp_path, check=True, capture_output=True)
    (tmp_path / "nginx.conf").write_text(NGINX.format(port=port, url=daemon.url))

    def is_up():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            until(is_up, "nginx")
            yield f"https://localhost:{port}/wakeful"
        finally:
            process.kill()


def test_a_reply_streams_as_markdown_through_a_tls_proxy(browser, daemon, model, proxy):
    pieces = streamed(model)
    daemon.configure({"public_url": proxy})
    page = sign_in(browser, daemon.start(), ignore_https_errors=True)
    (cookie,) = page.context.cookies()
    assert cookie["secure"] and cookie["httpOnly"] and page.url == f"{proxy}/"
    page.locator("#row-ada a").click()
    page.get_by_role("textbox", name="Message").fill("How is it?")
    press(page, "Send")
    expect(page.locator(".draft")).to_have_text("Working")
    pieces.put("It is **nearly**")
    expect(page.locator(".draft strong")).to_have_text("nearly")
    page.reload()
    expect(page.locator(".draft")).to_have_text("It is nearly")
    pieces.put(" done.")
    expect(page.locator(".draft")).to_have_text("It is nearly done.")
    pieces.put(None)
    expect(page.locator("article[id^=msg_]")).to_be_visible()
    expect(page.locator(".message.bot .bubble")).to_have_text("It is nearly done.")
    expect(page.locator(".draft")).to_have_count(0)

    daemon.restart()
    daemon.post("/v1/bots/ada/events", topic="deploy", text="after the restart")
    expect(page.locator("#beside")).to_contain_text("after the restart")
    assert page.faults == []


def test_updates_disturb_nothing_come_seldom_and_stop_in_a_hidden_tab(browser, daemon):
    daemon.configure(ada={"policy": POLICY})
    daemon.start()
    for n in range(16):
        daemon.send(f"message {n}\n" * 4)
        daemon.turns_ended(n + 1)
    page = sign_in(browser, daemon)
    page.goto("/bots/ada")
    page.locator(".history > summary").click()
    page.wait_for_url("**open=*")
    box, reading = page.get_by_role("textbox", name="Message"), page.get_by_text("message 8").first
    box.fill("half a thought")
    box.evaluate("it => it.setSelectionRange(2, 6)")
    reading.evaluate("it => it.scrollIntoView()")
    place, asked = reading.bounding_box()["y"], []
    page.on("request", lambda it: asked.append(it.url))

    began = time.monotonic()
    daemon.send("one more")
    for n in range(200):
        daemon.post("/v1/bots/ada/events", topic="ci.passed", text=f"run {n}")
    expect(page.locator("#beside")).to_contain_text("run 199")
    expect(page.locator("#messages")).to_contain_text("one more")
    assert len(asked) <= 2 + 5 * (time.monotonic() - began)
    expect(box).to_be_focused()
    assert box.evaluate("it => it.value.slice(it.selectionStart, it.selectionEnd)") == "lf a"
    assert reading.bounding_box()["y"] == pytest.approx(place, abs=2)
    expect(page.locator("details.history")).to_have_attribute("open", "")

    page.evaluate(HIDE, True)
    page.evaluate("fetch('/healthz').then(() => null)")
    asked.clear()
    daemon.send("while hidden")
    until(lambda: daemon.items("/v1/bots/ada/inbox", text="while hidden", state="handled"))
    page.evaluate("new Promise(requestAnimationFrame)")
    assert asked == []
    page.evaluate(HIDE, False)
    expect(page.locator("#messages")).to_contain_text("while hidden")


def test_a_reload_shows_at_once_though_it_writes_no_fact(browser, daemon):
    page = sign_in(browser, daemon.start())
    with page.expect_response("**/events"):
        page.reload()
    seq = page.locator("#page").get_attribute("data-seq")
    for bot in "bob", "cy":
        daemon.configure(**{bot: {}})
        daemon.process.send_signal(signal.SIGHUP)
        expect(page.locator(f"#row-{bot}")).to_be_visible()
    expect(page.locator("#page")).to_have_attribute("data-seq", seq)
    expect(page.locator("#connection")).to_be_empty()
