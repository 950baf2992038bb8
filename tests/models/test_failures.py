"""Errors, and the secrets that must stay out of them and away from other servers."""

import asyncio
import socket
import subprocess
import sys
import time
import traceback
from email.utils import formatdate

import pytest
from aiohttp import web
from support.servers.provider import APIS, HELLO, Server, saying, settings_for

from wakeful.core.prompt import ModelError, Usage
from wakeful.models import endpoint
from wakeful.models.connect import connect, missing_key
from wakeful.models.failures import reported, retry_after_seconds

KEY = "sk-test-0123456789abcdef"
every_api = pytest.mark.parametrize("api", APIS)


def failure(api, **settings):
    async def call():
        model = connect(settings_for(api, **settings))
        try:
            await model.answer(HELLO, print)
        finally:
            await model.close()

    with pytest.raises(ModelError) as caught:
        asyncio.run(call())
    return caught.value


@pytest.mark.parametrize(
    ("status", "kind", "message", "trouble"),
    [
        (500, "", "boom", "passing"),
        (529, "overloaded_error", "Overloaded", "busy"),
        (0, "overloaded_error", "Overloaded", "busy"),
        (503, "", "Loading model", "busy"),
        (429, "rate_limit_exceeded", "Add a payment method at /account/billing.", "busy"),
        (429, "", "You exceeded your current quota. Please retry in 20s.", "busy"),
        (429, "insufficient_quota", "You exceeded your current quota", "spent"),
        (400, "invalid_request_error", "Your credit balance is too low", "spent"),
        (402, "", "Pay first", "spent"),
        (401, "", "Incorrect API key", "lasting"),
        (400, "", "API key not valid. Please pass a valid API key.", "lasting"),
        (404, "", "No such model", "lasting"),
        (0, "invalid_request_error", "Bad field", "rejected"),
        (422, "", "Extra inputs are not permitted", "rejected"),
        (404, "", "No endpoints found that support image input", "rejected"),
        (400, "", "max_tokens: 99999 > 64000, the maximum allowed", "rejected"),
        (0, 403, "Flagged", "refused"),
        (400, "content_filter", "The prompt was filtered", "refused"),
        (400, "context_length_exceeded", "", "overflow"),
        (400, "", "Your input exceeds the context window of this model.", "overflow"),
        (400, "", "This model's maximum context length is 4096 tokens.", "overflow"),
        (400, "", "prompt is too long: 210000 tokens > 200000 maximum", "overflow"),
        (400, "", "input length and `max_tokens` exceed context limit: 1 + 2 > 2", "overflow"),
        (400, "exceed_context_size_error", "request exceeds the available context", "overflow"),
        (500, "server_error", "Context size has been exceeded.", "overflow"),
        (400, "", "the input length exceeds the context length", "overflow"),
        (400, "", "tokens to keep is greater than the context length", "overflow"),
        (429, "", "Request too large for gpt-4o on tokens per min (TPM)", "overflow"),
        (413, "", "", "overflow"),
    ],
)
def test_each_error_has_its_kind(status, kind, message, trouble):
    assert reported({"error": {"code": kind, "message": message}}, status).trouble == trouble


def test_any_retry_after_means_that_the_server_is_busy():
    assert reported("boom", 500, 3).trouble == "busy"


def test_retry_after_is_read_in_each_form():
    assert retry_after_seconds({"retry-after-ms": "1500", "retry-after": "2"}) == 1.5
    assert 30 < retry_after_seconds({"retry-after": formatdate(time.time() + 60)}) <= 60
    for useless in ("soon", "-1", "nan", "inf", ""):
        assert retry_after_seconds({"retry-after": useless}) == 0


@every_api
def test_a_rate_limit_is_tried_once_and_names_its_url_cause_and_wait(api):
    server = Server(api)
    body = {"error": {"message": "Slow down"}}
    error = server.error(web.json_response(body, status=429, headers={"Retry-After": "7"}))
    assert (error.trouble, error.retry_after_seconds, len(server.requests)) == ("busy", 7, 1)
    assert error.usage == Usage()
    assert str(error) == f"{server.requests[0].url}: HTTP 429: Slow down"


@every_api
def test_an_error_inside_a_stream_is_not_an_answer(api):
    event = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    error = Server(api).error([*saying(api, "Hel")[:1], event])
    assert (error.trouble, "Overloaded" in str(error)) == ("busy", True)


@every_api
def test_no_connection_is_busy_and_costs_nothing(api):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        error = failure(api, base_url=f"http://127.0.0.1:{unheard.getsockname()[1]}")
    assert (error.trouble, "refused" in str(error), error.usage) == ("busy", True, Usage())


@every_api
@pytest.mark.parametrize("status", [None, 200, 503])
def test_a_dropped_connection_is_passing(api, status):
    async def drop(request):
        response = web.StreamResponse(status=status or 200)
        response.content_type = "text/event-stream"
        if status:
            await response.prepare(request)
            await response.write(b"data: {}\n\n")
        request.transport.close()
        return response

    assert Server(api).error(drop).trouble == ("busy" if status == 503 else "passing")


