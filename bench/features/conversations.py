"""A long Conversation: searching it, paging through a cut result, compacting and erasing it."""

import gc
import time
from pathlib import Path

import uvloop
from support.daemon import until
from support.rig import MODEL, Rig
from support.workplaces import call

from wakeful.core.prompt import Usage
from wakeful.core.turns.tables import TURNS, turns_index
from wakeful.embed import Answer, Ask, open_host, say
from wakeful.host import load
from wakeful.store.journal import Store, journal_folder
from wakeful.tools.base import TurnWorkplace
from wakeful.tools.builtin import conversation_search, outputs

from ..history import BOTS, Story, writing
from ..measure import MeasureError, once_ms, typical_ms
from ..scratch import command, scratch_daemon

SIZE = "100 Turns; a cut result of 400 kB"
TURN_SECONDS = 60
TURN_TOKENS = 150


def _talk(story: Story, turns: int, conversation: str) -> list[str]:
    sources = []
    for _ in range(turns):
        story.wait(TURN_SECONDS)
        sources.append(story.send(story.text(), conversation=conversation).id)
        story.answer(story.text(), "ada")
    return sources


def _tools(home: Path, scale: int) -> dict[str, float]:
    with Store(journal_folder(home)) as store:
        turn = store.need(TURNS, max(store.walk(turns_index("ada"))))
        where = {"bot": "ada", "conversation": "dm", "role": "orchestrator", "workspace": home}
        place = TurnWorkplace(home=load(home), turn=turn, disk=store, **where)
        uvloop.run(outputs.bounded(place, {"output": "A line of a log.\n" * 25_000 * scale}))
        last_page = {"id": f"{turn.answer}-{turn.calls_done}", "offset": 390_000 * scale}
        return {
            "read_output, tool": typical_ms(call, outputs, place, "read_output", **last_page),
        } | {
            f"search_conversation ({kind} word), tool": typical_ms(
                call, conversation_search, place, "search_conversation", words=word
            )
            for kind, word in {"common": "build", "absent": "needle"}.items()
        }


async def _compaction_ms(home: Path) -> float:
    summaries = []

    def answer(ask: Ask) -> Answer:
        summaries.append(not ask.tools)
        return say("We talked about the build.")

    async with open_host(home, script=answer) as host:
        gc.collect()  # or one of the benchmark's whole heap may fall in this single sample
        began = time.perf_counter()
        await host.next_message("ada", (await host.send("ada", "And now?")).id)
        if not any(summaries):
            raise MeasureError("the transcript was not compacted")
        return (time.perf_counter() - began) * 1000


def run(scale: int) -> dict[str, float]:
    turns = 100 * scale
    with scratch_daemon() as daemon:
        with writing(daemon.home, time.time() - 3 * 86400 - 3 * turns * TURN_SECONDS) as story:
            old = _talk(story, turns, "builds")
            story.wait(3 * 86400)
            _talk(story, turns, "releases")
            recent = _talk(story, turns, "dm")
            story.send("Is the window full?")
            Rig.answer(story, "It is.", usage=Usage(TURN_TOKENS * turns))
        model = MODEL | {"base_url": daemon.model.url, "context_tokens": TURN_TOKENS * turns}
        daemon.configure({"models": {"default": model}}, **BOTS)
        times = _tools(daemon.home, scale)
        times["Turn with a compaction, library"] = uvloop.run(_compaction_ms(daemon.home))
        daemon.start("--paused")

        def retain() -> None:
            daemon.post("/v1/reload")
            until(lambda: "(" not in daemon.get(f"/v1/sources/{old[-1]}")["text"])

        daemon.configure(**BOTS | {"ada": {"retention_days": 2}})
        whole = {"conversation": "releases"}
        return times | {
            "retention of a Conversation, HTTP": once_ms(retain),
            "forget a Source, HTTP": once_ms(
                daemon.post, f"/v1/sources/{recent[turns // 2]}/forget"
            ),
            "forget a Source, command": once_ms(command, daemon, "forget", recent[1]),
            "forget a Conversation, HTTP": once_ms(
                daemon.post, "/v1/bots/ada/conversations/forget", **whole
            ),
            "reset a Conversation, HTTP": once_ms(daemon.post, "/v1/bots/ada/conversations/reset"),
        }
