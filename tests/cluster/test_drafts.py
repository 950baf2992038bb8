"""A standby shows what the leader's model is writing."""

import asyncio
import json
from contextlib import AsyncExitStack

import aiohttp
from support.hosting import in_loop
from support.postgres import hosting

from wakeful.gateway.cluster.drafts import PATH
from wakeful.models.scripted import ScriptedModel, say


class Talkative(ScriptedModel):
    """It writes until it is heard."""

    def __init__(self):
        super().__init__(lambda ask: say("Done."))
        self.is_heard = False

    async def answer(self, request, draft):
        while not self.is_heard:
            draft("word ")
            await asyncio.sleep(0.01)
        return await super().answer(request, draft)


@in_loop
async def test_a_standby_streams_drafts_before_the_reply_and_follows_a_handover(
    tmp_path, postgres, monkeypatch
):
    monkeypatch.setenv("JOURNAL_URL", postgres.new_url())
    model = Talkative()
    async with AsyncExitStack() as parts:
        sites = [await parts.enter_async_context(hosting(tmp_path / it, model)) for it in "ab"]
        session = await parts.enter_async_context(aiohttp.ClientSession())
        async with session.get(sites[0].url + PATH) as refused:
            assert refused.status == 401
        session.headers["Authorization"] = f"Bearer {sites[0].token}"
        for leader, standby in sites, sites[::-1]:
            async with session.get(f"{standby.url}/v1/events") as stream:
                model.is_heard, types = False, []
                url = f"{standby.url}/v1/bots/ada/messages"
                async with session.post(url, json={"text": "Hello."}) as sent:
                    assert sent.status == 200
                while "turn_ended" not in types:
                    if (line := await stream.content.readline()).startswith(b"data: "):
                        event = json.loads(line[6:])
                        types.append(event["type"])
                        model.is_heard |= "word" in event.get("text", "")
            assert types.index("turn_started") < types.index("draft")
            assert "draft" not in types[types.index("message_sent") :]
            # A standby that has started is ready, with no wait.
            assert await leader.cluster.hand_over() == standby.url
