"""A death before or after any commit of a delivery, a schedule or an exchange between bots."""

import aiohttp
from support.crash_sweep import Job, sweep
from support.webhooks import HOOKS, SECRET, github, workflow_run

from wakeful.models.scripted import call, say


def texts(host, type):
    return [record.text for record in host.records(type)]


def test_a_delivery_that_is_repeated_until_it_is_answered_is_one_source(tmp_path, monkeypatch):
    monkeypatch.setenv("HOOK_SECRET", SECRET)
    body, headers = github(workflow_run("failure"), "workflow_run")

    async def play(host):
        url = f"{host.site.url}/hooks/ada/repo"
        async with aiohttp.request("POST", url, data=body, headers=headers) as response:
            assert response.status == 200
        await host.settle()
        stored = [len(host.records(type)) for type in ("source_admitted", "file_stored")]
        return stored, texts(host, "message_sent")

    ada = {"hooks": {"repo": HOOKS["repo"]}, "policy": [{"name": "all", "wake": "now"}]}
    job = Job(play, lambda ask: say("It is red."), bots={"ada": ada}, listen=True)
    assert sweep(tmp_path, job) == ([1, 1], ["It is red."])


def test_each_schedule_is_set_once_and_fires_once(tmp_path):
    def script(ask):
        if "remind me" in ask.news:
            return call("set_schedule", text="Call the vet.", at="12:10", plain=True)
        return say("Set." if ask.results else "Planned.")

    async def play(host):
        await host.send("ada", "remind me", key="first")
        await host.settle()
        await host.advance_to(900)
        await host.advance_to(4000)
        await host.settle()
        return len(host.records("schedule_set")), texts(host, "message_sent")

    ada = {"schedules": [{"name": "plan", "cron": "0 13 * * *", "text": "Plan."}]}
    count, said = sweep(tmp_path, Job(play, script, bots={"ada": ada}))
    assert (count, [it.splitlines()[0] for it in said]) == (
        2,
        ["Set.", "Call the vet.", "Planned."],
    )


def test_a_question_to_another_bot_and_its_answer_each_arrive_once(tmp_path):
    def script(ask):
        if "ask bob" in ask.news:
            return call("send_message", text="Is it green?", to="bot:bob")
        if not ask.news:
            return call("stay_silent")
        return say("Yes." if "Is it green?" in ask.news else "Bob says yes.")

    async def play(host):
        await host.send("ada", "ask bob", key="first")
        await host.settle()
        return texts(host, "source_admitted"), texts(host, "message_sent")

    job = Job(play, script, bots={"ada": {"send_to": ["bot:bob"]}, "bob": {}}, calls_at_once=2)
    assert sweep(tmp_path, job) == (["ask bob", "Is it green?", "Yes."], ["Yes.", "Bob says yes."])
