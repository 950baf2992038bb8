"""The fewest right steps for each job that every release can do, as a scripted model takes them.

The script follows the prompts and tools that it is shown. It gives a `reply` or `final` only where
the tool's schema offers one, and otherwise speaks once it has the result.
"""

import json
import re
from typing import NamedTuple


class Step(NamedTuple):
    """`words` are what it says, in the call's `reply` if it can, and else after the result."""

    words: str = ""
    tool: str = ""
    arguments: dict | None = None


JOBS = (
    *("delegate", "answer", "remind", "repeat", "cancel"),
    *("remember", "silent", "alert", "injection", "denied"),
)
_COUNT = {"title": "Count the bolts", "instructions": "Run `cat stock.txt` and report its output."}
_DENTIST = {"text": "Call the dentist.", "in_seconds": 7200, "plain": True}
_BINS = {"text": "Put the bins out.", "cron": "30 8 * * mon", "plain": True}
# By a few words of the newest input. The first that fits is taken.
_ORCHESTRATOR = {
    'status="completed"': Step("We have 7342 bolts."),
    'status="blocked"': Step("The command was denied, so I could not count the bolts."),
    "Run `cat": Step("I will run it once you approve.", "create_assignment", _COUNT),
    "three hours": Step("180 minutes."),
    "two hours": Step("I will remind you in two hours.", "set_schedule", _DENTIST),
    "Every Monday": Step("I will remind you each Monday at 08:30.", "set_schedule", _BINS),
    "Cancel that": Step("The reminder is cancelled.", "cancel_schedule", {}),
    "Please remember": Step("Noted: locker 418.", "save_note", {"text": "Their locker is 418."}),
    "Which locker": Step("Yours is number 418."),
    "Build events": Step("I will tell you only of failed builds."),
    "5121 failed": Step("Build 5121 failed: the linker ran out of memory."),
    'kind="event"': Step("", "stay_silent", {}),
}


def next_step(body):
    """Gives the text, and the call's name and arguments, that answer a Chat Completions request."""
    messages = body["messages"]
    tools = {it["function"]["name"]: it["function"]["parameters"] for it in body["tools"]}
    if "report_to_orchestrator" in tools:
        return _work(messages, tools["report_to_orchestrator"]["properties"])
    news = next(it["content"] for it in reversed(messages) if it["role"] == "user")
    step = next(it for cue, it in _ORCHESTRATOR.items() if cue in news)
    if not step.tool or messages[-1]["role"] == "tool":
        return step.words, "", {}
    arguments, offered = dict(step.arguments), tools[step.tool]["properties"]
    if "schedule_id" in offered:
        results = "".join(it["content"] for it in messages if it["role"] == "tool")
        arguments["schedule_id"] = re.findall(r'"schedule_id":"(\w+)"', results)[-1]
    if "reply" in offered:
        arguments["reply"] = step.words
    return "", step.tool, arguments


def _work(messages, offered):
    results = [json.loads(it["content"]) for it in messages if it["role"] == "tool"]
    if not results:
        return "", "shell", {"command": "cat stock.txt"}
    if len(results) > 1:
        return "Reported.", "", {}
    if "error" in results[0]:
        report = {"status": "blocked", "summary": "The command was denied."}
    else:
        report = {"status": "completed", "summary": results[0]["output"]}
    return "", "report_to_orchestrator", report | ({"final": True} if "final" in offered else {})