@every_api
def test_a_kept_connection_that_the_server_closed_costs_no_try(api):
    async def hang_up(request):
        request.transport.close()
        return web.Response()

    async def twice():
        async with server.model() as model:
            return [(await model.answer(HELLO, print))[0].text for _ in range(2)]

    server = Server(api)
    server.replies = [saying(api, "one"), hang_up, saying(api, "two")]
    assert asyncio.run(twice()) == ["one", "two"]


@every_api
def test_a_silent_server_times_out(api):
    error = Server(api, timeout_seconds=0.1).error(lambda request: asyncio.Event().wait())
    assert (error.trouble, "timeout_seconds" in str(error)) == ("passing", True)
    assert error.usage.input_tokens > 0


@every_api
def test_a_web_page_or_a_redirect_points_at_the_base_url(api):
    page = web.Response(text="<html>", content_type="text/html")
    for reply in (page, web.Response(status=307, headers={"Location": "/elsewhere"})):
        error = Server(api).error(reply)
        assert (error.trouble, "base_url" in str(error)) == ("lasting", True)


@every_api
@pytest.mark.parametrize("variable", ["MY_KEY", None])
def test_an_error_is_short_and_holds_no_secret_that_the_server_echoes(api, variable, monkeypatch):
    monkeypatch.setenv("MY_KEY", f" {KEY}\r\n")

    async def echo(request):
        text = f"{request.headers['Authorization']} hunter/2 hunter%2F2 \x1b[2J\n" * 500
        return web.Response(text=text, status=401)

    server = Server(api, "http://me:hunter%2F2@{}/v1", api_key_env=variable)
    error = server.error(echo)
    sent = server.requests[0].headers["Authorization"]
    assert sent == (f"Bearer {KEY}" if variable else "Basic bWU6aHVudGVyLzI=")
    shown = "".join(traceback.format_exception(error))
    assert not any(secret in shown for secret in (sent.split()[1][:8], "hunter", "\x1b"))
    assert len(str(error)) < 700


@every_api
def test_another_server_gets_nothing_from_the_environment(api, monkeypatch):
    for name in ("API_KEY", "AUTH_TOKEN", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        for provider in ("OPENAI", "ANTHROPIC"):
            monkeypatch.setenv(f"{provider}_{name}", KEY)
            monkeypatch.setenv(f"{provider}_CUSTOM_HEADERS", f"X-A: {KEY}\nauthorization: {KEY}")
    server = Server(api)
    server.ask()
    assert KEY not in str(dict(server.requests[0].headers))
    assert "Authorization" not in server.requests[0].headers


@every_api
def test_the_providers_own_endpoint_gets_the_usual_key_and_takes_images(api, monkeypatch):
    provider, server = settings_for(api).provider, Server(api)
    monkeypatch.setenv(f"{provider.upper()}_API_KEY", KEY)
    monkeypatch.setenv(f"{provider.upper()}_CUSTOM_HEADERS", "X-A: b:c\nauthorization: d\nodd")
    monkeypatch.setenv("OPENAI_ORG_ID", "org")

    async def call():
        async with server.model():
            monkeypatch.setitem(endpoint.OWN_URLS, provider, f"http://127.0.0.1:{server.port}/v1")
            model = connect(settings_for(api))
            await model.answer(HELLO, print)
            await model.close()
        return model

    assert asyncio.run(call()).preparer.images
    headers = server.requests[0].headers
    assert (headers.getall("Authorization"), headers["X-A"]) == ([f"Bearer {KEY}"], "b:c")
    assert ("OpenAI-Organization" in headers) == (provider == "openai")
    assert ("anthropic-version" in headers) == (provider == "anthropic")


@every_api
@pytest.mark.parametrize("value", ["", " \n", f"{KEY}\nmore", f"{KEY}\u200b"])
def test_a_missing_or_broken_key_is_named_by_its_variable(api, value, monkeypatch):
    monkeypatch.setenv("MY_KEY", value)
    error = Server(api, api_key_env="MY_KEY").error()
    assert (error.trouble, "MY_KEY" in str(error), KEY in str(error)) == ("lasting", True, False)


def test_a_key_is_needed_only_where_one_is_named_or_usual(monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)
    assert "ANTHROPIC_API_KEY is not set" in missing_key(settings_for("messages"))
    assert missing_key(settings_for("messages", base_url="http://127.0.0.1:1")) is None


@every_api
@pytest.mark.parametrize("ending", ["/v1", "/v1/", "/v1?api-version=1"])
def test_a_base_url_is_taken_as_people_write_it(api, ending):
    server = Server(api, "http://{}" + ending)
    server.ask()
    path = "/v1/chat/completions" if api == "chat" else f"/v1/{api}"
    assert server.requests[0].path_qs == path + ending.removeprefix("/v1").strip("/")


@pytest.mark.parametrize("url", ["http://me:hunter/2@localhost", "http://[::1", "http://1.2.3.999"])
def test_a_malformed_base_url_is_a_clear_error(url):
    with pytest.raises(ModelError, match="base_url") as caught:
        connect(settings_for("chat", base_url=url))
    assert "hunter" not in str(caught.value)


def test_no_http_client_is_imported_before_a_model_is_connected():
    heavy = "{'aiohttp', 'httpx2'} & set(sys.modules)"
    code = f"import sys, wakeful.models.connect; print({heavy})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
