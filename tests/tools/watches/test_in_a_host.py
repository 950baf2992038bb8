"""Watches and proposals in a real Host, against a server on loopback."""

from contextlib import asynccontextmanager

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server
from support.hosting import in_loop
from support.rig import NOON, write_home

from wakeful.core.watches.rows import WATCHES
from wakeful.core.watches.views import show_watch
from wakeful.embed import ErrorKeepingModel, Rehearsal, SettableClock
from wakeful.host import Host, load
from wakeful.models.scripted import call, say


@asynccontextmanager
async def running(home, script):
    clock, model = SettableClock(NOON), ErrorKeepingModel(script)
    host = Host(load(home), connect=lambda _: model, now=lambda: clock.now)
    async with host.running(listen=False) as site:
        yield Rehearsal(site, clock, model)


def feed(*titles):
    items = "".join(f"<item><title>{title}</title></item>" for title in titles)
    return f'<rss version="2.0"><channel>{items}</channel></rss>'


def errors(host):
    disk = host._site.disk
    return [show_watch(disk, row).error for row in disk.live_rows(WATCHES)]


@in_loop
async def test_a_feed_and_a_page_wake_the_bot_only_with_what_changed(tmp_path):
    bodies = {"feed": feed("one"), "page": "<p>10 euros</p><script>1</script>"}

    async def serve(request):
        return web.Response(text=bodies[request.match_info["name"]], content_type="text/html")

    app = web.Application()
    app.router.add_get("/{name}", serve)
    async with Server(app, host="127.0.0.1") as server:
        every = {"every_seconds": 60, "text": "Tell me."}
        watches = [
            every | {"name": "news", "feed": str(server.make_url("/feed"))},
            every | {"name": "price", "url": str(server.make_url("/page"))},
        ]
        write_home(tmp_path, ada={"watches": watches, "web": {"hosts": ["127.0.0.1"]}})
        async with running(tmp_path, lambda ask: say("Seen.")) as host:
            await host.settle()
            bodies.update(feed=feed("two", "one")[:-30], page="x" * (5 << 20))
            await host.advance(60)
            assert "damaged" in errors(host)[0] and "over 4 MiB" in errors(host)[1]
            bodies.update(feed=feed("two", "one"), page="<p>8 euros</p><script>2</script>")
            await host.advance(600)
            told = {it.topic: it.text.split("\n", 3)[3] for it in host.inbox("ada")}
            assert told == {"news": "two", "price": "-10 euros\n+8 euros"}
            assert len(host.inbox("ada")) == 2 and errors(host) == [None, None]


@in_loop
async def test_a_long_skill_is_loaded_whole(tmp_path):
    text = "Knead it again.\n" * 5000 + "Bake."
    (folder := write_home(tmp_path) / "skills/kitchen/bread").mkdir(parents=True)
    (folder / "SKILL.md").write_text(f"---\ndescription: Bread.\n---\n{text}")

    def script(ask):
        if ask.results:
            return say(str(ask.results[0]["instructions"] == text))
        return call("load_skill", skill="bread")

    async with running(tmp_path, script) as host:
        await host.send("ada", "Bake.")
        await host.settle()
        assert host.messages("ada")[-1].text == "True"


@pytest.mark.parametrize("is_stale", [False, True])
@in_loop
async def test_allow_skips_no_approval_and_only_the_approved_lines_are_written(tmp_path, is_stale):
    def script(ask):
        if ask.results:
            return say("Asked.")
        if "bake" in ask.news:
            skill = {"name": "bread", "description": "Use when: baking", "text": "Knead."}
            return call("propose_change", part="skill", **skill)
        return call("propose_change", part="persona", text="Speak French.")

    file = write_home(tmp_path) / "bots/ada.yaml"
    file.write_text("persona: Old.\ntools: {propose_change: allow}\n")
    async with running(tmp_path, script) as host:
        for words in "Learn to bake.", "Speak French.":
            await host.send("ada", words)
            await host.settle()
        skill, persona = host.approvals()
        assert persona.arguments["diff"].endswith('-persona: Old.\n+persona: "Speak French."')
        edited = "# Mine.\n" + file.read_text().replace("Old", "Newer" if is_stale else "Old")
        file.write_text(edited)
        for approval in skill, persona:
            await host.decide(approval.id, "allow")
        await host.settle()
        assert file.read_text() == edited.replace("Old.", '"Speak French."')
        assert ("nothing was changed" if is_stale else "in effect") in host.messages("ada")[-1].text
        assert "load_skill" in host._site.actors.setup.kit("ada", "orchestrator").tools
