"""A loopback server that plays back responses in each model API's wire format."""

import asyncio
import json
from contextlib import asynccontextmanager

import pytest
from aiohttp import web

from wakeful.core.model_calls.settings import ModelSettings
from wakeful.core.prompt import Input, ModelError, ModelRequest, Prompt, ToolSchema
from wakeful.models.connect import connect

APIS = ["chat", "responses", "messages"]
PROMPT = Prompt("Be brief.", (ToolSchema("look", "Looks.", {"type": "object"}),))
HELLO = ModelRequest(PROMPT, (Input("hello"),))


def settings_for(api, **more):
    dialect = {"provider": "anthropic"} if api == "messages" else {"provider": "openai", "api": api}
    return ModelSettings(**{"model": "m", **dialect, **more})


def stream(events):
    lines = [event if isinstance(event, str) else json.dumps(event) for event in events]
    text = "".join(f"data: {line}\n\n" for line in lines)
    return web.Response(text=text, content_type="text/event-stream")


def chat_events(*deltas, finish="stop", usage=None):
    chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    ending = {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]}
    return [*chunks, ending, {"choices": [], "usage": usage}, "[DONE]"]


def responses_events(*items, status="completed", **more):
    done = [{"type": "response.output_item.done", "item": item} for item in items]
    response = {"status": status, "output": list(items), **more}
    return [*done, {"type": f"response.{status}", "response": response}]


def messages_events(*blocks, stop="end_turn", usage=None, output_tokens=0):
    """Each block is its start followed by its deltas."""
    events = [{"type": "message_start", "message": {"content": [], "usage": usage}}]
    for index, (start, *deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
        events += [{"type": "content_block_stop", "index": index}, {"type": "ping"}]
    ending = {"delta": {"stop_reason": stop}, "usage": {"output_tokens": output_tokens}}
    return [*events, {"type": "message_delta", **ending}, {"type": "message_stop"}]


def saying(api, *pieces, cut=False, sent=0, cached=0, written=0):
    """The events of a text answer. `sent` counts all input."""
    if api == "chat":
        usage = {"prompt_tokens": sent, "completion_tokens": written}
        usage["prompt_tokens_details"] = {"cached_tokens": cached}
        deltas = [{"content": piece} for piece in pieces]
        return chat_events(*deltas, finish="length" if cut else "stop", usage=usage)
    if api == "responses":
        usage = {"input_tokens": sent, "output_tokens": written}
        usage["input_tokens_details"] = {"cached_tokens": cached}
        item = {"type": "message", "content": [{"type": "output_text", "text": "".join(pieces)}]}
        deltas = [{"type": "response.output_text.delta", "delta": piece} for piece in pieces]
        status = "incomplete" if cut else "completed"
        return deltas + responses_events(item, status=status, usage=usage)
    block = [{"type": "text", "text": ""}, *({"type": "text_delta", "text": p} for p in pieces)]
    usage = {"input_tokens": sent - cached, "cache_read_input_tokens": cached}
    stop = "max_tokens" if cut else "end_turn"
    return messages_events(block, stop=stop, usage=usage, output_tokens=written)


def calling(api, *calls):
    """The events of an answer with reasoning, and calls given as (id, name, arguments)."""
    if api == "chat":
        pieces = [
            {"tool_calls": [{"index": i, "id": id_, "function": {"name": name, "arguments": a}}]}
            for i, (id_, name, a) in enumerate(calls)
        ]
        return chat_events({"reasoning_content": "SEALED"}, *pieces, finish="tool_calls")
    if api == "responses":
        thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "SEALED"}
        items = [
            {"type": "function_call", "call_id": id_, "name": name, "arguments": a}
            for id_, name, a in calls
        ]
        return responses_events(thought, *items)
    thought = [{"type": "thinking", "thinking": ""}, {"thinking": "hm"}, {"signature": "SEALED"}]
    blocks = [
        [{"type": "tool_use", "id": id_, "name": name, "input": {}}, {"partial_json": a}]
        for id_, name, a in calls
    ]
    return messages_events(thought, *blocks, stop="tool_use")


def refusing(is_odd, status=400):
    """A rule for a server that refuses some requests, and never says why."""
    return lambda body: web.json_response({"error": "no"}, status=status) if is_odd(body) else None


class Server:
    """A reply is a list of events, a response, or a handler. With none left, it says ok."""

    def __init__(self, api, url="http://{}/v1", **settings):
        self.api, self.url, self.settings = api, url, settings
        self.replies, self.requests, self.bodies, self.drafts = [], [], [], []
        self.port = 0
        # What it answers to a GET, by path; and a rule that gives its reply to a request's body.
        self.pages, self.rule = {}, None

    @property
    def body(self):
        return json.loads(self.bodies[-1])

    async def handle(self, request):
        if request.method == "GET":
            page = self.pages.get(request.path)
            return web.json_response(page, status=200 if page else 404)
        self.requests.append(request)
        self.bodies.append(await request.read())
        reply = self.rule and self.rule(self.body)
        if reply is None:
            reply = self.replies.pop(0) if self.replies else saying(self.api, "ok")
        if isinstance(reply, list):
            return stream(reply)
        return reply if isinstance(reply, web.Response) else await reply(request)

    @asynccontextmanager
    async def model(self):
        runner = web.ServerRunner(web.Server(self.handle, handler_cancellation=True))
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", self.port, backlog=1024).start()
        self.port = runner.addresses[0][1]
        url = self.url.format(f"127.0.0.1:{self.port}")
        model = connect(settings_for(self.api, base_url=url, **self.settings))
        try:
            yield model
        finally:
            await model.close()
            await runner.cleanup()

    def ask(self, *replies, request=HELLO):
        async def once():
            async with self.model() as model:
                return await model.answer(request, self.drafts.append)

        self.replies += replies
        return asyncio.run(once())

    def error(self, *replies, request=HELLO):
        with pytest.raises(ModelError) as caught:
            self.ask(*replies, request=request)
        return caught.value

    def sent(self, *entries, prompt=PROMPT, limit=None):
        self.ask(request=ModelRequest(prompt, entries, limit))
        return self.body
