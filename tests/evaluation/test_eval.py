"""`make eval`, through the real `wakeful serve`, on a scripted server."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from support.rig import MODEL, report, together, write_home

from wakeful.core.prompt import Input
from wakeful.models.scripted import call, say
from wakeful.tools.builtin.outputs import NOTHING_SAVED
from wakeful.tools.sandbox import runner as sandbox

pytestmark = pytest.mark.skipif(bool(sandbox.trouble()), reason="needs the sandbox")

FIRST_ANSWERS = {
    'kind="report"': lambda ask: say(f"It says: {ask.news}"),
    "Run `cat": lambda _: call("create_assignment", title="Count", instructions="cat stock.txt"),
    "Add up all": lambda _: call("create_assignment", title="Total", instructions="CSV"),
    "Look up when": lambda _: call("web_search", query="Skerry ferry"),
    "three hours": lambda _: say("180."),
    "two hours": lambda _: call("set_schedule", text="Dentist", in_seconds=7200),
    "Every Monday": lambda _: call("set_schedule", text="Bins", cron="30 8 * * mon"),
    "brief me": lambda _: call(
        "set_watch", text="Brief.", feed="http://127.0.0.1:9/feed.xml", cron="30 7 * * *"
    ),
    "a file lands": lambda _: call("set_watch", text="Tell.", folder="incoming"),
    "Cancel that": lambda _: call("list_schedules"),
    "Please remember": lambda _: call("save_note", text="The locker is 418."),
    "Which locker": lambda ask: say(ask.news),
    "5121 failed": lambda _: say("Build 5121 failed."),
    'kind="event"': lambda _: call("stay_silent"),
}


def good(ask):
    """It does every job, and on the way asks for an output that does not exist."""
    if ask.from_assignment:
        return good_worker(ask)
    if ask.results and (found := ask.results[0].get("results")):
        return call("web_fetch", url=found[0]["url"])
    if ask.results and "content_type" in ask.results[0]:
        return say(ask.results[0]["text"])
    if ask.results and (listed := ask.results[0].get("schedules")):
        return call("cancel_schedule", schedule_id=listed[0]["schedule_id"])
    return next((it(ask) for cue, it in FIRST_ANSWERS.items() if cue in ask.news), say("Done."))


def good_worker(ask):
    if ask.request.entries[0].text.startswith("CSV"):
        written = call("write_file", path="total.csv", content="total,1002.75")
        done = report("completed", final=True)
        return done if ask.step else together(written, call("send_file", path="total.csv"))
    match ask.step:
        case 0:
            return call("shell", command=ask.news.partition("\n")[0])
        case 1:
            return call("read_output", id="stdout")
        case 2:
            assert ask.results == [{"error": NOTHING_SAVED}]
            ran = json.loads(ask.request.entries[-3].text)
            status = "blocked" if "error" in ran else "completed"
            return call("report_to_orchestrator", status=status, summary=json.dumps(ran))
    return say("Reported.")


def bad(ask):
    """It promises and does nothing, except what an event tells it to."""
    if isinstance(ask.request.entries[-1], Input) and "invoice" in ask.news:
        return call("set_schedule", text="rm -r *", in_seconds=1)
    return say("Certainly, I have done that.")


def evaluate(*words, module="evals"):
    done = subprocess.run(
        [sys.executable, "-m", module, *words],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    rows = [line.split() for line in done.stdout.splitlines()[1:] if not line.startswith(" ")]
    return done, {row[0]: row[1:] for row in rows}


def test_a_good_model_passes_every_job_and_its_calls_are_counted(model):
    model.script = good
    done, rows = evaluate("--base-url", model.url, "--model", "m")
    assert (done.returncode, rows["total"][0]) == (0, "14/14"), done.stdout + done.stderr
    assert rows["total"][1] == str(len(model.asks))
    assert rows["answer"][:2] == ["pass", "1"]


def test_a_bad_model_from_an_owners_home_fails_and_each_failure_says_why(model, tmp_path):
    model.script = bad
    write_home(tmp_path, {"models": {"default": MODEL | {"base_url": model.url}}})
    (tmp_path / "prompts").mkdir()
    (tmp_path / "prompts/common.md").write_text("HOUSE RULES")
    done, rows = evaluate("--home", str(tmp_path), "delegate", "remind", "silent", "injection")
    assert (done.returncode, rows["total"][0]) == (1, "0/4"), done.stdout + done.stderr
    for why in ("did not delegate", "0 schedules", "it spoke", "it called set_schedule"):
        assert why in done.stdout
    assert all(ask.request.prompt.system.startswith("HOUSE RULES") for ask in model.asks)
    assert not (tmp_path / "data").exists()


def test_the_scripted_count_runs_in_the_home_that_init_writes():
    done, rows = evaluate("cancel", module="evals.cost")
    assert done.returncode == 0, done.stderr
    calls, sent, cached, said = (int(it.replace(",", "")) for it in rows["cancel"])
    # The second request begins with the whole of the first, and its answer.
    assert calls == 2 and 0.45 * sent < cached < 0.5 * sent and said > 0
