"""The steps that keep a bot working for months, each with a death at every commit."""

import re
import sys
from importlib import import_module
from pathlib import Path

from support.crash_sweep import Job, sweep
from support.daemon import script
from support.rig import MODEL, report, write_home

from wakeful.core.conversations.rules import ResetConversation
from wakeful.core.erasure.forgetting import ForgetSource
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.models.scripted import call, say

SECRET = "the door code is 4711"


async def talk(host, *texts):
    for text in texts:
        source = await host.send("ada", text, key=text[:20])
        await host.settle()
    return source


def replies(host):
    assert {turn.state for turn in host.turns("ada")} == {"succeeded"}
    return [it.text for it in host.messages("ada") if it.author != "human"]


def whole(ask):
    return "\n".join(entry.text for entry in ask.request.entries)


def test_a_compaction_happens_once_and_its_summary_is_used(tmp_path):
    def model(ask):
        if not ask.tools:
            return say("THE SUMMARY")
        return say("summarised" if "THE SUMMARY" in whole(ask) else "whole")

    async def play(host):
        await talk(host, *(f"part {n}: " + "words " * 1100 for n in range(5)))
        return replies(host), len(host.records("compacted"))

    settings = {"models": {"default": MODEL | {"context_tokens": 14_000}}}
    said, compactions = sweep(tmp_path, Job(play, model, settings))
    assert (said[0], said[-1], compactions) == ("whole", "summarised", 1)


def test_a_note_is_saved_once_and_shown_once_after_a_reset(tmp_path):
    def model(ask):
        if "remember" in ask.news:
            return call("save_note", text="Likes tea.")
        return say(f"{whole(ask).count('Likes tea.')} notes, {whole(ask).count('remember')} pleas")

    async def play(host):
        await talk(host, "remember this")
        await host.do(ResetConversation("ada", "dm", by=THE_OWNER), "reset")
        await talk(host, "what do I like?")
        (note,) = (host.home / "memory").rglob("*.md")
        return replies(host)[1:], note.read_text().count("Likes tea.")

    assert sweep(tmp_path, Job(play, model)) == (["1 notes, 0 pleas"], 1)


def test_a_large_output_can_be_paged_through_and_goes_when_it_is_forgotten(tmp_path):
    def prepare(home):
        (home / "memory/ada/shared").mkdir(parents=True)
        (home / "memory/ada/shared/log.md").write_text(f"{SECRET}\n" + "a line\n" * 500)

    def model(ask):
        if not ask.results:
            return call("read_notes", note="log")
        if "cut" in ask.results[0]:
            return call("read_output", id=re.search(r'id="(.+)"', ask.results[0]["cut"])[1])
        return say(f"read {SECRET in ask.results[0]['text']}")

    async def play(host):
        source = await talk(host, SECRET)
        await host.do(ForgetSource(source.id, by=THE_OWNER), "forget")
        await host.settle()
        return replies(host), list((host.home / "data/outputs").glob("*/*"))

    bots = {"ada": {"limits": {"tool_output_bytes": 1024}}}
    assert sweep(tmp_path, Job(play, model, bots=bots, prepare=prepare)) == (["read True"], [])


def test_an_mcp_call_runs_at_most_once_and_its_image_is_kept_with_its_result(tmp_path):
    # Loaded before the forks, so that no life has to.
    import_module("wakeful.tools.mcp.connection")
    command = [
        sys.executable,
        "-S",
        str(Path(__file__).parents[1] / "support/servers/mcp_counter.py"),
    ]
    ada = {"mcp": {"peer": {"command": command}}, "tools": {"peer__count": "allow"}}

    def model(ask):
        if ask.from_assignment and not ask.step:
            return call("peer__count", file=re.search(r"FILE=(\S+)", ask.news)[1])
        if found := re.search(r"FILE=\S+", ask.news):
            return call("create_assignment", title="count", instructions=found[0])
        return script(None, report("completed"), say("bye"))(ask)

    async def play(host):
        count = host.home / "count"
        count.touch()
        await host.send("ada", f"FILE={count}", key="ask")
        await host.until(lambda: len(host.turns("ada")) == 2)
        await host.settle()
        (result,) = [it for it in host.records("tool_finished") if it.fact.tool == "peer__count"]
        assert (
            len(result.fact.files) == len(host.records("file_stored")) == ("counted" in result.text)
        )
        result = result.text
        runs = count.read_text().count("ran")
        assert runs == 1 if "counted" in result else runs <= 1 and "outcome unknown" in result
        return replies(host)

    job = Job(play, model, bots={"ada": ada}, calls_at_once=2)
    assert sweep(tmp_path, job) == ["started", "noted"]


def test_a_fallback_model_answers_once(tmp_path):
    async def play(host):
        await talk(host, "one", "two")
        return replies(host), [it.fact.model for it in host.records("model_answered")]

    settings = {"models": {"default": MODEL | {"model": "down"}, "spare": MODEL}}
    job = Job(play, lambda ask: say("hi"), settings, {"ada": {"model": ["default", "spare"]}})
    assert sweep(tmp_path, job) == (["hi", "hi"], ["spare", "spare"])


def test_forgotten_text_stays_forgotten(tmp_path):
    async def play(host):
        source = await talk(host, SECRET)
        await host.do(ForgetSource(source.id, by=THE_OWNER), "forget")
        await talk(host, "what was it?")
        return replies(host), [it.seq for it in host.site.disk.history() if SECRET in it.text]

    job = Job(play, lambda ask: say(SECRET if SECRET in whole(ask) else "no idea"))
    assert sweep(tmp_path, job) == (["[forgotten]", "no idea"], [])


def test_a_reload_that_raises_the_budget_lets_a_held_turn_go_on_once(tmp_path):
    def model(ask):
        return say("done") if ask.results else call("send_message", text="working")

    async def play(host):
        await host.send("ada", "hello", key="ask")
        await host.settle()
        write_home(host.home, ada={"persona": "Has a larger budget."})
        await host.site.reload()
        await host.settle()
        # A call that a death cuts short is counted, and so may bring the hold a step sooner.
        return sorted(text[:11] for text in replies(host)), len(host.records("prompt_changed"))

    job = Job(play, model, bots={"ada": {"budget": {"tokens_per_day": 100}}})
    assert sweep(tmp_path, job) == (["Alert: ada ", "Cleared: ad", "done", "working"], 1)
