"""Opt-in: each API makes a tool call and then a reply on a real server. See docs/models.md."""

import asyncio
import json
import os

import pytest

from wakeful.core.model_calls.settings import ModelSettings
from wakeful.core.prompt import Input, ModelRequest, Prompt, Result, ToolSchema
from wakeful.models.connect import connect

URL, MODEL = os.environ.get("WAKEFUL_LIVE_URL"), os.environ.get("WAKEFUL_LIVE_MODEL")
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
PROMPT = Prompt("Be brief.", (ToolSchema("get_weather", "The weather in a city.", CITY),))


@pytest.mark.skipif(not (URL and MODEL), reason="set WAKEFUL_LIVE_URL and WAKEFUL_LIVE_MODEL")
@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
def test_a_real_model_calls_a_tool_and_then_replies(api):
    dialect = {"provider": "anthropic"} if api == "messages" else {"provider": "openai", "api": api}
    key = os.environ.get("WAKEFUL_LIVE_KEY_ENV")
    model = connect(
        ModelSettings(model=MODEL, base_url=URL, api_key_env=key, max_output_tokens=1024, **dialect)
    )

    async def converse():
        asked, drafts = Input("What is the weather in Paris? Use the tool."), []
        try:
            first, usage = await model.answer(ModelRequest(PROMPT, (asked,)), lambda piece: None)
            print(first, usage)
            assert [call.name for call in first.calls] == ["get_weather"]
            assert "Paris" in json.loads(first.calls[0].arguments)["city"]
            result = Result(first.calls[0].id, "Sunny, 23 degrees.")
            reply, more = await model.answer(
                ModelRequest(PROMPT, (asked, first, result)), drafts.append
            )
            print(reply, more)
        finally:
            await model.close()
        assert "23" in reply.text
        assert "".join(drafts) == reply.text
        assert more.input_tokens > usage.input_tokens

    asyncio.run(converse())
