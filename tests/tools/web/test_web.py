"""Every request here goes to loopback. Other addresses meet only the pure predicate."""

import gzip
import socket
import tracemalloc

import pytest
import uvloop
from aiohttp.abc import AbstractResolver
from support.documents import pdf
from support.servers.site import site as site
from support.workplaces import call, offered, workplace

from wakeful.core.errors import Refusal
from wakeful.tools.addresses import is_public
from wakeful.tools.web import client
from wakeful.tools.web import tools as web


class Loopback(AbstractResolver):
    async def resolve(self, host, port=0, family=0):
        where = {"host": "127.0.0.1", "port": port, "family": socket.AF_INET}
        return [{"hostname": host, "proto": 0, "flags": 0, **where}]

    async def close(self):
        pass


def fetch(url, hosts=("site.test",)):
    return uvloop.run(client.fetch(url, hosts, Loopback()))


NOT_PUBLIC = """
    0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 169.254.1.1 172.16.0.1 192.168.1.1 192.0.0.8 198.18.0.1
    224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 fe80::1%eth0 fc00::1 fec0::1 ff0e::1 2001:db8::1
    ::ffff:127.0.0.1 ::ffff:100.64.0.1 ::127.0.0.1 ::ffff:0:10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1
    2002:7f00:1:: 2001:0:1:2::3 2600::5efe:10.0.0.1 127.1 2130706433 localhost
"""


def test_only_global_addresses_are_public():
    assert [address for address in NOT_PUBLIC.split() if is_public(address)] == []
    assert all(map(is_public, ["8.8.8.8", "2606:4700::1", "::ffff:8.8.8.8", "64:ff9b::8.8.8.8"]))


def test_a_page_becomes_markdown_with_whole_links(site):
    html = """<title>Menu</title><style>p{}</style><script>run()</script><nav>Home</nav>
        <h1>Caf&eacute;</h1><p>See <a href="more">snake_case</a>. <img src="data:x" alt="A cup">
        </p><pre>if a:\n    b</pre>"""
    url = site.page("/a/", html.encode(), "text/html")
    assert [line.rstrip() for line in fetch(url).text.splitlines() if line.strip()] == [
        *("Menu", "# Café", f"See [snake_case]({url}more). A cup"),
        *("```", "if a:", "    b", "```"),
    ]


@pytest.mark.parametrize("left_open", ['<IFRAME src="/ad" />', "<nav>Home", "<nav></nav><nav/>"])
def test_a_tag_that_is_left_open_does_not_take_the_rest_of_the_page(site, left_open):
    html = f"<body><p>before</p>{left_open}<main><p>after</p></main></body>"
    words = fetch(site.page("/", html.encode(), "text/html")).text.split()
    assert (words[0], words[-1]) == ("before", "after")


@pytest.mark.parametrize(
    ("body", "kind", "text"),
    [
        ("да".encode("koi8-r"), "text/plain; charset=koi8-r", "да"),
        ("<meta charset=koi8-r>да".encode("koi8-r"), "text/html", "да"),
        ("да".encode(), "text/plain; charset=nonsense", "да"),
        (b'{"a": "<b>"}', "application/ld+json", '{"a": "<b>"}'),
        (b"<div>" * 3000 + b"deep", "text/html", "deep"),
        (b"<blockquote>" * 300 + b"<script>x</script>deep", "text/html", "deep"),
        (b"a\0" * 50, "text/html", "a" * 50),
        (b"<form>a</form><noscript>b</noscript><p hidden>c</p>", "text/html", "a\n\nb\n\nc"),
        (b"<TITLE>a &amp; b</TITLE><meta name=x content=y><p>c", "text/html", "a & b\n\nc"),
        (b"<base href=//a.test/b/><a href=c>d</a>", "text/html", "[d](http://a.test/b/c)"),
        (b"", "text/html", ""),
    ],
    ids=range(11),
)
def test_text_is_read_as_it_was_sent(site, body, kind, text):
    assert fetch(site.page("/", body, kind)).text == text


@pytest.mark.parametrize("kind", ["application/pdf", "application/octet-stream"])
def test_a_document_is_read_whatever_type_its_server_gives(site, kind):
    assert fetch(site.page("/", pdf(["Total 42"]), kind)).text == "[Page 1]\nTotal 42\n"
    with pytest.raises(Refusal, match="over 32 MiB"):
        fetch(site.page("/", b"", kind, **{"Content-Length": str(1 << 30)}))


def test_a_long_list_keeps_its_numbers(site):
    url = site.page("/", b"<ol start=5>" + b"<li>x</li>" * 300, "text/html")
    assert fetch(url).text.endswith("304. x")


@pytest.mark.parametrize("host", ["site.test", "127.0.0.1", "[::1]", "127.1", "2130706433"])
def test_an_unlisted_loopback_host_is_never_connected_to(site, host):
    with pytest.raises(Refusal, match=r"web\.hosts|canonical"):
        fetch(site.page("/").replace("site.test", host), hosts=["other.test", "site.test:1"])
    assert site.seen == []


@pytest.mark.parametrize("host", ["inner.test", "127.0.0.1"])
def test_a_redirect_is_guarded_like_the_first_request(site, host):
    inner = site.page("/inner", b"inside").replace("site.test", host)
    url = site.page("/", status=302, Location=inner)
    with pytest.raises(Refusal, match=f"{host} is not on the public internet"):
        fetch(url)
    assert len(site.seen) == 1
    page = fetch(url, hosts=["Site.Test", f"{host}:{site.server_port}"])
    assert (page.url, page.text) == (inner, "inside")


@pytest.mark.parametrize("url", ["file:///x", "ftp://site.test/", "http://[", "http://a@site.test"])
def test_only_plain_http_urls_are_fetched(site, url):
    with pytest.raises(Refusal, match="cannot be fetched"):
        fetch(url)
    with pytest.raises(Refusal, match="redirects to cannot be fetched"):
        fetch(site.page("/", status=302, Location=url))


def test_failures_say_what_happened(site):
    with pytest.raises(Refusal, match="redirects more than 10"):
        fetch(site.page("/loop", status=302, Location="/loop"))
    with pytest.raises(Refusal, match="status 404"):
        fetch(site.page("/gone", status=404))
    with pytest.raises(Refusal, match="image/png, which is not text"):
        fetch(site.page("/cup", b"x", "image/png"))
    with pytest.raises(Refusal, match="could not be fetched"):
        fetch(site.page("/bad", b"not gzip", **{"Content-Encoding": "gzip"}))


def test_a_compressed_body_is_inflated_no_further_than_the_bound(site):
    url = site.page("/", gzip.compress(b"a" * (100 << 20), 6), **{"Content-Encoding": "gzip"})
    tracemalloc.start()
    page = fetch(url)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert page.truncated and len(page.text) == client.MAX_BODY_BYTES
    assert peak_bytes < 40 << 20


def test_a_silent_server_is_given_up_on(monkeypatch):
    monkeypatch.setattr(client, "TIMEOUT_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as mute, pytest.raises(Refusal, match="took over"):
        fetch(f"http://site.test:{mute.getsockname()[1]}/")


def test_the_tool_asks_and_takes_no_proxy_or_password_from_the_host(site, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password secret")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{site.server_port}")
    monkeypatch.setenv("no_proxy", "")
    place = workplace(tmp_path, web={"hosts": ["127.0.0.1"]})
    url = site.page("/", b"direct").replace("site.test", "127.0.0.1")
    assert offered(web, place)["web_fetch"].default == "ask"
    assert call(web, place, "web_fetch", url=url).text == "direct"
    assert "Authorization" not in site.seen[0]
