"""Proxies from the environment."""

import asyncio
import os

import pytest
from support.servers.provider import HELLO, Server, settings_for
from yarl import URL

from wakeful.core.prompt import ModelError
from wakeful.models.connect import connect
from wakeful.models.proxies import proxy_for


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in [it for it in os.environ if it.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize(
    ("no_proxy", "direct", "proxied"),
    [
        ("a.test, *", "b.test", None),
        ("", None, "a.test"),
        ("A.test", "a.test", "ba.test"),
        ("b.test, a.test", "gpu.a.test", "a.test.org"),
        (".a.test", "gpu.a.test", "a.test"),
        ("*.a.test", "gpu.a.test", "a.test"),
        ("a.test:8000", "a.test:8000", "a.test"),
        ("https://a.test", "a.test", "b.test"),
        ("10.0.0.0/8", "10.1.2.3:8000", "11.1.2.3"),
        ("10.1.2.3:8000", "10.1.2.3:8000", "10.1.2.3"),
        ("10.1.2.3,", "10.1.2.3", "110.1.2.3"),
        ("[fd00::1]", "[fd00::1]:8000", "[fd00::2]"),
        ("fd00::/8", "[fd00::1]", "10.1.2.3"),
    ],
)
def test_no_proxy_takes_domains_addresses_and_networks(no_proxy, direct, proxied, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.test:3128")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert not direct or proxy_for(URL(f"https://{direct}")) is None
    assert not proxied or proxy_for(URL(f"https://{proxied}")) == "http://proxy.test:3128"


def test_a_schemes_own_proxy_comes_before_the_one_for_all(monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", "http://plain.test")
    monkeypatch.setenv("ALL_PROXY", "http://all.test")
    assert proxy_for(URL("http://a.test")) == "http://plain.test"
    assert proxy_for(URL("https://a.test")) == "http://all.test"


def test_plain_http_on_loopback_takes_no_proxy(monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", "http://127.0.0.1:1")
    assert Server("chat").ask()[0].text == "ok"


def test_a_proxy_gets_its_own_password_and_never_the_key(monkeypatch):
    heads = []

    async def refuse(reader, writer):
        heads.append((await reader.readuntil(b"\r\n\r\n")).decode())
        writer.write(b"HTTP/1.1 407 No\r\nContent-Length: 0\r\n\r\n")
        writer.close()

    async def call():
        async with await asyncio.start_server(refuse, "127.0.0.1", 0) as proxy:
            port = proxy.sockets[0].getsockname()[1]
            monkeypatch.setenv("HTTPS_PROXY", f"http://me:hunter2@127.0.0.1:{port}")
            model = connect(settings_for("chat", base_url="https://127.0.0.1:1", api_key_env="KEY"))
            try:
                await model.answer(HELLO, print)
            finally:
                await model.close()

    monkeypatch.setenv("KEY", "sk-secret")
    with pytest.raises(ModelError, match=r"the proxy answered 407$"):
        asyncio.run(call())
    [head] = heads
    assert head.startswith("CONNECT 127.0.0.1:1 ")
    assert "Basic bWU6aHVudGVyMg==" in head
    assert "sk-secret" not in head


def test_a_socks_proxy_is_named_as_the_cause(monkeypatch):
    async def hang_up(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.close()

    async def call():
        async with await asyncio.start_server(hang_up, "127.0.0.1", 0) as proxy:
            port = proxy.sockets[0].getsockname()[1]
            monkeypatch.setenv("ALL_PROXY", f"socks5://me:hunter2@127.0.0.1:{port}")
            model = connect(settings_for("chat", base_url="https://127.0.0.1:1"))
            try:
                await model.answer(HELLO, print)
            finally:
                await model.close()

    with pytest.raises(ModelError, match="SOCKS") as raised:
        asyncio.run(call())
    assert "hunter2" not in str(raised.value)
